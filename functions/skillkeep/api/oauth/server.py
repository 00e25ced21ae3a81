"""The sign-in Lambda."""

from collections.abc import Callable
from functools import partial

from authlib.oauth2 import OAuth2Error

from skillkeep.api.console import browser, pages
from skillkeep.api.oauth import clients, invitation, sign_in
from skillkeep.api.oauth.clients import AUTH_METHODS, SCOPES
from skillkeep.api.oauth.grants import Server
from skillkeep.calls.http import ANSWER_SECONDS, Request, Response, json_response, lambda_handler
from skillkeep.errors import not_found
from skillkeep.store.accounts import invitations, providers
from skillkeep.threads import within

Route = Callable[[Request], Response]


def _resource_metadata(request: Request) -> Response:
    """Describes /mcp and its authorization server to a host (RFC 9728)."""
    origin = request.origin
    metadata = {
        "resource": f"{origin}/mcp",
        "resource_name": "Skillkeep",
        "authorization_servers": [origin],
        "scopes_supported": SCOPES,
        "bearer_methods_supported": ["header"],
    }
    return json_response(metadata)


def _server_metadata(request: Request) -> Response:
    """Describes the authorization server to a host (RFC 8414)."""
    origin = request.origin
    metadata = {
        "issuer": origin,
        "authorization_endpoint": f"{origin}/oauth/authorize",
        "token_endpoint": f"{origin}/oauth/token",
        "registration_endpoint": f"{origin}/oauth/register",
        "revocation_endpoint": f"{origin}/oauth/revoke",
        "scopes_supported": SCOPES,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "client_id_metadata_document_supported": True,
        "authorization_response_iss_parameter_supported": True,
    }
    return json_response(metadata)


def _register(request: Request) -> Response:
    return json_response(clients.register(request.json()), 201)


def _token(request: Request) -> Response:
    return Server(request, browser.form(request)).create_token_response()


def _revoke(request: Request) -> Response:
    return Server(request, browser.form(request)).create_endpoint_response("revocation")


_FOR_PROGRAMS: dict[tuple[str, str], Route] = {
    ("GET", "/.well-known/oauth-protected-resource"): _resource_metadata,
    ("GET", "/.well-known/oauth-protected-resource/mcp"): _resource_metadata,
    ("GET", "/.well-known/oauth-authorization-server"): _server_metadata,
    ("POST", "/oauth/register"): _register,
    ("POST", "/oauth/token"): _token,
    ("POST", "/oauth/revoke"): _revoke,
}
_FOR_PEOPLE: dict[tuple[str, str], Route] = {
    ("GET", sign_in.FOR_A_HOST): sign_in.show,
    ("POST", sign_in.FOR_A_HOST): sign_in.submit,
    ("GET", browser.SIGN_IN): sign_in.show,
    ("POST", browser.SIGN_IN): sign_in.submit,
    ("GET", invitations.PATH): invitation.show_invitation,
    ("POST", invitations.PATH): invitation.accept_invitation,
    ("POST", "/oauth/sign-out"): sign_in.sign_out,
    ("GET", providers.callback_path("")): sign_in.come_back,
}


def _respond(request: Request) -> Response:
    callback = providers.callback_path("")
    wanted = request.method, callback if request.path.startswith(callback) else request.path
    route = _FOR_PEOPLE.get(wanted) or _FOR_PROGRAMS.get(wanted)
    if route is None:
        raise not_found("No route has this method and path.")
    request.call.log["tool"] = f"oauth:{route.__name__.lstrip('_')}"
    try:
        return within(ANSWER_SECONDS, partial(route, request))
    except OAuth2Error as error:
        request.call.log["outcome"] = error.error
        return json_response(dict(error.get_body()), error.status_code)
    except Exception as error:
        if wanted in _FOR_PROGRAMS:
            raise
        return pages.error_page(error, request.call)


handler = lambda_handler("oauth", _respond)
