"""The answer as it takes shape, and what the model must still be asked for to finish it."""

from collections.abc import Collection

from skillkeep.runner.conversation import prompts
from skillkeep.runner.conversation.notes import without_notes
from skillkeep.runner.models import failures
from skillkeep.runner.models.reply import Reply
from skillkeep.runs.outcomes import COMPLETED, RunEndedError

_CONTINUATIONS = 2


class Draft:
    def __init__(self, tools: Collection[str] = ()) -> None:
        self._tools = tools
        self._was_told_of_a_call = False
        self._replies: list[Reply] = []
        # Where in the replies the answer begins, once a part of it has been cut off.
        self._first_piece: int | None = None
        self._continuations = 0

    def add(self, reply: Reply) -> None:
        """Adds a reply, including what is still to arrive of it."""
        self._replies = [*self._kept(), reply]

    @property
    def answer(self) -> str:
        start = -1 if self._first_piece is None else self._first_piece
        return without_notes("".join(reply.text for reply in self._kept()[start:])).strip()

    @property
    def all_so_far(self) -> str:
        before = self._kept()[: -1 if self._first_piece is None else self._first_piece]
        texts = (without_notes(reply.text).strip() for reply in before)
        return "\n\n".join(filter(None, (*texts, self.answer)))

    @property
    def last(self) -> Reply | None:
        return self._replies[-1] if self._replies else None

    @property
    def has_a_call_as_text(self) -> bool:
        return bool(self.last and self.last.has_a_call_as_text(self._tools))

    @property
    def is_cut_off(self) -> bool:
        return self._first_piece is not None

    def next_request(self, reply: Reply, may_go_on: bool) -> str | None:
        """Returns what to ask after a reply that calls no tool, or None if the answer is done."""
        is_cut_text = reply.stop_reason == "max_tokens" and not reply.tool_calls
        if is_cut_text and self.answer and may_go_on and self._continuations < _CONTINUATIONS:
            if self._first_piece is None:
                self._first_piece = len(self._replies) - 1
            self._continuations += 1
            return prompts.CONTINUE
        may_be_told = may_go_on and not (self._was_told_of_a_call or self.is_cut_off)
        if reply.is_finished and may_be_told and self.has_a_call_as_text:
            self._was_told_of_a_call = True
            reply.abandon()
            return prompts.NO_CALL_WAS_MADE
        outcome = failures.OUTCOMES.get(reply.stop_reason or "", failures.FAILED)
        if outcome is COMPLETED and not self.answer:
            outcome = failures.EMPTY
        if outcome is not COMPLETED:
            raise RunEndedError(outcome)
        return None

    def discard_answer(self) -> None:
        self._replies = self._kept()[: -1 if self._first_piece is None else self._first_piece]
        self._first_piece = None

    def _kept(self) -> list[Reply]:
        return [reply for reply in self._replies if not reply.is_abandoned]
