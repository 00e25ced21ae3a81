"""Reads a document's text, and makes the document current with it."""

import threading
from collections.abc import Callable, Sequence
from tempfile import NamedTemporaryFile
from typing import IO, Any, TypeVar

from skillkeep import deadline
from skillkeep.calls.caller import Caller
from skillkeep.documents.extraction import reader_name
from skillkeep.documents.process import ReaderProcess
from skillkeep.errors import ApiError
from skillkeep.jobs.publish import Progress
from skillkeep.skills.manifest import StoredFile, describe
from skillkeep.skills.report import Problem, error, warning
from skillkeep.store.aws import bucket
from skillkeep.store.aws.table import random_id
from skillkeep.store.aws.writes import Write
from skillkeep.store.library import documents
from skillkeep.store.library.documents import Document
from skillkeep.store.library.removals import Cause
from skillkeep.threads import side_by_side

T = TypeVar("T")

_DOCUMENTS_AT_ONCE = 32


def needs_reading(path: str, facts: StoredFile, *, named_alone: bool) -> bool:
    """Says whether a document's text is to be read again, as after a change of its reader.

    One that passed a cap is tried again only if it is named alone. Otherwise a folder of such
    documents would use up every job that repeats it.
    """
    return facts.reader != reader_name(path) or (named_alone and facts.reader_gave_up)


def warnings_for(path: str, facts: StoredFile) -> list[Problem]:
    remarks = facts.why_no_text, facts.why_no_tables, *facts.notes
    return [warning(path, remark) for remark in remarks if remark]


def report_on(path: str, status: str, md5: str | None, problems: list[Problem]) -> dict[str, Any]:
    listed = [problem.as_json() for problem in problems]
    return {"path": path, "status": status, "hash": md5, "problems": listed}


class OldTextKeptError(Exception):
    """The reader passed a cap on a document that already has text. Its message says so."""


class DocumentWriter:
    """Stores the documents of one job."""

    def __init__(self, caller: Caller, progress: Progress, cause: Cause | None = None) -> None:
        self._caller = caller
        self._cause = cause
        self._progress = progress
        self._counts = 0, 0
        self._reader = ReaderProcess()
        # One parsed document in memory at a time, and no commits that collide with each other.
        self._reading = threading.Lock()
        self._committing = threading.Lock()

    def for_each(
        self, work: Callable[[T], dict[str, Any]], items: Sequence[T]
    ) -> list[dict[str, Any]]:
        """Calls `work`, which may call `write`, on each item, and returns its reports."""
        reports: list[dict[str, Any]] = []
        try:
            for start in range(0, len(items), _DOCUMENTS_AT_ONCE):
                self._counts = start, len(items)
                self.require_time()
                reports += side_by_side(work, items[start : start + _DOCUMENTS_AT_ONCE], threads=4)
        finally:
            self._reader.close()
        return reports

    def require_time(self) -> None:
        """Raises if the job has too little time left for the slowest document."""
        self._progress(*self._counts)

    def refused(self, path: str, refusal: ApiError) -> dict[str, Any]:
        """Reports a document as refused, but raises if the whole job is out of time."""
        self.require_time()
        problem = error(path, refusal.message, hint=refusal.details.get("hint"))
        return report_on(path, "refused", None, [problem])

    def write(
        self,
        path: str,
        data: bytes,
        old: Document | None,
        require_replaceable: Callable[[Document | None], None],
        *conditions: Write,
    ) -> StoredFile:
        with NamedTemporaryFile() as tables:
            new, facts = self._write_objects(path, data, old, tables)
        try:
            with self._committing:
                replaced = documents.save(
                    self._caller, new, old, require_replaceable, self._cause, conditions
                )
        except ApiError as refusal:
            # After an outage the row may have been written, so only a clear refusal tidies up.
            # It leaves no old version, which a purge that has just ended would have missed.
            if refusal.status < 500:
                bucket.destroy(bucket.every_version(documents.object_key(new.org, new.object_id)))
            raise
        if replaced:
            documents.delete_objects(replaced)
        return facts

    def _write_objects(
        self, path: str, data: bytes, old: Document | None, tables: IO[bytes]
    ) -> tuple[Document, StoredFile]:
        with deadline.holding(self._reading):
            self.require_time()
            reading = self._reader.read(path, data, tables.name)
            facts = describe(
                data,
                reading.text,
                why_no_text=reading.why_no_text,
                notes=reading.notes,
                reader=reader_name(path),
                reader_gave_up=reading.gave_up,
                has_tables=reading.has_tables,
                why_no_tables=reading.why_no_tables,
            )
        has_lost_text = reading.gave_up and reading.text is None
        if has_lost_text and old and old.facts and old.facts.text and old.facts.md5 == facts.md5:
            raise OldTextKeptError(f"It keeps the text of an older reader. {reading.why_no_text}")
        new = Document(org=self._caller.org.name, path=path, facts=facts, object_id=random_id(32))
        if file := new.file:
            file.write(data, reading.text)
            if facts.has_tables:
                bucket.write(file.tables_key, tables)
        return new, facts
