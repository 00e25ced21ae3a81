"""The README and the walk-throughs give the output that they show."""

import json
import shlex
import subprocess

import pytest

from support.files import ROOT
from support.manual import Reader, blocks_of, steps_of
from support.model import MODEL_ID, get, read, says, tool_results, uses, verdict
from support.serving import serving, users_environment

README = ROOT / "README.md"
WALK_THROUGHS = ROOT / "docs/walk-throughs"
GOAL = (
    "**Goal:** New customers will get their bikes back sooner, from 11 days to 4 by 30 June.\n\n"
    "**To confirm:** Both figures are proposals, and the goal still needs an owner."
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def reader(api, model, folder):
    """The tests' empty stack stands for the one that a walk-through starts."""
    server = {"SKILLKEEP_URL": api.stack.url, "SKILLKEEP_KEY": api.key}
    return Reader(folder, server | {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model.url})


def serve_arguments(make_run, folder):
    """What a line such as `make run STATE=` gives `skillkeep serve`."""
    command = [*shlex.split(make_run, comments=True), "--dry-run", "--old-file=.venv/.product"]
    environment = users_environment(folder) | {"MAKEFLAGS": "", "MAKELEVEL": "0", "ARGS": ""}
    recipe = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    program, serve, *arguments = shlex.split(recipe)
    assert (program, serve) == (".venv/bin/skillkeep", "serve")
    return arguments


def answering_from(document, answer):
    def step(asked):
        assert document in tool_results(asked)[0]
        return says(answer)

    return step


def structuring_the_goal():
    reading = uses(get("/data/goals/G-104.md"), read("references/tests.md"))
    return reading, answering_from("Improve customer satisfaction", GOAL)


def test_the_readme(model, folder, bubblewrap):
    """`make test-opt-in` types its two runs to the real built-in model."""
    runs = (step for step in steps_of(README) if step.line.startswith("skillkeep run "))
    brief, forecast = (step.output.partition("\n\n[skill")[0] for step in runs)
    model.script(
        uses(get("/data/goals/G-102.md")),
        answering_from("Tomas Lindqvist", brief),
        uses(("run_script", {"script": "scripts/forecast.py", "args": ["deals.csv"]})),
        uses(*(("deliver_file", {"path": name}) for name in ("forecast.xlsx", "brief.docx"))),
        says(forecast),
    )
    [plain, _make_test], [with_a_model] = map(str.splitlines, blocks_of(README, "sh"))
    arguments = serve_arguments(with_a_model, folder)
    assert serve_arguments(plain, folder) == [*arguments[:-1], "built-in"]
    bedrock = {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model.url}
    with serving(folder, *arguments, environment=bedrock) as ready:
        # With no URL and no key, as in a second terminal.
        Reader(folder, {"XDG_STATE_HOME": str(folder / "state")}).follow(README)
    printed = (folder / "stdout").read_text()
    assert [name for name in ("url", "key", "consoleUrl") if ready[name] not in printed] == []
    assert (folder / "state/skillkeep/run/state.sqlite").exists()


@pytest.mark.parametrize("page", sorted(WALK_THROUGHS.iterdir()), ids=lambda page: page.stem)
def test_a_walk_through_starts_an_empty_server_that_keeps_nothing(page, folder):
    [make_run] = blocks_of(page, "sh")
    assert serve_arguments(make_run, folder) in (["--model", "built-in"], ["--model", MODEL_ID])


def test_sharing_skills_in_a_team(reader):
    reader.follow(WALK_THROUGHS / "share-skills.md")


def test_selling_a_method_to_a_client(reader, model):
    def reciting(asked):
        instructions = asked["system"][0]["text"].partition("<skill>\n# ")[2]
        return says(f"Here they are: {instructions.partition('</skill>')[0]}")

    model.script(*structuring_the_goal(), reciting, says("I put each goal through five tests."))
    model.review(verdict(False), verdict(False), verdict(True))
    reader.follow(WALK_THROUGHS / "sell-a-method.md")


def test_reviewing_a_colleagues_skill(reader):
    reader.follow(WALK_THROUGHS / "review-a-proposal.md")


def test_improving_a_method_with_one_client(api, reader, model):
    def quoting_or_judging(asked):
        system = asked["system"][0]["text"]
        if "You grade" in system:
            case = json.loads(asked["messages"][0]["content"][0]["text"])
            passed = "silent on tax" in case["assertion"] and "tax" in str(case["conversation"])
            return says(json.dumps({"passed": passed, "reason": "So it reads."}))
        price = "4,800" if "a fifth" in system else "4,000"
        money = "francs" if "Swiss francs" in system else "euros"
        return says(f"That is {price} {money}{', plus tax' * ('tax' in system)}.")

    model.script(quoting_or_judging)
    reader.follow(WALK_THROUGHS / "release-to-clients.md")
    clients = (api.new_key("run", org=org) for org in ("acme", "bolt"))
    answers = (one.call("run_skill", skill="quote", request="Hi")["result"] for one in clients)
    assert [answer.partition("\n")[0] for answer in answers] == [
        "That is 4,800 euros, plus tax.",
        "That is 4,000 francs.",
    ]


def test_writing_and_proving_a_server_skill(reader, model):
    price = "Charge 4,800 euros."
    copy = (
        "Multiply it by the days that the customer expects, and then add a fifth, because "
        "customers always forget the time that goes into meetings."
    )

    def quoting(asked):
        has_the_rule = "holds for 30 days" in asked["system"][0]["text"]
        return says(price + " The offer is good for 30 days." * has_the_rule)

    def judging(asked):
        case = json.loads(asked["messages"][0]["content"][0]["text"])
        wanted = "4,800" if "4,800" in case["assertion"] else "30 days"
        passed = wanted in case["conversation"][-1]["assistant"]
        return says(
            json.dumps({"passed": passed, "reason": "It does." if passed else "It does not."})
        )

    searching = uses(("search_data", {"query": "day rate"}))
    trial = searching, answering_from("800 euros", f"{price}\n{copy}"), says(price)
    evaluation = searching, quoting, judging, judging
    model.script(*trial, *evaluation, *evaluation, searching, quoting)
    reader.follow(WALK_THROUGHS / "prove-a-skill.md")
