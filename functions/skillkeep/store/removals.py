"""What has been removed or replaced, and still has files in the bucket.

Each of these rows is written by the transaction that removes the thing, and is deleted after its
files. So whatever a job leaves undone, a later one finds.
"""

from collections.abc import Iterable, Sequence

from skillkeep.store import accounts, table, writes
from skillkeep.store.accounts import Org
from skillkeep.store.table import Key, Record
from skillkeep.store.writes import Write

# While this row exists, the bucket has files whose rows are still to come.
RESTORE_ROW: Key = "restore", "restore"
SKILLS, DOCUMENTS, SWEEP = "removed-skill#", "removed-document#", "sweep"


class RemovedSkill(Record):
    """A skill's revisions up to `last_revision`. Its name may have been published again since."""

    library: str
    name: str
    last_revision: int
    # 0 if it is to be purged at once.
    removed_at: float

    @property
    def row(self) -> Key:
        return skill_row(self.library, self.name, self.last_revision)


class RemovedDocument(Record):
    org: str
    path: str
    object_id: str
    removed_at: float

    @property
    def row(self) -> Key:
        return f"stamp#{self.org}", f"{DOCUMENTS}{self.object_id}"


class Sweep(Record):
    """When a library is next searched for files whose retention has ended."""

    due_at: float


def skill_row(library: str, name: str, last_revision: int) -> Key:
    return f"stamp#{library}", f"{SKILLS}{name}#{last_revision:010}"


def is_record(key: Key) -> bool:
    return key[0].startswith("stamp#") and key[1].startswith((SKILLS, DOCUMENTS))


def sweep_row(library: str) -> Key:
    return f"stamp#{library}", SWEEP


def noting(removed: RemovedSkill | RemovedDocument) -> Write:
    return writes.put(removed.row, removed)


def skills(library: str, name: str = "") -> list[RemovedSkill]:
    items = table.query(f"stamp#{library}", prefix=f"{SKILLS}{name}#" if name else SKILLS)
    return [table.record_in(item, RemovedSkill) for item in items]


def documents(org: str) -> list[RemovedDocument]:
    items = table.query(f"stamp#{org}", prefix=DOCUMENTS)
    return [table.record_in(item, RemovedDocument) for item in items]


def while_there(owner: Org | None) -> Sequence[Write]:
    """The shared library has no owner."""
    return [accounts.still_exists(owner)] if owner else []


def delete_rows(owner: Org | None, keys: Iterable[Key]) -> None:
    writes.delete_all(keys, *while_there(owner))
