"""A file's tables, opened from the store and kept in the temporary folder."""

import os
from tempfile import NamedTemporaryFile
from typing import IO, NamedTuple

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.reading import listings
from skillkeep.reading.objects import FileOrFolder
from skillkeep.reading.pages import readable_file
from skillkeep.store.aws import cache
from skillkeep.store.library.files import File
from skillkeep.tables import database, grid


class Tables(NamedTuple):
    # It lasts as long as it is held.
    file: IO[bytes]
    sheets: list[database.Sheet]


def can_read_any(caller: Caller) -> bool:
    paths = listings.of_documents(caller.rows, caller.org.name).children.values()
    return any(
        node.is_file and grid.is_table(node.path) and caller.can_read(node.path)
        for nodes in paths
        for node in nodes
    )


def tables_of(caller: Caller, found: FileOrFolder) -> Tables:
    file = readable_file(caller, found)
    if not grid.is_table(found.path):
        message = '"id" must name a CSV or TSV file, or a workbook. Read this one with get_content.'
        raise ApiError("invalid_request", message)

    def load() -> tuple[Tables, int]:
        copy = NamedTemporaryFile()  # noqa: SIM115
        if file.facts.has_tables:
            file.download_tables(copy)
        else:
            _build(found, file, copy)
        return Tables(copy, database.sheets_in(copy.name)), os.path.getsize(copy.name)

    return cache.disk.get(file.tables_key, load)


def _build(found: FileOrFolder, file: File, copy: IO[bytes]) -> None:
    """Builds the tables of a file that has none stored: a skill's, or one of the first release."""
    if file.facts.why_no_tables:
        raise ApiError("invalid_request", file.facts.why_no_tables)
    if not grid.is_delimited(found.path) or file.facts.size > limits.UNPREPARED_TABLE_BYTES:
        remedy = "store it under /data" if found.folder else "run `skillkeep data reindex`"
        message = f"This file is not prepared for queries. Its owner can {remedy}."
        raise ApiError("invalid_request", f"{message} Until then, read it with get_content.")
    # Imported late, since compiling its patterns would slow every cold start.
    from skillkeep.tables.writing import write_delimited

    write_delimited(copy.name, file.read_all_text())
