"""The one place that turns a run's record into the caller's answer."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import FileLink
from skillkeep.errors import ApiError, quoted
from skillkeep.inputs import NUMBER
from skillkeep.runs import file_links, outcomes
from skillkeep.store.runs.runs import DeliveredFile, Outcome, Output, Run, TracedStep, Usage
from skillkeep.text import json_answers

Wait = Annotated[
    float, Field(ge=0, description="Seconds to wait for the end; default and at most 25."), NUMBER
]
RunId = Annotated[str, Field(min_length=1, max_length=100)]
EndedStatus = Literal["completed", "truncated", "cancelled", "failed"]
ERRORS = (
    "truncated",
    "cancelled",
    "rate_limited",
    "llm_unavailable",
    "provider_error",
    "invalid_skill",
)


class RunUsage(TypedDict):
    inputTokens: int
    outputTokens: int
    cacheReadTokens: int
    cacheWriteTokens: int
    estimatedTokens: int
    steps: int
    seconds: float
    scriptSeconds: float


class RunProgress(TypedDict):
    steps: int
    seconds: float
    doing: str


class _Extras(TypedDict):
    notices: NotRequired[list[str]]
    trace: NotRequired[list[TracedStep]]


class _RunFacts(_Extras):
    runId: str
    skill: str
    revision: int
    model: str
    declined: bool
    withheld: int
    files: list[FileLink]
    withheldFiles: int
    usage: RunUsage


class _Output(TypedDict):
    # What fits `outputSchema`, unless the run was declined.
    output: NotRequired[Any]


class RunCompleted(_RunFacts, _Output):
    status: Literal["completed"]
    result: str
    sources: list[str]
    reworded: int


class RunRunning(_Extras):
    status: Literal["running"]
    runId: str
    message: str
    progress: RunProgress


RunAnswer = RunCompleted | RunRunning


def status_of(outcome: Outcome) -> EndedStatus:
    match code := outcome.counted_as:
        case "completed" | "truncated" | "cancelled":
            return code
    return "failed"


def answer(run: Run, caller: Caller, *, with_trace: bool = False) -> RunAnswer:
    """Returns the run's answer, or raises the run's own error if it ended in one."""
    output = run.read_output() if run.outcome or with_trace else Output()
    return answer_with(run, output, caller, with_trace=with_trace)


def answer_with(run: Run, output: Output, caller: Caller, *, with_trace: bool = False) -> RunAnswer:
    """Does what `answer` does, but reads nothing, so any error that it raises is the run's."""
    extras: _Extras = {"trace": output.trace} if with_trace else {}
    if run.outcome is None:
        return {
            "status": "running",
            "runId": run.id,
            "message": "The run is still going. Call get_run with this runId until it ends.",
            "progress": {"steps": run.usage.steps, "seconds": run.seconds, "doing": run.doing},
            **extras,
        }
    if notices := [*run.notices, *output.notices]:
        extras["notices"] = notices
    if run.outcome.code != "completed":
        # The person's other connections still work, and must not be sent to sign in again.
        is_disconnected = run.outcome.code == "unauthorized" and run.key_id != caller.key.id
        outcome = outcomes.DISCONNECTED if is_disconnected else run.outcome
        raise _error(run, outcome, output, _facts(run, output, caller), extras)
    provenance = f"skill: {run.skill.name}, revision: {run.revision.number}, model: {run.model}"
    if output.withheld:
        provenance += f", withheld: {output.withheld}"
    value: _Output = {}
    if run.output_schema and not output.declined:
        value["output"] = json_answers.value_in(output.text)
    return {
        "status": "completed",
        **value,
        "result": f"{output.text}\n\n[{provenance}]",
        "sources": output.sources,
        "reworded": output.reworded,
        **_facts(run, output, caller),
        **extras,
    }


def as_texts(answer: RunAnswer) -> list[str]:
    """Returns the answer for hosts that show the model only text, with the id to continue by."""
    if answer["status"] == "running":
        return []
    # Some hosts drop a resource link.
    files = [f"File {quoted(file['name'], 255)}: {file['url']}" for file in answer["files"]]
    return [answer["result"], f"runId: {answer['runId']}", *answer.get("notices", []), *files]


def links(answer: RunAnswer) -> list[FileLink]:
    return answer["files"] if answer["status"] == "completed" else []


def _link(file: DeliveredFile, url: str) -> FileLink:
    return {
        "name": file.name,
        "mediaType": file.media_type,
        "bytes": file.size,
        "sha256": file.sha256,
        "url": url,
    }


def _facts(run: Run, output: Output, caller: Caller) -> _RunFacts:
    return {
        "runId": run.id,
        "skill": run.skill.name,
        "revision": run.revision.number,
        "model": run.model,
        "declined": output.declined,
        "withheld": output.withheld,
        "files": [
            _link(file, file_links.link(caller, run, place, file))
            for place, file in enumerate(output.files)
        ],
        "withheldFiles": output.withheld_files,
        "usage": usage_of(run.usage, run.seconds),
    }


def usage_of(usage: Usage, seconds: float) -> RunUsage:
    return {
        "inputTokens": usage.input_tokens,
        "outputTokens": usage.output_tokens,
        "cacheReadTokens": usage.cache_read_tokens,
        "cacheWriteTokens": usage.cache_write_tokens,
        "estimatedTokens": usage.estimated_tokens,
        "steps": usage.steps,
        "seconds": seconds,
        "scriptSeconds": usage.script_seconds,
    }


def _error(
    run: Run, outcome: Outcome, output: Output, facts: _RunFacts, extras: _Extras
) -> ApiError:
    message = outcome.message
    if outcome.reason == "tokens" and run.short_of_tokens:
        message = outcomes.SHORT_OF_TOKENS[run.short_of_tokens].message
    if run.has_idempotency_key:
        message += " To run it again, use a new Idempotency-Key: this one repeats this answer."
    details: dict[str, Any] = {"runId": run.id, "skill": run.skill.name, **extras}
    if outcome.code in outcomes.PARTIAL:
        details |= {"partialOutput": output.text, **facts}
    if outcome.reason:
        details["reason"] = outcome.reason
    return ApiError(outcome.code, message, **details)
