"""The console's Lambda."""

from typing import Any

from skillkeep.api.console import (
    access,
    assets,
    browser,
    earlier,
    files,
    pages,
    releases,
    removed,
    reports,
    runs,
    skills,
    usage,
)
from skillkeep.api.console.viewer import API, Screen, Viewer
from skillkeep.calls import http
from skillkeep.calls.caller import Caller, EndedError, authenticate
from skillkeep.calls.http import Request, Response, json_response
from skillkeep.errors import ApiError, not_found
from skillkeep.store.accounts import sign_ins
from skillkeep.store.accounts.accounts import credential_in
from skillkeep.threads import within

_DO = "/console/do/"
_SCREENS: dict[str, Screen] = {
    f"/console/{name}": screen
    for module in (skills, removed, releases, files, earlier, runs, access, usage)
    for name, screen in module.SCREENS.items()
}
# What its forms may call.
ACTIONS = {
    **{one.name: one for one in (reports.SHOW_REPORT, *runs.ACTIONS)},
    **{
        name: API[name]
        for name in (
            *("start_publish", "start_put_data", "remove_data", "restore_data"),
            *("commit_job", "get_job"),
            *("rollback_skill", "suspend_skill", "resume_skill", "remove_skill", "restore_skill"),
            *("create_key", "revoke_key", "add_connector", "test_connector", "remove_connector"),
            *("invite", "invite_again", "end_connection"),
            *("create_org", "set_org", "suspend_org", "resume_org"),
            *("release_skill", "reject_skill", "tailor_skill"),
            *("start_upload", "cancel_run", "rate_run"),
        )
    },
}
# The page shows what these answer, each by its template.
_SHOWN = {
    **{name: name for name in ("create_key", "add_connector", "test_connector", "rate_run")},
    **{name: name for name in ("show_report", "show_turns")},
    **dict.fromkeys(("invite", "invite_again"), "invite"),
    **dict.fromkeys(("set_org", "tailor_skill", "release_skill", "reject_skill"), "warnings"),
}


def _viewer(request: Request) -> Viewer:
    call = request.call
    call.credential = credential_in(token := browser.read_cookie(request, browser.SESSION))
    call.audience = browser.console_url(request)

    def signed_in() -> Caller:
        sign_ins.note_use(me := authenticate(call), me.parent, token)
        return me

    return Viewer(request, within(http.ANSWER_SECONDS, signed_in))


def _show(request: Request) -> Response:
    viewer = None
    try:
        viewer = _viewer(request)
        if request.path.rstrip("/") == "/console":
            return browser.redirect(next(iter(viewer.sections.values())))
        if request.path not in _SCREENS:
            raise not_found()
        request.call.log["tool"] = f"console:{request.path.rpartition('/')[2]}"
        return _SCREENS[request.path](viewer)
    except Exception as error:
        if isinstance(error, ApiError) and error.code == "unauthorized":
            request.call.log["outcome"] = error.code
            wanted = pages.link(request.path, **request.query)
            return browser.redirect(pages.link(browser.SIGN_IN, next=wanted))
        return pages.error_page(error, request.call, **({"viewer": viewer} if viewer else {}))


def _do(request: Request) -> dict[str, Any]:
    browser.require_own_page(request)
    viewer, name = _viewer(request), request.path.removeprefix(_DO)
    # A page that is still open must not send one client's files to another.
    if request.headers.get("skillkeep-org") != viewer.me.org.name:
        message = "You have since signed in to another organisation, so nothing was done."
        raise ApiError("conflict", message)
    if name not in ACTIONS:
        raise not_found()
    request.call.log["tool"] = f"console:{name}"
    result = http.invoke_in_time(ACTIONS[name], request.call, request.json())
    if name in _SHOWN:
        return {"html": pages.render(f"results/{_SHOWN[name]}.html", viewer=viewer, result=result)}
    return {"result": result}


def _respond(request: Request) -> Response:
    if request.method == "GET":
        is_asset = request.path.startswith(assets.PREFIX)
        return assets.serve(request.path) if is_asset else _show(request)
    if request.method != "POST":
        raise not_found("No route has this method and path.")
    try:
        return json_response(_do(request))
    except Exception as error:
        known = http.as_api_error(error, request.call)
        if isinstance(known, EndedError) and known.key.invitation:
            # The page would ask them to sign in again, which they cannot.
            known = ApiError("forbidden", known.message)
        body = {**http.error_body(known, request.call), "message": pages.in_plain_words(known)}
        return json_response(body, known.status)


handler = http.lambda_handler("console", _respond)
