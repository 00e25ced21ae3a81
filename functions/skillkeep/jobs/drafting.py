"""Turns what a publish would make current into a draft."""

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.skills.options import PublishOptions
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import drafts, revisions
from skillkeep.store.library.catalog import Draft, PastRevision, Skill


def record_for(caller: Caller, old: Skill | None, name: str, options: PublishOptions) -> Draft:
    return Draft(
        author=caller.person,
        base=old.current.number if old and old.is_live else None,
        allowance=options.allowance,
        evals=options.evals.get(name),
    )


def open_with_the_same(old: Skill, new: PastRevision) -> int | None:
    """Returns the number of an open draft that the new one would only repeat."""
    for past in drafts.open_in(Rows(), old) if not old.removed else ():
        if (past.revision.content, past.draft) == (new.revision.content, new.draft):
            return past.revision.number
    return None


def require_possible(caller: Caller, old: Skill | None, new: Skill) -> None:
    if not (old and old.is_live):
        revisions.require_free_path(new)
    if old is None:
        return
    if old.mode != new.mode and (old.is_live or old.mode == "server"):
        message = f"{old.path} is a {old.mode} skill, and a draft cannot change the mode."
        raise ApiError("conflict", f"{message} Someone who may release it must publish that first.")
    if old.removed and not revisions.is_purged(old) and not caller.may_release(old):
        raise ApiError(
            "conflict",
            "A removed skill of this name can still be restored, which a draft would prevent.",
            hint="rename",
        )
    if len(new.drafts) >= limits.OPEN_DRAFTS:
        message = f"It has {limits.OPEN_DRAFTS} open drafts, which is the limit. Reject some."
        raise ApiError("request_too_large", message)


def pointer_with(old: Skill | None, new: Skill) -> Skill:
    """Returns the pointer that has `new`'s revision as a draft, and changes nothing else."""
    numbers = [*new.drafts, new.last_revision]
    if old and old.is_live:
        return old.changed(last_revision=new.last_revision, drafts=numbers)
    allowance = old.allowance if old else limits.ALLOWANCE
    return new.changed(is_unreleased=True, drafts=numbers, allowance=allowance, repository="")
