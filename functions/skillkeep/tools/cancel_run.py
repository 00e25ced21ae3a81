from typing_extensions import TypedDict

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import Tool
from skillkeep.inputs import Input
from skillkeep.runs import answers
from skillkeep.runs.answers import EndedStatus, RunId
from skillkeep.runs.waiting import cancel, find_run
from skillkeep.store.runs import runs


class CancelRun(Input):
    run_id: RunId


class RunCancelled(TypedDict):
    runId: str
    status: EndedStatus


def cancel_run(caller: Caller, asked: CancelRun) -> RunCancelled:
    run = cancel(caller, find_run(caller, asked.run_id))
    # With no outcome yet, it can only end as cancelled.
    status = answers.status_of(run.outcome) if run.outcome else "cancelled"
    return {"runId": run.id, "status": status}


TOOL = Tool(
    cancel_run,
    title="Cancel a run",
    description=(
        "Stop a run whose answer is no longer wanted. Its unused tokens go back. Returns "
        "`cancelled`, or the status in which the run had already ended; get_run then gives what "
        "it had written. On `not_found` the run has expired or is someone else's."
    ),
    scope="run",
    rows=lambda org, asked: [runs.run_row(org, asked.run_id)],
    read_only=False,
    errors=("not_found",),
    example={"runId": "0b6f3c1e-58a4-4c0e-9d57-2f1f4b7a9c11"},
)
handler = tool_handler(TOOL)
