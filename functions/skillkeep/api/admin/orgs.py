"""Organisations and their limits."""

import time
from typing import Annotated, Any, Self

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.api.admin import pinning, sharing
from skillkeep.api.admin.jobs import JobStatus, start_job
from skillkeep.api.admin.sharing import SharedPaths
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, not_found, quoted
from skillkeep.inputs import NUMBER, Flag, Input, Text
from skillkeep.store.accounts import accounts, storage, tailoring
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog, documents
from skillkeep.text import paths

OrgName = Annotated[str, Field(pattern=f"^{accounts.ORG_NAME}$")]


class OneOrg(Input):
    org: OrgName


class CreateOrg(OneOrg):
    shared: SharedPaths = []


class SetOrg(OneOrg):
    runs: Flag | None = None
    runs_per_minute: Annotated[int, Field(ge=1, le=limits.RUNS_PER_MINUTE), NUMBER] | None = None
    tokens_per_day: Annotated[int, Field(ge=1, le=limits.TOKENS_PER_DAY), NUMBER] | None = None
    # For these two, 0 lifts the limit.
    tokens_per_month: Annotated[int, Field(ge=0, le=31 * limits.TOKENS_PER_DAY), NUMBER] | None = (
        None
    )
    max_bytes: Annotated[int, Field(ge=0, le=2**50), NUMBER] | None = None
    max_seconds: Annotated[int, Field(ge=1, le=limits.RUN_SECONDS), NUMBER] | None = None
    max_tokens: Annotated[int, Field(ge=1, le=limits.RUN_TOKENS), NUMBER] | None = None
    max_steps: Annotated[int, Field(ge=1, le=limits.RUN_STEPS), NUMBER] | None = None
    keep_days: Annotated[int, Field(ge=1, le=limits.KEEP_DAYS), NUMBER] | None = None
    shared: SharedPaths | None = None
    add_shared: SharedPaths = []
    remove_shared: SharedPaths = []
    # Each is SKILL@N, or a skill or collection to hold where it is now.
    pin: pinning.Names = []
    unpin: pinning.Names = []

    @model_validator(mode="after")
    def _replaces_or_edits(self) -> Self:
        if self.shared is not None and (self.add_shared or self.remove_shared):
            raise ValueError("shared replaces the list, so leave out addShared and removeShared")
        return self


class Tailor(OneOrg):
    skill: Text
    text: Annotated[str, Field(pattern=r"\S", max_length=limits.TAILORING_CHARACTERS)] | None = None
    off: Flag = False

    @model_validator(mode="after")
    def _sets_or_removes(self) -> Self:
        if self.off == (self.text is not None):
            raise ValueError("give either text or off")
        return self


class InOrg(Input):
    # None for the key's own.
    org: OrgName | None = None


class OrgShown(TypedDict):
    name: str
    suspended: bool
    erasing: bool
    runs: bool
    runsPerMinute: int
    tokensPerDay: int
    tokensPerMonth: int | None
    maxBytes: int | None
    maxSeconds: int
    maxTokens: int
    maxSteps: int
    keepDays: int
    shared: list[str]


class OrgForTheOperator(OrgShown):
    pins: list[pinning.PinShown]
    # The names of the shared skills that are tailored for it.
    tailored: list[str]


class OrgSet(OrgForTheOperator):
    warnings: list[str]


class OrgList(TypedDict):
    orgs: list[OrgForTheOperator]


def names_another_org(own: str, asked: InOrg) -> bool:
    return asked.org not in (None, own)


def administered(caller: Caller, name: str | None) -> Org:
    """Returns the named organisation, or the caller's own.

    It checks no right, so the action must declare `names_another_org`, or need an operator anyway.
    """
    org = caller.org if name is None or name == caller.org.name else accounts.get_org(name)
    if org is None:
        raise accounts.no_such_org()
    return org


def shown(org: Org) -> OrgShown:
    return {
        "name": org.name,
        "suspended": org.suspended,
        "erasing": org.erasing,
        "runs": org.runs,
        "runsPerMinute": org.runs_per_minute,
        "tokensPerDay": org.tokens_per_day,
        "tokensPerMonth": org.tokens_per_month,
        "maxBytes": org.max_bytes,
        "maxSeconds": org.run_seconds,
        "maxTokens": org.max_tokens,
        "maxSteps": org.max_steps,
        "keepDays": org.keep_days,
        "shared": org.shared,
    }


def _in_full(org: Org, rows: Rows | None = None) -> OrgForTheOperator:
    held = pinning.shown(rows or pinning.rows_for([org]), org)
    return {**shown(org), "pins": held, "tailored": sorted(org.tailored)}


def _update(caller: Caller, change: str, name: str, **changes: Any) -> OrgShown:
    if name == caller.org.name and changes.get("suspended"):
        raise ApiError("conflict", "That would lock this key out. Use another organisation's key.")
    _, org = accounts.update_org(caller, administered(caller, name), lambda _old: changes)
    log.audit(change, caller.key.id, target=name, changes=changes)
    return shown(org)


def create_org(caller: Caller, asked: CreateOrg) -> OrgSet:
    """Creates an organisation."""
    org = accounts.create_org(caller, asked.org, asked.shared)
    log.audit("create_org", caller.key.id, target=org.name, shared=org.shared)
    return {**_in_full(org), "warnings": sharing.warnings_for(org, asked.shared)}


def set_org(caller: Caller, asked: SetOrg) -> OrgSet:
    """Changes an organisation's limits, shared skills and pins."""
    org = administered(caller, asked.org)
    edits = {"add_shared", "remove_shared", "pin", "unpin"}
    changes = asked.model_dump(exclude={"org", *edits}, exclude_none=True)
    changes |= {name: None for name in ("tokens_per_month", "max_bytes") if changes.get(name) == 0}
    if asked.max_bytes:
        storage.recount(caller, org, lambda: _stored_bytes(org))

    def changes_to(old: Org) -> dict[str, Any]:
        if asked.add_shared or asked.remove_shared:
            changes["shared"] = sharing.edited(old, asked.add_shared, asked.remove_shared)
        if asked.pin or asked.unpin:
            caller.require_releaser()
            changes["pins"] = pinning.edited(old, asked.pin, asked.unpin)
            for _, pin in old.pins.items() ^ changes["pins"].items():
                caller.require_path(pin.path)
        return changes

    before, after = accounts.update_org(caller, org, changes_to)
    if "pins" in changes:
        changes["pins"] = {name: pin.revision for name, pin in after.pins.items()}
    log.audit("set_org", caller.key.id, target=org.name, changes=changes)
    warnings = sharing.warnings_for(after, asked.shared or asked.add_shared)
    new_pins = after.pins.items() - before.pins.items()
    warnings += pinning.not_given(after, sorted(pin.path for _, pin in new_pins))
    return {**_in_full(after), "warnings": [*warnings, *sharing.losses(before, after)]}


def tailor_skill(caller: Caller, asked: Tailor) -> OrgSet:
    """Adds sealed instructions to an organisation's runs of a shared server skill.

    They replace any earlier ones, and no route gives them back.
    """
    caller.require_releaser()
    org, skill = administered(caller, asked.org), pinning.shared_skill(caller.rows, asked.skill)
    name = skill.name if skill else paths.name_of(asked.skill)
    caller.require_path(skill.path if skill else "/shared")
    if asked.off and name not in org.tailored:
        raise not_found(f"{quoted(name)} is not tailored for {org.name}.", hint="list_orgs")
    if not asked.off:
        if skill is None:
            raise ApiError("unknown_skill", f"There is no shared skill {quoted(asked.skill)}.")
        if skill.mode == "local":
            raise ApiError("skill_exposed", f"{skill.path} is a local skill, which has no runs.")
        if len({*org.tailored, name}) > limits.PINS:
            raise ApiError("request_too_large", f"At most {limits.PINS} skills can be tailored.")
    after = tailoring.replace(caller, org, name, asked.text)
    log.audit("tailor_skill", caller.key.id, target=org.name, skill=name, off=asked.off)
    warnings = pinning.not_given(after, [skill.path] if skill and not asked.off else [])
    return {**_in_full(after), "warnings": warnings}


def _stored_bytes(org: Org) -> int:
    of_skills = sum(listed.skill.current.size for listed in catalog.every_skill(org.name))
    return of_skills + sum(document.size for document in documents.every_document(org.name))


def suspend_org(caller: Caller, asked: OneOrg) -> OrgShown:
    """Refuses all of an organisation's keys."""
    return _update(caller, "suspend_org", asked.org, suspended=True)


def resume_org(caller: Caller, asked: OneOrg) -> OrgShown:
    """Lifts an organisation's suspension."""
    return _update(caller, "resume_org", asked.org, suspended=False)


def remove_org(caller: Caller, asked: OneOrg) -> JobStatus:
    """Starts a job that erases an organisation."""
    removed_at = administered(caller, asked.org).removed_at or time.time()
    _update(caller, "remove_org", asked.org, suspended=True, erasing=True, removed_at=removed_at)
    return start_job(caller, "remove_org", {"org": asked.org})


def list_orgs(_caller: Caller, _asked: Input) -> OrgList:
    """Lists the organisations."""
    rows = pinning.rows_for(orgs := accounts.list_orgs())
    return {"orgs": [_in_full(org, rows) for org in orgs]}
