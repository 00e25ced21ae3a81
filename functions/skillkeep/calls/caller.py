"""Who is calling, and what they may see."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from skillkeep.calls import log
from skillkeep.errors import ApiError, ignoring, not_found, unauthorized
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import ApiKey, Author, Connection, Credential, Org, Scope
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.aws.writes import Write
from skillkeep.store.library import catalog, pins, removals
from skillkeep.store.library.catalog import SHARED, PastRevision, Skill
from skillkeep.store.runs.runs import Run
from skillkeep.text import paths

# API Gateway hangs up at 30 s.
GATEWAY_WAIT_SECONDS = 25.0


class EndedError(ApiError):
    """Tells why a key no longer works. Only its genuine holder gets this."""

    def __init__(self, key: ApiKey) -> None:
        super().__init__("unauthorized", key.why_ended)
        self.key = key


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
            named = "`write` or `propose`" if scope == "propose" else f"`{scope}`"
            message = f"This needs a key with the scope {named}."
            raise ApiError("forbidden", message, hint="ask_for_scope")

    @cached_property
    def readable(self) -> list[str]:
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
        return tuple(folder + "/" for folder in self.readable)

    def can_read(self, path: str) -> bool:
        return (path + "/").startswith(self._readable_prefixes)

    def can_see(self, path: str) -> bool:
        """Whether the key can read the path, or it is a folder on the way to what it can read."""
        return self.can_read(path) or any(paths.is_within(f, path) for f in self.readable)

    def covers(self, path: str) -> bool:
        """Whether the path lies within those of the key."""
        return paths.is_within_any(path, self.key.paths or ["/"])

    def may_change(self, path: str) -> bool:
        """Whether the key's paths let it change the path, given the scope for that."""
        return self.covers(path) and paths.is_within_any(path, self.key.write_paths or ["/"])

    def require_path(self, path: str, *, to_change: bool = True) -> None:
        if not (self.may_change if to_change else self.covers)(path):
            raise ApiError("forbidden", "This key is confined to other paths. Use another key.")

    @cached_property
    def parent(self) -> ApiKey:
        """The key under which its connection was made, or else its own."""
        parent_id = accounts.parent_of(self.key.id)
        return (accounts.key_in(self.rows, parent_id) if parent_id else None) or self.key

    @property
    def person(self) -> str:
        """The id of its key, which the key's connections share. Work accounts each have one."""
        return self.parent.id if self.parent.digest else self.key.id

    @cached_property
    def run_owner(self) -> str:
        """Whose runs and conversations it has: its person's, where that is known.

        Anyone may hold a key, so each of its connections has its own, and so has its console.
        """
        if not isinstance(self.key, Connection):
            return self.key.id
        if (parent := self.parent).invitation:
            return parent.id
        if not parent.digest and self.key.who:
            # Not by the parent, which `org login` replaces.
            return f"account-{accounts.digest_of(self.key.who)[:32]}"
        return self.key.id if self.key.client else f"{parent.id}_console"

    def owns(self, run: Run) -> bool:
        # Earlier releases stored no owner.
        return run.owner == self.run_owner or run.key_id == self.key.id

    def may_use(self, skill: Skill) -> bool:
        """Whether it could now follow or run a skill that it sees."""
        return not skill.suspended and (skill.mode == "local" or self.key.has("run"))

    def may_release(self, skill: Skill) -> bool:
        scope: Scope = "operator" if skill.library == SHARED else "write"
        return self.key.has(scope) and not self.key.only_proposes and self.may_change(skill.path)

    def require_releaser(self) -> None:
        if self.key.only_proposes:
            message = "This key only proposes, so it cannot change what others get of a skill."
            raise ApiError("forbidden", message, hint="ask_for_scope")

    def may_try(self, skill: Skill, past: PastRevision) -> bool:
        """Whether it may use a revision that it would not otherwise get."""
        is_own = past.draft is not None and past.draft.author == self.person
        return self.may_release(skill) or (is_own and not skill.is_released(past.revision.number))

    def knows_of(self, skill: Skill, past: PastRevision) -> bool:
        number, pin = past.revision.number, pins.in_force(self.org, skill)
        is_given = skill.is_released(number) or (pin is not None and pin.revision == number)
        return is_given or self.may_try(skill, past)

    def require_revision(self, skill: Skill, number: int) -> PastRevision:
        """Returns a revision. Someone else's draft is answered like one that does not exist."""
        past = catalog.past_revision(self.rows, skill, number)
        if past is None or not self.knows_of(skill, past):
            current = f" The current one is {skill.current.number}." * skill.is_live
            raise not_found(f"There is no revision {number}.{current}")
        return past

    def skill_at(self, key: Key, revision: int | None = None) -> Skill | None:
        """Returns a skill as its organisation gets it, or an unreleased one with this draft."""
        if (skill := pins.skill_at(self.rows, self.org, key)) or not revision:
            return skill
        skill = self.rows.get(key, Skill)
        past = skill and not skill.removed and catalog.past_revision(self.rows, skill, revision)
        return skill if skill and past and self.may_try(skill, past) else None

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
    caller = Caller(key, org, call, rows, home=org)
    if not caller.parent.is_valid:
        raise EndedError(caller.parent)
    if not accounts.is_in_force(rows, key):
        raise unauthorized()
    if org.suspended:
        raise ApiError("forbidden", "The organisation is suspended. Ask the operator.")
    return caller


def caller_if_valid(call: Call) -> Caller | None:
    """Authenticates for a page that signs people in, which has its own words for a wrong key."""
    with ignoring("unauthorized"):
        try:
            return authenticate(call)
        except EndedError as ended:
            raise ApiError("forbidden", ended.message) from None
    return None
