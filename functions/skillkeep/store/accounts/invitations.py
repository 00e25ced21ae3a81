"""Invited people. Each is a key with no text, under which a link's one use makes a session."""

import re
import secrets
import time
from typing import Any

from skillkeep import limits
from skillkeep.errors import ApiError
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import ApiKey, Author, Invitation, Org, digest_of
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import Rows, random_id
from skillkeep.store.aws.writes import Change

PATH = "/oauth/invitation"
_CODE = re.compile(rf"ski_({accounts.KEY_ID})_[0-9a-f]{{64}}")


def _new_link(key_id: str) -> tuple[str, dict[str, Any]]:
    """Returns a link's code, and what an invitation keeps of it."""
    code = f"ski_{key_id}_{secrets.token_hex(32)}"
    ends_at = time.time() + limits.INVITATION_DAYS * limits.DAY
    return code, {"digest": digest_of(code), "ends_at": ends_at, "is_used": False}


def create(
    author: Author, org: Org, labels: list[str], *, runs: int | None, **rights: Any
) -> list[tuple[ApiKey, str]]:
    """Stores all the people or none. Returns each with their link's code."""
    # An operator's key is labelled for the operator's own use.
    is_colleague = author.org.name == org.name and not author.key.has("operator")
    contact = author.key.holder * is_colleague
    invited = []
    for label in labels:
        code, link = _new_link(id_ := f"{org.name}_{random_id(12)}")
        invitation = Invitation(**link, contact=contact, runs=runs)
        fields = {"id": id_, "digest": "", "scopes": ["run"], "label": label, **rights}
        invited.append((ApiKey(**fields, created_at=time.time(), invitation=invitation), code))
    puts = (writes.put(accounts.key_row(key.id), key) for key, _ in invited)
    writes.commit(*puts, accounts.still_exists(org), *author.conditions())
    return invited


def renew(
    author: Author, org: Org, key: ApiKey, *, runs: int | None, expires_at: float | None
) -> tuple[ApiKey, str]:
    """Gives the person a new link in place of the last, and these limits."""
    code, link = _new_link(key.id)

    def decide(old: ApiKey | None) -> Change[ApiKey]:
        if old is None or old.invitation is None or old.revoked:
            raise ApiError("conflict", "That invitation was revoked. Invite the person anew.")
        invitation = old.invitation.model_copy(update={**link, "runs": runs})
        renewed = old.changed(invitation=invitation, expires_at=expires_at)
        return Change(renewed, [accounts.still_exists(org), *author.conditions()])

    return writes.update(accounts.key_row(key.id), ApiKey, key, decide).after or key, code


def invited_by(code: str) -> Author:
    """Returns whom a link is for, whether or not it can still be used."""
    named = _CODE.fullmatch(code)
    key = _require_genuine(accounts.key_in(Rows(), named[1]) if named else None, code)
    org = accounts.get_org(accounts.org_of(key.id))
    if org is None or org.erasing or org.suspended:
        raise ApiError("forbidden", f"This organisation cannot be used now. {key.advice}")
    return Author(key, org)


def _require_genuine(key: ApiKey | None, code: str) -> ApiKey:
    if key is None or key.invitation is None or not key.invitation.is_of(digest_of(code)):
        raise ApiError(
            "forbidden",
            "This link is incomplete, or a newer one has replaced it. Copy all of the newest "
            "link, or ask whoever invited you.",
        )
    return key


def require_unspent(key: ApiKey) -> None:
    if not key.is_valid:
        raise ApiError("forbidden", key.why_ended)
    if key.invitation and key.invitation.is_used:
        message = "This link has been used, and works only once. Go on in the browser where you"
        raise ApiError("forbidden", f"{message} first opened it, or get a new one. {key.advice}")
    if key.invitation and not key.invitation.is_current:
        raise ApiError("forbidden", f"This link has expired, so you need a new one. {key.advice}")


def spend(person: Author, code: str) -> None:
    def decide(old: ApiKey | None) -> Change[ApiKey]:
        require_unspent(key := _require_genuine(old, code))
        used = key.invitation and key.invitation.model_copy(update={"is_used": True})
        return Change(key.changed(invitation=used), [accounts.still_exists(person.org)])

    writes.update(accounts.key_row(person.key.id), ApiKey, person.key, decide)
