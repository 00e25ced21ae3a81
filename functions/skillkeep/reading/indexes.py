"""Search indexes, opened from the store and kept in the temporary folder."""

import os
from collections.abc import Sequence
from tempfile import NamedTemporaryFile
from typing import IO

from skillkeep.search import terms
from skillkeep.search.documents import Part, PartFile
from skillkeep.search.skills import SkillIndex, write_index
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import cache
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.library import catalog, document_index, pins, skill_index
from skillkeep.store.library.document_index import StoredPart
from skillkeep.threads import side_by_side


def part_file(key: str) -> PartFile:
    def load() -> tuple[PartFile, int]:
        file = NamedTemporaryFile()  # noqa: SIM115 (it lasts as long as the index that holds it)
        document_index.download(key, file)
        return PartFile(file), os.path.getsize(file.name)

    return cache.disk.get(key, load)


def of_documents(parts: Sequence[StoredPart]) -> list[Part]:
    missing = [part.key for part in parts if part.key not in cache.disk]
    # Held here, since an index that outgrows the cache would lose its first parts again.
    fetched = dict(zip(missing, side_by_side(part_file, missing), strict=True)) if missing else {}
    return [Part(fetched.get(one.key) or part_file(one.key), frozenset(one.gone)) for one in parts]


def library_rows(library: str) -> list[Key]:
    return [catalog.change_marker_row(library), skill_index.row(library)]


def current_skill_index(rows: Rows, library: str) -> skill_index.Pointer | None:
    """Returns the stored index's pointer, unless the library or the rules have changed since."""
    pointer = rows.get(skill_index.row(library), skill_index.Pointer)
    stamp = rows.version(catalog.change_marker_row(library))
    return pointer if pointer and (pointer.stamp, pointer.rules) == (stamp, terms.RULES) else None


def write_skill_index(library: str, file: IO[bytes]) -> None:
    write_index(file, (listed.summary for listed in catalog.every_skill(library)))


def of_library(rows: Rows, library: str) -> SkillIndex | None:
    """Opens a library's index, which it builds from the rows if the stored one is not current."""
    stamp = rows.version(catalog.change_marker_row(library))

    def load() -> tuple[SkillIndex, int]:
        file = NamedTemporaryFile()  # noqa: SIM115
        stored = current_skill_index(rows, library)
        if not (stored and skill_index.download(stored, file)):
            write_skill_index(library, file)
        return SkillIndex(file), os.path.getsize(file.name)

    return cache.disk.get(("skills", library, stamp), load) if stamp else None


def of_pins(rows: Rows, org: Org) -> SkillIndex | None:
    """Opens an index of the pinned skills, to put before that of the shared library."""

    def load() -> tuple[SkillIndex, int]:
        file = NamedTemporaryFile()  # noqa: SIM115
        write_index(file, (one.summary for one in pins.entries(rows, org).values()))
        return SkillIndex(file), os.path.getsize(file.name)

    return cache.disk.get(("pins", pins.stamp(rows, org)), load) if org.pins else None
