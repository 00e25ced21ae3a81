"""Changes to a skill. Each is one transaction, conditional on the pointer that it replaces."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from skillkeep import limits
from skillkeep.errors import ApiError, not_found, suppressing
from skillkeep.skills.facts import PublishFacts
from skillkeep.store.accounts import storage
from skillkeep.store.accounts.accounts import Author, Org
from skillkeep.store.aws import table, writes
from skillkeep.store.aws.table import Key, Record, Rows
from skillkeep.store.aws.writes import Change, Updated, Write
from skillkeep.store.library import catalog, removals
from skillkeep.store.library.catalog import ListEntry, McpListEntry, PastRevision, Revision, Skill
from skillkeep.store.library.removals import RemovedSkill
from skillkeep.text import paths

McpEntry = dict[str, Any] | None


def publish(
    author: Author,
    row: Key,
    known: Skill | None,
    successor_of: Callable[[Skill | None], tuple[Skill, PastRevision] | None],
    conditions: Sequence[Write],
) -> Updated[Skill]:
    """Stores the pointer and the revision that `successor_of` gives, if it gives them."""

    def decide(old: Skill | None) -> Change[Skill] | None:
        if (successor := successor_of(old)) is None:
            return None
        skill, past = successor
        if old and old.is_live and past.revision.number not in skill.drafts:
            past = past.changed(replaced=old.current.number)
        past_row = catalog.revision_row(skill.library, skill.row, past.revision.number)
        also = writes.put(past_row, past), *conditions
        if past.revision.number in skill.drafts:
            return change(author, old, skill, *also)
        return pointing(author, old, skill, past.entry, *also)

    return writes.update(row, Skill, known, decide)


def add_facts(author: Author, skill: Skill, past: PastRevision, facts: PublishFacts) -> None:
    """Adds facts to a revision stored without them, unless it has been rewritten or purged."""
    row = catalog.revision_row(skill.library, skill.row, past.revision.number)
    write = writes.put(row, past.changed(facts=facts)).replacing(past)
    writes.attempt(*author.conditions(), write)


def set_suspended(author: Author, skill: Skill, suspended: bool) -> Skill:
    is_admin = author.key.has("admin") or author.key.has("operator")

    def change_of(old: Skill) -> Change[Skill]:
        if old.suspended_by_admin and not (suspended or is_admin):
            message = "An administrator suspended this skill. Ask one to resume it."
            raise ApiError("forbidden", message)
        by_admin = suspended and (is_admin or old.suspended_by_admin)
        new = old.changed(suspended=suspended, suspended_by_admin=by_admin)
        return _point_at(author, new, old.current.number)

    return update(skill, change_of)


def roll_back(author: Author, skill: Skill, number: int) -> Skill:
    def change_of(old: Skill) -> Change[Skill]:
        if not old.is_released(number):
            raise ApiError(
                "conflict", f"Revision {number} has not been released.", hint="list_drafts"
            )
        return _point_at(author, old.changed(recalls=old.recalls + 1), number)

    return update(skill, change_of)


def remove(author: Author, skill: Skill) -> Skill:
    return update(skill, lambda old: _removal(author, old))


def remove_if_unchanged(author: Author, skill: Skill) -> bool:
    """Removes a skill. Returns False if it was published, rolled back or removed meanwhile."""

    def decide(old: Skill | None) -> Change[Skill] | None:
        if old is None or old.removed:
            return None
        # A listing does not follow drafts, so one made since it was written counts as a change.
        is_same = old.current == skill.current and (
            old.last_revision == skill.last_revision or not old.drafts
        )
        return _removal(author, old) if is_same else None

    return writes.update(catalog.skill_row(skill.library, skill.row), Skill, skill, decide).changed


def _removal(author: Author, old: Skill) -> Change[Skill]:
    unlisting = [
        writes.delete(catalog.list_entry_row(old.library, old.name)),
        writes.delete(catalog.mcp_entry_row(old.library, old.name)),
        writes.delete(catalog.collection_row(old.library, old.path)),
        *(_count_in(old, folder, -1) for folder in paths.ancestors(old.path)),
    ]
    noted = _noting_removal(old, time.time())
    return change(author, old, old.changed(removed=True), noted, *unlisting * old.is_live)


def _noting_removal(skill: Skill, moment: float) -> Write:
    removed = RemovedSkill(
        library=skill.library, name=skill.name, last_revision=skill.last_revision, removed_at=moment
    )
    return removals.noting(removed)


def is_purged(skill: Skill) -> bool:
    return skill.first_revision > skill.last_revision


def gone(skill: Skill) -> ApiError:
    if is_purged(skill):
        outlook = "with all its revisions. Only publishing it again brings it back."
        return ApiError("unknown_skill", f"{skill.path} has been purged, {outlook}")
    return ApiError("unknown_skill", f"{skill.path} has been removed.", hint="restore_skill")


def _purged(skill: Skill) -> Skill:
    """Returns a pointer with no revisions and no text, which keeps the mode and the numbering."""
    blank = {"description": "", "argument_hint": None, "note": "", "repository": "", "commit": ""}
    current = skill.current.model_copy(update={**blank, "about": None})
    return skill.changed(
        first_revision=skill.last_revision + 1,
        current=current,
        repository="",
        drafts=[],
        closed_drafts=[],
    )


def order_purge(author: Author, skill: Skill) -> Skill:
    """Marks a removed skill's files for a purge, after which it cannot be restored."""

    def decide(old: Skill | None) -> Change[Skill]:
        if old is None or not old.removed:
            message = "The skill has just been restored or published again. Nothing was purged."
            raise ApiError("conflict", message)
        return Change(_purged(old), [*author.conditions(), _noting_removal(old, 0)])

    row = catalog.skill_row(skill.library, skill.row)
    return writes.update(row, Skill, skill, decide).after or skill


def begin_purge(owner: Org | None, removed: RemovedSkill) -> Skill | None:
    """Counts a purge in the pointer. None if the removal has been undone or dealt with."""
    overtaken = not_found("The removal has been undone or dealt with.")
    stands = writes.check(removed.row).replacing(removed, otherwise=overtaken)

    def decide(old: Skill | None) -> Change[Skill] | None:
        if old is None:
            return None
        is_this_one = old.removed and old.last_revision == removed.last_revision
        new = (_purged(old) if is_this_one else old).changed(purges=old.purges + 1)
        return Change(new, [*removals.while_there(owner), stands])

    row = catalog.named_row(removed.library, removed.name)
    with suppressing(overtaken):
        return writes.update(row, Skill, Rows().get(row, Skill), decide).after
    return None


def pointers(library: str) -> Iterator[Skill]:
    """Yields a library's pointers, those of removed skills too."""
    partition, _ = catalog.skill_row(library, "")
    return (table.record_in(item, Skill) for item in table.query(partition))


def stored(library: str, row: str = "") -> dict[str, list[Revision]]:
    """Returns the revisions by their skill's row, with those from before a removal."""
    partition, _ = catalog.revision_row(library, row, 0)
    found = defaultdict(list)
    for item in table.query(partition, prefix=row):
        its_row = table.key_of(item)[1].partition("#")[0]
        found[its_row].append(table.record_in(item, PastRevision).revision)
    return found


def restore(author: Author, skill: Skill) -> Skill:
    def decide(old: Skill | None) -> Change[Skill]:
        if old is None or not old.removed:
            raise ApiError("conflict", "A skill of that name is published. Nothing was changed.")
        if is_purged(old):
            raise gone(old)
        new = old.changed(removed=False)
        past = catalog.past_revision(Rows(), old, old.current.number)
        undone = writes.delete(removals.skill_row(old.library, old.name, old.last_revision))
        return pointing(author, old, new, past.entry if past else None, undone)

    row = catalog.skill_row(skill.library, skill.row)
    return writes.update(row, Skill, skill, decide).after or skill


def update(skill: Skill, change_of: Callable[[Skill], Change[Skill]]) -> Skill:
    def decide(old: Skill | None) -> Change[Skill]:
        # One that was removed and published again is another skill.
        if old is None or old.removed or old.first_revision != skill.first_revision:
            raise not_found("The skill has just been removed.")
        return change_of(old)

    row = catalog.skill_row(skill.library, skill.row)
    return writes.update(row, Skill, skill, decide).after or skill


def change(author: Author, old: Skill | None, skill: Skill, *also: Write) -> Change[Skill]:
    change_marker = writes.put(catalog.change_marker_row(skill.library), Record())
    growth = storage.change(author.org, _counted_bytes(skill) - _counted_bytes(old))
    dequeued = (
        [writes.delete(catalog.queue_row(old.library, old.name))] if old and old.drafts else []
    )
    return Change(
        skill, [*author.conditions(), change_marker, *also, *(queued(skill) or dequeued), *growth]
    )


def pointing(
    author: Author, old: Skill | None, new: Skill, entry: McpEntry, *also: Write
) -> Change[Skill]:
    """Returns a change that also lists the skill as it now is, with its current MCP entry."""
    if not new.is_live:
        return change(author, old, new, *also)
    claims = [] if old and old.is_live else _claim_path(new)
    return change(author, old, new, *listings(new, entry), *claims, *also)


def queued(skill: Skill) -> list[Write]:
    row = catalog.queue_row(skill.library, skill.name)
    return [writes.put(row, ListEntry(skill=skill))] if skill.drafts and not skill.removed else []


def _counted_bytes(skill: Skill | None) -> int:
    is_counted = skill and skill.is_live and skill.library != catalog.SHARED
    return skill.current.size if skill and is_counted else 0


def _point_at(author: Author, old: Skill, number: int) -> Change[Skill]:
    past = catalog.require_revision(Rows(), old, number)
    if past.revision.sealed and old.mode == "local":
        raise ApiError(
            "conflict",
            f"Revision {number} is sealed and the skill is local. A rollback never changes the "
            "mode: publish that content again instead.",
        )
    new = old.changed(current=past.revision)
    return pointing(author, old, new, past.entry)


def listings(skill: Skill, entry: McpEntry) -> list[Write]:
    for_mcp = McpListEntry(skill=skill, entry=entry if skill.mode == "local" else None)
    return [
        writes.put(catalog.list_entry_row(skill.library, skill.name), ListEntry(skill=skill)),
        writes.put(catalog.mcp_entry_row(skill.library, skill.name), for_mcp),
    ]


def _count_in(skill: Skill, folder: str, amount: int) -> Write:
    return writes.count(
        catalog.collection_row(skill.library, folder), {"skills": amount}, folder=folder
    )


def _full() -> ApiError:
    most = limits.SKILLS_PER_LIBRARY
    return ApiError("request_too_large", f"The limit of {most:,} skills is reached. Remove some.")


def _clash(skill: Skill) -> ApiError:
    return ApiError(
        "conflict",
        f"{skill.path} would be both a skill and a collection, or lie inside another skill.",
        hint="move_or_rename",
    )


def require_free_path(skill: Skill) -> None:
    """Raises what `_claim_path` would refuse now, for a dry run."""
    own, *collections, root = (
        catalog.collection_row(skill.library, p) for p in (skill.path, *paths.ancestors(skill.path))
    )
    rows = Rows([own, *collections, root])
    if table.counter_in(rows.item(root), "skills") >= limits.SKILLS_PER_LIBRARY:
        raise _full()
    if catalog.is_taken(rows, own) or any(catalog.is_skill_folder(rows, c) for c in collections):
        raise _clash(skill)


def _claim_path(skill: Skill) -> list[Write]:
    """Returns the writes that claim a path. They fail on a clash, or in a full library."""
    *collections, root = paths.ancestors(skill.path)
    most = limits.SKILLS_PER_LIBRARY
    full, clash = _full(), _clash(skill)
    return [
        _count_in(skill, root, 1).only_if(
            "attribute_not_exists(skills) OR skills < :most", otherwise=full, most=most
        ),
        writes.put(
            catalog.collection_row(skill.library, skill.path), Record(), claimed=True
        ).only_if("attribute_not_exists(pk) OR skills = :none", otherwise=clash, none=0),
        *(
            _count_in(skill, folder, 1).only_if("attribute_not_exists(claimed)", otherwise=clash)
            for folder in collections
        ),
    ]
