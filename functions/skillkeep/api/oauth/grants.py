"""Authlib's authorization server, over Skillkeep's connections."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from authlib.oauth2 import OAuth2Error
from authlib.oauth2 import rfc6749 as oauth
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter

from skillkeep import limits
from skillkeep.api.oauth import clients
from skillkeep.api.oauth.clients import Client
from skillkeep.calls import log
from skillkeep.calls.caller import Call, authenticate
from skillkeep.calls.http import Request, Response, json_response
from skillkeep.errors import ApiError, ignoring
from skillkeep.store.accounts import accounts, sign_ins
from skillkeep.store.accounts.accounts import Connection, Credential, digest_of
from skillkeep.store.accounts.sign_ins import Person

OAuthRequest = oauth.OAuth2Request[Client, Any]


class _Parameters(OAuthRequest):
    def __init__(self, request: Request, parameters: Mapping[str, str]) -> None:
        authorization = {"Authorization": request.headers.get("authorization", "")}
        super().__init__("POST", request.origin + request.path, headers=authorization)
        self.payload = BasicOAuth2Payload(parameters)

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


@dataclass(frozen=True)
class _Presented(oauth.AuthorizationCodeMixin, oauth.TokenMixin):
    """A genuine code or token, with its connection."""

    text: str
    connection: Connection
    code_challenge_method = "S256"

    @property
    def code_challenge(self) -> str:
        return self.connection.code_challenge

    def get_redirect_uri(self) -> str:
        return self.connection.redirect_uri

    def get_scope(self) -> str:
        # A refresh gets the connection's scopes, whatever it asks for, and is told so.
        return " ".join(self.connection.scopes)

    def check_client(self, client: Client) -> bool:
        return self.connection.client == digest_of(client.id)


def _grant(kind: str, text: str, client: Client) -> _Presented | None:
    connection = sign_ins.named_in(text) if text.startswith(kind) else None
    if connection is None or not (found := _Presented(text, connection)).check_client(client):
        return None
    if sign_ins.is_replayed(connection, text):
        _end(connection, "replay")
    return found if sign_ins.is_grant_of(connection, text) else None


def _end(connection: Connection, reason: str) -> None:
    if not connection.revoked:
        accounts.revoke_key(None, connection)
        log.audit("end_connection", connection.id, reason=reason)


class _S256Only(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: OAuthRequest) -> bool:
        return True


class _CodeGrant(oauth.AuthorizationCodeGrant[Client, Any, _Presented]):
    TOKEN_ENDPOINT_AUTH_METHODS = clients.AUTH_METHODS
    server: "Server"

    def generate_authorization_code(self) -> str:
        request = self.request
        person: Person = request.user
        offered = (request.scope or "").split()
        scopes = [s for s in clients.SCOPES if person.parent.key.has(s) and _covers(offered, s)]
        if not scopes:
            raise ApiError("forbidden", "This sign-in may neither read nor run skills.")
        connection, code = sign_ins.authorize(
            person,
            request.client.name,
            scopes,
            audience=self.server.audience,
            client=digest_of(request.client.id),
            code_challenge=request.form["code_challenge"],
            redirect_uri=request.payload.redirect_uri or "",
        )
        log.audit("connect", connection.id, scopes=scopes)
        return code

    def save_authorization_code(self, code: str, request: OAuthRequest) -> None:
        """Does nothing: a code names its connection, so making it has stored it."""

    def query_authorization_code(self, code: str, client: Client) -> _Presented | None:
        return _grant(sign_ins.CODE, code, client)

    def authenticate_user(self, authorization_code: _Presented) -> _Presented:
        return authorization_code

    def delete_authorization_code(self, authorization_code: _Presented) -> None:
        """Does nothing: the write that made the tokens has spent it."""


def _covers(offered: list[str], scope: str) -> bool:
    return scope in offered or (scope == "read" and "run" in offered)


class _RefreshGrant(oauth.RefreshTokenGrant[Client, Any, _Presented]):
    TOKEN_ENDPOINT_AUTH_METHODS = clients.AUTH_METHODS

    def _validate_token_scope(self, token: _Presented) -> None:
        """Takes any scope, since hosts repeat those they first asked for, granted or not."""

    def authenticate_refresh_token(self, refresh_token: str) -> _Presented | None:
        return _grant(sign_ins.REFRESH_TOKEN, refresh_token, self.request.client)

    def authenticate_user(self, refresh_token: _Presented) -> _Presented:
        return refresh_token

    def revoke_old_credential(self, refresh_token: _Presented) -> None:
        """Does nothing: the write that made the tokens has spent it."""


class _Revocation(RevocationEndpoint[Client, Any, _Presented]):
    def query_token(self, token_string: str, token_type_hint: str) -> _Presented | None:
        connection = sign_ins.named_in(token_string)
        is_true = connection and sign_ins.holds(connection, token_string)
        return _Presented(token_string, connection) if connection and is_true else None

    def revoke_token(self, token: _Presented, request: OAuthRequest) -> None:
        _end(token.connection, "client")


class _Issuer(IssuerParameter):
    def __init__(self, origin: str) -> None:
        self._origin = origin

    def get_issuer(self) -> str:
        return self._origin


class Server(oauth.AuthorizationServer[Client, Any, Response]):
    """The authorization server, made anew for each request."""

    defer_anonymous_errors = False

    def __init__(self, request: Request, parameters: Mapping[str, str]) -> None:
        super().__init__()
        self._audiences = f"{request.origin}/mcp", request.origin + accounts.FOR_THE_COMMAND_LINE
        self._resource = (parameters.get("resource") or request.origin).rstrip("/").lower()
        self.audience = self._audiences[self._resource == self._audiences[1]]
        self._request, self._parameters = request, parameters
        self._published: Client | None = None
        self.register_grant(_CodeGrant, [_S256Only()])
        self.register_grant(_RefreshGrant)
        self.register_endpoint(_Revocation)
        self.register_extension(_Issuer(request.origin))
        self.register_token_generator("default", self._next_tokens)

    def consent(self) -> oauth.AuthorizationEndpointMixin[Client, Any]:
        """Checks the request for authorization, and returns its grant."""
        if clients.is_a_url(client_id := self._parameters.get("client_id", "")):
            self._published = clients.published_at(
                client_id, self._parameters.get("redirect_uri", "")
            )
        return self.get_consent_grant()

    def query_client(self, client_id: str) -> Client | None:
        if not clients.is_a_url(client_id):
            return clients.registered(client_id)
        # After the sign-in its document is not needed, and its server may be down.
        return self._published or Client(client_id)

    def create_oauth2_request(self, request: Any) -> OAuthRequest:
        if self._resource not in (*self._audiences, self._request.origin):
            raise OAuth2Error("The resource is not this server's /mcp.", error="invalid_target")
        return _Parameters(self._request, self._parameters)

    def handle_response(
        self, status: int | None, body: dict[str, Any] | str | None, headers: list[tuple[str, str]]
    ) -> Response:
        if not isinstance(body, dict):
            return Response(status or 303, headers=dict(headers))
        if "error" in body:
            self._request.call.log["outcome"] = body["error"]
        return json_response(body, status or 200, **dict(headers))

    def _next_tokens(self, *, user: _Presented, request: OAuthRequest, **_: Any) -> dict[str, Any]:
        connection = user.connection
        if connection.audience not in self._audiences:
            raise oauth.InvalidGrantError("It was issued for another address of this server.")
        call = Call(Credential(connection.id, None), "", log=self._request.call.log)
        tokens = None
        with ignoring("unauthorized"):
            tokens = sign_ins.redeem(authenticate(call), connection, user.text)
        if tokens is None:
            raise oauth.InvalidGrantError("It has been used, or its connection has ended.")
        return {
            "access_token": tokens.access,
            "token_type": "Bearer",
            "expires_in": limits.TOKEN_SECONDS,
            "refresh_token": tokens.refresh,
            "scope": user.get_scope(),
        }

    def save_token(self, token: dict[str, Any], request: OAuthRequest) -> None:
        """Does nothing: making the tokens has stored them."""

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Does nothing, since nothing listens."""
