from pathlib import Path
from typing import Any

import click

from skillkeep.threads import in_background
from skillkeep_cli import output, run_files
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import Session, with_session

_POLL_SECONDS = 2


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
@with_session()
def run(session: Session, run_id: str | None, save: Path | None, trace: bool, **asked: Any) -> None:
    """Run a server skill, and print its answer. Ctrl-C cancels the run."""
    if (run_id is None) == (asked["request"] is None) or (run_id and any(asked.values())):
        raise click.UsageError("Give SKILL and REQUEST, or only --id RUN_ID.")
    try:
        if run_id is None:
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
    session.show(answer, answer["result"])
    run_files.receive(session.client, answer, save)
    if not session.as_json:
        note_what_was_written(answer)
        output.note(f"To reply, pass --continue {answer['runId']}")


def start_and_follow(client: Client, asked: dict[str, Any], trace: bool = False) -> Any:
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
