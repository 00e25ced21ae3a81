"""A published skill's history and state."""

from collections import Counter
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from skillkeep.api.admin.jobs import JobStatus, start_job
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, quoted
from skillkeep.inputs import Flag, Input, RevisionNumber, Text
from skillkeep.reading import ids
from skillkeep.reading.objects import names_folder_of
from skillkeep.skills import choices, differences
from skillkeep.skills.facts import PublishFacts
from skillkeep.skills.manifest import Mode
from skillkeep.store.aws import clients
from skillkeep.store.library import catalog, pins, revisions
from skillkeep.store.library.catalog import PastRevision, Revision, Skill
from skillkeep.store.library.files import SkillFolder
from skillkeep.text import paths
from skillkeep.text.times import iso_time
from skillkeep.text.uuids import Kind


class OneSkill(Input):
    skill: Text
    shared: Flag = False


class Rollback(OneSkill):
    revision: RevisionNumber


class RemoveSkill(OneSkill):
    purge: Flag = False


class SkillState(TypedDict):
    name: str
    path: str
    mode: Mode
    revision: int
    available: bool


class RolledBack(SkillState):
    warnings: list[str]


class Removed(SkillState):
    # The skills whose files link to it, and which now lack a part.
    linkedFrom: list[str]
    # The job that deletes its files, if that was asked for.
    purgeJob: JobStatus | None


class RevisionShown(TypedDict):
    revision: int
    current: bool
    # `released` is one that was current before.
    state: Literal["current", "released", "draft", "rejected", "superseded"]
    # Who rejected it, and why.
    rejectedBy: str
    rejection: str
    mode: Mode
    publishedAt: str
    publishedBy: str
    keyLabel: str
    note: str
    # Empty unless it was published from a git URL.
    repository: str
    commit: str


class History(SkillState):
    revisions: list[RevisionShown]


class DiffSkill(OneSkill):
    # Default: the one that `new` replaced, or for a draft the current one.
    old: RevisionNumber | None = None
    new: RevisionNumber | None = None


class ChangedFile(TypedDict):
    path: str
    uuid: str
    change: differences.Difference


class Diff(TypedDict):
    path: str
    suspended: bool
    # 0 for a skill that has not been released.
    old: int
    new: int
    added: int
    changed: int
    removed: int
    # The options that differ, each with `on`, `off` or `changed`, and `mode` with the new one.
    # None if a revision is from a release that did not store them.
    options: dict[str, str] | None
    # Only if nothing of the two is sealed: even names give a method away.
    files: NotRequired[list[ChangedFile]]


def is_shared(_org: str, asked: OneSkill) -> bool:
    id_ = ids.parse(asked.skill)
    return (
        asked.shared
        or paths.is_within(id_.path, "/shared")
        or id_.uuid.startswith(Kind.SHARED_SKILL)
    )


def managed(
    caller: Caller, asked: OneSkill, *, removed_too: bool = False, for_proposers: bool = False
) -> Skill:
    """Finds the skill to change. It never tries the other library: a change must hit its target."""
    if not for_proposers:
        caller.require_releaser()
    id_ = ids.parse(asked.skill)
    shared = is_shared(caller.org.name, asked)
    wanted = catalog.SHARED if shared else caller.org.name
    for library, row in ids.skill_candidates(caller.org.name, id_):
        skill = caller.rows.get(catalog.skill_row(library, row), Skill)
        if (
            library == wanted
            and skill
            and names_folder_of(id_, skill)
            and caller.may_change(skill.path)
            and (not skill.is_unreleased or _history(caller, skill))
        ):
            if skill.removed and not removed_too:
                raise revisions.gone(skill)
            caller.call.log["skill"] = skill.path
            return skill
    message = f"There is no skill {quoted(asked.skill)} here."
    raise ApiError("unknown_skill", message, hint="list_skills" if shared else "maybe_shared")


def state_of(skill: Skill) -> SkillState:
    return {
        "name": skill.name,
        "path": skill.path,
        "mode": skill.mode,
        "revision": skill.current.number,
        "available": skill.is_live and not skill.suspended,
    }


def _history(caller: Caller, skill: Skill) -> list[PastRevision]:
    return [past for past in catalog.revisions(skill) if caller.knows_of(skill, past)]


def _to_look_at(caller: Caller, asked: OneSkill) -> Skill:
    """Finds the skill. One that has only drafts stands at the newest that the caller knows of."""
    skill = managed(caller, asked, for_proposers=True)
    if not skill.is_unreleased:
        return skill
    return skill.changed(current=_history(caller, skill)[-1].revision)


def revision_shown(skill: Skill, past: PastRevision) -> RevisionShown:
    revision, closing = past.revision, past.closing
    is_current = skill.is_live and revision.number == skill.current.number
    shown: RevisionShown = {
        "revision": revision.number,
        "current": is_current,
        "state": "current" if is_current else "released",
        "rejectedBy": closing.by if closing else "",
        "rejection": closing.note if closing else "",
        "mode": "server" if revision.sealed else "local",
        "publishedAt": iso_time(revision.published_at),
        "publishedBy": revision.published_by,
        "keyLabel": revision.publisher,
        "note": revision.note,
        "repository": revision.repository,
        "commit": revision.commit,
    }
    if revision.number in skill.drafts:
        shown["state"] = "draft"
    elif revision.number in skill.closed_drafts:
        shown["state"] = closing.state if closing else "rejected"
    return shown


def list_revisions(caller: Caller, asked: OneSkill) -> History:
    """Lists a skill's revisions."""
    skill = _to_look_at(caller, asked)
    history = [revision_shown(skill, past) for past in _history(caller, skill)[-10_000:]]
    return {**state_of(skill), "revisions": history}


def _changed(caller: Caller, change: str, skill: Skill) -> SkillState:
    log.audit(change, caller.key.id, skill=skill.path, revision=skill.current.number)
    return state_of(skill)


def rollback_skill(caller: Caller, asked: Rollback) -> RolledBack:
    """Makes an earlier revision the current one."""
    skill = revisions.roll_back(caller, managed(caller, asked), asked.revision)
    held = [f"{org} ({n})" for org, n in pins.holders(skill).items() if n != asked.revision]
    warnings = [f"These are still pinned on other revisions: {', '.join(held)}."] * bool(held)
    return {**_changed(caller, "rollback_skill", skill), "warnings": warnings}


def suspend_skill(caller: Caller, asked: OneSkill) -> SkillState:
    """Stops a skill from being read or run."""
    skill = revisions.set_suspended(caller, managed(caller, asked), True)
    return _changed(caller, "suspend_skill", skill)


def resume_skill(caller: Caller, asked: OneSkill) -> SkillState:
    """Lifts a skill's suspension."""
    skill = revisions.set_suspended(caller, managed(caller, asked), False)
    return _changed(caller, "resume_skill", skill)


def remove_skill(caller: Caller, asked: RemoveSkill) -> Removed:
    """Removes a skill, and with `purge` starts a job that deletes its files."""
    skill = managed(caller, asked, removed_too=asked.purge)
    linking = [one.name for one in catalog.linking_to(skill) if caller.covers(one.path)]
    if not skill.removed:
        skill = revisions.remove(caller, skill)
        _changed(caller, "remove_skill", skill)
    job = _start_purge(caller, skill) if asked.purge else None
    return {**state_of(skill), "linkedFrom": linking, "purgeJob": job}


def _start_purge(caller: Caller, removed: Skill) -> JobStatus:
    skill = revisions.order_purge(caller, removed)
    _changed(caller, "purge_skill", skill)
    shared = skill.library == catalog.SHARED
    options = {"shared": shared, "name": skill.name, "lastRevision": skill.last_revision}
    return start_job(caller, "purge_skill", options)


def restore_skill(caller: Caller, asked: OneSkill) -> SkillState:
    """Brings back a removed skill."""
    skill = revisions.restore(caller, managed(caller, asked, removed_too=True))
    return _changed(caller, "restore_skill", skill)


def diff_skill(caller: Caller, asked: DiffSkill) -> Diff:
    """Compares two revisions. A draft that is named alone is compared with the current one."""
    skill = _to_look_at(caller, asked)
    old, new = _compared(caller, skill, asked)
    if skill.mode == "server" or new.sealed or (old and old.sealed):
        numbers = [one.number for one in (old, new) if one]
        which = {"library": skill.library, "row": skill.row, "numbers": numbers}
        counts = Counter(clients.send_on_errand("compare", 18, **which))
        return _counted(caller, skill, old, new, counts)
    before = SkillFolder(skill, old).manifest if old else None
    found = differences.between(before, SkillFolder(skill, new).manifest)
    files: list[ChangedFile] = [
        {"path": path, "uuid": skill.uuid(path), "change": how} for path, how in found.items()
    ]
    return {**_counted(caller, skill, old, new, Counter(found.values())), "files": files}


def _compared(caller: Caller, skill: Skill, asked: DiffSkill) -> tuple[Revision | None, Revision]:
    old, new = asked.old, asked.new
    if old and not new and not skill.is_released(old):
        old, new = None, old
    new = new or skill.current.number
    if not old and skill.is_released(new):
        replaced = caller.require_revision(skill, new).replaced
        earlier = filter(skill.is_released, range(new - 1, skill.first_revision - 1, -1))
        old = replaced if replaced in skill.numbers else next(earlier, new)
    elif not old and skill.is_live:
        old = skill.current.number
    after = caller.require_revision(skill, new).revision
    return caller.require_revision(skill, old).revision if old else None, after


def _changed_options(
    caller: Caller, skill: Skill, old: Revision | None, new: Revision
) -> dict[str, str] | None:
    before = caller.require_revision(skill, old.number).facts if old else PublishFacts()
    now = caller.require_revision(skill, new.number).facts
    if before is None or now is None:
        return None
    found = choices.changes(before, now)
    if {*before.passages} != {*now.passages}:
        how = "off" if not now.passages else "changed" if before.passages else "on"
        found.setdefault("quotable", how)
    if old and old.sealed != new.sealed:
        found["mode"] = "server" if new.sealed else "local"
    return found


def _counted(
    caller: Caller, skill: Skill, old: Revision | None, new: Revision, counts: Counter[Any]
) -> Diff:
    return {
        "path": skill.path,
        "suspended": skill.suspended,
        "old": old.number if old else 0,
        "new": new.number,
        "added": counts["added"],
        "changed": counts["changed"],
        "removed": counts["removed"],
        "options": _changed_options(caller, skill, old, new),
    }
