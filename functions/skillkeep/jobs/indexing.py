"""Brings an organisation's document index up to date with the documents' rows."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from tempfile import NamedTemporaryFile

from skillkeep import limits
from skillkeep.reading import indexes
from skillkeep.search import parts, terms
from skillkeep.search.documents import Indexed, write_part
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import bucket
from skillkeep.store.aws.clients import attempts
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.library import document_index, documents
from skillkeep.store.library.document_index import Pointer, StoredPart
from skillkeep.store.library.documents import SupersededError
from skillkeep.store.library.files import File
from skillkeep.threads import side_by_side

_TEXTS_AT_ONCE = 64


def index_rows(org: str) -> list[Key]:
    return [document_index.row(org), documents.change_marker_row(org)]


def update_index(org: Org, *, is_purging: bool = False) -> None:
    """Returns once an index is current that holds every write made before this call.

    A purge always makes a new one, whose parts hold nothing that was removed or replaced.
    """
    seen: set[str | None] = set()
    for _ in attempts(60):
        rows = Rows(index_rows(org.name))
        old = rows.get(document_index.row(org.name), Pointer)
        stamp = rows.version(documents.change_marker_row(org.name))
        seen.add(stamp)
        stored = set(bucket.write_times(f"index/{org.name}/"))
        if is_up_to_date(old, seen, stored) and not is_purging:
            return
        sound = old.parts if old and old.rules == terms.RULES else []
        # Another job may replace the parts while this one reads them.
        with suppress(SupersededError):
            whole = [part for part in sound if part.keys <= stored]
            renewed = _renewed(org.name, whole, is_purging=is_purging)
            new = Pointer(stamp=stamp, rules=terms.RULES, parts=renewed)
            if document_index.replace(org, old, new):
                return


def is_up_to_date(
    pointer: Pointer | None, stamps: Collection[str | None], stored: set[str]
) -> bool:
    if pointer is None:
        return None in stamps
    return (
        pointer.stamp in stamps
        and pointer.rules == terms.RULES
        and pointer.keys <= stored
        and not any(part.is_overdue for part in pointer.parts)
    )


def _renewed(org: str, old: list[StoredPart], *, is_purging: bool) -> list[StoredPart]:
    files = _files_to_index(org)
    sizes = {one: 0 if one.path_only else _text_size(file) for one, file in files.items()}
    held = {
        part.key: {Indexed(path, object_id, only): size for path, object_id, only, size in listing}
        for part, listing in zip(old, side_by_side(document_index.listing, old), strict=True)
    }
    overdue = {part.key for part in old if part.is_overdue}
    if is_purging:
        overdue |= {key for key, indexed in held.items() if not indexed.keys() <= sizes.keys()}
    plan = parts.plan(held, sizes, overdue)
    places = {one: (key, number) for key in held for number, one in enumerate(held[key])}
    renewed = [part.without(plan.kept[part.key]) for part in old if part.key in plan.kept]
    for group in plan.new:
        with NamedTemporaryFile() as file:
            write_part(file, zip(group, _texts(group, files, places), strict=True))
            listing = [(*one, sizes[one]) for one in group]
            renewed.append(document_index.write_part(org, file, listing))
    return renewed


def _files_to_index(org: str) -> dict[Indexed, File]:
    found = [(one, file) for one in documents.every_document(org) if (file := one.file)]
    # The shortest first, so that the limit leaves out as few documents as it can.
    found.sort(key=lambda pair: (_text_size(pair[1]), pair[0].path))
    files, total = {}, 0
    for document, file in found:
        total += _text_size(file)
        files[Indexed(document.path, document.object_id, total > limits.SEARCHED_TEXT_BYTES)] = file
    return files


def _texts(
    group: list[Indexed], files: Mapping[Indexed, File], places: Mapping[Indexed, tuple[str, int]]
) -> Iterator[str]:
    """Yields each document's text, from an old part if one has it, which saves a request."""
    for start in range(0, len(group), _TEXTS_AT_ONCE):
        some = group[start : start + _TEXTS_AT_ONCE]
        new = [one for one in some if one not in places and not one.path_only]
        fetched = dict(zip(new, side_by_side(_fetch, map(files.__getitem__, new)), strict=True))
        for one in some:
            if one in places:
                key, number = places[one]
                yield indexes.part_file(key).text_of(number)
            else:
                yield fetched.get(one, "")


def _fetch(file: File) -> str:
    try:
        return file.read_all_text()
    except SupersededError:
        # It is lost, which must not stop all indexing, or a later write has replaced it.
        return ""


def _text_size(file: File) -> int:
    return file.facts.text.size if file.facts.text else 0
