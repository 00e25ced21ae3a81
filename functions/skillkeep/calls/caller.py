"""Who is calling, and what they may see."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from skillkeep.calls import log
from skillkeep.errors import ApiError, ignoring, unauthorized
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import Author, Credential, Org, Scope
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.aws.writes import Write
from skillkeep.store.library import removals
from skillkeep.store.library.catalog import SHARED
from skillkeep.text import paths

# API Gateway hangs up at 30 s.
GATEWAY_WAIT_SECONDS = 25.0


@dataclass
class Call:
    """What the transport knows. `log` gathers the fields of the call's one log line."""

    credential: Credential | None
    base_url: str
    request_id: str = ""
    # The door's URL, where it takes a connection's tokens as well as keys.
    audience: str = ""
    idempotency_key: str | None = None
    longest_wait: float = GATEWAY_WAIT_SECONDS
    started: float = field(default_factory=time.monotonic)
    log: dict[str, object] = field(default_factory=dict)
    # Where an operator's key has acted, if not in its own organisation.
    other_org: Org | None = None


@dataclass(frozen=True)
class Caller(Author):
    call: Call
    rows: Rows
    # The organisation that its key names. `org` is the same, except after `acting_in`.
    home: Org

    def acting_in(self, org: Org) -> "Caller":
        """Returns this key as a caller in that organisation. Any but its own needs an operator."""
        if org.name == self.home.name:
            return self
        self.require("operator")
        if org.erasing:
            raise accounts.no_such_org()
        self.call.other_org = org
        self.call.log["target"] = org.name
        return replace(self, org=org)

    def conditions(self) -> list[Write]:
        return [*super().conditions(), accounts.still_exists(self.home)]

    def audit(self, change: str, /, **fields: object) -> None:
        """Logs a change, with the organisation in which it was made."""
        log.audit(change, self.key.id, target=self.org.name, **fields)

    @property
    def libraries(self) -> tuple[str, str]:
        """The libraries that it reads, in the order in which names are looked up."""
        return self.org.name, SHARED

    def require(self, scope: Scope) -> None:
        if not self.key.has(scope):
            message = f"This needs a key with the scope `{scope}`."
            raise ApiError("forbidden", message, hint="ask_for_scope")

    @cached_property
    def _readable(self) -> list[str]:
        """The folders that hold all it may read."""
        offered = ["/skills", "/data", *self.org.shared]
        return [
            max(area, confined, key=len)
            for area in offered
            for confined in self.key.paths or ["/"]
            if paths.is_within(area, confined) or paths.is_within(confined, area)
        ]

    @cached_property
    def _readable_prefixes(self) -> tuple[str, ...]:
        return tuple(folder + "/" for folder in self._readable)

    def can_read(self, path: str) -> bool:
        return (path + "/").startswith(self._readable_prefixes)

    def can_see(self, path: str) -> bool:
        """Whether the key can read the path, or it is a folder on the way to what it can read."""
        return self.can_read(path) or any(paths.is_within(f, path) for f in self._readable)

    def covers(self, path: str) -> bool:
        """Whether the path lies within those of the key."""
        return paths.is_within_any(path, self.key.paths or ["/"])

    def require_path(self, path: str) -> None:
        if not self.covers(path):
            raise ApiError("forbidden", "This key is confined to other paths. Use another key.")

    def link(self, uuid: str) -> str:
        return f"{self.call.base_url}/objects/{uuid}"


def authenticate(call: Call, also_wanted: Iterable[Key] = ()) -> Caller:
    """Checks the key. One read fetches it, its organisation, and the rows in `also_wanted`."""
    credential = call.credential
    if credential is None:
        raise unauthorized()
    rows = Rows([accounts.org_row(credential.org), *accounts.key_rows(credential.key_id)])
    rows.want([*also_wanted, removals.RESTORE_ROW])
    # Before the key, which may be one of those that are still to come.
    if rows.item(removals.RESTORE_ROW):
        raise ApiError(
            "conflict",
            "The restore of a backup into this server is unfinished, so it cannot be used yet. If "
            "that was cut off, the operator must repeat it.",
        )
    key = accounts.key_in(rows, credential.key_id)
    org = rows.get(accounts.org_row(credential.org), Org)
    if key is None or org is None or org.erasing:
        raise unauthorized()
    if credential.digest is not None and not key.accepts(credential.digest, call.audience):
        raise unauthorized()
    call.log.update(org=org.name, keyId=key.id)
    if not accounts.is_in_force(rows, key):
        raise unauthorized()
    if org.suspended:
        raise ApiError("forbidden", "The organisation is suspended. Ask the operator.")
    return Caller(key, org, call, rows, home=org)


def caller_if_valid(call: Call) -> Caller | None:
    """Authenticates, but returns None for a bad key, for which signing in has its own words."""
    with ignoring("unauthorized"):
        return authenticate(call)
    return None
