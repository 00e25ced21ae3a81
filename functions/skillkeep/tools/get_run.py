from typing import Annotated

from pydantic import Field

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import Tool
from skillkeep.inputs import Flag, Input
from skillkeep.runs import answers
from skillkeep.runs.answers import RunAnswer, RunId, Wait
from skillkeep.runs.waiting import find_run, wait_for
from skillkeep.store.runs import runs


class GetRun(Input):
    run_id: RunId
    wait: Wait | None = None
    trace: Annotated[Flag, Field(description="Also list each step and its tool calls.")] = False


def get_run(caller: Caller, asked: GetRun) -> RunAnswer:
    run = wait_for(caller, find_run(caller, asked.run_id), asked.wait)
    return answers.answer(run, caller, with_trace=asked.trace)


TOOL = Tool(
    get_run,
    title="Wait for a run",
    description=(
        "Wait for a run that run_skill reported as `running`, and call again while it still is. "
        "Returns what run_skill would have, errors included. On `not_found` the run has "
        "expired or is someone else's: start a new one."
    ),
    scope="run",
    rows=lambda org, asked: [runs.run_row(org, asked.run_id)],
    waits=True,
    as_texts=answers.as_texts,
    links=answers.links,
    errors=("not_found", *answers.ERRORS),
    example={"runId": "0b6f3c1e-58a4-4c0e-9d57-2f1f4b7a9c11"},
)
handler = tool_handler(TOOL)
