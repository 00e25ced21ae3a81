"""OAuth clients. None is stored: a client's id holds its registration, or is a URL that serves it.

Anyone may register, so an id needs no signature. Whoever alters one has made another client.
"""

import base64
import hmac
import re
import secrets
import time
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import ClientMixin, InvalidClientError
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from skillkeep import limits
from skillkeep.api.oauth.discovery import is_loopback
from skillkeep.api.oauth.fetching import FetchError, json_at
from skillkeep.store.accounts.accounts import Scope, digest_of
from skillkeep.store.aws import cache

SCOPES: list[Scope] = ["read", "run"]
AUTH_METHODS = ["none", "client_secret_post", "client_secret_basic"]
# A browser would run or open these itself. Any other scheme belongs to an app, as `cursor:` does.
_BROWSERS_OWN = ("javascript", "vbscript", "data", "blob", "file", "filesystem", "about", "ftp")
_URI = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:[\w.~:/?@!$&'()*+,;=%\[\]-]+", re.ASCII)
_LONGEST_ID = 2_000
_KEPT_SECONDS = 3_600
# What these documents say. Their server refuses requests from some data centres.
_KNOWN = {
    "https://claude.ai/oauth/mcp-oauth-client-metadata": (
        "Claude",
        ("https://claude.ai/api/mcp/auth_callback",),
    ),
    "https://claude.ai/oauth/claude-code-client-metadata": (
        "Claude Code",
        ("http://localhost/callback", "http://127.0.0.1/callback"),
    ),
}


def _redirect_uri(uri: str) -> str:
    parts = urlsplit(uri)
    is_web = parts.scheme in ("http", "https")
    if (
        not _URI.fullmatch(uri)
        or parts.scheme in _BROWSERS_OWN
        or "@" in parts.netloc
        or parts.port == 0
        or (is_web and not parts.hostname)
        or (parts.scheme == "http" and not is_loopback(uri))
    ):
        raise ValueError("not a redirect URI")
    return uri


def _plain_name(name: str | None) -> str:
    """Drops the invisible characters by which a name could reorder the sentence around it."""
    return " ".join("".join(c if c.isprintable() else " " for c in name or "").split())[:80]


class _Metadata(BaseModel):
    redirect_uris: Annotated[
        list[Annotated[str, AfterValidator(_redirect_uri)]], Field(min_length=1)
    ]
    client_name: Annotated[str | None, AfterValidator(_plain_name)] = None


class _Registration(_Metadata):
    # Of the client's secret. That of a public client is random, and only makes its id its own.
    digest: str
    is_public: bool


def _without_loopback_port(uri: str) -> str:
    # A program on the person's machine listens on whichever port is free (RFC 8252).
    return re.sub(r"^(http://(?:127\.0\.0\.1|\[::1\]|localhost)):\d{1,5}(?=[/?]|$)", r"\1", uri)


@dataclass(frozen=True)
class Client(ClientMixin):
    id: str
    name: str = ""
    redirect_uris: tuple[str, ...] = ()
    secret_digest: str = ""

    @property
    def publisher(self) -> str:
        """The host that serves its metadata, which is more than the client's own word."""
        return urlsplit(self.id).netloc if is_a_url(self.id) else ""

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        """Keeps our scopes among those asked for, or offers all. Hosts ask for their own too."""
        asked = (scope or "").replace("+", " ").split()
        return " ".join([one for one in SCOPES if one in asked] or SCOPES)

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        known = map(_without_loopback_port, self.redirect_uris)
        return _without_loopback_port(redirect_uri) in known

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(digest_of(client_secret).encode(), self.secret_digest.encode())

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (not self.secret_digest)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return True


def is_a_url(client_id: str) -> bool:
    return client_id.startswith("https://")


def _client(client_id: str, metadata: _Metadata, secret_digest: str = "") -> Client:
    name = metadata.client_name or "An app with no name"
    return Client(client_id, name, tuple(metadata.redirect_uris), secret_digest)


def registered(client_id: str) -> Client | None:
    try:
        found = _Registration.model_validate_json(base64.urlsafe_b64decode(client_id + "=="))
    except ValueError:
        return None
    return _client(client_id, found, "" if found.is_public else found.digest)


def published_at(url: str, redirect_uri: str) -> Client:
    """Returns the client of a client ID metadata document. One sign-in needs it three times."""
    if url in _KNOWN and (known := Client(url, *_KNOWN[url])).check_redirect_uri(redirect_uri):
        return known
    period = time.time() // _KEPT_SECONDS
    return cache.memory.get(("client", url, period), lambda: (_fetched(url), 256 * limits.KIB))


def _fetched(url: str) -> Client:
    try:
        parts = urlsplit(_redirect_uri(url))
        if not parts.path.strip("/") or {".", ".."} & set(parts.path.split("/")):
            raise ValueError("not a document's path")
        document = json_at(url, only_public=True)
        if document.get("client_id") != url:
            raise FetchError("names another client_id")
        return _client(url, _Metadata.model_validate(document))
    except FetchError as error:
        problem = str(error)
    except ValueError:
        problem = "has no valid address, or no valid redirect_uris"
    raise InvalidClientError(f"The client's metadata document {problem}.")


def register(asked: Any) -> dict[str, Any]:
    """Registers a client (RFC 7591). The answer says what holds, which may be less than asked."""
    try:
        metadata = _Metadata.model_validate(asked)
    except ValidationError as error:
        if error.errors()[0]["loc"][:1] == ("redirect_uris",):
            raise OAuth2Error(
                "Give redirect_uris that use https, http on this machine, or the app's own scheme.",
                error="invalid_redirect_uri",
            ) from None
        message = "Send the client's metadata as JSON."
        raise OAuth2Error(message, error="invalid_client_metadata") from None
    method = asked.get("token_endpoint_auth_method") or "client_secret_basic"
    method = method if method in AUTH_METHODS else "none"
    secret = secrets.token_hex(32)
    registration = _Registration(
        **metadata.model_dump(), digest=digest_of(secret), is_public=method == "none"
    )
    client_id = base64.urlsafe_b64encode(registration.model_dump_json().encode()).decode()
    if len(client_id) > _LONGEST_ID:
        raise OAuth2Error("Give fewer or shorter redirect_uris.", error="invalid_redirect_uri")
    return {
        "client_id": client_id.rstrip("="),
        "client_id_issued_at": int(time.time()),
        **({} if method == "none" else {"client_secret": secret, "client_secret_expires_at": 0}),
        **metadata.model_dump(exclude_none=True),
        "token_endpoint_auth_method": method,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "scope": " ".join(SCOPES),
    }
