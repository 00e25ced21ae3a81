"""Holds a run's answer to the caller's JSON Schema."""

import json
from contextlib import closing
from functools import cache, partial
from typing import Any

from skillkeep.documents.process import ReaderProcess
from skillkeep.runner.guard.arguments import readings_of
from skillkeep.runner.guard.guard import CopyError, Guard
from skillkeep.runs.outcomes import RunEndedError
from skillkeep.store.runs.runs import Outcome
from skillkeep.text.json_answers import value_in

SPOILT = Outcome(
    code="provider_error",
    message="A part of the answer was withheld, since it copied the skill, and the rest does not "
    "fit outputSchema. Try again.",
)
_UNCHECKABLE = Outcome(
    code="invalid_request",
    message='"outputSchema" could not be applied in time. Simplify its patterns and references.',
)


class Shape:
    """With no schema, any answer fits."""

    def __init__(self, schema: dict[str, Any] | None) -> None:
        self.schema = schema
        self.text = "" if schema is None else json.dumps(schema, ensure_ascii=False)
        self._misfit = cache(partial(_misfit, schema))

    @property
    def instruction(self) -> str:
        return (
            "A program reads your last message. Make it only JSON, with no other words, that fits "
            f"this JSON Schema from the user: {self.text}"
        )

    def objection_to(self, answer: str) -> str | None:
        """Returns what to tell the model if the answer does not fit."""
        misfit = self.text and self._misfit(answer)
        return f"Your message was not delivered. {misfit} Give only the JSON." if misfit else None

    def is_spoilt(self, answer: str, guard: Guard) -> bool:
        """Says whether a guarded answer no longer fits, or is a copy once it is parsed."""
        if self.objection_to(answer):
            return True
        try:
            if self.text:
                guard.check(answer, *readings_of(value_in(answer)))
        except CopyError:
            return True
        return False


def _misfit(schema: dict[str, Any] | None, answer: str) -> str:
    try:
        data = json.dumps(value_in(answer)).encode()
    except ValueError as error:
        return f"It is not JSON: {error}."
    with closing(ReaderProcess()) as reader:
        found = reader.apply("json_fit:misfits", data, schema=schema).text
    if found is None:
        raise RunEndedError(_UNCHECKABLE)
    misfits = "; ".join(json.loads(found))
    return misfits and f"It does not fit the schema: {misfits}."
