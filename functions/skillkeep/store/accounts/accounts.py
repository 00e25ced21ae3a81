"""Organisations and their keys."""

import hmac
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from skillkeep import settings
from skillkeep.errors import ApiError, not_found, quoted, unauthorized
from skillkeep.limits import DAY, KEEP_DAYS
from skillkeep.skills.manifest import Frozen
from skillkeep.store.aws import table, writes
from skillkeep.store.aws.table import Key, Record, Rows, random_id
from skillkeep.store.aws.writes import Change, Write
from skillkeep.text.times import day_in_words

Scope = Literal["read", "run", "propose", "write", "admin", "operator"]
# Those of a key that may do everything. `propose` would make its publishes drafts.
SCOPES: tuple[Scope, ...] = ("read", "run", "write", "admin", "operator")
_INCLUDED_IN: dict[Scope, Scope] = {"read": "run", "propose": "write"}
# After the server's address: the audience of the command line's tokens, which count at /mcp too.
FOR_THE_COMMAND_LINE = "/cli"
ORG_NAME = r"[a-z0-9][a-z0-9-]{0,39}"
KEY_ID = rf"{ORG_NAME}_[0-9a-f]{{12}}"
# A key names its organisation, and a connection its key, so that one read fetches them all.
CONNECTION_ID = rf"{KEY_ID}_[0-9a-f]{{12}}"
_KEY_TEXT = re.compile(rf"(?:skk_({KEY_ID})|skt_({CONNECTION_ID}))_[0-9a-f]{{64}}")


class Pin(Frozen):
    path: str
    revision: int
    sealed: bool
    # Numbers can repeat after a restore, so the revision is cached under this too.
    published_at: float


class Tailoring(Frozen):
    key: str
    tokens: int


class Org(Record):
    name: str
    # Tells it from an earlier or later organisation of its name. Empty in format 1's.
    identity: str = ""
    suspended: bool = False
    erasing: bool = False
    removed_at: float | None = None
    runs: bool = True
    runs_per_minute: int = 30
    tokens_per_day: int = 20_000_000
    tokens_per_month: int | None = None
    max_bytes: int | None = None
    # None for the default, which depends on the model.
    max_seconds: int | None = None
    max_tokens: int = 500_000
    max_steps: int = 40
    # For one that was stored without it. `create_org` gives more.
    keep_days: int = 1
    # The parts of /shared that it gets.
    shared: list[str] = []
    # By the name of a shared skill.
    pins: dict[str, Pin] = {}
    tailored: dict[str, Tailoring] = {}

    @property
    def run_seconds(self) -> int:
        return self.max_seconds or settings.run_seconds()

    def attributes(self) -> dict[str, str | float]:
        identity = {"orgIdentity": self.identity} if self.identity else {}
        return {"erasing": self.erasing, **identity}


class Secret(Frozen):
    digest: str
    ends_at: float

    @property
    def is_current(self) -> bool:
        return time.time() < self.ends_at

    def is_of(self, digest: str) -> bool:
        return hmac.compare_digest(digest, self.digest)

    def matches(self, digest: str) -> bool:
        return self.is_current and self.is_of(digest)


class Invitation(Secret):
    """An invited person's latest link, with their terms."""

    is_used: bool = False
    # Whom they are told to ask.
    contact: str = ""
    # Of a trial.
    runs: int | None = None


class ApiKey(Record):
    id: str
    # Empty if it has no text of its own.
    digest: str
    scopes: list[Scope]
    paths: list[str] = []
    # If it has any, it changes only what also lies within these.
    write_paths: list[str] = []
    label: str = ""
    created_at: float
    expires_at: float | None = None
    revoked: bool = False
    # With one, it stands for one person, whose sessions and connections are its children.
    invitation: Invitation | None = None

    @property
    def holder(self) -> str:
        return self.label

    @property
    def advice(self) -> str:
        """Tells its holder whom to ask for more."""
        if self.invitation is None:
            return "Ask your organisation's administrator."
        return f"Ask {self.invitation.contact or 'whoever invited you'}."

    @property
    def why_ended(self) -> str:
        what = "This key" if self.digest else "Your access"
        if self.revoked or self.expires_at is None:
            return f"{what} has been revoked. {self.advice}"
        return f"{what} expired on {day_in_words(self.expires_at)}. {self.advice}"

    def has(self, scope: Scope) -> bool:
        return scope in self.scopes or _INCLUDED_IN.get(scope) in self.scopes

    @property
    def only_proposes(self) -> bool:
        return "propose" in self.scopes

    @property
    def is_valid(self) -> bool:
        return not self.revoked and (self.expires_at is None or time.time() < self.expires_at)

    def accepts(self, digest: str, audience: str) -> bool:
        return hmac.compare_digest(digest, self.digest)

    def attributes(self) -> dict[str, str | float]:
        return {"revoked": 1} if self.revoked else {}


class Connection(ApiKey):
    """What a sign-in makes: a narrower key under another, with tokens in place of a key's text."""

    # Where its tokens count: the URL of `/mcp`, `/console` or `/cli`.
    audience: str
    # The digest of its OAuth client's id. Empty for the console.
    client: str = ""
    # Who signed in: a work account's address, or else the label of the key.
    who: str = ""
    tokens: list[Secret] = []
    # What gets the next token: first the authorization code, then each refresh token.
    grant: Secret | None = None
    code_challenge: str = ""
    redirect_uri: str = ""
    # The refresh tokens of processes that began with the same one.
    other_grants: list[Secret] = []
    # Earlier grants, each with the time of its use.
    spent: list[Secret] = []
    # To within an hour, since a call that only reads writes nothing.
    used_at: float | None = None

    @property
    def holder(self) -> str:
        # Earlier releases stored it only in the label.
        who, is_named, _ = self.label.partition(", in ")
        return self.who or (who if is_named else "")

    @property
    def grants(self) -> list[Secret]:
        return [*self.other_grants, *filter(None, [self.grant])]

    @property
    def usable_until(self) -> float:
        secrets = (*self.tokens, *self.grants)
        return max((secret.ends_at for secret in secrets), default=self.created_at)

    def accepts(self, digest: str, audience: str) -> bool:
        doors = self.audience, re.sub(f"{FOR_THE_COMMAND_LINE}$", "/mcp", self.audience)
        return audience in doors and any(token.matches(digest) for token in self.tokens)

    def attributes(self) -> dict[str, str | float]:
        # Its last run or job may outlast its last token.
        return {**super().attributes(), "expires": self.usable_until + DAY / 2}


@dataclass(frozen=True)
class Author:
    """On whose behalf a change is made."""

    key: ApiKey
    org: Org

    def conditions(self) -> list[Write]:
        """Returns checks for a transaction, so that no change outlives its key or organisation."""
        if not self.key.is_valid:
            raise unauthorized()
        unrevoked = "attribute_exists(pk) AND attribute_not_exists(revoked)"
        keys = [
            writes.check(row).only_if(unrevoked, otherwise=unauthorized())
            for row in key_rows(self.key.id)
        ]
        return [still_exists(self.org), *keys]


class Credential(NamedTuple):
    key_id: str
    # None in a worker, which acts for a key that proved itself when the work was admitted.
    digest: str | None

    @property
    def org(self) -> str:
        return org_of(self.key_id)


def org_of(key_id: str) -> str:
    return key_id.partition("_")[0]


def new_key_text(org: str) -> str:
    return f"skk_{org}_{secrets.token_hex(6)}_{secrets.token_hex(32)}"


def parent_of(key_id: str) -> str | None:
    """Returns the id of the key under which a connection was made, or None for a key."""
    return key_id.rpartition("_")[0] if key_id.count("_") == 2 else None


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def credential_in(key_text: str) -> Credential | None:
    match = _KEY_TEXT.fullmatch(key_text)
    return Credential(match[1] or match[2], digest_of(key_text)) if match else None


def org_row(org: str) -> Key:
    return f"org#{org}", "org"


def key_row(key_id: str) -> Key:
    return f"key#{org_of(key_id)}", key_id


def key_rows(key_id: str) -> list[Key]:
    """Returns the key's own row, and for a connection also its parent's."""
    return [key_row(one) for one in (key_id, parent_of(key_id)) if one]


def _model_of(key_id: str) -> type[ApiKey]:
    return Connection if parent_of(key_id) else ApiKey


def key_in(rows: Rows, key_id: str) -> ApiKey | None:
    return rows.get(key_row(key_id), _model_of(key_id))


def is_in_force(rows: Rows, key: ApiKey) -> bool:
    """Says whether the key is valid, and for a connection whether its parent is too."""
    if not (parent_id := parent_of(key.id)):
        return key.is_valid
    parent = key_in(rows, parent_id)
    return key.is_valid and parent is not None and parent.is_valid


def directory_row(org: str) -> Key:
    return "orgs", org


def get_org(name: str) -> Org | None:
    return Rows().get(org_row(name), Org)


def list_orgs() -> list[Org]:
    keys = [org_row(table.key_of(item)[1]) for item in table.query("orgs")]
    rows = Rows(keys)
    return [org for key in keys if (org := rows.get(key, Org))]


def no_such_org() -> ApiError:
    return not_found("There is no such organisation.", hint="list_orgs")


def create_org(author: Author | None, name: str, shared: list[str]) -> Org:
    """Creates an organisation. The first one has no author."""

    def decide(old: Org | None) -> Change[Org]:
        if old:
            raise ApiError("conflict", f"The organisation {quoted(name)} exists already.")
        conditions = author.conditions() if author else []
        return Change(org, [*conditions, writes.put(directory_row(name), Record())])

    org = Org(name=name, identity=random_id(), shared=shared, keep_days=KEEP_DAYS)
    writes.update(org_row(name), Org, None, decide)
    return org


def update_org(
    author: Author, org: Org, changes_to: Callable[[Org], dict[str, Any]]
) -> tuple[Org, Org]:
    """Makes changes that depend on what is stored. Returns the record before and after them."""

    def decide(old: Org | None) -> Change[Org]:
        if old is None or old.identity != org.identity:
            raise no_such_org()
        changes = changes_to(old)
        if old.erasing and not changes.get("erasing"):
            raise ApiError("conflict", "It is being erased. Repeat `org remove` if that stopped.")
        return Change(old.changed(**changes), author.conditions())

    before, after = writes.update(org_row(org.name), Org, org, decide)
    return before or org, after or org


def if_same_org(write: Write, org: Org, *, otherwise: ApiError, erasing: bool = True) -> Write:
    """Makes a write on the organisation's row fail if the row is gone or is a successor's."""
    identity = {"identity": org.identity} if org.identity else {}
    same = "orgIdentity = :identity" if identity else "attribute_not_exists(orgIdentity)"
    condition = f"erasing = :erasing AND {same}"
    return write.only_if(condition, otherwise=otherwise, erasing=erasing, **identity)


def still_exists(org: Org) -> Write:
    """Returns a check, so that nothing is stored for an organisation that is being erased."""
    removed = ApiError("forbidden", "The organisation has been removed.")
    return if_same_org(writes.check(org_row(org.name)), org, otherwise=removed, erasing=False)


def is_erased(org: Org) -> bool:
    """Says whether its erasure has begun, whether or not it has a successor."""
    now = get_org(org.name)
    return now is None or now.erasing or now.identity != org.identity


def belongs_to_an_org(key_id: str) -> bool:
    """Says whether a key's organisation exists and is not being erased. No successor has it."""
    rows = Rows([key_row(key_id)])
    org = rows.get(org_row(org_of(key_id)), Org)
    return bool(org and not org.erasing and rows.item(key_row(key_id)))


def create_key(
    author: Author | None,
    org: Org,
    key_text: str,
    scopes: list[Scope],
    paths: list[str],
    expires_at: float | None = None,
    label: str = "",
    write_paths: Sequence[str] = (),
) -> ApiKey:
    """Stores a key. The first one has no author."""
    credential = credential_in(key_text)
    if credential is None or credential.digest is None:
        raise ValueError("not a Skillkeep key")
    key = ApiKey(
        id=credential.key_id,
        digest=credential.digest,
        scopes=scopes,
        paths=paths,
        write_paths=list(write_paths),
        label=label,
        created_at=time.time(),
        expires_at=expires_at,
    )
    conditions = author.conditions() if author else []
    writes.commit(writes.put(key_row(key.id), key), still_exists(org), *conditions)
    return key


def list_keys(org: str, under: str = "") -> Iterator[ApiKey]:
    """Yields all keys and connections, or the connections that were made `under` one key."""
    for item in table.query(f"key#{org}", prefix=under and f"{under}_"):
        yield table.record_in(item, _model_of(table.key_of(item)[1]))


def revoke_key(author: Author | None, key: ApiKey) -> ApiKey:
    """Revokes a key. A connection that ends itself has no author."""
    conditions = author.conditions() if author else []

    def decide(old: ApiKey | None) -> Change[ApiKey] | None:
        return Change(old.changed(revoked=True), conditions) if old else None

    revoked = writes.update(key_row(key.id), type(key), key, decide).after
    return revoked or key.changed(revoked=True)
