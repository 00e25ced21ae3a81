"""Invitations. Like a key, one grants no more than its maker has."""

import time
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.api.admin import keys
from skillkeep.api.admin.orgs import InOrg, administered
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, not_found
from skillkeep.inputs import NUMBER, Input, Label
from skillkeep.store.accounts import accounts, invitations
from skillkeep.store.accounts.accounts import ApiKey
from skillkeep.text.times import iso_time


class _Limits(Input):
    # For each, 0 is no limit.
    runs: Annotated[int, Field(ge=0, le=1_000_000), NUMBER] | None = None
    expires_days: Annotated[float, Field(ge=0, le=36_500), NUMBER] | None = None

    @property
    def end(self) -> float | None:
        return time.time() + self.expires_days * limits.DAY if self.expires_days else None


class Invite(InOrg, _Limits):
    # One for each person.
    labels: Annotated[list[Label], Field(min_length=1, max_length=limits.INVITATIONS)] = [""]
    paths: Annotated[list[keys.KeyPath], Field(max_length=100)] = []


class InviteAgain(_Limits):
    key_id: Annotated[str, Field(pattern=f"^{accounts.KEY_ID}$")]


class Invited(keys.KeyShown):
    link: str
    linkExpiresAt: str


class Invitations(TypedDict):
    invitations: list[Invited]
    warnings: list[str]


def _shown(caller: Caller, key: ApiKey, code: str) -> Invited:
    ends = filter(None, (key.invitation.ends_at if key.invitation else None, key.expires_at))
    link = f"{caller.call.base_url}{invitations.PATH}?code={code}"
    return {**keys.shown(key), "link": link, "linkExpiresAt": iso_time(min(ends))}


def invite(caller: Caller, asked: Invite) -> Invitations:
    """Makes a link for each person, which signs them in once, with the scope `run`."""
    if asked.org is None and caller.key.has("operator"):
        message = "An operator must name the organisation, so that nobody gets into the wrong one."
        raise ApiError("invalid_request", message, hint="name_org")
    org = administered(caller, asked.org)
    _, allowed = keys.granted(caller, ["run"], asked.paths)
    warnings = keys.paths_naming_nothing(org, asked.paths)
    end = keys.end_within(caller, asked.end)
    invited = invitations.create(
        caller, org, asked.labels, runs=asked.runs or None, paths=allowed, expires_at=end
    )
    for key, _ in invited:
        log.audit("invite", caller.key.id, target=key.id, paths=allowed)
    warnings += keys.cautions_about(invited[0][0], asked.end)
    return {"invitations": [_shown(caller, *one) for one in invited], "warnings": warnings}


def invite_again(caller: Caller, asked: InviteAgain) -> Invitations:
    """Gives an invited person a new link. Their limits stay, unless others are given."""
    key = keys.in_reach(caller, asked.key_id)
    if key is None or key.invitation is None:
        raise not_found("There is no such invitation.", hint="list_keys")
    # The link gives its holder all that the person has.
    keys.granted(caller, key.scopes, key.paths or ["/"])
    wanted_end = key.expires_at if asked.expires_days is None else asked.end
    if wanted_end and wanted_end < time.time():
        message = "This person's access has ended."
        raise ApiError("conflict", message, hint="extend_access")
    renewed, code = invitations.renew(
        caller,
        administered(caller, accounts.org_of(key.id)),
        key,
        runs=key.invitation.runs if asked.runs is None else asked.runs or None,
        expires_at=keys.end_within(caller, wanted_end),
    )
    log.audit("invite_again", caller.key.id, target=key.id)
    warnings = keys.cut_short(renewed, wanted_end)
    return {"invitations": [_shown(caller, renewed, code)], "warnings": warnings}
