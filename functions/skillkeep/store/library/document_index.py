"""Where an organisation's document index is stored: parts in S3, and one row that names them."""

import json
import time
from collections.abc import Sequence
from typing import IO

from skillkeep.skills.manifest import Frozen
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import bucket, cache, table, writes
from skillkeep.store.aws.table import Key, Record
from skillkeep.store.library.documents import SupersededError
from skillkeep.store.library.files import damage_as

# A document's path and object id, whether only its path is indexed, and the bytes of its text.
Listed = tuple[str, str, bool, int]
# The edits of this long share one rewrite of the part that still has their old text.
PURGE_SECONDS = 3_600


class StoredPart(Frozen):
    key: str
    # The documents in it that have been removed or replaced, and when the first of them was.
    gone: list[int] = []
    gone_since: float | None = None

    @property
    def listing_key(self) -> str:
        return f"{self.key}.json"

    @property
    def is_overdue(self) -> bool:
        return self.gone_since is not None and time.time() >= self.gone_since + PURGE_SECONDS

    @property
    def keys(self) -> set[str]:
        return {self.key, self.listing_key}

    def without(self, gone: list[int]) -> "StoredPart":
        since = (self.gone_since or time.time()) if gone else None
        return StoredPart(key=self.key, gone=gone, gone_since=since)


class Pointer(Record):
    # The version of the documents' stamp that the index is at least as new as.
    stamp: str | None
    # The version of the rules by which its words were split and folded.
    rules: int = 1
    parts: list[StoredPart] = []
    # The first release's one file, in place of parts.
    key: str | None = None

    @property
    def searchable(self) -> list[StoredPart]:
        return [StoredPart(key=self.key)] if self.key else self.parts

    @property
    def keys(self) -> set[str]:
        return {self.key} if self.key else {key for part in self.parts for key in part.keys}


def row(org: str) -> Key:
    return f"stamp#{org}", "index"


def write_part(org: str, file: IO[bytes], listing: Sequence[Listed]) -> StoredPart:
    """Stores a part and its listing, which lets a job plan a change without fetching the part."""
    part = StoredPart(key=f"index/{org}/{table.random_id()}.sqlite")
    bucket.write(part.key, file)
    bucket.write(part.listing_key, json.dumps(listing).encode())
    return part


def download(key: str, file: IO[bytes]) -> None:
    with damage_as(SupersededError):
        bucket.download(key, file)


def listing(part: StoredPart) -> list[Listed]:
    def load() -> tuple[list[Listed], int]:
        with damage_as(SupersededError):
            data = bucket.read(part.listing_key)
        return json.loads(data), 4 * len(data)

    return cache.memory.get(part.listing_key, load)


def replace(org: Org, old: Pointer | None, new: Pointer) -> bool:
    """Makes the new index current, unless another came first. Deletes the unused one's files."""
    is_current = writes.swap(row(org.name), old, new, accounts.still_exists(org))
    old_keys = old.keys if old else set()
    for key in sorted(old_keys - new.keys if is_current else new.keys - old_keys):
        bucket.delete(key)
    return is_current
