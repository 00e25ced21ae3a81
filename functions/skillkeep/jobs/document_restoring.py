"""Brings back documents that were replaced or removed, by storing their old bytes again."""

from typing import Any

from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, not_found
from skillkeep.jobs.document_writer import DocumentWriter, report_on, warnings_for
from skillkeep.jobs.publish import Progress
from skillkeep.skills.manifest import md5_of
from skillkeep.skills.report import warning
from skillkeep.store.aws import bucket, writes
from skillkeep.store.library import documents, removals
from skillkeep.store.library.documents import Document
from skillkeep.store.library.removals import RemovedDocument
from skillkeep.text import paths

_Current = dict[str, Document]


def _nothing_to_restore() -> ApiError:
    return not_found(
        "No earlier version is kept there. In a folder, name the document that was replaced."
    )


def restore(caller: Caller, path: str, progress: Progress) -> dict[str, Any]:
    earlier = removals.restorable(caller.org.name, path)
    current = {one.path: one for one in documents.at(caller.org.name, path)}
    is_file = bool(current[path].facts if path in current else earlier and earlier[0].path == path)
    wanted = _of_file(path, earlier, current) if is_file else _of_folder(path, earlier, current)
    if not wanted:
        raise _nothing_to_restore()
    writer = DocumentWriter(caller, progress)

    def report(version: RemovedDocument) -> dict[str, Any]:
        try:
            return _bring_back(caller, writer, version, current.get(version.path))
        except ApiError as refusal:
            if is_file or refusal.status not in (404, 409, 413):
                raise
            return writer.refused(version.path, refusal)

    reported = writer.for_each(report, sorted(wanted, key=lambda one: one.path))
    left = {one.path for one in earlier} - {path, *current, *(one.path for one in wanted)}
    message = f"{len(left):,} more were removed here before. Restore again to bring those back too."
    problems = [warning(path, message).as_json()] if left and not is_file else []
    return {"documents": reported, "problems": problems}


def _of_file(path: str, earlier: list[RemovedDocument], current: _Current) -> list[RemovedDocument]:
    """Picks a file's newest earlier version that differs from the current one."""
    for version in (one for one in earlier if one.path == path):
        if path not in current or current[path].md5 != (version.md5 or md5_of(_bytes_of(version))):
            return [version]
    return []


def _of_folder(
    path: str, earlier: list[RemovedDocument], current: _Current
) -> list[RemovedDocument]:
    """Picks what a folder's last put or removal took, or else all that was removed from it.

    It never undoes a restore, so one that was cut off can be repeated.
    """
    inside = [one for one in earlier if one.path != path]
    last = next((one.cause for one in inside if one.cause), None)
    if last and paths.is_within(path, last.path):
        still_so = [
            one
            for one in inside
            if one.cause == last
            and one.replaced_by == (current[one.path].md5 if one.path in current else "")
        ]
        if still_so:
            return still_so
    return list({one.path: one for one in reversed(inside) if one.path not in current}.values())


def _bytes_of(version: RemovedDocument) -> bytes:
    data = bucket.read_even_if_deleted(documents.object_key(version.org, version.object_id))
    if data is None or version.md5 not in ("", md5_of(data)):
        raise _nothing_to_restore()
    return data


def _bring_back(
    caller: Caller, writer: DocumentWriter, version: RemovedDocument, old: Document | None
) -> dict[str, Any]:
    def require_untouched(now: Document | None) -> None:
        if now != old or (now and not now.facts):
            raise ApiError("conflict", "Something else has been stored there since. It stays.")

    unpurged = writes.check(version.row).replacing(version, otherwise=_nothing_to_restore())
    facts = writer.write(version.path, _bytes_of(version), old, require_untouched, unpurged)
    caller.audit("restore_data", path=version.path, hash=facts.md5)
    return report_on(version.path, "restored", facts.md5, warnings_for(version.path, facts))
