"""Copies one skill or document together with the files that its rows name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256

from pydantic import ValidationError

from skillkeep.skills.manifest import Manifest, md5_of
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import bucket, table
from skillkeep.store.aws.table import Item, Rows
from skillkeep.store.library import catalog, library_archives
from skillkeep.store.library.catalog import PastRevision, Skill
from skillkeep.store.library.documents import Document
from skillkeep.store.library.files import File, SkillFolder
from skillkeep.threads import side_by_side
from skillkeep_cli.backups.folder import StoredObject, Writer


@dataclass
class Copy:
    # A document's row, or a skill's pointer and then its revisions. None if it has gone.
    items: list[Item]
    objects: list[StoredObject] = field(default_factory=list)
    # What the store itself lacks, or holds damaged.
    damaged: list[str] = field(default_factory=list)


def of_skill(writer: Writer, pointer: Item, scanned: dict[table.Key, Item]) -> Copy:
    def with_revisions(item: Item, find: Callable[[table.Key], Item | None]) -> list[Item]:
        return [item, *filter(None, map(find, _revision_rows(table.record_in(item, Skill))))]

    def read_again() -> list[Item]:
        item = Rows().item(table.key_of(pointer))
        if item is None:
            return []
        return with_revisions(item, Rows(_revision_rows(table.record_in(item, Skill))).item)

    return _settled(writer, with_revisions(pointer, scanned.get), _copy_skill, read_again)


def of_document(writer: Writer, item: Item) -> Copy:
    def read_again() -> list[Item]:
        return list(filter(None, [Rows().item(table.key_of(item))]))

    return _settled(writer, [item], _copy_document, read_again)


def _settled(
    writer: Writer,
    items: list[Item],
    fill: Callable[[Writer, Copy], None],
    read_again: Callable[[], list[Item]],
) -> Copy:
    """Copies the rows' files. If one is missing, it starts again unless the rows are the same.

    Rows change before their files go, so only then is the file really lost.
    """
    while items:
        copy = Copy(items)
        fill(writer, copy)
        if copy.damaged:
            items = read_again()
        if items == copy.items:
            return copy
    return Copy([])


def _revision_rows(skill: Skill) -> list[table.Key]:
    return [catalog.revision_row(skill.library, skill.row, number) for number in skill.numbers]


def _copy_skill(writer: Writer, copy: Copy) -> None:
    skill = table.record_in(copy.items[0], Skill)
    revisions = [table.record_in(item, PastRevision).revision for item in copy.items[1:]]
    is_whole = len(revisions) == len(_revision_rows(skill))
    folders = (SkillFolder(skill, revision, unseal=True) for revision in revisions)
    for folder in {one.prefix: one for one in folders}.values():
        is_whole &= _copy_revision(writer, copy, folder)
    for digest in {revision.libraries for revision in revisions} - {""}:
        data = _fetch(writer, copy, library_archives.key_of(skill.library, digest))
        is_whole &= sha256(data or b"").hexdigest() == digest
    if not is_whole:
        copy.damaged.append(f"{skill.path} of {skill.library}")


def _copy_revision(writer: Writer, copy: Copy, folder: SkillFolder) -> bool:
    try:
        manifest = Manifest.model_validate_json(_fetch(writer, copy, folder.manifest_key) or b"")
    except ValidationError:
        return False
    files = [folder.file(path, facts) for path, facts in manifest.files.items()]
    return all(side_by_side(lambda file: _copy_file(writer, copy, file), files, threads=4))


def _copy_document(writer: Writer, copy: Copy) -> None:
    document = table.record_in(copy.items[0], Document)
    if (file := document.file) and not _copy_file(writer, copy, file):
        copy.damaged.append(f"{document.path} of {document.org}")


def _copy_file(writer: Writer, copy: Copy, file: File) -> bool:
    """Copies a file with its text and tables, and returns whether all of it is intact."""
    facts, data = file.facts, _fetch(writer, copy, file.key)
    is_whole = data is not None and sha256(data).hexdigest() == facts.sha256
    if facts.text and facts.has_text_copy:
        is_whole &= md5_of(_fetch(writer, copy, file.text_key) or b"") == facts.text.md5
    if facts.has_tables:
        is_whole &= _fetch(writer, copy, file.tables_key) is not None
    return is_whole


def _fetch(writer: Writer, copy: Copy, key: str) -> bytes | None:
    # A document that has been replaced since its row was read is there until it is purged.
    data = bucket.read_even_if_deleted(key)
    if data is not None:
        copy.objects.append(writer.add(key, data, {}))
    return data


def of_tailoring(writer: Writer, org: Org) -> Copy:
    copy = Copy([])
    for name, tailoring in org.tailored.items():
        if _fetch(writer, copy, tailoring.key) is None:
            copy.damaged.append(f"the tailoring of {name} for {org.name}")
    return copy


def of_others(writer: Writer, key: str) -> Copy:
    """Copies any other object, such as a run's file, with the tags that say when it expires."""
    try:
        return Copy([], [writer.add(key, bucket.read(key), bucket.tags_of(key))])
    except bucket.DamagedError:  # It has expired since it was listed.
        return Copy([])
