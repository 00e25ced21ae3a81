import json
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest

from skillkeep_cli.commands import running
from support.files import skill
from support.model import Pause, delta, get, says, uses
from support.serving import SKILLKEEP, eventually, users_environment


@pytest.fixture(autouse=True)
def _coach(api):
    api.publish(skill("coach", server=True))


def test_run_follows_the_run_and_continues_it(cli, model, monkeypatch):
    monkeypatch.setattr("skillkeep.calls.http.GATEWAY_WAIT_SECONDS", 0.1)
    model.script([Pause(0.3), *says("Which goal?")], says("Here."))
    first = json.loads(cli("run", "coach", "Help", "--json").stdout)
    second = cli("run", "coach", "G-104", "--continue", first["runId"])
    assert second.stdout.startswith("Here.\n\n[skill: coach")
    assert len(model.requests[1]["messages"]) == 3


def test_a_reply_needs_no_skill(cli, model):
    first = json.loads(cli("run", "coach", "Help", "--json").stdout)
    cli("run", "--continue", first["runId"], "1")
    assert model.requests[1]["messages"][-1]["content"][0]["text"].endswith("1")


def test_run_waits_for_a_limit_that_soon_ends_and_for_no_other(api, cli, wait, monkeypatch):
    api.limit(runsPerMinute=1)
    wait(60 - time.time() % 60)
    cli("run", "coach", "Help")
    monkeypatch.setattr(running, "time", SimpleNamespace(monotonic=time.monotonic, sleep=wait))
    assert " s …" in cli("run", "coach", "Help").stderr
    api.limit(runsPerMinute=9, tokensPerMonth=1)
    refusal = cli("run", "coach", "Help", status=1).stderr
    assert ("rate_limited" in refusal, " s …" in refusal) == (True, False)


def test_a_truncated_run_is_not_printed_as_the_answer_and_says_how_to_go_on(api, cli, model):
    model.script(says("Half", "model_context_window_exceeded"))
    cut = cli("run", "coach", "More", status=1)
    run_id = api.admin("list_runs")["runs"][0]["runId"]
    assert (cut.stdout, "Half" in cut.stderr, f"--continue {run_id}" in cut.stderr) == (
        "",
        True,
        True,
    )
    assert "1 truncated" in cli("usage").stdout


def test_a_run_is_fetched_by_its_id_with_its_trace(api, cli, model):
    api.put("/data/a.md", "A")
    model.script(uses(get("/data/a.md")), says("Here."))
    fetched = cli(
        "run", "--id", api.call("run_skill", skill="coach", request="Hi")["runId"], "--trace"
    )
    assert fetched.stdout.startswith("Here.")
    assert "  get_content /data/a.md: ok" in fetched.stderr


@pytest.mark.parametrize("arguments", [[], ["coach"], ["coach", "Hi", "--id", "1"]])
def test_run_needs_a_request_or_an_id(cli, arguments):
    assert "Usage:" in cli("run", *arguments, status=2).stderr


def test_ctrl_c_cancels_the_run(api, model, tmp_path):
    model.script([delta(text="So far"), Pause(60)])
    command = [*SKILLKEEP, "run", "coach", "Hi", "--url", api.stack.url, "--key", api.key]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=users_environment(tmp_path),
        # A test run in the background inherits a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        eventually(lambda: model.requests)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, "So far" in said, "error: cancelled" in said) == (1, True, True)
    assert api.admin("list_runs")["runs"][0]["status"] == "cancelled"
