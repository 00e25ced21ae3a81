"""Calls the sandbox function. A script can answer in its place, so no reply is trusted."""

import json
from concurrent.futures import wait
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from skillkeep import deadline, limits, settings
from skillkeep.errors import ApiError
from skillkeep.store.aws import clients
from skillkeep.store.aws.aborting import abortable, calling

# For a cold start, for unpacking libraries, and for ending the script's processes.
PATIENCE_SECONDS = 30
_LOOK_EVERY_SECONDS = 0.05


class BrokenReplyError(Exception):
    """The function crashed, or what came back is not its answer."""


class Reply(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, alias_generator=to_camel, defer_build=True
    )


R = TypeVar("R")


def is_on() -> bool:
    return bool(settings.sandbox())


def call(event: dict[str, Any], tenant: str, reply: TypeAdapter[R], seconds: float) -> R:
    """Calls the sandbox. Calls with different tenants never share an execution environment."""
    payload = json.dumps(event, ensure_ascii=False).encode()
    if len(payload) > limits.SANDBOX_CALL_BYTES:
        raise ApiError("request_too_large", "This is too much for one call.")
    answer = _invoke(payload, tenant, seconds)
    try:
        return reply.validate_json(answer or b"")
    except ValidationError:
        raise BrokenReplyError from None


def _invoke(payload: bytes, tenant: str, seconds: float) -> bytes | None:
    """Waits for the answer, but hangs up when the run must stop.

    The dev server then ends the script, but Lambda cannot.
    """
    ask = partial(clients.call_as_tenant, settings.sandbox(), payload, tenant, seconds, abortable)
    with calling(ask) as answer:
        while not wait([answer], timeout=_LOOK_EVERY_SECONDS).done:
            deadline.check()
    return answer.result()


NOTHING = TypeAdapter(Reply)


def ping() -> None:
    """Calls the sandbox, since Lambda takes the network interface of one idle for 14 days."""
    if is_on():
        call({"task": "ping"}, "ping", NOTHING, PATIENCE_SECONDS)
