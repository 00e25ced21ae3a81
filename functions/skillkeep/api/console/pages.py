"""HTML pages. Templates escape what they are given, and the policy allows only our own files."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from skillkeep import hints
from skillkeep.api.console import assets
from skillkeep.calls.caller import Call, EndedError
from skillkeep.calls.http import Response, as_api_error
from skillkeep.errors import ApiError
from skillkeep.text.times import day_in_words

_POLICY = {
    "default-src": "'none'",
    "script-src": f"'self' {assets.INLINE_SCRIPT_HASH}",
    "style-src": "'self'",
    "img-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
_MISSING = "This is not here. It may have been removed, or your sign-in may not cover it."
_NO_MODEL = "The model is not available, so skills cannot run. Tell whoever operates this server."
_BY_CODE = {
    "unauthorized": "Your session has ended. Sign in again.",
    "not_found": _MISSING,
    "unknown_skill": _MISSING,
    "skill_sealed": "This is a server skill. It can be run, and its files are never shown.",
    "skill_exposed": "This skill does not run on the server. Agents read it and follow it.",
    "cancelled": "You stopped this run.",
    "llm_unavailable": _NO_MODEL,
    "registry_unavailable": "The server did not answer in time. Try again in a few seconds.",
    "internal_error": "Something went wrong on the server. Try again, or tell whoever operates it.",
}


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, safe='/', quote_via=quote)}" if given else path


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def _moment(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time):%d %b %Y, %H:%M} UTC".lstrip("0")


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(link=link, asset=assets.url, inline_script=assets.INLINE_SCRIPT)
_templates.filters.update(
    number="{:,.0f}".format, day=day_in_words, count=_count, moment=_moment, worded=hints.worded
)


def render(template: str, /, **facts: Any) -> str:
    return _templates.get_template(template).render(facts)


def page(
    template: str, status: int = 200, /, policy: Mapping[str, str] | None = None, **facts: Any
) -> Response:
    """Renders a page. `policy` changes content security directives, or with "" drops them."""
    directives = {**_POLICY, **(policy or {})}
    headers = {
        "Content-Security-Policy": "; ".join(f"{k} {v}" for k, v in directives.items() if v),
        "Referrer-Policy": "same-origin",
        "X-Frame-Options": "DENY",
    }
    return Response(status, render(template, **facts), "text/html; charset=utf-8", headers)


def in_plain_words(error: ApiError) -> str:
    """Words an error for a page. Where its message speaks to a program, its code has others."""
    worded = hints.worded(error.body(), "console")
    has_advice_for_a_page = worded != error.message or isinstance(error, EndedError)
    return worded if has_advice_for_a_page else _BY_CODE.get(error.code, worded)


def error_page(error: Exception, call: Call, **facts: Any) -> Response:
    known = as_api_error(error, call)
    reference = call.request_id if known.status >= 500 else ""
    return page(
        "error.html", known.status, problem=in_plain_words(known), reference=reference, **facts
    )
