"""What a run has used, and what its next step may use."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from skillkeep import deadline, settings
from skillkeep.runner.models.reply import Reply
from skillkeep.runs.outcomes import RunEndedError, truncated
from skillkeep.store.runs.runs import CACHE_READ_SHARE, PROMPT_BANDS, Tariff, Tokens, Usage

# What is kept back for the answer, when deciding whether there is room for more reading.
_ANSWER_TOKENS = 1_000
# Left after a slow tool, for the model to answer in.
_ANSWER_SECONDS = 15


class Step(NamedTuple):
    number: int
    most_output: int
    steps_left: int
    tokens_left: int
    seconds_left: float
    is_last: bool


def _tokens_of(replies: list[Reply]) -> Tokens:
    return Tokens(
        input_tokens=sum(reply.input_tokens for reply in replies),
        output_tokens=sum(reply.output_tokens for reply in replies),
        cache_read_tokens=sum(reply.cache_read_tokens for reply in replies),
        cache_write_tokens=sum(reply.cache_write_tokens for reply in replies),
        estimated_tokens=sum(
            reply.input_tokens + reply.output_tokens for reply in replies if not reply.has_usage
        ),
    )


class Budget:
    """Counts a run's tokens, steps and scripts. `context` is the tokens of the next prompt."""

    def __init__(self, max_tokens: int, max_steps: int, model: str) -> None:
        self._model = model
        self._max_tokens = max_tokens
        self._max_steps = max_steps
        self._replies: list[Reply] = []
        # Each with its model.
        self._reviews: list[tuple[str, Reply]] = []
        self._steps = 0
        # When each call of the sandbox began and ended. One that is going on ends at infinity.
        self._script_calls: list[tuple[float, float]] = []
        self._began = time.monotonic()

    @property
    def usage(self) -> Usage:
        return self._usage_with(self._reviews)

    @property
    def usage_of_steps(self) -> Usage:
        return self._usage_with([])

    def _usage_with(self, reviews: list[tuple[str, Reply]]) -> Usage:
        host, calls = urlsplit(settings.model_url()).hostname or "", defaultdict(list)
        for model, reply in [*((self._model, reply) for reply in self._replies), *reviews]:
            if reply.is_charged:
                band = max((band for band in PROMPT_BANDS if band < reply.input_tokens), default=0)
                calls[Tariff(model, host, band)].append(reply)
        parts = [(tariff, _tokens_of(replies)) for tariff, replies in calls.items()]
        # From the parts, since a reply that is still arriving grows between two looks.
        sums = {name: sum(getattr(one, name) for _, one in parts) for name in Tokens.model_fields}
        script_seconds = sum(
            min(end, time.monotonic()) - began for began, end in self._script_calls
        )
        return Usage(
            **sums,
            by_tariff=parts,
            steps=self._steps,
            script_seconds=round(script_seconds, 2),
        )

    def charge(self, reply: Reply) -> None:
        """Counts a reply against the budget, including what is still to arrive of it."""
        self._replies.append(reply)

    def charge_for_review(self, model: str, reply: Reply) -> None:
        """Counts a review's reply in the usage, but not against the run's own budget."""
        self._reviews.append((model, reply))

    def seconds_for_a_call(self, most: float) -> float:
        left = deadline.seconds_left()
        return min(most, max(left - _ANSWER_SECONDS, left / 2))

    @contextmanager
    def running_a_script(self) -> Iterator[None]:
        """Times a call of the sandbox by our own clock, since a script can forge its clock."""
        began = time.monotonic()
        self._script_calls.append((began, math.inf))
        try:
            yield
        finally:
            self._script_calls[-1] = began, time.monotonic()

    def allows_a_step(self, context: int) -> bool:
        return self._steps < self._max_steps and self.most_output(context) > 0

    def require_a_step(self, context: int) -> None:
        if not self.allows_a_step(context):
            raise RunEndedError(truncated("steps" if self._steps == self._max_steps else "tokens"))

    def next_step(self, context: int) -> Step:
        self.require_a_step(context)
        pace = (time.monotonic() - self._began) / max(self._steps, 1)
        self._steps += 1
        room = self._room(context)
        sending_again = context * CACHE_READ_SHARE if self._cached() else context
        is_last = (
            self._steps == self._max_steps
            or room < sending_again + _ANSWER_TOKENS
            or deadline.seconds_left() < 2 * pace
        )
        steps_left = self._max_steps - self._steps
        most_output = self.most_output(context)
        return Step(self._steps, most_output, steps_left, room, deadline.seconds_left(), is_last)

    def most_output(self, context: int) -> int:
        return min(self._room(context), settings.max_output_tokens())

    def room_for_reading(self, context: int) -> int:
        return self._room(context) - _ANSWER_TOKENS

    def room_for_memory(self, context: int) -> int:
        # What earlier turns read is sent at every step, so it may take only a part.
        return self._room(context) // 3

    def _room(self, context: int) -> int:
        cost = Usage(input_tokens=context, cache_read_tokens=min(self._cached(), context))
        return self._max_tokens - self.usage_of_steps.charged_tokens - cost.charged_tokens

    def _cached(self) -> int:
        """Returns the tokens that the provider cached of the last call, which the next repeats."""
        last = next((reply for reply in reversed(self._replies) if reply.has_usage), None)
        return last.cache_read_tokens + last.cache_write_tokens if last else 0
