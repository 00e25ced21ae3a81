import json
import threading
import time

import pytest

from support.api import error_of, go_cold, object_keys
from support.files import prose, skill
from support.model import MODEL_ID, Pause, Refusal, delta, says, tool_results, uses


@pytest.fixture(autouse=True)
def _coach(api):
    files = {"references/rubric.md": "The rubric.\n", "template.md": "The template.\n"}
    api.publish(skill("coach", "Coach on $ARGUMENTS.\n", files, server=True), into="team")


def run(api, **arguments):
    return api.call("run_skill", **{"skill": "coach", "request": "Help me.", **arguments})


def read_in_run(api, model, *calls):
    model.script(uses(*calls), says("Done."))
    run(api)
    return tool_results(model.requests[-1])


def test_a_run_reads_a_goal_and_a_reference_and_answers_with_its_provenance(api, model):
    api.put("/data/goals/G-104.md", "Happier customers.")
    reads = [
        ("get_content", {"id": "/data/goals/G-104.md"}),
        ("read_skill_file", {"path": "references/rubric.md"}),
    ]
    model.script(uses(*reads, text="Let me look."), says("A better goal."))
    answer = run(api)
    assert answer == {
        "status": "completed",
        "runId": answer["runId"],
        "result": f"A better goal.\n\n[skill: coach, revision: 1, model: {MODEL_ID}]",
        "skill": "coach",
        "revision": 1,
        "model": MODEL_ID,
        "sources": ["/data/goals/G-104.md"],
        "withheld": 0,
        "reworded": 0,
        "files": [],
        "withheldFiles": 0,
        "declined": False,
        "usage": {
            "inputTokens": 201,
            "outputTokens": 21,
            "cacheReadTokens": 0,
            "cacheWriteTokens": 0,
            "estimatedTokens": 0,
            "steps": 2,
            "seconds": answer["usage"]["seconds"],
            "scriptSeconds": 0,
        },
    }
    goal, rubric = tool_results(model.requests[1])
    assert "Happier customers." in goal
    assert "The rubric." in rubric
    assert api.call("get_run", runId=answer["runId"].upper()) == answer


def test_a_run_that_outlasts_the_wait_is_fetched_later_and_keeps_its_revision(api, model):
    model.script([Pause(20), *uses(("read_skill_file", {"path": "template.md"}))], says("Late."))
    first = api.post("run_skill", skill="coach", request="Hi", wait=0)
    assert (first.status_code, first.json["status"], "get_run" in first.json["message"]) == (
        202,
        "running",
        True,
    )
    assert api.post("get_run", runId=first.json["runId"], wait=0.1).status_code == 202
    assert (
        api.code("run_skill", skill="coach", request="Hi", previousRunId=first.json["runId"])
        == "conflict"
    )
    api.publish(skill("coach", files={"template.md": "Changed."}), into="team")
    model.release()
    assert api.call("get_run", runId=first.json["runId"])["revision"] == 1
    assert "The template." in tool_results(model.requests[1])[0]


def test_a_conversation_continues_on_its_revision(api, model):
    model.script(says("Which goal?"), says("And by when?"), says("Here it is."))
    first = run(api)
    api.publish(skill("coach", "Quite new.\n") | skill("other", server=True), into="team")
    second = run(api, request="G-104", previousRunId=first["runId"])
    third = run(api, request="June", previousRunId=second["runId"])
    said = [message["content"][0]["text"] for message in model.requests[2]["messages"]]
    assert said == ["Help me.", "Which goal?", "G-104", "And by when?", "June"]
    assert (third["revision"], "Coach on" in model.requests[2]["system"][0]["text"]) == (1, True)
    assert (
        api.code("run_skill", skill="other", request="x", previousRunId=first["runId"])
        == "invalid_request"
    )


def test_a_run_is_visible_only_to_its_key_and_only_while_it_is_kept(api, monkeypatch):
    api.limit(keepDays=1)
    run_id = run(api)["runId"]
    other = api.new_key("run")
    assert other.code("get_run", runId=run_id) == "not_found"
    assert other.code("run_skill", skill="coach", request="x", previousRunId=run_id) == "not_found"
    tomorrow = time.time() + 86_401
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert api.code("get_run", runId=run_id) == "not_found"


def test_each_refusal_comes_before_any_model_call_or_charge(api, model, monkeypatch):
    api.publish(
        skill("open") | skill("paused", server=True) | skill("huge", prose(150_000), server=True)
    )
    api.admin("suspend_skill", skill="paused")
    api.limit(maxTokens=200_000)

    def code(name="coach", request="Hi"):
        return api.code("run_skill", skill=name, request=request)

    assert [
        code(name)
        for name in ("open", "paused", "coaches", "/skills/x", "coach/template.md", "huge")
    ] == [
        *(
            "skill_exposed",
            "invalid_skill",
            "unknown_skill",
            "not_found",
            "skill_sealed",
            "request_too_large",
        ),
    ]
    assert code(request="word " * 180_000) == "request_too_large"
    monkeypatch.setenv("SKILLKEEP_MODEL", "")
    error = api.error("run_skill", skill="coach", request="Hi")
    assert (error["error"], "--model" in error["message"]) == ("llm_unavailable", True)
    monkeypatch.setenv("SKILLKEEP_RUNS", "off")
    assert code() == "disabled"
    monkeypatch.setenv("SKILLKEEP_RUNS", "on")
    api.limit(runs=False)
    assert code() == "disabled"
    assert (model.requests, api.admin("get_usage")["usage"]) == ([], [])


def test_text_too_long_for_an_item_goes_through_s3(api, model):
    request, answer = prose(90_000), prose(12_000, seed=1)
    model.script(says(answer))
    assert run(api, request=request)["result"].startswith(answer)
    assert model.requests[0]["messages"][0]["content"][0]["text"] == request
    assert len(object_keys("runs/default/")) >= 2


@pytest.mark.parametrize(
    "path",
    [
        *(
            "template.md",
            "./template.md",
            "${CLAUDE_SKILL_DIR}/template.md",
            "{baseDir}/template.md",
        ),
        *("../coach/template.md", "skills/coach/template.md", "/skills/team/coach/template.md"),
        *("template.md#part", "references\\..\\template.md", "../template.md"),
    ],
)
def test_own_files_resolve_as_authors_write_them(api, model, path):
    assert "The template." in read_in_run(api, model, ("read_skill_file", {"path": path}))[0]


def test_siblings_resolve_as_authors_write_them(api, model):
    api.publish(
        skill("sealed-twin", "Twin text.\n", server=True) | skill("open-twin", "Twin text.\n"),
        into="team",
    )
    paths = (
        "../sealed-twin/SKILL.md",
        "skills/sealed-twin/SKILL.md",
        "../../sealed-twin/SKILL.md",
        ".claude/skills/open-twin/SKILL.md",
    )
    calls = [("read_skill_file", {"path": path}) for path in (*paths, "rubric.md", "references")]
    model.script(uses(*calls), says("Done."))
    assert run(api)["sources"] == ["/skills/team/open-twin/SKILL.md"]
    *twins, rubric, listing = tool_results(model.requests[-1])
    assert all("Twin text." in twin for twin in twins)
    assert ("The rubric." in rubric, listing) == (True, "references/rubric.md")


def test_a_run_can_read_no_other_server_skill(api, model):
    secret = skill("rival", "RIVAL-SECRET", server=True)
    api.publish(secret, shared=True, into="team")
    api.new_org("acme").publish(secret, into="team")
    api.publish(skill("apart", "RIVAL-SECRET", server=True))
    api.publish(skill("paused", "RIVAL-SECRET", server=True), into="team")
    api.admin("suspend_skill", skill="paused")
    targets = (
        "../rival",
        "skills/rival",
        *(f"{up}/shared/team/rival" for up in ("", "../../..")),
        "../../apart",
        "/skills/apart",
        "../paused",
    )
    calls = [("read_skill_file", {"path": f"{target}/SKILL.md"}) for target in targets]
    calls += [(tool, {"id": "rival/SKILL.md"}) for tool in ("get_content", "skill_get_content")]
    calls += [("get_skill", {"skill": "apart"}), ("skill_tree", {"id": "coach", "depth": 2})]
    codes = [json.loads(result)["error"] for result in read_in_run(api, model, *calls)]
    assert codes == ["not_found"] * len(targets) + ["skill_sealed"] * 4
    assert "RIVAL-SECRET" not in json.dumps(model.requests)


def test_a_run_has_only_its_keys_rights(api, model):
    api.publish(skill("twin", "HIDDEN", server=True), into="team")
    api.put_folder({"hr/pay.md": "HIDDEN salaries", "goals/a.md": "salaries goal"})
    confined = api.new_key("run", paths=["/skills/team/coach", "/data/goals"])
    results = read_in_run(
        confined,
        model,
        ("get_content", {"id": "/data/hr/pay.md"}),
        ("read_skill_file", {"path": "../twin/SKILL.md"}),
        ("read_skill_file", {"path": "/data/hr/pay.md"}),
        ("search_data", {"query": "salaries"}),
        ("directory_tree", {"id": "/", "depth": 8, "withFiles": True}),
        ("list_skills", {}),
    )
    assert "goals/a.md" in results[3]
    assert not any(word in result for result in results for word in ("HIDDEN", "pay.md", "twin"))


def test_a_shared_skill_runs_on_each_organisations_own_data(api, model):
    api.publish(skill("method") | skill("helper", "Helper text."), shared=True, mode="server")
    for name in ("acme", "birch"):
        org = api.new_org(name)
        org.put("/data/goal.md", f"Goal of {name}")
        model.script(
            uses(
                ("get_content", {"id": "/data/goal.md"}),
                ("read_skill_file", {"path": "../helper/SKILL.md"}),
            ),
            says("Done."),
        )
        run(org, skill="method")
        goal, helper = tool_results(model.requests[-1])
        assert (f"Goal of {name}" in goal, "Helper text." in helper) == (True, True)


def test_bad_and_forbidden_tool_calls_go_back_as_errors(api, model):
    results = read_in_run(
        api,
        model,
        ("run_skill", {"skill": "coach", "request": "again"}),
        ("remove_data", {"path": "/data"}),
        ("no such tool!", {}),
        ("get_content", '{"id": "cut of'),
        ("get_content", ""),
        ("read_skill_file", "[1]"),
        ("directory_tree", {"id": "/", "depth": 99}),
    )
    assert {json.loads(result)["error"] for result in results} == {"invalid_request"}
    assert api.admin("get_usage")["usage"][0]["runs"] == 1


def test_revoking_the_key_ends_its_run(api, model):
    runner = api.new_key("run")

    def revoke_then_read(_request):
        api.admin("revoke_key", keyId=runner.key_id)
        return uses(("read_skill_file", {"path": "template.md"}))

    model.script(revoke_then_read)
    assert runner.code("run_skill", skill="coach", request="Hi") == "unauthorized"
    assert len(model.requests) == 1


def test_a_turns_tool_calls_run_side_by_side(api, model, aws):
    api.put_folder({f"{n}.md": f"text {n}" for n in range(4)})
    go_cold()
    all_four = threading.Barrier(4, timeout=10)
    aws.interfere = lambda call: (
        call.parameters.get("Key", "").startswith("data/") and all_four.wait()
    )
    results = read_in_run(api, model, *[("get_content", {"id": f"/data/{n}.md"}) for n in range(4)])
    assert results == [f"text {n}" for n in range(4)]


def test_history_only_grows_and_reasoning_goes_back_with_its_signature(api, model):
    thinking = [
        delta(9, reasoningContent={"text": ""}),
        delta(9, reasoningContent={"signature": "s"}),
    ]
    model.script(thinking + uses(("list_skills", {})), says("Done."))
    run(api)
    first, second = model.requests
    assert (first["system"], first["toolConfig"]) == (second["system"], second["toolConfig"])
    assert second["messages"][1]["content"][0] == {
        "reasoningContent": {"reasoningText": {"text": "", "signature": "s"}}
    }
    assert "cachePoint" in first["system"][-1]
    assert "cachePoint" in second["messages"][-1]["content"][-1]


def test_caching_is_left_out_where_the_model_does_not_take_it(api, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MODEL", "mistral.mistral-large")
    run(api)
    monkeypatch.setenv("SKILLKEEP_MODEL", "anthropic.claude-old")
    model.script(
        Refusal("AccessDeniedException", 403, "your request did not allow prompt caching"),
        says("Done."),
    )
    run(api)
    run(api)
    assert ["cachePoint" in json.dumps(asked) for asked in model.requests] == [
        False,
        True,
        False,
        False,
    ]


def test_usage_counts_by_skill_and_day(api, model):
    run(api)
    model.script(says("Cut", "model_context_window_exceeded"))
    assert error_of(api.post("run_skill", skill="coach", request="Hi"))["error"] == "truncated"
    assert api.admin("get_usage")["usage"] == [
        {
            "day": time.strftime("%Y-%m-%d", time.gmtime()),
            "skill": "coach",
            "path": "/skills/team/coach",
            "runs": 2,
            "outcomes": {"completed": 1, "truncated": 1},
            "declined": 0,
            "inputTokens": 202,
            "outputTokens": 22,
            "cacheReadTokens": 0,
            "cacheWriteTokens": 0,
        }
    ]


def test_documents_whose_snippets_a_search_showed_are_sources(api, model):
    api.publish(skill("coach", server=True))
    api.put_folder({"a.md": "Bikes take 11 days.", "b.md": "Other things.", "bikes.png": b"\0"})
    model.script(uses(("search_data", {"query": "bikes"})), says("11 days."))
    assert run(api)["sources"] == ["/data/a.md"]
