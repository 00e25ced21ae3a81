"""An organisation's OpenID Connect provider.

Only the operator sets one, since a domain sends everyone who types it to that provider.
"""

import re
import time
from typing import Annotated, Any, Literal, TypedDict
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from skillkeep.api.admin.keys import KeyPath, granted
from skillkeep.api.admin.orgs import OneOrg, administered
from skillkeep.api.oauth import discovery
from skillkeep.api.oauth.fetching import FetchError
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import Action
from skillkeep.errors import ApiError
from skillkeep.store import logins
from skillkeep.store.accounts import ApiKey, Scope
from skillkeep.store.logins import Login
from skillkeep.store.table import random_id


def _issuer(text: str) -> str:
    url = text.strip().removesuffix("/.well-known/openid-configuration")
    if not re.fullmatch(r"https?://[^\s@?#]+", url) or not (
        url.startswith("https://") or discovery.is_loopback(url)
    ):
        raise ValueError("should be an https URL, such as https://accounts.google.com")
    return url


def _domain(text: str) -> str:
    domain = text.strip().lower().removeprefix("@")
    if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", domain):
        raise ValueError("should be what follows the @ in an address, such as example.com")
    return domain


_Trimmed = Annotated[str, Field(max_length=2_000, pattern=r"\S"), AfterValidator(str.strip)]


class SetLogin(OneOrg):
    issuer: Annotated[_Trimmed, AfterValidator(_issuer)]
    client_id: _Trimmed
    secret: _Trimmed | None = Field(default=None, repr=False)
    domains: Annotated[
        list[Annotated[str, Field(max_length=253), AfterValidator(_domain)]],
        Field(min_length=1, max_length=50),
    ]
    scopes: Annotated[
        list[Literal["read", "run", "write", "admin"]], Field(min_length=1, max_length=20)
    ]
    paths: Annotated[list[KeyPath], Field(max_length=100)] = []


class LoginSet(TypedDict):
    org: str
    keyId: str
    issuer: str
    domains: list[str]
    scopes: list[Scope]
    paths: list[str]
    # After the PublicUrl, this is the redirect URI to register with the provider.
    callbackPath: str


class LoginRemoved(TypedDict):
    org: str


def set_login(caller: Caller, asked: SetLogin) -> LoginSet:
    org = administered(caller, asked.org)
    scopes, allowed = granted(caller, list(asked.scopes), asked.paths)
    logins.require_free(asked.domains, org.name)
    try:
        discovery.discover(asked.issuer)
    except FetchError as error:
        raise ApiError("invalid_request", f"The issuer {error}. Check its URL.") from None
    key = ApiKey(
        id=f"{org.name}_{random_id(12)}",
        digest="",
        scopes=scopes,
        paths=allowed,
        label=f"Sign-in through {urlsplit(asked.issuer).netloc} for {', '.join(asked.domains)}"[
            :200
        ],
        created_at=time.time(),
        expires_at=caller.key.expires_at,
    )
    login = Login(
        key_id=key.id,
        issuer=asked.issuer,
        client_id=asked.client_id,
        has_secret=bool(asked.secret),
        domains=asked.domains,
    )
    logins.switch_on(caller, org, login, key, asked.secret)
    facts = {"issuer": login.issuer, "domains": login.domains, "scopes": scopes, "paths": allowed}
    log.audit("set_login", caller.key.id, target=org.name, **facts)
    return {
        "org": org.name,
        "keyId": key.id,
        "issuer": login.issuer,
        "domains": login.domains,
        "scopes": scopes,
        "paths": allowed,
        "callbackPath": login.callback_path,
    }


def remove_login(caller: Caller, asked: OneOrg) -> LoginRemoved:
    logins.switch_off(caller, administered(caller, asked.org))
    log.audit("remove_login", caller.key.id, target=asked.org)
    return {"org": asked.org}


ACTIONS: list[Action[Any, Any]] = [
    Action(name="set_login", scope="operator", input=SetLogin, run=set_login),
    Action(name="remove_login", scope="operator", input=OneOrg, run=remove_login),
]
