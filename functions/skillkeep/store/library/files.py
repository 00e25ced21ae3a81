"""A stored file's bytes and text. Objects never change, so every read is cached."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from pydantic import ValidationError

from skillkeep.errors import ApiError, sealed
from skillkeep.skills.manifest import Manifest, StoredFile, md5_of
from skillkeep.store.aws import bucket, cache
from skillkeep.store.library import library_archives
from skillkeep.store.library.catalog import Revision, Skill
from skillkeep.text import paging

# No revision is in `guard`, so a purge takes all that it lists there.
AREAS = ("open", "sealed", "guard")


@dataclass(frozen=True)
class File:
    key: str
    text_copy_key: str
    facts: StoredFile
    if_damaged: Callable[[], Exception]

    @property
    def text_key(self) -> str:
        return self.text_copy_key if self.facts.has_text_copy else self.key

    @property
    def tables_key(self) -> str:
        return f"{self.key}.tables"

    @property
    def characters(self) -> int:
        return self.facts.text.characters if self.facts.text else 0

    def write(self, data: bytes, text: str | None) -> None:
        bucket.write(self.key, data)
        if text is not None and self.facts.has_text_copy:
            bucket.write(self.text_copy_key, text.encode())

    def download_tables(self, database: IO[bytes]) -> None:
        with damage_as(self.if_damaged):
            bucket.download(self.tables_key, database)

    def read_bytes(self) -> bytes:
        size = self.facts.size
        return self._read(self.key, 0, size, size, self.facts.md5)

    def read_piece(self, first: int, end: int) -> bytes:
        """Reads bytes `first:end` past the cache, which a large file would only empty."""
        with damage_as(self.if_damaged):
            return bucket.read_range(self.key, first, end, self.facts.size)

    def read_text(self, start: int, stop: int) -> str:
        """Reads characters `start:stop`, by one ranged request wherever they lie."""
        text = self.facts.text
        if text is None or start >= (stop := min(stop, text.characters)):
            return ""
        first, end, skip = paging.byte_range(text.marks, start, stop)
        data = self._read(self.text_key, first, min(end, text.size), text.size, text.md5)
        # A range may begin or end inside a character, which is then not one of those wanted.
        return data.decode(errors="ignore")[skip : skip + stop - start]

    def read_all_text(self) -> str:
        return self.read_text(0, self.characters)

    def link(self, file_name: str) -> str:
        return bucket.download_link(self.key, file_name)

    def _read(self, key: str, first: int, end: int, size: int, md5: str) -> bytes:
        def load() -> tuple[bytes, int]:
            with damage_as(self.if_damaged):
                data = bucket.read_range(key, first, end, size)
                if len(data) == size and md5_of(data) != md5:
                    raise bucket.DamagedError
            return data, len(data)

        return cache.memory.get((key, first, end), load)


@contextmanager
def damage_as(error: Callable[[], Exception]) -> Iterator[None]:
    try:
        yield
    except (bucket.DamagedError, ValidationError):
        raise error() from None


def _damaged_skill() -> ApiError:
    return ApiError(
        "invalid_skill",
        "The skill's stored files are missing or damaged, or have just been purged. Its owner can "
        "remove it and publish it again.",
    )


def prefix_of(skill: Skill, revision: Revision) -> str:
    area = "sealed" if revision.sealed else "open"
    return f"{area}/{skill.library}/{skill.name}/{revision.digest}"


def prefix_in(key: str) -> str:
    """Returns the prefix of the revision that has this file, copy of text, or manifest."""
    *folders, last = key.split("/")[:4]
    return "/".join([*folders, last.partition(".")[0]])


class SkillFolder:
    """One revision's files. Only workers pass `unseal`; IAM holds the others to that too."""

    def __init__(self, skill: Skill, revision: Revision, *, unseal: bool = False) -> None:
        self.is_sealed = revision.sealed or skill.mode == "server"
        if self.is_sealed and not unseal:
            raise sealed()
        self.skill = skill
        self.revision = revision
        self.prefix = prefix_of(skill, revision)
        self.manifest_key = f"{self.prefix}.json"

    @property
    def manifest(self) -> Manifest:
        def load() -> tuple[Manifest, int]:
            with damage_as(_damaged_skill):
                data = bucket.read(self.manifest_key)
                return Manifest.model_validate_json(data), 8 * len(data)

        return cache.memory.get(self.prefix, load)

    @property
    def libraries(self) -> File | None:
        """Returns the archive of the revision's own libraries, which is read in pieces."""
        if not (own := self.manifest.libraries) or not own.sha256:
            return None
        key = library_archives.key_of(self.skill.library, own.sha256)
        return File(key, "", StoredFile(size=own.size, md5="", sha256=own.sha256), _damaged_skill)

    def write_manifest(self, manifest: Manifest) -> None:
        bucket.write(self.manifest_key, manifest.model_dump_json().encode())

    def file(self, path: str, facts: StoredFile | None = None) -> File:
        facts = facts or self.manifest.files[path]
        return File(f"{self.prefix}/{path}", f"{self.prefix}.text/{path}", facts, _damaged_skill)
