"""Ratings of runs. Each lies with the organisation that gave it, and so goes with that."""

from collections.abc import Iterator
from typing import Literal

from skillkeep.store.accounts.accounts import Author
from skillkeep.store.aws import table, writes
from skillkeep.store.aws.table import Record
from skillkeep.store.library.catalog import Skill
from skillkeep.store.runs.runs import Run

Rating = Literal["good", "bad"]


class Feedback(Record):
    run_id: str
    revision: int
    rating: Rating
    comment: str
    # Requests and answers in turn. None unless it was shared.
    conversation: list[str] | None
    rated_at: float


def save(author: Author, run: Run, feedback: Feedback) -> None:
    """Stores it in place of any earlier rating of the run."""
    row = f"feedback#{run.org}", f"{run.skill.row}#{run.id}"
    writes.commit(writes.put(row, feedback), *author.conditions())


def on(skill: Skill, org: str, after_run: str = "") -> Iterator[Feedback]:
    """Yields an organisation's ratings by their runs' ids, without those of a removed namesake."""
    after = f"{skill.row}#{after_run}" if after_run else None
    items = table.query(f"feedback#{org}", prefix=f"{skill.row}#", after=after)
    found = (table.record_in(item, Feedback) for item in items)
    return (one for one in found if one.revision >= skill.first_revision)
