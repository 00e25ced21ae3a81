"""Gives the skills of one publish their own libraries."""

import gzip
import tarfile
from collections.abc import Collection
from functools import cached_property
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from skillkeep import deadline
from skillkeep.errors import ApiError
from skillkeep.jobs import package_index
from skillkeep.jobs.wheels import Wheels
from skillkeep.skills import equipping, requirements, sandbox_contents
from skillkeep.skills.manifest import Libraries
from skillkeep.store.accounts import accounts
from skillkeep.store.aws import bucket, writes
from skillkeep.store.aws.table import Record, Rows
from skillkeep.store.aws.writes import Write
from skillkeep.store.library import catalog, library_archives

# For one skill. A job that has less left stores what it has, and asks to be repeated.
SECONDS = 240
# A revision's facts must fit one item of the table.
_MOST_MODULES = 1_000


class Supply:
    def __init__(self, library: str, *, is_dry_run: bool) -> None:
        self._library = library
        self._is_dry_run = is_dry_run
        self._fetched: dict[str, Libraries] = {}
        self._written: dict[str, bucket.Versions] = {}
        # Whether it has spent time on a fetch since this was last reset.
        self.has_fetched = False

    def libraries_for(self, wanted: list[str], before: Libraries | None) -> Libraries:
        """Returns the libraries of the revision before while they serve, or else fetches them."""
        if before and before.sha256 and before.sha256 not in self._stored:
            before = None
        same = before if before and before.wanted == wanted else None
        if same and not same.is_outdated and (self._is_dry_run or not same.missing):
            return same
        if all(map(requirements.is_in_the_sandbox, wanted)):
            names = sorted(map(requirements.name_in, wanted))
            versions = {name: sandbox_contents.VERSIONS[name] for name in names}
            return Libraries(wanted=wanted, of_the_sandbox=versions)
        if self._is_dry_run:
            return equipping.assumed(wanted)
        preferred = (before.versions if before else {}) | sandbox_contents.VERSIONS
        if (key := repr((wanted, preferred))) not in self._fetched:
            self._fetched[key] = self._fetch(wanted, preferred)
        new = self._fetched[key]
        # A fetch that fails takes nothing from a skill whose requirements are as they were.
        return same if same and new.missing.keys() - same.missing.keys() else new

    def conditions(self, libraries: Libraries | None) -> list[Write]:
        """Returns what must hold for a revision with these libraries to be committed."""
        if not (libraries and libraries.sha256):
            return []
        purged = ApiError("conflict", "A purge may have taken its libraries. Publish it again.")
        mark = writes.check(library_archives.purge_mark_row(self._library))
        return [mark.replacing(self._purge_mark, otherwise=purged)]

    def delete_unless_in(self, committed: Collection[str]) -> None:
        """Deletes the archives that were written for refused skills, and so count for nobody."""
        for sha256 in self._written.keys() - committed:
            bucket.delete_versions(self._written[sha256])

    @cached_property
    def _stored(self) -> set[str]:
        """Returns the archives that are sure to be there, unless the purge mark changes."""
        self._purge_mark = Rows().get(library_archives.purge_mark_row(self._library), Record)
        return {one.skill.current.libraries for one in catalog.every_skill(self._library)}

    @cached_property
    def _index(self) -> dict[str, str]:
        # Not by the publisher's key: what is published in a client's library, the client can use.
        is_operators = self._library == catalog.SHARED or any(
            key.has("operator") and not key.revoked for key in accounts.list_keys(self._library)
        )
        return package_index.variables(for_the_operator=is_operators)

    def _fetch(self, wanted: list[str], preferred: dict[str, str]) -> Libraries:
        # Or a skill would be published without libraries only because it came last.
        if deadline.seconds_left() < SECONDS + 60:
            raise TimeoutError
        self.has_fetched = True
        with TemporaryDirectory() as scratch:
            wheels = Wheels(Path(scratch), self._index, preferred, SECONDS)
            missing = wheels.take_what_can_be_had(wanted)
            sha256, size = self._store(wheels.unpacked) if wheels.own else ("", 0)
            tops = {path.name.partition(".")[0] for path in wheels.unpacked.glob("*")}
        return Libraries(
            wanted=wanted,
            versions=wheels.own,
            of_the_sandbox=dict(sorted(wheels.chosen.items() - wheels.own.items())),
            missing=missing,
            modules=sorted(filter(str.isidentifier, tops))[:_MOST_MODULES],
            made_for=sandbox_contents.python_and_machine(),
            sha256=sha256,
            size=size,
        )

    def _store(self, folder: Path) -> tuple[str, int]:
        with TemporaryFile() as archive:
            _pack(folder, archive)
            size = archive.tell()
            archive.seek(0)
            sha256 = file_digest(archive, "sha256").hexdigest()
            if sha256 not in self._stored and sha256 not in self._written:
                archive.seek(0)
                key = library_archives.key_of(self._library, sha256)
                self._written[sha256] = bucket.write(key, archive)
        return sha256, size


def _pack(folder: Path, archive: IO[bytes]) -> None:
    """Packs the files with no time or owner, so that the same versions give the same bytes."""
    with (
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=archive, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for path in sorted(folder.rglob("*")):
            deadline.check()
            if path.is_file() and not path.is_symlink():
                entry, facts = tarfile.TarInfo(path.relative_to(folder).as_posix()), path.stat()
                entry.size, entry.mode = facts.st_size, 0o755 if facts.st_mode & 0o100 else 0o644
                with path.open("rb") as file:
                    tar.addfile(entry, file)
