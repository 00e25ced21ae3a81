"""A conversation's runs in order, and a copy of that row by time, for its owner's list."""

from skillkeep.store.aws import table, writes
from skillkeep.store.aws.table import Key, Record
from skillkeep.store.aws.writes import Write
from skillkeep.store.runs.runs import Run

# The text of earlier turns is in the last run all the same.
_RUNS_KEPT = 200
POSITION = r"\d{14}#[0-9a-f-]{1,36}"


class Conversation(Record):
    id: str
    org: str
    owner: str
    # Only ever the caller's own, so nothing here has to pass the guard.
    first_words: str
    # Oldest first. Each run continues the one before it.
    run_ids: list[str]
    last_run_at: float
    expires_at: float

    @property
    def position(self) -> str:
        """Returns its place in the list, in which later ones come first."""
        return f"{10**14 - int(1000 * self.last_run_at):014}#{self.id}"

    def attributes(self) -> dict[str, str | float]:
        return {"expires": self.expires_at}

    def ending_in(self, earlier: list[str], last: Run) -> "Conversation":
        run_ids = [*earlier, last.id][-_RUNS_KEPT:]
        if run_ids == self.run_ids:
            return self
        return self.changed(
            run_ids=run_ids, last_run_at=last.created_at, expires_at=last.expires_at
        )


def row(org: str, owner: str, id_: str) -> Key:
    return f"conversation#{org}", f"id#{owner}#{id_}"


def _listed_row(org: str, owner: str, position: str) -> Key:
    return f"conversation#{org}", f"at#{owner}#{position}"


def _rows_of(one: Conversation) -> tuple[Key, Key]:
    return row(one.org, one.owner, one.id), _listed_row(one.org, one.owner, one.position)


def replacing(old: Conversation | None, new: Conversation | None) -> list[Write]:
    """Returns the writes that put `new` in the place of `old`, the conversation's own row first."""
    puts = []
    if new:
        own, listed = _rows_of(new)
        # A list needs the last run, and the one before it if that failed.
        short = new.model_copy(update={"run_ids": new.run_ids[-2:]})
        puts = [writes.put(own, new), writes.put(listed, short)]
    stale = [key for key in (_rows_of(old) if old else ()) if not (new and key in _rows_of(new))]
    return [*puts, *map(writes.delete, stale)]


def newest_first(org: str, owner: str, after: str | None, limit: int) -> list[Conversation]:
    partition, prefix = _listed_row(org, owner, "")
    start = after and prefix + after
    items, _ = table.query_page(partition, prefix=prefix, after=start, limit=limit)
    return [table.record_in(item, Conversation) for item in items]
