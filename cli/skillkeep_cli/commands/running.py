import json
import math
import time
from pathlib import Path
from typing import IO, Any

import click

from skillkeep.threads import in_background
from skillkeep_cli import output, run_files
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import Session, with_session

_POLL_SECONDS = 2
_PATIENCE_SECONDS = 120


@click.command()
@click.argument("skill", required=False)
@click.argument("request", required=False)
@click.option(
    "--continue", "previousRunId", metavar="RUN_ID", help="Go on with that run's conversation."
)
@click.option("--id", "run_id", metavar="RUN_ID", help="Fetch a run that was started before.")
@click.option("--revision", metavar="N", type=click.IntRange(1), help="Try this draft.")
@run_files.file_options
@click.option("--trace", is_flag=True, help="Also show each step and its tool calls.")
@click.option(
    "--schema",
    metavar="FILE",
    type=click.File("rb"),
    help="A JSON Schema. Print only the JSON that fits it.",
)
@with_session()
def run(
    session: Session,
    run_id: str | None,
    save: Path | None,
    trace: bool,
    schema: IO[bytes] | None,
    **asked: Any,
) -> None:
    """Run a server skill, and print its answer. Ctrl-C cancels the run.

    With --continue, SKILL can be left out. If a limit on runs ends within two minutes, it waits.
    """
    if asked["previousRunId"] and asked["skill"] and asked["request"] is None and not run_id:
        known = _skill_of(session.client, asked["previousRunId"])
        asked |= {"skill": known, "request": asked["skill"]}
    if (run_id is None) == (asked["request"] is None) or (run_id and any(asked.values())):
        raise click.UsageError("Give SKILL and REQUEST, or only --id RUN_ID.")
    try:
        if run_id is None:
            asked["outputSchema"] = schema and _json_in(schema)
            asked["files"] = run_files.attachments(session.client, asked["files"])
            answer = start_and_follow(session.client, asked, trace)
        else:
            answer = follow(session.client, run_id, trace)
    except CommandError as error:
        run_files.receive(session.client, error.body, save)
        if not session.as_json:
            note_what_was_written(error.body)
            if "partialOutput" in error.body:
                output.note(f"To go on from here, pass --continue {error.body['runId']}")
        raise
    if schema and "output" not in answer:
        raise CommandError("skill_sealed", f"There is no JSON. {model_text_of(answer)}", **answer)
    if schema and not session.as_json:
        output.say_json(answer["output"])
    else:
        session.show(answer, answer["result"])
    run_files.receive(session.client, answer, save)
    if not session.as_json:
        note_what_was_written(answer)
        output.note(f"To reply, pass --continue {answer['runId']}")


def _json_in(file: IO[bytes]) -> Any:
    try:
        return json.loads(file.read())
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON: {error}", param_hint="--schema") from None


def _skill_of(client: Client, run_id: str) -> str:
    try:
        answer = client.tool("get_run", runId=run_id, wait=0)
    except CommandError as error:
        if "skill" not in (answer := error.body):
            raise
    if "skill" not in answer:
        raise CommandError("conflict", "That run is still going. Wait for its end.")
    return str(answer["skill"])


def start_and_follow(client: Client, asked: dict[str, Any], trace: bool = False) -> Any:
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return _start_and_follow(client, asked, trace)
        except CommandError as error:
            seconds = error.body.get("retryAfter", math.inf)
            is_refused = error.code == "rate_limited" and "runId" not in error.body
            if not is_refused or time.monotonic() + seconds > give_up:
                raise
            output.note(f"{error} Waiting {seconds} s …")
            time.sleep(seconds)


def _start_and_follow(client: Client, asked: dict[str, Any], trace: bool) -> Any:
    # In a thread, so that Ctrl-C cannot lose the id of a run that has started.
    starting = in_background(lambda: client.tool("run_skill", **asked, wait=0))
    try:
        return follow(client, starting.result()["runId"], trace)
    except KeyboardInterrupt:
        output.note("Cancelling the run …")
        run_id = client.tool("cancel_run", runId=starting.result()["runId"])["runId"]
        follow(client, run_id, trace)
        output.note(f"It had already finished. To see its answer, pass --id {run_id}")
        raise


def follow(client: Client, run_id: str, trace: bool) -> Any:
    asked = {"runId": run_id, "wait": _POLL_SECONDS, "trace": trace or None}
    said = None
    while True:
        answer = client.poll("/tools/get_run", **asked)
        if answer["status"] != "running":
            return answer
        progress = answer["progress"]
        if said is None:
            output.note(f"Run {run_id} is still going.")
        if (saying := (progress["steps"], progress["doing"])) != said:
            step = f"Step {saying[0]}. " if saying[0] else ""
            output.note(f"{progress['seconds']:4.0f} s  {step}{saying[1]}")
        said = saying


def model_text_of(answer: dict[str, Any]) -> str:
    """Returns a run's `result` without its last paragraph, which names the skill and the model."""
    return str(answer["result"]).rpartition("\n\n")[0]


def note_what_was_written(body: dict[str, Any]) -> None:
    """Prints partial output, trace and notices on standard error, so none passes for the answer."""
    if body.get("partialOutput"):
        output.note(f"{body['partialOutput']}\n\n[cut off]")
    for step in body.get("trace", []):
        tokens = f"{step['inputTokens']:,} tokens in, {step['outputTokens']:,} out"
        output.note(f"Step {step['step']}: {step['seconds']} s, {tokens}")
        for call in step["calls"]:
            called = " ".join(filter(None, (call["tool"], call.get("target"))))
            output.note(f"  {called}: {call['status']}")
    for notice in body.get("notices", []):
        output.note(f"notice: {notice}")
