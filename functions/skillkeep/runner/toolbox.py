"""Hands the model's tool calls to its abilities, and accounts for all that they show it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from skillkeep.errors import ApiError
from skillkeep.runner.abilities import (
    connectors,
    editing,
    reads,
    scripts,
    skill_files,
    viewing,
    work_files,
)
from skillkeep.runner.abilities.ability import Ability, Result, RunContext, refusal
from skillkeep.runner.conversation import notes
from skillkeep.runner.conversation.transcript import Exchange
from skillkeep.runner.events import Listener, ToolsStarted, ToolUsed
from skillkeep.runner.models.reply import Form, ToolCall
from skillkeep.store.runs.runs import FilePart
from skillkeep.threads import side_by_side

CALLS_PER_STEP = 32
# In tokens. A result this short is always given, so that the model hears how its call went.
_SHORT_RESULT = 250
_ABILITIES = (
    skill_files.abilities,
    reads.abilities,
    work_files.abilities,
    editing.abilities,
    viewing.abilities,
    scripts.abilities,
    connectors.abilities,
)

_TOO_MANY = refusal("invalid_request", f"Make at most {CALLS_PER_STEP} calls in a step.")
_TOO_LONG = refusal(
    "request_too_large",
    "This is too long for what is left of the run. Read less of it, or answer now.",
)
# The tools' own advice names tools that a run may lack.
_ADVICE = {
    "not_found": "Nothing has this id. A document's path begins with /data/.",
    "skill_sealed": "This tool does not read server skills.",
}


def specification(name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Describes a tool to the model. Notes are defused, since a connector's text is not ours."""
    return {
        "name": name,
        "description": notes.defused(description),
        "inputSchema": {"json": _fit_for_a_model(schema)},
    }


def _fit_for_a_model(schema: Any) -> Any:
    """Defuses notes, and drops bounds on lengths: with a large one, llama.cpp has no grammar."""
    if isinstance(schema, dict):
        return {
            key: _fit_for_a_model(value)
            for key, value in schema.items()
            if not (key in ("maxLength", "maxItems") and isinstance(value, int))
        }
    if isinstance(schema, list):
        return list(map(_fit_for_a_model, schema))
    return notes.defused(schema) if isinstance(schema, str) else schema


class Toolbox:
    def __init__(self, context: RunContext, tell: Listener) -> None:
        self._abilities = {one.name: one for made in _ABILITIES for one in made(context)}
        self._guard = context.guard
        self._review = context.review
        self._deliveries = context.deliveries
        self._memory = context.memory
        self._tell = tell
        self.offered = [one for one in self._abilities.values() if one.is_offered]

    def specifications(self) -> list[dict[str, Any]]:
        return [specification(one.name, one.description, one.input) for one in self.offered]

    @property
    def due(self) -> list[str]:
        return [one.name for one in self.offered if one.is_due]

    def forms(self) -> dict[str, list[Form]]:
        forms = {one.name: forms for one in self.offered if (forms := one.forms()) is not None}
        if self._deliveries.files:
            # The work is done by then, and a small model would only wander off.
            forms |= {one.name: [] for one in self.offered if one.name != work_files.DELIVER}
        return forms

    def use_all(self, calls: list[ToolCall], room: int) -> list[Exchange]:
        """Makes a step's calls. `room` is how many tokens the results may take together."""
        known = [self._abilities.get(call.name) for call in calls]
        if first := next(filter(None, known), None):
            self._tell(ToolsStarted(first.doing))
        ready = {at: self._screened(call) for at, call in enumerate(calls[:CALLS_PER_STEP])}
        self._review.pass_what_is_held()
        in_turn = {at for at in ready if (one := known[at]) and one.uses_work_folder}
        others = [at for at in ready if at not in in_turn]
        done = dict(side_by_side(lambda at: (at, ready[at]()), others))
        exchanges = []
        for at, (call, ability) in enumerate(zip(calls, known, strict=True)):
            # Only now, so that the guard knows what the calls before this one have shown.
            result = ready[at]() if at in in_turn else done.get(at, _TOO_MANY)
            size = Exchange(call, result.text, result.picture).tokens
            if result.status == "ok" and size > max(room, _SHORT_RESULT):
                result = _TOO_LONG
            self._memory.note(result)
            exchanges.append(Exchange(call, self.show(result), result.picture))
            room -= exchanges[-1].tokens
            tool, target = (ability.name, ability.target) if ability else ("unknown", None)
            self._tell(ToolUsed(tool, target or result.source, result.status, call, result.text))
        return exchanges

    def show(self, result: Result) -> str:
        """Tells the guard and the review of a result. Stored text has no other way to the model."""
        for sealed in result.sealed:
            self._guard.protect(sealed)
        for text in (*result.exempt, *result.public):
            self._guard.exempt(text)
        self._review.note(result.sealed, result.public)
        return result.text

    def call_that_recalls(self, part: FilePart, call_id: str) -> ToolCall | None:
        for ability in self._abilities.values():
            if (arguments := ability.recall(part)) is not None:
                return ToolCall(call_id, ability.name, arguments)
        return None

    def use(self, call: ToolCall) -> Result:
        return self._screened(call)()

    def _screened(self, call: ToolCall) -> Callable[[], Result]:
        """Screens the call now, and gives what makes it."""
        if (ability := self._abilities.get(call.name)) is None:
            names = ", ".join(one.name for one in self.offered)
            return partial(refusal, "invalid_request", f"There is no such tool. You have: {names}.")
        return partial(self._make, ability, ability.screen(call.arguments))

    def _make(self, ability: Ability, screened: object) -> Result:
        try:
            return screened if isinstance(screened, Result) else ability.use(screened)
        except ApiError as error:
            # The model cannot mend these, and an answer without the data would mislead.
            if error.status >= 500 or error.code in ("unauthorized", "forbidden"):
                raise
            return refusal(error.code, self._advice(error))

    def _advice(self, error: ApiError) -> str:
        if error.code not in _ADVICE:
            return error.message
        has_files = self._abilities[skill_files.NAME].is_offered
        hint = f" The running skill's files and its siblings' are read with {skill_files.NAME}."
        return _ADVICE[error.code] + (hint if has_files else "")
