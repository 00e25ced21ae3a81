"""Keys. No key can grant more than it has: not in scopes, in paths or in time."""

import time
from typing import Annotated, Literal, NotRequired, get_args

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from skillkeep.api.admin.orgs import InOrg, administered
from skillkeep.calls import log
from skillkeep.calls.caller import Call, Caller
from skillkeep.errors import ApiError, not_found
from skillkeep.inputs import NUMBER, Input, Label
from skillkeep.limits import DAY
from skillkeep.reading import ids
from skillkeep.reading.objects import locate, skill_around
from skillkeep.store.accounts import accounts, connectors
from skillkeep.store.accounts.accounts import ApiKey, Connection, Org, Scope
from skillkeep.store.aws.table import Rows
from skillkeep.store.runs import quotas
from skillkeep.text import paths
from skillkeep.text.times import iso_time


def _key_path(text: str) -> str:
    path = paths.normalise(text)
    if not (path == "/" or paths.is_within_any(path, ("/skills", "/shared", "/data", "/live"))):
        raise ValueError("should begin with /skills, /shared, /data or /live")
    return path


KeyPath = Annotated[str, Field(max_length=600), AfterValidator(_key_path)]


class CreateKey(InOrg):
    scopes: Annotated[list[Scope], Field(min_length=1, max_length=20)]
    paths: Annotated[list[KeyPath], Field(max_length=100)] = []
    write_paths: Annotated[list[KeyPath], Field(max_length=100)] = []
    expires_days: Annotated[float, Field(gt=0, le=36_500), NUMBER] | None = None
    label: Label = ""


class RevokeKey(Input):
    key_id: Annotated[str, Field(pattern=f"^({accounts.KEY_ID}|{accounts.CONNECTION_ID})$")]


class InvitationShown(TypedDict):
    # Of its latest link.
    state: Literal["waiting", "accepted", "expired"]
    # A trial's limit, and in a list of keys how many of those are left.
    runs: int | None
    runsLeft: NotRequired[int]


class KeyShown(TypedDict):
    id: str
    org: str
    label: str
    scopes: list[Scope]
    paths: list[str]
    writePaths: list[str]
    createdAt: str
    expiresAt: str | None
    revoked: bool
    # A login is the parent of those who sign in through the organisation's provider.
    kind: Literal["key", "login", "connection", "invitation"]
    parent: str | None
    # Whether it would work now.
    active: bool
    # Of a connection, to within an hour.
    lastUsedAt: str | None
    invitation: NotRequired[InvitationShown]


class NewKey(KeyShown):
    key: str
    warnings: list[str]


class KeyList(TypedDict):
    keys: list[KeyShown]


def shown(key: ApiKey, parent: ApiKey | None = None) -> KeyShown:
    is_connection = isinstance(key, Connection)
    has_lapsed = isinstance(key, Connection) and key.usable_until < time.time()
    used_at = key.used_at if isinstance(key, Connection) else None
    answer: KeyShown = {
        "id": key.id,
        "org": accounts.org_of(key.id),
        "label": key.label,
        "scopes": key.scopes,
        "paths": key.paths,
        "writePaths": key.write_paths,
        "createdAt": iso_time(key.created_at),
        "expiresAt": iso_time(key.expires_at) if key.expires_at else None,
        "revoked": key.revoked or bool(parent and parent.revoked),
        "kind": "connection" if is_connection else "key" if key.digest else "login",
        "parent": accounts.parent_of(key.id),
        "active": key.is_valid and (parent is None or parent.is_valid) and not has_lapsed,
        "lastUsedAt": iso_time(used_at) if used_at else None,
    }
    if link := key.invitation:
        answer["kind"] = "invitation"
        answer["invitation"] = {
            "state": "accepted" if link.is_used else "waiting" if link.is_current else "expired",
            "runs": link.runs,
        }
    return answer


def granted(
    caller: Caller, scopes: list[Scope], confined: list[str]
) -> tuple[list[Scope], list[str]]:
    """Returns the scopes and paths of a new key, and refuses any that the caller lacks."""
    for scope in scopes:
        caller.require(scope)
    for path in confined:
        caller.require_path(path, to_change=False)
    if caller.key.only_proposes and {"write", "operator"} & {*scopes}:
        scopes = [*scopes, "propose"]
    return [scope for scope in get_args(Scope) if scope in scopes], confined or caller.key.paths


def _write_paths(caller: Caller, asked: CreateKey, allowed: list[str]) -> list[str]:
    for path in asked.write_paths:
        caller.require_path(path)
        if not paths.is_within_any(path, allowed or ["/"]):
            raise ApiError(
                "invalid_request", f'"writePaths": {path} lies outside the key\'s paths.'
            )
    return asked.write_paths or caller.key.write_paths


def end_within(caller: Caller, wanted_end: float | None) -> float | None:
    return min(filter(None, (caller.key.expires_at, wanted_end)), default=None)


def cut_short(key: ApiKey, wanted_end: float | None) -> list[str]:
    """Warns if the new key ends sooner than was asked for."""
    if key.expires_at is None or key.expires_at == wanted_end:
        return []
    return [f"It ends at {iso_time(key.expires_at)}, as the key that made it does."]


def cautions_about(key: ApiKey, wanted_end: float | None) -> list[str]:
    reads_data = any(p == "/" or paths.is_within(p, "/data") for p in key.paths or ["/"])
    no_data = "This key cannot read /data, so its runs see no documents. Add /data to its paths."
    return cut_short(key, wanted_end) + [no_data] * (key.has("run") and not reads_data)


def paths_naming_nothing(org: Org, confined: list[str]) -> list[str]:
    """Warns of paths that name nothing. It looks as their key would, so it tells nothing more."""
    rows = Rows(row for path in confined for row in ids.rows_for(org.name, path))
    key = ApiKey(id=org.name, digest="", scopes=[], paths=confined, created_at=0)
    holder = Caller(key, org, Call(None, base_url=""), rows, home=org)
    return [
        f"{path} names nothing that {org.name} has now. Check its spelling."
        for path in confined
        if not _names_something(holder, path)
    ]


def _names_something(holder: Caller, path: str) -> bool:
    if paths.is_within(path, connectors.ROOT):
        stored = connectors.of_org(holder.rows, holder.org.name).by_name.values()
        return path in (connectors.ROOT, *(one.path for one in stored))
    skill = skill_around(holder, ids.parse(path))
    if skill and skill.path == path:
        return True
    try:
        locate(holder, path)
    except ApiError as error:
        if error.status >= 500:
            raise
        # No key reads inside a server skill, so the answer is the same whatever lies there.
        return error.code == "invalid_skill"
    return True


def create_key(caller: Caller, asked: CreateKey) -> NewKey:
    """Makes a key."""
    org = administered(caller, asked.org)
    scopes, allowed = granted(caller, asked.scopes, asked.paths)
    write_paths = _write_paths(caller, asked, allowed)
    # Before the key is stored, since a failure after that would lose its text.
    warnings = paths_naming_nothing(org, asked.paths)
    wanted_end = time.time() + asked.expires_days * DAY if asked.expires_days else None
    end = end_within(caller, wanted_end)
    text = accounts.new_key_text(org.name)
    key = accounts.create_key(caller, org, text, scopes, allowed, end, asked.label, write_paths)
    rights = {"scopes": scopes, "paths": allowed, "writePaths": write_paths}
    log.audit("create_key", caller.key.id, target=key.id, **rights)
    warnings += cautions_about(key, wanted_end)
    return {**shown(key), "key": text, "warnings": warnings}


def list_keys(caller: Caller, asked: InOrg) -> KeyList:
    """Lists keys and connections."""
    keys = {key.id: key for key in accounts.list_keys(administered(caller, asked.org).name)}
    rows = Rows(quotas.trial_row(key.id) for key in keys.values() if key.invitation)
    listed = []
    for key in sorted(keys.values(), key=lambda key: key.created_at):
        listed.append(shown(key, keys.get(accounts.parent_of(key.id) or "")))
        if (left := quotas.trial_runs_left(rows, key)) is not None:
            listed[-1]["invitation"]["runsLeft"] = left
    return {"keys": listed}


def in_reach(caller: Caller, key_id: str) -> ApiKey | None:
    is_in_reach = caller.key.has("operator") or accounts.org_of(key_id) == caller.org.name
    return accounts.key_in(caller.rows, key_id) if is_in_reach else None


def revoke_key(caller: Caller, asked: RevokeKey) -> KeyShown:
    """Revokes a key or a connection."""
    if (key := in_reach(caller, asked.key_id)) is None:
        raise not_found("There is no such key.", hint="list_keys")
    if key.has("operator") and not caller.key.has("operator"):
        raise ApiError("forbidden", "Only an operator can revoke an operator's key.")
    revoked = accounts.revoke_key(caller, key)
    log.audit("revoke_key", caller.key.id, target=key.id)
    return shown(revoked)
