"""The queue of drafts, and releasing or rejecting them."""

from collections.abc import Iterator
from typing import NotRequired

from typing_extensions import TypedDict

from skillkeep.api.admin.skills import (
    OneSkill,
    RevisionShown,
    SkillState,
    is_shared,
    managed,
    revision_shown,
    state_of,
)
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, ignoring, not_found, quoted
from skillkeep.inputs import Cursor, Flag, Input, Label, RevisionNumber, from_cursor, to_cursor
from skillkeep.reading import ids
from skillkeep.skills.facts import Finding
from skillkeep.store.library import catalog, drafts, pins, revisions
from skillkeep.store.library.catalog import PastRevision, Skill
from skillkeep.text import paths

_DRAFTS_IN_A_PAGE = 30


class Release(OneSkill):
    # Default: the newest draft.
    revision: RevisionNumber | None = None
    force: Flag = False


class Reject(OneSkill):
    revision: RevisionNumber | None = None
    note: Label = ""


class ListDrafts(Input):
    shared: Flag = False
    cursor: Cursor | None = None


class Released(TypedDict):
    released: list[SkillState]
    warnings: list[str]


class RejectedDraft(TypedDict):
    path: str
    revision: int


class Rejected(TypedDict):
    rejected: list[RejectedDraft]
    warnings: list[str]


class EvalsShown(TypedDict):
    passed: int
    total: int


class DraftShown(RevisionShown):
    name: str
    path: str
    # None for a skill that has not been released.
    currentRevision: int | None
    # Whether another revision has become current since it was made.
    stale: bool
    mayRelease: bool
    findings: list[Finding]
    # The options that its release would change, each with `on`, `off` or `changed`.
    changed: dict[str, str]
    # As its publisher reported them.
    evals: EvalsShown | None


class DraftList(TypedDict):
    drafts: list[DraftShown]
    nextCursor: NotRequired[str]


def list_drafts(caller: Caller, asked: ListDrafts) -> DraftList:
    """Lists the open drafts that the key has published or may release."""
    after = from_cursor("drafts", asked.cursor) or ""
    found: list[DraftShown] = []
    for skill in drafts.waiting(catalog.SHARED if asked.shared else caller.org.name):
        if skill.name <= after or not caller.may_change(skill.path):
            continue
        if len(found) >= _DRAFTS_IN_A_PAGE:
            return {"drafts": found, "nextCursor": to_cursor("drafts", found[-1]["name"])}
        found += (_shown(caller, skill, past) for past in _visible(caller, skill))
    return {"drafts": found}


def _visible(caller: Caller, skill: Skill) -> list[PastRevision]:
    return [past for past in drafts.open_in(caller.rows, skill) if caller.may_try(skill, past)]


def _shown(caller: Caller, skill: Skill, past: PastRevision) -> DraftShown:
    evals = past.draft and past.draft.evals
    return {
        **revision_shown(skill, past),
        "name": skill.name,
        "path": skill.path,
        "currentRevision": skill.current.number if skill.is_live else None,
        "stale": drafts.is_stale(skill, past),
        "mayRelease": caller.may_release(skill),
        # They quote its files.
        "findings": past.facts.findings if past.facts and skill.mode == "local" else [],
        "changed": drafts.changes(caller.rows, skill, past),
        "evals": {"passed": evals.passed, "total": evals.total} if evals else None,
    }


def _named(caller: Caller, asked: Release | Reject) -> tuple[list[Skill], bool]:
    """Returns the skill, or else the collection's skills with drafts. Says if it was a skill."""
    with ignoring("unknown_skill"):
        return [managed(caller, asked, for_proposers=True)], True
    id_ = ids.parse(asked.skill)
    library = catalog.SHARED if is_shared(caller.org.name, asked) else caller.org.name
    folder = id_.path or paths.join(catalog.root_of(library), id_.name_and_path or id_.uuid)
    inside = (one for one in drafts.waiting(library) if paths.is_within(one.path, folder))
    if asked.revision or not (found := [one for one in inside if caller.may_change(one.path)]):
        what = "skill" if asked.revision else "skill, or collection with a draft, named"
        hint = "list_drafts" if library == catalog.SHARED else "maybe_shared"
        raise ApiError("unknown_skill", f"There is no {what} {quoted(asked.skill)}.", hint=hint)
    return found, False


def _draft(caller: Caller, skill: Skill, number: int | None) -> PastRevision:
    if not (number := number or max(skill.drafts, default=None)):
        raise not_found(f"{skill.path} has no open draft.", hint="list_drafts")
    return caller.require_revision(skill, number)


def release_skill(caller: Caller, asked: Release) -> Released:
    """Makes a draft current. For a collection, that is each skill's newest draft.

    It is refused if another revision has become current since the draft was made, unless `force`.
    """
    caller.require_releaser()
    chosen = [(one, _draft(caller, one, asked.revision)) for one in _named(caller, asked)[0]]
    # All first, so that a collection is not left half released for a reason that was known.
    for skill, past in chosen:
        drafts.require_releasable(skill, past, force=asked.force)
        if not skill.is_live:
            revisions.require_free_path(skill)
    answer: Released = {"released": [], "warnings": []}
    for skill, past in chosen:
        try:
            new = drafts.release(caller, skill, past.revision.number, force=asked.force)
        except ApiError as error:
            if not (done := ", ".join(one["name"] for one in answer["released"])):
                raise
            said = [f"It released {done}, and stopped at {skill.name}.", *answer["warnings"]]
            raise ApiError(error.code, " ".join([*said, error.message]), **error.details) from None
        log.audit("release_skill", caller.key.id, skill=new.path, revision=new.current.number)
        answer["released"].append(state_of(new))
        answer["warnings"] += pins.left_behind(new) if new.recalls > skill.recalls else []
        answer["warnings"] += _other_drafts(skill, new)
    return answer


def _other_drafts(old: Skill, new: Skill) -> Iterator[str]:
    """Tells what a release has done to them. People who share a key count as one publisher."""
    if closed := [number for number in new.closed_drafts if number not in old.closed_drafts]:
        yield f"This closes its publisher's earlier drafts of {new.path}: {_listed(closed)}."
        yield from _still_pinned(new, closed)
    if new.drafts:
        yield f"{new.path} has open drafts without this change: {_listed(new.drafts)}."


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))


def _still_pinned(skill: Skill, numbers: list[int]) -> Iterator[str]:
    holders = pins.holders(skill)
    for number in numbers:
        if held := ", ".join(org for org in holders if holders[org] == number):
            yield f"Still pinned on {skill.name}@{number}: {held}."


def reject_skill(caller: Caller, asked: Reject) -> Rejected:
    """Closes a draft, or all of a collection's. Its publisher may do so too."""
    skills, is_one = _named(caller, asked)
    if is_one and not asked.revision:
        raise ApiError("invalid_request", '"revision": Give the number of the draft to reject.')
    answer: Rejected = {"rejected": [], "warnings": []}
    for skill in skills:
        some = [_draft(caller, skill, asked.revision)] if is_one else _visible(caller, skill)
        numbers = [past.revision.number for past in some]
        for number in numbers:
            drafts.reject(caller, skill, number, asked.note)
            log.audit("reject_skill", caller.key.id, skill=skill.path, revision=number)
            answer["rejected"].append({"path": skill.path, "revision": number})
        answer["warnings"] += _still_pinned(skill, numbers)
    return answer
