"""A run's work folder: a manifest, and an object for each file's content.

Only the run worker's role can read them. A turn stores only the content that is new.
"""

import base64
import json
import time
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from typing import IO, Any, Self

from skillkeep.errors import ApiError
from skillkeep.skills.facts import path_hash
from skillkeep.skills.manifest import Frozen
from skillkeep.store.aws import bucket, table
from skillkeep.store.library.files import damage_as
from skillkeep.store.runs import runs
from skillkeep.store.runs.runs import StoredFolder
from skillkeep.text import paths

Write = Callable[[], object]


def _expired() -> ApiError:
    return ApiError("no_content", "A file of the work folder has expired. Ask for it again.")


class Content(Frozen):
    key: str
    sha256: str
    size: int
    # The bucket's rules delete the object some time after this.
    kept_until: float

    def read(self, first: int = 0, end: int | None = None) -> bytes:
        with damage_as(_expired):
            return bucket.read_range(self.key, first, end or self.size, self.size)


class WorkFile(Frozen):
    content: Content
    # Whether it is still as the caller gave it, or as the organisation stores it.
    is_callers: bool = False
    # The stored file that it is a copy of.
    source: str | None = None
    # Whether a skill's script wrote it, with sealed files in view.
    is_scripts: bool = False
    # The number of the revision whose text it may hold.
    revision: int | None = None

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class PastCall(Frozen):
    """A call of the sandbox, for later turns. It may hold sealed text, as a file may."""

    turn: int
    tool: str
    arguments: dict[str, Any]
    end_of_result: str
    # The stored files that it could read.
    sources: list[str]
    revision: int | None


class Manifest(Frozen):
    files: dict[str, WorkFile] = {}
    calls: list[PastCall] = []


class Storage:
    """Writes one turn's objects. `do` gets each write, and may put it off."""

    def __init__(
        self, org: str, keep_days: int, do: Callable[[Write], object] = lambda write: write()
    ) -> None:
        self._prefix = f"work/{org}/{table.random_id(32)}"
        self._keep_days = keep_days
        self._do = do
        self._held: dict[str, Content] = {}

    def __getitem__(self, digest: str) -> Content:
        return self._held[digest]

    def add(self, digest: str, size: int, body: bytes | IO[bytes]) -> None:
        self._hold(digest, size, lambda key: runs.write_for_a_run(key, body, self._keep_days))

    def content_of(self, data: bytes) -> Content:
        self.add(digest := sha256(data).hexdigest(), len(data), data)
        return self[digest]

    def copy_of(self, digest: str, size: int, original: bucket.Original) -> Content:
        tagging = runs.tagging(self._keep_days)
        self._hold(digest, size, lambda key: bucket.copy(original, key, tagging))
        return self[digest]

    def lasting(self, content: Content, until: float) -> Content:
        """Returns an earlier turn's content, which is copied if it would not last so long."""
        if content.kept_until < until:
            return self.copy_of(content.sha256, content.size, bucket.Original(content.key))
        return self._held.setdefault(content.sha256, content)

    def _hold(self, digest: str, size: int, write: Callable[[str], object]) -> None:
        if digest not in self._held:
            key, until = f"{self._prefix}/{digest}", runs.kept_until(time.time(), self._keep_days)
            self._do(partial(write, key))
            self._held[digest] = Content(key=key, sha256=digest, size=size, kept_until=until)

    def save(self, manifest: Manifest) -> list[StoredFolder]:
        """Stores a manifest. Returns its one object, or none if it is empty."""
        if not (manifest.files or manifest.calls):
            return []
        key, data = f"{self._prefix}.json", manifest.model_dump_json().encode()
        self._do(partial(runs.write_for_a_run, key, data, self._keep_days))
        sizes = {path_hash(name): file.content.size for name, file in manifest.files.items()}
        folders = sorted(map(path_hash, folders_of(manifest.files)))
        return [StoredFolder(key=key, is_manifest=True, sizes=sizes, folders=folders)]

    def load(self, stored: StoredFolder) -> Manifest | None:
        """Reads a manifest, or returns None if it has expired.

        A turn that no worker ended has only its predecessor's, which expires sooner.
        """
        try:
            data = bucket.read(stored.key)
        except bucket.DamagedError:
            return None
        if stored.is_manifest:
            return Manifest.model_validate_json(data)
        # Release 1.1 stored the files' bytes in this one object.
        files = {
            name: {
                "revision": stored.revision,
                **file,
                "content": self.content_of(base64.b64decode(file["data"])),
            }
            for name, file in json.loads(data).items()
        }
        return Manifest.model_validate({"files": files})


def folders_of(names: Iterable[str]) -> set[str]:
    return {folder for name in names for folder in paths.ancestors(name)}
