"""Revisions that are stored and are not current. The pointer says which they are."""

from collections.abc import Iterator

from skillkeep.errors import ApiError
from skillkeep.skills import choices
from skillkeep.skills.facts import PublishFacts
from skillkeep.store.accounts.accounts import Author
from skillkeep.store.aws import table, writes
from skillkeep.store.aws.table import Rows
from skillkeep.store.aws.writes import Change, Write
from skillkeep.store.library import catalog, revisions
from skillkeep.store.library.catalog import Closing, ListEntry, PastRevision, Skill


def waiting(library: str) -> Iterator[Skill]:
    """Yields the skills that have open drafts, by name."""
    partition, _ = catalog.queue_row(library, "")
    return (table.record_in(item, ListEntry).skill for item in table.query(partition))


def open_in(rows: Rows, skill: Skill) -> list[PastRevision]:
    keys = [catalog.revision_row(skill.library, skill.row, number) for number in skill.drafts]
    rows.want(keys)
    return [past for key in keys if (past := rows.get(key, PastRevision))]


def is_stale(skill: Skill, past: PastRevision) -> bool:
    """Says whether another revision has become current since the draft was made."""
    return skill.is_live and past.draft is not None and past.draft.base != skill.current.number


def require_releasable(skill: Skill, past: PastRevision, *, force: bool) -> None:
    number = past.revision.number
    _require_open(skill, number)
    if past.revision.sealed and skill.mode == "local":
        message = f"Draft {number} of {skill.path} is sealed, and the skill has since become local."
        raise ApiError("conflict", f"{message} A release never changes the mode.")
    if is_stale(skill, past) and not force:
        raise ApiError(
            "conflict",
            f"Revision {skill.current.number} of {skill.path} became current after draft {number} "
            "was made, so the release would undo its changes. Bring them in, and draft it again.",
            hint="force_release",
        )


def takes_away(rows: Rows, skill: Skill, past: PastRevision) -> bool:
    """Says whether the revision allows less than the current one."""
    if not skill.is_live or skill.mode == "local":
        return False
    before = catalog.require_revision(rows, skill, skill.current.number).facts
    return before is None or choices.takes_away(before, past.facts or PublishFacts())


def changes(rows: Rows, skill: Skill, past: PastRevision) -> dict[str, str]:
    """Compares the options with the current ones, or for a new skill with the defaults."""
    current = catalog.past_revision(rows, skill, skill.current.number) if skill.is_live else None
    before, now = (one.facts if one and one.facts else PublishFacts() for one in (current, past))
    found = choices.changes(before, now)
    if {*now.passages} - {*before.passages}:
        found.setdefault("quotable", "changed" if before.passages else "on")
    if past.draft and past.draft.allowance not in (None, skill.allowance):
        found["allowance"] = str(past.draft.allowance)
    return found


def release(author: Author, skill: Skill, number: int, *, force: bool) -> Skill:
    """Makes a draft current, and closes the earlier ones of the same person."""

    def change_of(old: Skill) -> Change[Skill]:
        rows = Rows()
        every = open_in(rows, old)
        past = catalog.require_revision(rows, old, number)
        require_releasable(old, past, force=force)
        assert past.draft
        earlier = [
            one
            for one in every
            if one.revision.number < number and one.draft and one.draft.author == past.draft.author
        ]
        closed, closings = _closing(old, earlier, Closing(state="superseded"))
        new = closed.changed(
            current=past.revision,
            drafts=[other for other in closed.drafts if other != number],
            is_unreleased=False,
            allowance=old.allowance if past.draft.allowance is None else past.draft.allowance,
            repository=past.revision.repository or old.repository,
            recalls=old.recalls + takes_away(rows, old, past),
        )
        released = past.changed(replaced=old.current.number if old.is_live else None)
        noted = writes.put(catalog.revision_row(old.library, old.row, number), released)
        return revisions.pointing(author, old, new, past.entry, noted, *closings)

    return revisions.update(skill, change_of)


def reject(author: Author, skill: Skill, number: int, note: str) -> Skill:
    def change_of(old: Skill) -> Change[Skill]:
        _require_open(old, number)
        closing = Closing(state="rejected", by=author.key.label or author.key.id, note=note)
        new, closings = _closing(old, [catalog.require_revision(Rows(), old, number)], closing)
        return revisions.change(author, old, new, *closings)

    return revisions.update(skill, change_of)


def _require_open(skill: Skill, number: int) -> None:
    if number not in skill.drafts:
        state = "closed" if number in skill.closed_drafts else "released"
        raise ApiError("conflict", f"Revision {number} of {skill.path} has been {state} already.")


def _closing(skill: Skill, some: list[PastRevision], how: Closing) -> tuple[Skill, list[Write]]:
    numbers = [past.revision.number for past in some]
    new = skill.changed(
        drafts=[number for number in skill.drafts if number not in numbers],
        closed_drafts=[*skill.closed_drafts, *numbers],
    )
    rows = (catalog.revision_row(skill.library, skill.row, number) for number in numbers)
    return new, list(map(writes.put, rows, (past.changed(closing=how) for past in some)))
