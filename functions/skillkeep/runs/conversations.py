"""Finds a caller's conversation, and decides where in one a new run goes."""

import uuid
from typing import NamedTuple

from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.runs.waiting import is_readable
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.aws.writes import Write
from skillkeep.store.runs import conversations, runs
from skillkeep.store.runs.conversations import Conversation
from skillkeep.store.runs.runs import Run

_FIRST_CHARACTERS = 100


class Place(NamedTuple):
    """Where a new run goes: into this conversation, after these runs."""

    id: str
    earlier: list[str]
    # The conversation's row as it was read.
    stored: Conversation | None = None
    # What to say if that has changed since. With nothing, the place is chosen again.
    if_taken: ApiError | None = None

    def filled(self, caller: Caller, run: Run, first_request: str) -> Conversation:
        begun = Conversation(
            id=self.id,
            org=caller.org.name,
            owner=caller.run_owner,
            first_words=_first_words(first_request),
            run_ids=[],
            last_run_at=run.created_at,
            expires_at=run.expires_at,
        )
        return begun.ending_in(self.earlier, run)

    def storing(self, filled: Conversation) -> list[Write]:
        own, *others = conversations.replacing(self.stored, filled)
        return [own.replacing(self.stored, otherwise=self.if_taken), *others]


def new_id() -> str:
    return str(uuid.uuid4())


def _first_words(request: str) -> str:
    words = " ".join(request.strip()[: 10 * _FIRST_CHARACTERS].split())
    if len(words) <= _FIRST_CHARACTERS:
        return words
    whole, _, cut = words[:_FIRST_CHARACTERS].rpartition(" ")
    # Some languages have few spaces.
    return (whole if len(whole) > len(cut) else words[: _FIRST_CHARACTERS - 1]) + "…"


def _row(caller: Caller, id_: str) -> Key:
    return conversations.row(caller.org.name, caller.run_owner, id_)


def _run(caller: Caller, rows: Rows, run_id: str) -> Run | None:
    run = rows.get(runs.run_row(caller.org.name, run_id), Run)
    return run if run and is_readable(caller, run) else None


def end_of(caller: Caller, id_: str) -> Place:
    """Returns the place after a conversation's last run. It has no runs if there is none yet."""
    caller.rows.want([runs.run_row(caller.org.name, id_)])
    if stored := caller.rows.get(_row(caller, id_), Conversation):
        return Place(id_, stored.run_ids, stored)
    run = _run(caller, caller.rows, id_)
    return Place(id_, [run.id] if run and run.conversation_id == id_ else [])


def readable_runs(caller: Caller, run_ids: list[str]) -> dict[str, Run]:
    """Returns those of the runs that are still kept, in one read."""
    caller.rows.want(runs.run_row(caller.org.name, one) for one in run_ids)
    return {one: run for one in run_ids if (run := _run(caller, caller.rows, one))}


def place_after(caller: Caller, rows: Rows, previous: Run | None) -> Place:
    """Returns the place of a run that continues `previous`.

    It takes the place of a last turn that did not complete. After any earlier turn it begins a
    conversation of its own, so that no answer is lost.
    """
    if previous is None:
        return Place(new_id(), [])
    stored = rows.get(_row(caller, previous.conversation_id), Conversation)
    if stored is None:
        return Place(previous.conversation_id, [previous.id])
    if previous.id not in stored.run_ids:
        return Place(new_id(), [previous.id])
    count = stored.run_ids.index(previous.id) + 1
    earlier, later = stored.run_ids[:count], stored.run_ids[count:]
    last = _run(caller, rows, later[0]) if len(later) == 1 else None
    if not later or (last and last.outcome and last.outcome.code != "completed"):
        return Place(stored.id, earlier, stored)
    return Place(new_id(), earlier)
