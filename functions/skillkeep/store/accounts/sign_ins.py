"""Connections: how one is made, how its tokens are renewed, and how it ends.

All of a connection's secrets are in its one row, so each step is one conditional write.
"""

import re
import secrets
import time
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple, cast

from skillkeep import limits
from skillkeep.errors import ApiError
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import ApiKey, Author, Connection, Scope, Secret, digest_of
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import Rows, random_id
from skillkeep.store.aws.writes import Change

CODE, REFRESH_TOKEN, TOKEN = "skc", "skr", "skt"
_TEXT = re.compile(rf"sk[crt]_({accounts.CONNECTION_ID})_[0-9a-f]{{64}}")
# Calls that are under way keep their token through a refresh, and a person has several browsers.
_TOKENS_KEPT = 10
_SPENT_KEPT = 20


class Person(NamedTuple):
    """Who has signed in: the holder of a key, or an address that a provider vouches for."""

    parent: Author
    address: str = ""


class Tokens(NamedTuple):
    access: str
    refresh: str


def _new_text(kind: str, connection_id: str) -> str:
    return f"{kind}_{connection_id}_{secrets.token_hex(32)}"


def _secret(text: str, seconds: float) -> Secret:
    return Secret(digest=digest_of(text), ends_at=time.time() + seconds)


def _with_token(old: list[Secret], text: str, seconds: float) -> list[Secret]:
    return [*(one for one in old if one.is_current), _secret(text, seconds)][-_TOKENS_KEPT:]


def _new(person: Person, id_: str, name: str, **fields: Any) -> Connection:
    parent = person.parent.key
    who = person.address or parent.label
    # An invited person's end can be moved, so only their own row has it.
    end = None if parent.invitation else parent.expires_at
    fields["expires_at"] = min(filter(None, (end, fields.get("expires_at"))), default=None)
    return Connection(
        id=id_,
        digest="",
        label=f"{who}, in {name}" if who else name,
        who=who,
        paths=parent.paths,
        write_paths=parent.write_paths,
        created_at=time.time(),
        used_at=time.time(),
        **fields,
    )


def _session_ids(person: Person, audience: str) -> Iterator[str]:
    for revoked_before in count():
        named = f"{audience} {person.address}{' ' * revoked_before}"
        yield f"{person.parent.key.id}_{digest_of(named)[:12]}"


def _is_not_revoked(connection_id: str) -> bool:
    connection = accounts.key_in(Rows(), connection_id)
    return not (connection and connection.revoked)


def _session_seconds(parent: ApiKey) -> int:
    # An invited person has nothing else with which to sign in.
    return limits.INVITED_SESSION_DAYS * limits.DAY if parent.invitation else limits.SESSION_SECONDS


def open_session(person: Person, audience: str) -> tuple[Connection, str]:
    """Adds a token to the person's one console connection, so that runs outlast a session."""
    parent = person.parent.key
    id_ = next(filter(_is_not_revoked, _session_ids(person, audience)))
    text = _new_text(TOKEN, id_)
    fresh = _new(person, id_, "Console", audience=audience, scopes=parent.scopes)

    def decide(old: Connection | None) -> Change[Connection]:
        if old and old.revoked:
            raise ApiError("conflict", "That sign-in has just been ended. Sign in again.")
        kept = old or fresh
        tokens = _with_token(kept.tokens, text, _session_seconds(parent))
        return Change(kept.changed(tokens=tokens, used_at=time.time()), person.parent.conditions())

    row = accounts.key_row(id_)
    return writes.update(row, Connection, Rows().get(row, Connection), decide).after or fresh, text


def note_use(session: Author, parent: ApiKey, text: str) -> None:
    """Notes a session's use, once an hour. For an invited person, it then begins anew."""

    def decide(old: Connection | None) -> Change[Connection] | None:
        token = next((t for t in old.tokens if t.matches(digest_of(text))), None) if old else None
        if old is None or token is None or old.revoked:
            return None
        renewed = _secret(text, _session_seconds(parent)) if parent.invitation else token
        if max(time.time() - (old.used_at or 0), renewed.ends_at - token.ends_at) < 3_600:
            return None
        tokens = [*(one for one in old.tokens if one != token), renewed]
        return Change(old.changed(tokens=tokens, used_at=time.time()), session.conditions())

    writes.update(
        accounts.key_row(session.key.id), Connection, cast(Connection, session.key), decide
    )


def close_session(text: str) -> None:
    def decide(old: Connection | None) -> Change[Connection] | None:
        if old is None or not holds(old, text):
            return None
        ended = _secret(text, 0)
        tokens = [ended if one.digest == ended.digest else one for one in old.tokens]
        return Change(old.changed(tokens=tokens))

    connection = named_in(text)
    if connection:
        writes.update(accounts.key_row(connection.id), Connection, connection, decide)


def authorize(
    person: Person, client_name: str, scopes: list[Scope], **request: str
) -> tuple[Connection, str]:
    """Stores a connection that waits for its code to be redeemed. Returns it and the code."""
    parent = person.parent.key
    id_ = f"{parent.id}_{random_id(12)}"
    code = _new_text(CODE, id_)
    # Nobody tells us when a person leaves, so the provider must vouch for them again.
    end = time.time() + limits.CONNECTION_DAYS * limits.DAY if person.address else None
    connection = _new(
        person,
        id_,
        client_name,
        scopes=scopes,
        expires_at=end,
        grant=_secret(code, limits.CODE_SECONDS),
        **request,
    )
    writes.commit(writes.put(accounts.key_row(id_), connection), *person.parent.conditions())
    return connection, code


def named_in(text: str) -> Connection | None:
    """Returns the connection that a code or token names, whether or not that is a true one."""
    match = _TEXT.fullmatch(text)
    return Rows().get(accounts.key_row(match[1]), Connection) if match else None


def holds(connection: Connection, text: str) -> bool:
    known = (*connection.tokens, *connection.grants)
    return any(secret.matches(digest_of(text)) for secret in known)


def is_grant_of(connection: Connection, text: str) -> bool:
    is_spent = any(one.digest == digest_of(text) for one in connection.spent)
    is_unspent = any(one.matches(digest_of(text)) for one in connection.grants)
    return is_unspent or (is_spent and not is_replayed(connection, text))


def redeem(holder: Author, connection: Connection, grant: str) -> Tokens | None:
    """Trades a code or a refresh token for the next tokens. None if it is spent."""
    tokens = Tokens(_new_text(TOKEN, connection.id), _new_text(REFRESH_TOKEN, connection.id))

    def decide(old: Connection | None) -> Change[Connection] | None:
        if old is None or old.revoked or not is_grant_of(old, grant):
            return None
        others = [one for one in old.grants if one.digest != digest_of(grant)]
        # A second use must not begin its grace anew.
        spent = [_secret(grant, 0)] * (len(others) < len(old.grants))
        renewed = old.changed(
            other_grants=[one for one in others if one.is_current][-_TOKENS_KEPT:],
            tokens=_with_token(old.tokens, tokens.access, limits.TOKEN_SECONDS),
            grant=_secret(tokens.refresh, limits.CONNECTION_DAYS * limits.DAY),
            spent=[*old.spent, *spent][-_SPENT_KEPT:],
            used_at=time.time(),
        )
        return Change(renewed, holder.conditions())

    row = accounts.key_row(connection.id)
    return tokens if writes.update(row, Connection, connection, decide).changed else None


def is_replayed(connection: Connection, grant: str) -> bool:
    """Says whether a spent grant is used again. Then either of its holders may be a thief.

    Two processes of one host share a refresh token, and each uses it when its own time comes.
    """
    grace = limits.REFRESH_GRACE_SECONDS if grant.startswith(REFRESH_TOKEN) else 0
    return any(
        one.digest == digest_of(grant) and time.time() >= one.ends_at + grace
        for one in connection.spent
    )
