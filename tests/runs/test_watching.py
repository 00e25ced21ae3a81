"""Progress, traces, cancelling, tasks and the list of runs."""

import json

import pytest

from skillkeep.threads import side_by_side
from support.api import table_items
from support.files import prose, skill
from support.mcp_client import rpc
from support.model import Pause, Refusal, delta, get, read, says, uses
from support.serving import eventually

SECRET = "zq-marker"


@pytest.fixture(autouse=True)
def _coach(api):
    api.publish(skill("coach", SECRET, {f"{SECRET}.md": SECRET}, server=True))


def start(api, **more):
    return api.post("run_skill", skill="coach", request="Hi", **more).json["runId"]


def tokens_of_the_day():
    [day] = [item for item in table_items() if item["sk"]["S"].startswith("day#")]
    return int(day["spent"]["N"]), int(day["reserved"]["N"])


def task(api, method, **params):
    return rpc(api, method, params, modern=True, extensions=["tasks"]).json


def start_task(api, **arguments):
    arguments = {"skill": "coach", "request": "Hi", **arguments}
    return task(api, "tools/call", name="run_skill", arguments=arguments)["result"]


def ended_task(api, task_id):
    def ended():
        found = task(api, "tasks/get", taskId=task_id)["result"]
        return found["status"] != "working" and found

    return eventually(ended)


def test_a_run_that_is_going_says_how_far_it_is(api, model):
    model.script(uses(read("SKILL.md")), [Pause(60)])
    run_id = start(api, wait=0)

    def at_step_two():
        progress = api.post("get_run", runId=run_id, wait=0.2).json["progress"]
        return progress["steps"] == 2 and progress

    progress = eventually(at_step_two)
    assert (progress["doing"], progress["seconds"] > 0) == ("The model is reading.", True)
    api.call("cancel_run", runId=run_id)


def test_a_trace_shows_each_step_and_call_of_a_failed_run(api, model):
    api.put("/data/a.md", "A")
    calls = (get("/data/a.md"), get("/data/nothing.md"), read("SKILL.md"), ("invented", {}))
    model.script(uses(*calls), Refusal("AccessDeniedException", 403))
    run_id = start(api)
    first, second = api.error("get_run", runId=run_id, trace=True)["trace"]
    assert (first["step"], first["inputTokens"], first["outputTokens"]) == (1, 100, 10)
    assert first["calls"] == [
        {"tool": "get_content", "target": "/data/a.md", "status": "ok"},
        {"tool": "get_content", "status": "not_found"},
        {"tool": "read_skill_file", "status": "ok"},
        {"tool": "unknown", "status": "invalid_request"},
    ]
    assert (second["step"], second["inputTokens"], second["calls"]) == (2, 0, [])
    assert "trace" not in api.error("get_run", runId=run_id)


def test_no_trace_progress_or_listing_holds_what_the_model_writes_into_its_calls(api, model):
    api.put("/data/a.md", "A")
    api.publish(skill("open"))
    calls = [
        *((SECRET, {SECRET: SECRET}), read(f"{SECRET}.md"), read(SECRET), read(f"../{SECRET}/x")),
        *(get(f"/data/{SECRET}"), get(f"/data/{SECRET}/../a.md"), get(f"coach/{SECRET}.md")),
        *(("search_data", {"query": SECRET}), ("list_skills", {"query": SECRET})),
        *(("get_skill", {"skill": SECRET}), ("get_content", {"id": "/data/a.md", SECRET: 1})),
        ("directory_tree", {"id": "/data", "depth": 1, "basePathIds": [SECRET]}),
        ("get_content", f'{{"id": "{SECRET}'),
    ]
    model.script(uses(*calls), [Pause(60)])
    run_id, seen = start(api, wait=0), []

    def has_the_calls():
        seen.append(api.post("get_run", runId=run_id, wait=0.2, trace=True).json)
        seen.append(task(api, "tasks/get", taskId=run_id))
        return len(seen[-2]["trace"]) == 2

    eventually(has_the_calls)
    seen.append(api.admin("list_runs"))
    api.call("cancel_run", runId=run_id)
    seen += [api.error("get_run", runId=run_id, trace=True), api.admin("list_runs"), table_items()]
    assert len(seen[-3]["trace"][0]["calls"]) == len(calls)
    assert SECRET not in json.dumps(seen)


@pytest.mark.parametrize("begun", [[], [delta(text="So far")]], ids=["no-headers", "in-the-stream"])
def test_cancelling_closes_the_stream_and_gives_back_the_unused_tokens(api, model, begun):
    model.script(uses(read("SKILL.md")), [*begun, Pause(60)])
    run_id = start(api, wait=0)
    eventually(lambda: len(model.requests) == 2)
    assert api.call("cancel_run", runId=run_id) == {"runId": run_id, "status": "cancelled"}
    assert model.hung_up.wait(10)
    error = api.error("get_run", runId=run_id)
    assert (error["error"], error["partialOutput"]) == ("cancelled", "So far" if begun else "")
    assert tokens_of_the_day() == (
        error["usage"]["inputTokens"] + error["usage"]["outputTokens"],
        0,
    )


def test_a_run_cancelled_before_it_starts_never_calls_the_model(api, model, monkeypatch):
    lambdas, held = api.stack.lambdas, []
    monkeypatch.setattr(lambdas, "invoke_in_background", lambda *delivery: held.append(delivery))
    api.call("cancel_run", runId=start(api, wait=0))
    lambdas.invoke(*held[0])
    assert (model.requests, tokens_of_the_day()) == ([], (0, 0))


def test_cancelling_many_times_at_once_leaves_one_outcome(api, model):
    model.script([Pause(60)])
    run_id = start(api, wait=0)
    eventually(lambda: model.requests)
    answers = side_by_side(lambda _: api.call("cancel_run", runId=run_id)["status"], range(4))
    assert answers == ["cancelled"] * 4
    assert api.admin("get_usage")["usage"][0]["outcomes"] == {"cancelled": 1}
    assert tokens_of_the_day()[1] == 0


def test_a_cancellation_just_before_the_end_wins_and_is_charged_in_full(
    api, aws, model, monkeypatch
):
    monkeypatch.setattr("skillkeep.runs.states.STOPPING_SECONDS", 0)
    said = []

    def cancel_before_the_last_write(call):
        if call.function == "RunWorkerFunction" and call.operation == "TransactWriteItems":
            aws.interfere = None
            said.append(api.call("cancel_run", runId=api.admin("list_runs")["runs"][0]["runId"]))

    def answer(_request):
        aws.interfere = cancel_before_the_last_write
        return says("Whole.")

    model.script(answer)
    error = api.error("run_skill", skill="coach", request="Hi")
    assert (said[0]["status"], error["error"]) == ("cancelled", "cancelled")
    assert (error["partialOutput"], tokens_of_the_day()) == ("Whole.", (112, 0))


def test_cancelling_a_run_that_has_ended_changes_nothing(api):
    run_id = start(api)
    assert api.call("cancel_run", runId=run_id)["status"] == "completed"
    assert (api.code("get_run", runId=run_id), tokens_of_the_day()) == ("ok", (112, 0))


def test_a_client_with_the_tasks_extension_holds_a_conversation_as_tasks(api, model):
    model.script([Pause(0.3), *says("Which goal?")], [Pause(0.3), *says("Here.")])
    created = start_task(api)
    assert (created["resultType"], created["status"]) == ("task", "working")
    first = ended_task(api, created["taskId"])
    assert (first["resultType"], first["status"], first["ttlMs"]) == (
        "complete",
        "completed",
        30 * 86_400_000,
    )
    assert first["result"]["content"][0]["text"].startswith("Which goal?")
    second = ended_task(api, start_task(api, previousRunId=created["taskId"])["taskId"])
    assert second["result"]["structuredContent"]["result"].startswith("Here.")


def test_a_task_whose_run_failed_is_completed_with_the_tools_error(api, model):
    model.script([Pause(0.3), *says("No.", "content_filtered")])
    ended = ended_task(api, start_task(api)["taskId"])
    assert (ended["status"], ended["result"]["isError"]) == ("completed", True)
    assert json.loads(ended["result"]["content"][0]["text"])["error"] == "provider_error"


def test_a_task_can_be_cancelled(api, model):
    model.script([Pause(60)])
    task_id = start_task(api)["taskId"]
    assert (
        task(api, "tasks/update", taskId=task_id, inputResponses={})["result"]["resultType"]
        == "complete"
    )
    assert task(api, "tasks/cancel", taskId=task_id)["result"]["resultType"] == "complete"
    assert ended_task(api, task_id)["status"] == "cancelled"


@pytest.mark.parametrize("method", ["tasks/get", "tasks/cancel", "tasks/update"])
def test_a_task_is_only_for_its_key_and_for_clients_that_list_the_extension(api, method):
    run_id = start(api)
    assert task(api.new_key("run"), method, taskId=run_id)["error"]["code"] == -32602
    assert rpc(api, method, {"taskId": run_id}, modern=True).json["error"]["code"] == -32021


def test_the_server_declares_the_tasks_extension(api):
    capabilities = task(api, "server/discover")["result"]["capabilities"]
    assert capabilities["extensions"]["io.modelcontextprotocol/tasks"] == {}


def test_runs_are_listed_newest_first_without_their_words(api, cli, model):
    api.publish(skill("other", prose(400), server=True))
    model.script(says("ANSWER"), says(prose(400)))
    first = api.call("run_skill", skill="coach", request="REQUEST")["runId"]
    second = api.call("run_skill", skill="other", request="REQUEST")["runId"]
    text = cli("runs", "--json").stdout
    assert [
        (run["runId"], run["keyId"], run["skill"], run["revision"], run["status"], run["withheld"])
        for run in json.loads(text)["runs"]
    ] == [
        (second, api.key_id, "other", 1, "completed", 1),
        (first, api.key_id, "coach", 1, "completed", 0),
    ]
    assert ("REQUEST" in text, "ANSWER" in text) == (False, False)
    assert [line.split()[0] for line in cli("runs", "--skill", "coach").stdout.splitlines()] == [
        "RUN",
        first,
    ]


def test_the_list_of_runs_comes_in_pages(api, cli, monkeypatch):
    monkeypatch.setattr("skillkeep.api.admin.usage._PAGE", 2)
    started = [start(api) for _ in range(5)]
    assert [run["runId"] for run in json.loads(cli("runs", "--json").stdout)["runs"]] == started[
        ::-1
    ]


def test_usage_counts_the_fetches_of_local_skills(api, cli):
    api.publish(skill("open"))
    api.call("get_skill", skill="open")
    rpc(api, "tools/call", {"name": "get_skill", "arguments": {"skill": "open"}})
    api.error("get_skill", skill="coach")
    usage = json.loads(cli("usage", "--json").stdout)
    assert ([(row["path"], row["fetches"]) for row in usage["fetches"]], usage["usage"]) == (
        [("/skills/open", 2)],
        [],
    )


def test_usage_counts_pulls_prompts_and_resources_and_lists_what_nobody_used(api, cli, tmp_path):
    api.publish(skill("open") | skill("idle"))
    cli("pull", "open", "--to", tmp_path)
    cli("pull", "--update", "--to", tmp_path)
    rpc(api, "resources/read", {"uri": "skill://open/SKILL.md"})
    rpc(api, "prompts/get", {"name": "open"})
    usage = json.loads(cli("usage", "--json").stdout)
    assert [(row["path"], row["fetches"]) for row in usage["fetches"]] == [("/skills/open", 3)]
    assert usage["unused"] == ["/skills/coach", "/skills/idle"]


def test_the_invoice_counts_a_fetch_before_any_other_report_has(api, cli):
    api.publish(skill("open"))
    api.call("get_skill", skill="open")
    [total] = json.loads(cli("usage", "--by", "skill", "--json").stdout)["totals"]
    assert total["fetches"] == 1


def test_late_log_lines_count_for_no_successor(api):
    acme = api.new_org("acme")
    acme.publish(skill("open"))
    acme.call("get_skill", skill="open")
    api.client.finish(api.admin("remove_org", org="acme"))
    assert api.new_org("acme").admin("get_usage")["fetches"] == []
