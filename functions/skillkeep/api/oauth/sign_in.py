"""The sign-in page. A person comes to it from a host that wants to connect, or for the console."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from authlib.oauth2 import OAuth2Error

from skillkeep import limits
from skillkeep.api.console import browser, pages
from skillkeep.api.oauth import provider
from skillkeep.api.oauth.grants import Server
from skillkeep.calls import log
from skillkeep.calls.caller import Caller, caller_if_valid
from skillkeep.calls.http import Request, Response, as_api_error
from skillkeep.errors import ApiError, ignoring
from skillkeep.store.accounts import accounts, providers, sign_ins
from skillkeep.store.accounts.accounts import Author
from skillkeep.store.accounts.sign_ins import Person

FOR_A_HOST = "/oauth/authorize"
# Browsers keep none for longer.
_LONGEST_COOKIE_SECONDS = 400 * limits.DAY


class _Connecting:
    def __init__(self, request: Request, query: dict[str, str]) -> None:
        self._server = Server(request, query)
        self._grant = self._server.consent()
        target = urlsplit(self._grant.redirect_uri or "")
        self.facts: dict[str, Any] = {
            "client": self._grant.request.client,
            "invited": invited_person(request),
            "may_run": "run" in (self._grant.request.scope or "").split(),
            "returns_to": target.netloc if target.scheme == "https" else target.geturl(),
            "is_on_this_machine": target.scheme != "https",
        }

    def finish(self, person: Person | None) -> Response:
        return self._server.create_authorization_response(grant_user=person, grant=self._grant)


class _OpeningConsole:
    def __init__(self, request: Request, query: dict[str, str]) -> None:
        self._request = request
        wanted = query.get("next", "")
        is_ours = wanted.startswith("/console") and wanted.isascii() and wanted.isprintable()
        self._next = wanted if is_ours else "/console"
        self.facts: dict[str, Any] = {"client": None, "invited": None}

    def finish(self, person: Person | None) -> Response:
        if person is None:
            return browser.redirect(browser.SIGN_IN)
        return enter_the_console(self._request, person, self._next)


def enter_the_console(request: Request, person: Person, at: str) -> Response:
    connection, token = sign_ins.open_session(person, browser.console_url(request))
    log.audit("sign_in", connection.id)
    # An invited person's session goes on while it is used.
    seconds = _LONGEST_COOKIE_SECONDS if person.parent.key.invitation else limits.SESSION_SECONDS
    return browser.redirect(at, browser.cookie(request, browser.SESSION, token, seconds))


def _session(request: Request) -> Caller | None:
    """Returns who is signed in to the console. Raises if their key or access has ended."""
    credential = accounts.credential_in(browser.read_cookie(request, browser.SESSION))
    return caller_if_valid(
        replace(request.call, credential=credential, audience=browser.console_url(request))
    )


def invited_person(request: Request) -> Author | None:
    """Returns the invited person who is signed in. They alone may connect an agent by that."""
    with ignoring("forbidden"):
        if (session := _session(request)) and session.parent.invitation:
            return Author(session.parent, session.org)
    return None


# Each has `facts` for the page, and `finish`, which gets None if the person has declined.
_Purpose = _Connecting | _OpeningConsole


def _purpose(request: Request, path: str, query: dict[str, str]) -> _Purpose:
    try:
        return (_Connecting if path == FOR_A_HOST else _OpeningConsole)(request, query)
    except OAuth2Error as error:
        # Shown, and not sent back: anyone can register a client, with any address to return to.
        message = f"The app's request cannot be accepted. {error.description} ({error.error})"
        raise ApiError("invalid_request", message) from None


def _page(
    purpose: _Purpose, action: str, problem: ApiError | None = None, address: str = ""
) -> Response:
    return pages.page(
        "sign_in.html",
        problem.status if problem else 200,
        # A browser applies `form-action` to the redirects that follow, too.
        policy={"form-action": ""},
        action=action,
        problem=problem and pages.in_plain_words(problem),
        address=address,
        has_providers=providers.are_any(),
        **purpose.facts,
    )


def show(request: Request) -> Response:
    action = pages.link(request.path, **request.query)
    purpose = _purpose(request, request.path, request.query)
    try:
        _session(request)
    except ApiError as ended:
        return _page(purpose, action, as_api_error(ended, request.call))
    return _page(purpose, action)


def submit(request: Request) -> Response:
    browser.require_own_page(request)
    purpose, form = _purpose(request, request.path, request.query), browser.form(request)
    address = form.get("email", "").strip()
    try:
        if "decline" in form:
            return purpose.finish(None)
        if "as" in form:
            return purpose.finish(_signed_in_as(purpose.facts["invited"], form["as"]))
        if address:
            return provider.send_away(request, address)
        return purpose.finish(_holder_of(request, form.get("key", "").strip()))
    except ApiError as error:
        problem = as_api_error(error, request.call)
        return _page(purpose, pages.link(request.path, **request.query), problem, address)


def come_back(request: Request) -> Response:
    auth = provider.auth_state_of(request)
    path = FOR_A_HOST if auth.path == FOR_A_HOST else browser.SIGN_IN
    purpose = _purpose(request, path, auth.query)
    try:
        return purpose.finish(provider.returning_person(request, auth))
    except ApiError as error:
        return _page(purpose, pages.link(path, **auth.query), as_api_error(error, request.call))


def _signed_in_as(invited: Author | None, shown: str) -> Person:
    if invited is None or invited.key.id != shown:
        raise ApiError("forbidden", "You are no longer signed in as that person.")
    return Person(invited)


def _holder_of(request: Request, key_text: str) -> Person:
    # With no audience, since a connection's token must not make another connection.
    credential = accounts.credential_in(key_text)
    holder = caller_if_valid(replace(request.call, credential=credential, audience=""))
    if holder:
        return Person(holder)
    raise ApiError("forbidden", "This key does not work. Copy all of it. A key begins with skk_.")


def sign_out(request: Request) -> Response:
    browser.require_own_page(request)
    sign_ins.close_session(browser.read_cookie(request, browser.SESSION))
    return browser.redirect(browser.SIGN_IN, browser.cookie(request, browser.SESSION, "", 0))
