"""A person's way to their organisation's OpenID Connect provider, and back.

Nothing is stored meanwhile. The browser keeps one secret in a cookie, and the state and the nonce
are digests of it, so only that browser can finish what it began.
"""

import base64
import hmac
import secrets
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlencode

from authlib.common.urls import add_params_to_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from pydantic import BaseModel

from skillkeep.api.console import browser
from skillkeep.api.oauth.discovery import Provider, discover
from skillkeep.api.oauth.fetching import FetchError, json_at
from skillkeep.calls.caller import caller_if_valid
from skillkeep.calls.http import Request, Response
from skillkeep.errors import ApiError
from skillkeep.store.accounts import providers
from skillkeep.store.accounts.accounts import Credential, digest_of
from skillkeep.store.accounts.providers import Login
from skillkeep.store.accounts.sign_ins import Person

_COOKIE = "skillkeep-away"
_AWAY_SECONDS = 900
_LONGEST_COOKIE = 3_900
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384"]
_CLOCK_LEEWAY_SECONDS = 120
_GOOGLE = "https://accounts.google.com"


class AuthState(BaseModel):
    verifier: str
    org: str
    # The sign-in page that the person left.
    path: str
    query: dict[str, str]

    def derived(self, purpose: str) -> str:
        return digest_of(f"{purpose} {self.verifier}")


def _domain_of(address: str) -> str:
    return address.rpartition("@")[2].lower()


def _failed(problem: object) -> ApiError:
    return ApiError(
        "provider_error",
        f"Your organisation's sign-in service {problem}. Try again, or tell your administrator.",
    )


def send_away(request: Request, address: str) -> Response:
    login = providers.for_domain(_domain_of(address)) if "@" in address else None
    if login is None:
        message = "No organisation here signs in with this address."
        raise ApiError("not_found", message, hint="check_address")
    auth = AuthState(
        verifier=secrets.token_urlsafe(32), org=login.org, path=request.path, query=request.query
    )
    kept = base64.urlsafe_b64encode(auth.model_dump_json().encode()).decode()
    if len(kept) > _LONGEST_COOKIE:
        raise ApiError("request_too_large", "This app's request is too long for that. Use a key.")
    try:
        endpoint = discover(login.issuer).authorization_endpoint
    except FetchError as error:
        raise _failed(error) from None
    asked = {
        "response_type": "code",
        "client_id": login.client_id,
        "redirect_uri": request.origin + login.callback_path,
        "scope": "openid email",
        "login_hint": address,
        "state": auth.derived("state"),
        "nonce": auth.derived("nonce"),
        "code_challenge": create_s256_code_challenge(auth.verifier),
        "code_challenge_method": "S256",
    }
    cookie = browser.cookie(request, _COOKIE, kept, _AWAY_SECONDS)
    return browser.redirect(add_params_to_uri(endpoint, asked), cookie)


def auth_state_of(request: Request) -> AuthState:
    """Reads the state from the cookie, and checks that the request to the callback matches it."""
    try:
        kept = base64.urlsafe_b64decode(browser.read_cookie(request, _COOKIE))
        auth = AuthState.model_validate_json(kept)
    except ValueError:
        auth = None
    if (
        auth is None
        or request.path != providers.callback_path(auth.org)
        or not hmac.compare_digest(
            request.query.get("state", "").encode(), auth.derived("state").encode()
        )
    ):
        message = "This sign-in took too long, or began in another browser. Start it again."
        raise ApiError("invalid_request", message)
    return auth


def returning_person(request: Request, auth: AuthState) -> Person:
    login = providers.of_org(auth.org)
    parent = login and caller_if_valid(
        replace(request.call, credential=Credential(login.key_id, None))
    )
    if not (login and parent):
        raise ApiError("forbidden", "Your organisation's sign-in has been switched off. Use a key.")
    if "code" not in request.query:
        raise ApiError("forbidden", "Your organisation's sign-in service did not let you in.")
    try:
        claims = _claims(request, auth, login, discover(login.issuer))
    except FetchError as error:
        raise _failed(error) from None
    except (JoseError, ValueError, KeyError, TypeError):
        raise _failed("gave an answer that cannot be trusted") from None
    address = str(claims.get("email") or "")
    # Microsoft Entra says this with a claim of its own.
    vouched = claims.get("email_verified", claims.get("xms_edov"))
    if vouched is None or "@" not in address:
        claim = "`email_verified` or, with Microsoft Entra, `xms_edov`" if address else "`email`"
        message = f"Your organisation's sign-in does not send the claim {claim}."
        raise ApiError("forbidden", f"{message} Ask its administrator to add that to the ID token.")
    if str(vouched).lower() not in ("true", "1"):
        raise ApiError("forbidden", "Your organisation has not verified your email address.")
    if not address.isascii() or _domain_of(address) not in login.domains:
        raise ApiError("forbidden", "The account that you chose is not one of this organisation's.")
    if login.issuer.rstrip("/").lower() == _GOOGLE:
        _require_workspace_account(claims, address, login)
    return Person(parent, address.lower()[:200])


def _require_workspace_account(claims: dict[str, Any], address: str, login: Login) -> None:
    """Refuses a Google account that the organisation does not manage, as the claim `hd` shows.

    Google also verifies a personal account's work address, and that account outlives the job.
    """
    workspace = str(claims.get("hd") or "").lower()
    if workspace not in login.domains and _domain_of(address) != "gmail.com":
        raise ApiError(
            "forbidden",
            "This Google account is not managed by your organisation. Choose your work account.",
        )


def _claims(request: Request, auth: AuthState, login: Login, provider: Provider) -> dict[str, Any]:
    tokens = _redeem(request, auth, login, provider)
    keys: Any = json_at(provider.jwks_uri)
    token = jwt.decode(tokens["id_token"], KeySet.import_key_set(keys), _ALGORITHMS)
    expected = {"nonce": auth.derived("nonce"), "client_id": login.client_id}
    claims = CodeIDToken(token.claims, token.header, {"iss": {"value": provider.issuer}}, expected)
    claims.validate(leeway=_CLOCK_LEEWAY_SECONDS)
    if claims.keys() & {"email_verified", "xms_edov"} or not provider.userinfo_endpoint:
        return claims
    bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
    more = json_at(provider.userinfo_endpoint, headers=bearer)
    if more.get("sub") != claims["sub"]:
        raise ValueError("another person's")
    return more


def _redeem(request: Request, auth: AuthState, login: Login, provider: Provider) -> dict[str, Any]:
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    form = {
        "grant_type": "authorization_code",
        "code": request.query["code"],
        "redirect_uri": request.origin + login.callback_path,
        "code_verifier": auth.verifier,
    }
    secret = providers.secret_of(login)
    if secret is None:
        raise FetchError("needs its secret again, which the operator gives with `org login`")
    if secret and "client_secret_basic" in provider.token_endpoint_auth_methods_supported:
        pair = f"{quote(login.client_id, safe='')}:{quote(secret, safe='')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        form |= {"client_id": login.client_id, **({"client_secret": secret} if secret else {})}
    return json_at(provider.token_endpoint, headers=headers, body=urlencode(form))
