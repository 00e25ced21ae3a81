"""Where a large library's search index is stored: one file in S3, and a row that names it."""

from typing import IO

from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import bucket, table, writes
from skillkeep.store.aws.table import Key, Record, Rows
from skillkeep.store.library import catalog, removals


class Pointer(Record):
    key: str
    # The version of the library's stamp, read before its skills were.
    stamp: str | None
    # The version of the rules by which its words were split and folded.
    rules: int


def row(library: str) -> Key:
    return f"stamp#{library}", "skill-index"


def count_row(library: str) -> Key:
    return catalog.collection_row(library, catalog.root_of(library))


def count_skills(rows: Rows, library: str) -> int:
    return table.counter_in(rows.item(count_row(library)), "skills")


def write(library: str, file: IO[bytes]) -> str:
    key = f"index/{library}/skills/{table.random_id()}.sqlite"
    bucket.write(key, file)
    return key


def download(pointer: Pointer, file: IO[bytes]) -> bool:
    """Fetches the index. Returns False if its file is gone."""
    try:
        bucket.download(pointer.key, file)
    except bucket.DamagedError:
        return False
    return True


def replace(owner: Org | None, old: Pointer | None, new: Pointer) -> None:
    """Makes the new index current, unless another came first. Deletes the unused one's file."""
    library = owner.name if owner else catalog.SHARED
    is_current = writes.swap(row(library), old, new, *removals.while_there(owner))
    if unused := old if is_current else new:
        bucket.delete(unused.key)
