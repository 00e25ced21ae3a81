"""The tasks extension (SEP-2663): a run is a task, whose id is the run's."""

import time
from typing import Any

from skillkeep.api.mcp import results
from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import Action
from skillkeep.errors import ApiError
from skillkeep.inputs import Input
from skillkeep.runs import answers
from skillkeep.runs.answers import RunId
from skillkeep.runs.waiting import cancel, find_run, kept_until
from skillkeep.store.aws.table import Key
from skillkeep.store.runs import runs
from skillkeep.text.times import iso_time
from skillkeep.tools import run_skill

EXTENSION = "io.modelcontextprotocol/tasks"
_POLL_MILLISECONDS = 1_000


class OneTask(Input):
    task_id: RunId


def get_task(caller: Caller, asked: OneTask) -> dict[str, Any]:
    run = find_run(caller, asked.task_id)
    task = {
        "taskId": run.id,
        "createdAt": iso_time(run.created_at),
        "lastUpdatedAt": iso_time(run.ended_at or time.time()),
        "ttlMs": round(1000 * (kept_until(caller, run) - run.created_at)),
        "pollIntervalMs": _POLL_MILLISECONDS,
    }
    if run.outcome is None:
        return {**task, "status": "working", "statusMessage": run.doing}
    if run.outcome.code == "cancelled":
        return {**task, "status": "cancelled"}
    output = run.read_output()
    try:
        result = results.of_answer(run_skill.TOOL, answers.answer_with(run, output, caller))
    except ApiError as error:
        # The extension keeps `failed` for protocol errors. This is the tool's own.
        result = results.of_error(error, caller.call)
    return {**task, "status": "completed", "result": {**result, "resultType": "complete"}}


def cancel_task(caller: Caller, asked: OneTask) -> dict[str, Any]:
    cancel(caller, find_run(caller, asked.task_id))
    return {}


def update_task(caller: Caller, asked: OneTask) -> dict[str, Any]:
    """Only checks that the task exists, since a run never waits for input."""
    find_run(caller, asked.task_id)
    return {}


def _rows(org: str, asked: OneTask) -> list[Key]:
    return [runs.run_row(org, asked.task_id)]


METHODS: dict[str, Action[Any, Any]] = {
    "tasks/get": Action(get_task, "run", rows=_rows),
    "tasks/cancel": Action(cancel_task, "run", rows=_rows),
    "tasks/update": Action(update_task, "run", rows=_rows),
}
