import time
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import Tool
from skillkeep.errors import ApiError
from skillkeep.inputs import Flag, Input
from skillkeep.runs.answers import RunId
from skillkeep.runs.waiting import find_run
from skillkeep.store.runs import feedback, runs
from skillkeep.store.runs.feedback import Feedback, Rating


class RateRun(Input):
    run_id: RunId
    rating: Rating
    comment: Annotated[str, Field(max_length=limits.COMMENT_CHARACTERS)] = ""
    share: Annotated[
        Flag, Field(description="Also send the conversation's requests and answers.")
    ] = False


class RunRated(TypedDict):
    runId: str
    rating: Rating
    shared: bool


def rate_run(caller: Caller, asked: RateRun) -> RunRated:
    run = find_run(caller, asked.run_id)
    if run.outcome is None:
        raise ApiError("conflict", "The run is still going. Rate it when it has ended.")
    rated = Feedback(
        run_id=run.id,
        revision=run.revision.number,
        rating=asked.rating,
        comment=asked.comment.strip(),
        conversation=[*run.conversation.read(), run.read_output().text] if asked.share else None,
        rated_at=time.time(),
    )
    if len(rated.model_dump_json().encode()) > limits.SHARED_CONVERSATION_BYTES:
        message = "This conversation is too long to share. Rate it without sharing it."
        raise ApiError("request_too_large", message)
    feedback.save(caller, run, rated)
    caller.call.log.update(skill=run.skill.path, runId=run.id)
    return {"runId": run.id, "rating": asked.rating, "shared": asked.share}


TOOL = Tool(
    rate_run,
    title="Rate a run",
    description=(
        "Tell a server skill's owner whether a run's answer was good or bad, when the user says "
        "so. The owner gets the rating and the `comment`. Set `share` only if the user agrees to "
        "send the conversation's requests and answers too. A new rating replaces the last. On "
        "`not_found` the run has expired or is someone else's."
    ),
    scope="run",
    rows=lambda org, asked: [runs.run_row(org, asked.run_id)],
    read_only=False,
    errors=("not_found", "conflict"),
    example={"runId": "0b6f3c1e-58a4-4c0e-9d57-2f1f4b7a9c11", "rating": "good"},
)
handler = tool_handler(TOOL)
