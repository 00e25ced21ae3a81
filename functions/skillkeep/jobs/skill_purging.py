"""Deletes the files of removed skills, and never one that a remaining revision has.

Revisions with the same content share a folder, and a publisher writes its files before its
pointer. So a purge lists the files' versions first, then counts itself in the pointer, and only
then reads which folders are in use. A publisher that committed before that count is seen. One that
did not must decide again, and then writes its files anew, as versions that were never listed.
"""

import time
from collections import defaultdict
from collections.abc import Iterable

from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import bucket, writes
from skillkeep.store.aws.bucket import Version
from skillkeep.store.aws.table import Record
from skillkeep.store.library import catalog, files, library_archives, removals, revisions
from skillkeep.store.library.catalog import Revision, Skill
from skillkeep.store.library.removals import RemovedSkill
from skillkeep.text import uuids


def purge(owner: Org | None, removed: RemovedSkill) -> bool:
    """Purges a removed skill. Returns False if it was restored, or another purge did it."""
    stored = _versions(f"{removed.library}/{removed.name}/")
    skill = revisions.begin_purge(owner, removed)
    if skill is None:
        return False
    last = removed.last_revision
    every = revisions.stored(skill.library, skill.row)[skill.row]
    _delete_unused(stored, _folders(skill, (one for one in every if one.number > last)))
    _delete_archives(owner, removed, {one.libraries for one in every if one.number <= last})
    gone = (one.number for one in every if one.number <= last)
    removals.delete_rows(owner, (catalog.revision_row(skill.library, skill.row, n) for n in gone))
    covered = removals.skills(skill.library, skill.name)
    removals.delete_rows(owner, (one.row for one in covered if one.last_revision <= last))
    return True


def sweep(owner: Org | None, library: str, before: float) -> list[str]:
    """Purges what was removed before that time. Returns the skills' names."""
    purged = [
        removed.name
        for removed in removals.skills(library)
        if removed.removed_at < before and purge(owner, removed)
    ]
    # What a publisher wrote and never made current. No publisher lives long enough to still do so.
    old = [one for one in _versions(f"{library}/") if one.written_at < before]
    skills, every = list(revisions.pointers(library)), revisions.stored(library)
    _delete_unused(old, {folder for one in skills for folder in _folders(one, every[one.row])})
    _note_unrecorded(owner, library, [(one, every[one.row]) for one in skills])
    return purged


def _delete_archives(owner: Org | None, removed: RemovedSkill, digests: set[str]) -> None:
    """Deletes those archives of libraries that only the removed revisions use."""
    library, row = removed.library, uuids.row_hash(removed.library, removed.name)

    def unused() -> set[str]:
        return digests - {
            one.libraries
            for its_row, some in revisions.stored(library).items()
            for one in some
            if its_row != row or one.number > removed.last_revision
        }

    digests = digests - {""}
    # First without the mark, whose change refuses the skills that are being published.
    if not (digests and unused()):
        return
    stored = bucket.every_version(library_archives.area_of(library))
    mark = writes.put(library_archives.purge_mark_row(library), Record())
    writes.commit(*removals.while_there(owner), mark)
    keys = {library_archives.key_of(library, digest) for digest in unused()}
    bucket.destroy(one for one in stored if one.key in keys)


def _versions(below: str) -> list[Version]:
    return [one for area in files.AREAS for one in bucket.every_version(f"{area}/{below}")]


def _folders(skill: Skill, some: Iterable[Revision]) -> set[str]:
    return {
        prefix
        for one in some
        for prefix in (
            files.prefix_of(skill, one),
            library_archives.key_of(skill.library, one.libraries),
        )
    }


def _delete_unused(stored: list[Version], in_use: set[str]) -> None:
    bucket.destroy(one for one in stored if files.prefix_in(one.key) not in in_use)


def _note_unrecorded(
    owner: Org | None, library: str, skills: list[tuple[Skill, list[Revision]]]
) -> None:
    """Records removals that have no time, as from release 1.0 or a backup, as made now."""
    noted: dict[str, int] = defaultdict(int)
    for removed in removals.skills(library):
        noted[removed.name] = max(noted[removed.name], removed.last_revision)
    for skill, every in skills:
        last = skill.last_revision if skill.removed else skill.first_revision - 1
        if any(noted[skill.name] < one.number <= last for one in every):
            removed = RemovedSkill(
                library=library, name=skill.name, last_revision=last, removed_at=time.time()
            )
            pointer = writes.check(catalog.skill_row(library, skill.row)).replacing(skill)
            writes.attempt(*removals.while_there(owner), pointer, removals.noting(removed))
