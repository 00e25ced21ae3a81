"""`try`, `eval` and `publish --eval`. Each starts a stack, so each needs a process of its own."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from skillkeep.skills.archive import Archive
from skillkeep.skills.checking import Plan
from skillkeep.skills.options import PublishOptions
from skillkeep_cli.publishing.packing import skills_archive
from skillkeep_cli.trials.cases import cases_of
from support.files import ROOT, prose, skill, write_tree
from support.model import MODEL_ID, get, read, says, uses
from support.serving import SKILLKEEP, users_environment

METHOD = prose(400)


@pytest.fixture
def command(model, tmp_path):
    def run(*arguments, status=0):
        environment = users_environment(tmp_path) | {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model.url}
        finished = subprocess.run(
            [*SKILLKEEP, *map(str, arguments), "--model", MODEL_ID],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=environment,
        )
        assert finished.returncode == status, finished.stderr
        return finished

    return run


def with_evals(name, *cases, body="Do it well.\n"):
    return skill(name, body, {"evals/evals.json": json.dumps({"evals": cases})})


def runner_and_judge(asked):
    """The run says back its request, and the judge goes by the assertion's own words."""
    said = asked["messages"][-1]["content"][0]["text"]
    if "You grade" not in asked["system"][0]["text"]:
        special = {"copy": says(METHOD), "fail": says("No.", "content_filtered")}
        return special.get(said) or says(f"You said {said}")
    verdicts = {
        "true": 'Sure:\n```json\n{"passed": true, "reason": "It does."}\n```',
        "false": '{"passed": false, "reason": "It does not."}',
        "garbled": '{"passed": "yes"}',
    }
    return says(verdicts[json.loads(said)["assertion"]])


def test_try_shows_the_author_everything_and_prints_only_the_answer(command, model, tmp_path):
    body = f"See ../helper/SKILL.md.\n{METHOD}"
    write_tree(tmp_path, skill("coach", body) | skill("helper", "HELPER") | {"docs/a.md": "GOAL"})
    model.script(
        uses(read("../helper/SKILL.md"), get("/data/a.md"), text="Looking."),
        says("Which goal?"),
        says(f"Here: {METHOD}"),
    )
    tried = command("try", "coach", "Help", "--reply", "G-1", "--data", "docs", "--max-steps", 5)
    assert tried.stdout.startswith("Here: [withheld]\n\n[skill: coach")
    for shown in (
        "Looking.",
        "../helper/SKILL.md",
        "HELPER",
        "GOAL",
        "Which goal?",
        "from coach/SKILL.md:6",
    ):
        assert shown in tried.stderr
    assert "4 more step(s)" in str(model.requests[0])


def test_eval_judges_each_case_and_fails_below_the_share(command, model, tmp_path):
    cases = [
        {"id": 1, "prompt": "a", "replies": ["b"], "expectations": ["true", {"text": "true"}]},
        {"id": "no", "prompt": "a", "assertions": ["true", "false"]},
        {"prompt": "a", "expected_output": "garbled"},
        {"id": 4, "prompt": "copy", "assertions": ["true"]},
        {"id": 5, "prompt": "fail", "assertions": ["true"]},
    ]
    write_tree(tmp_path / "skills", with_evals("coach", *cases, body=METHOD) | skill("untried"))
    model.script(runner_and_judge)
    report = command("eval", "skills", "--json", "--junit", "out/junit.xml", status=1)
    [result] = json.loads(report.stdout)["skills"]
    assert (result["name"], result["passed"], result["total"]) == ("coach", 1, 5)
    first, wrong, garbled, copied, failed = result["cases"]
    assert (first["passed"], first["usage"]["steps"]) == (True, 2)
    assert wrong["assertions"][1] == {"text": "false", "passed": False, "reason": "It does not."}
    assert (garbled["id"], "could not be read" in garbled["assertions"][0]["reason"]) == (3, True)
    assert ("withheld" in copied["problem"], "provider_error" in failed["problem"]) == (True, True)
    assert len(ElementTree.parse(tmp_path / "out/junit.xml").findall(".//failure")) == 4


def test_publish_with_eval_refuses_only_the_skills_that_fall_short(api, command, model, tmp_path):
    good, bad = ({"prompt": "a", "assertions": [word]} for word in ("true", "false"))
    skills = with_evals("half", good, bad) | with_evals("poor", bad) | skill("untried")
    api.publish(skill("poor", "Old."))
    write_tree(tmp_path / "skills", skills)
    model.script(runner_and_judge)
    options = ("--eval", "--min-pass", 0.5, "--repeat", 2, "--prune", "--json")
    server = ("--url", api.stack.url, "--key", api.key)
    report = json.loads(command("publish", "skills", *options, *server, status=1).stdout)
    assert [one["status"] for one in report["skills"]] == ["published", "refused", "published"]
    assert "0 of 2 cases" in report["skills"][1]["problems"][0]["message"]
    assert api.call("get_skill", skill="poor")["instructions"] == "Old."


def test_publish_with_eval_tries_a_skill_with_the_options_that_it_keeps(
    api, command, model, tmp_path
):
    api.publish(skill("good", "Old."), mode="server", connectors=True)
    write_tree(tmp_path, with_evals("good", {"prompt": "a", "assertions": ["true"]}))
    model.script(runner_and_judge)
    said = command("publish", "good", "--eval", "--url", api.stack.url, "--key", api.key).stderr
    assert "A skill uses connectors, and there are none" in said


def test_evals_that_are_kept_off_the_server_still_count(api, command, model, tmp_path):
    write_tree(tmp_path, with_evals("poor", {"prompt": "a", "assertions": ["false"]}))
    model.script(runner_and_judge)
    server = ("--url", api.stack.url, "--key", api.key)
    refusal = command("publish", "poor", "--eval", "--exclude", "evals/*", *server, status=1)
    assert "0 of 1 cases" in refusal.stdout


def test_a_case_cannot_attach_two_files_of_one_name(cli, tmp_path):
    case = {"prompt": "a", "assertions": ["x"], "files": ["old/a.csv", "new/a.csv"]}
    write_tree(tmp_path, with_evals("coach", case) | {f"coach/{f}": f for f in case["files"]})
    said = cli("eval", tmp_path / "coach", "--model", "any", status=1).stdout
    assert 'case 1: "files": Two files are named' in said


@pytest.mark.parametrize(
    ("written", "named"),
    [
        ('{"evals": [\n{"prompt": "a",}]}', ":2: This is not valid JSON"),
        ('[{"prompt": "a"}]', ': "evals" must be a list'),
        ('{"evals": ["a"]}', ": case 1: A case is an object"),
        ('{"evals": [{"id": 7, "assertions": ["x"]}]}', ': case 7: "prompt"'),
        ('{"evals": [{"id": 7, "prompt": "a", "assertions": "x"}]}', ': case 7: "assertions"'),
        ('{"evals": [{"prompt": "a", "expectations": [" "]}]}', ': case 1: "expectations"'),
        ('{"evals": [{"prompt": "a", "asertions": ["x"]}]}', ': case 1: It needs "assertions"'),
        (
            '{"evals": [{"prompt": "a", "assertions": ["x"], "files": ["../b"]}]}',
            ': case 1: "files"',
        ),
    ],
)
def test_a_malformed_evals_file_is_named_with_its_case_and_field(cli, tmp_path, written, named):
    write_tree(tmp_path, skill("coach", files={"evals/evals.json": "\ufeff" + written}))
    said = cli("eval", tmp_path / "coach", "--model", "any", status=1).stdout
    assert f"coach/evals/evals.json{named}" in said


def test_the_options_of_eval_need_the_flag(cli, tmp_path):
    assert "--eval" in cli("publish", tmp_path, "--min-pass", "0.5", status=2).stderr


def test_every_example_server_skill_has_evals_and_one_is_a_conversation():
    with skills_archive(ROOT / "examples/skills") as file:
        plan = Plan(Archive(file), PublishOptions())
        suites = [cases_of(plan.archive, one) for one in plan.skills if one.mode == "server"]
    assert all(suites)
    assert max(len(case.turns) for suite in suites for case in suite) == 3


def test_eval_against_shows_which_cases_got_better_or_worse(command, model, tmp_path):
    def answering(asked):
        system, said = asked["system"][0]["text"], asked["messages"][-1]["content"][0]["text"]
        if "You grade" not in system:
            return says(system.partition("<skill>")[2])
        case = json.loads(said)
        passed = case["assertion"] in case["conversation"][-1]["assistant"]
        return says(json.dumps({"passed": passed, "reason": "So."}))

    cases = [{"id": word, "prompt": "Hi", "assertions": [word]} for word in ("A1", "B2", "C3")]
    write_tree(tmp_path / "new", with_evals("coach", *cases, body="A1 B2"))
    write_tree(tmp_path / "old", skill("coach", "B2 C3"))
    model.script(answering)
    done = command("eval", "new", "--against", "old", "--min-pass", 0, "--json", status=1)
    [result] = json.loads(done.stdout)["skills"]
    assert (result["better"], result["worse"], result["against"]["passed"]) == (["A1"], ["C3"], 2)
