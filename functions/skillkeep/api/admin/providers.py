"""An organisation's OpenID Connect provider.

Only the operator sets one, since a domain sends everyone who types it to that provider.
"""

import re
import time
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from skillkeep.api.admin.keys import KeyPath, cut_short, granted, paths_naming_nothing
from skillkeep.api.admin.orgs import OneOrg, administered
from skillkeep.api.oauth import discovery
from skillkeep.api.oauth.fetching import FetchError
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.store.accounts import accounts, providers
from skillkeep.store.accounts.accounts import ApiKey, Scope
from skillkeep.store.accounts.providers import Login
from skillkeep.store.aws.table import random_id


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
        list[Literal["read", "run", "propose", "write", "admin"]],
        Field(min_length=1, max_length=20),
    ]
    # None keeps those of the login that this one replaces.
    paths: Annotated[list[KeyPath], Field(max_length=100)] | None = None


class LoginSet(TypedDict):
    org: str
    keyId: str
    issuer: str
    domains: list[str]
    scopes: list[Scope]
    paths: list[str]
    # After the server's URL, this is the redirect URI to register with the provider.
    callbackPath: str
    warnings: list[str]


class LoginRemoved(TypedDict):
    org: str


def _paths_of(caller: Caller, login: Login | None) -> list[str]:
    key = accounts.key_in(caller.rows, login.key_id) if login else None
    return key.paths if key else []


def _secret_to_keep(old: Login | None, asked: SetLogin) -> str:
    """Returns the id of the stored secret, if it is for the same client at the same provider."""
    if old is None or not old.has_secret or old.client_id != asked.client_id:
        return ""
    return old.secret_id if old.issuer.rstrip("/") == asked.issuer.rstrip("/") else ""


def set_login(caller: Caller, asked: SetLogin) -> LoginSet:
    """Sets an organisation's sign-in provider."""
    org = administered(caller, asked.org)
    old = providers.of_org(org.name)
    confined = _paths_of(caller, old) if asked.paths is None else asked.paths
    scopes, allowed = granted(caller, list(asked.scopes), confined)
    kept_secret = "" if asked.secret else _secret_to_keep(old, asked)
    providers.require_free(asked.domains, org.name)
    try:
        discovery.discover(asked.issuer)
    except FetchError as error:
        raise ApiError("invalid_request", f"The issuer {error}. Check its URL.") from None
    label = f"Sign-in through {urlsplit(asked.issuer).netloc} for {', '.join(asked.domains)}"
    key = ApiKey(
        id=f"{org.name}_{random_id(12)}",
        digest="",
        scopes=scopes,
        paths=allowed,
        write_paths=caller.key.write_paths,
        label=label[:200],
        created_at=time.time(),
        expires_at=caller.key.expires_at,
    )
    login = Login(
        key_id=key.id,
        issuer=asked.issuer,
        client_id=asked.client_id,
        has_secret=bool(asked.secret or kept_secret),
        secret_from=kept_secret,
        domains=asked.domains,
    )
    warnings = [*cut_short(key, None), *paths_naming_nothing(org, allowed)]
    if old and old.has_secret and not login.has_secret:
        warnings.append("The secret was for the old issuer and client id, and is deleted.")
    providers.switch_on(caller, org, login, key, asked.secret)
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
        "warnings": warnings,
    }


def remove_login(caller: Caller, asked: OneOrg) -> LoginRemoved:
    """Removes an organisation's sign-in provider."""
    providers.switch_off(caller, administered(caller, asked.org))
    log.audit("remove_login", caller.key.id, target=asked.org)
    return {"org": asked.org}
