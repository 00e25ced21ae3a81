"""Stores and removes documents."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.documents.options import PutDataOptions
from skillkeep.errors import ApiError, not_found, quoted
from skillkeep.jobs.document_purging import has_files_left
from skillkeep.jobs.document_writer import (
    DocumentWriter,
    OldTextKeptError,
    needs_reading,
    warnings_for,
)
from skillkeep.jobs.publish import Progress
from skillkeep.skills.archive import Archive, Entry
from skillkeep.skills.clutter import LFS_POINTER, is_lfs_pointer
from skillkeep.skills.manifest import StoredFile, md5_of
from skillkeep.skills.report import Problem, warning
from skillkeep.store.aws.table import Rows, random_id
from skillkeep.store.library import documents, removals
from skillkeep.store.library.documents import Document
from skillkeep.store.library.removals import Cause
from skillkeep.text import paths


def put(
    caller: Caller, archive: Archive, options: PutDataOptions, progress: Progress
) -> dict[str, Any]:
    if not archive.files or (options.single_file and len(archive.files) > 1):
        reasons = "".join(f" {quoted(p.file)}: {p.message}" for p in archive.problems[:3])
        wanted = "exactly one file" if options.single_file else "files"
        raise ApiError("invalid_request", f"The upload must hold {wanted}.{reasons}")
    if len(archive.files) > limits.DOCUMENTS:
        raise documents.too_many()
    targets = [
        (options.path if options.single_file else f"{options.path}/{inner}", entry)
        for inner, entry in archive.files.items()
    ]
    # Read first, so that whatever someone stores meanwhile stays.
    before = documents.at(caller.org.name, options.path) if options.prune else []
    cause = Cause(id=random_id(), path=options.path)
    writer = DocumentWriter(caller, progress, cause)
    rows = Rows(documents.document_row(caller.org.name, path) for path, _ in targets)
    rows.item(documents.document_row(caller.org.name, targets[0][0]))
    upload = _Upload(caller, archive, options, writer, rows)
    reported = writer.for_each(lambda target: upload.put(*target), targets)
    problems, removed = list(archive.problems), []
    if options.prune and any(one["status"] == "refused" for one in reported):
        problems.append(warning(options.path, "Nothing was pruned, because files were refused."))
    elif options.prune:
        doomed = _lacking(before, archive, options.path)
        would_go = sorted(one.path for one in doomed if one.facts)
        removed = would_go if options.dry_run else _remove_all(caller, doomed, cause, progress)
    return {
        "documents": reported,
        "problems": [one.as_json() for one in problems],
        **({"removed": removed} if options.prune else {}),
        **({"dryRun": True} if options.dry_run else {}),
    }


def _lacking(stored: list[Document], archive: Archive, folder: str) -> list[Document]:
    # What the upload left out with a warning is still in the source.
    left_out = [f"{folder}/{one.file}" for one in archive.problems]
    there = [*left_out, *(f"{folder}/{inner}" for inner in archive.files)]
    kept = {one for path in there for one in (path, *paths.ancestors(path))}
    return [
        one for one in stored if not (one.path in kept or paths.is_within_any(one.path, left_out))
    ]


@dataclass
class _Upload:
    caller: Caller
    archive: Archive
    options: PutDataOptions
    writer: DocumentWriter
    rows: Rows

    def put(self, path: str, entry: Entry) -> dict[str, Any]:
        try:
            outcome, problems = self._store(path, entry)
        except ApiError as refusal:
            if self.options.single_file or refusal.status not in (400, 409, 413):
                raise
            return self.writer.refused(path, refusal)
        return {"path": path, **outcome, "problems": [problem.as_json() for problem in problems]}

    def _store(self, path: str, entry: Entry) -> tuple[dict[str, Any], list[Problem]]:
        if rule := paths.broken_rule(path.removeprefix("/data/")):
            raise ApiError("invalid_request", f"This path {rule}. Rename it.")
        if entry.size > limits.FILE_BYTES:
            raise ApiError("request_too_large", "This file is over the limit of 50 MiB. Split it.")
        old = self.rows.get(documents.document_row(self.caller.org.name, path), Document)
        self._require_replaceable(path, old)
        data = self.archive.read(entry)
        if is_lfs_pointer(data):
            raise ApiError("invalid_request", LFS_POINTER)
        md5 = md5_of(data)
        same = old.facts if old and old.facts and old.facts.md5 == md5 else None
        # The status speaks of the bytes, so a renewed text leaves it at "unchanged".
        outcome: dict[str, Any] = {"status": "unchanged" if same else "stored", "hash": md5}
        if old and not same:
            outcome["replaced"] = True
        if self.options.dry_run:
            return outcome, []
        if same and not needs_reading(path, same, named_alone=self.options.single_file):
            return outcome, warnings_for(path, same)
        try:
            facts = self.writer.write(path, data, old, partial(self._require_replaceable, path))
        except OldTextKeptError as reason:
            return outcome, [warning(path, str(reason))]
        self.caller.audit("put_data", path=path, hash=md5)
        problems = [*warnings_for(path, facts), *_lost_text(old, facts)]
        return {**outcome, "renewed": True} if same else outcome, problems

    def _require_replaceable(self, path: str, old: Document | None) -> None:
        if path == documents.ROOT or (old and old.facts is None):
            raise ApiError("conflict", f"{quoted(path)} is a folder. Add the file's name to it.")
        expected = self.options.expected_hash
        if expected and not (old and old.facts and old.facts.md5 == expected.lower()):
            message = "The document is not the one that you read."
            raise ApiError("conflict", message, hint="read_again")


def _lost_text(old: Document | None, new: StoredFile) -> list[Problem]:
    if old is None or old.facts is None or old.facts.text is None or new.text is not None:
        return []
    message = "The version that this replaced had text."
    return [warning(old.path, message, hint="restore_document")]


def remove(
    caller: Caller, path: str, progress: Progress, *, is_purging: bool = False
) -> dict[str, Any]:
    org = caller.org.name
    if is_purging:
        # First, so that whatever a restore has brought back until now is among the doomed.
        removals.order_purge(caller.org, path)
    doomed = documents.at(org, path)
    if not (doomed or path == documents.ROOT or (is_purging and has_files_left(org, path))):
        raise not_found()
    cause = Cause(id=random_id(), path=path, is_purge=is_purging)
    return {"removed": _remove_all(caller, doomed, cause, progress)}


def _remove_all(
    caller: Caller, doomed: list[Document], cause: Cause, progress: Progress
) -> list[str]:
    removed = []
    # Files before their folders. Whatever someone writes meanwhile is newer, and stays.
    for done, document in enumerate(sorted(doomed, key=lambda one: one.path, reverse=True)):
        progress(done, len(doomed))
        if documents.remove(caller, document, cause) and document.facts:
            caller.audit("remove_data", path=document.path)
            documents.delete_objects(document)
            removed.append(document.path)
    return sorted(removed)
