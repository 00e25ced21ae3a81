"""The screens for keys, connections, hosts' set-ups and connectors, and for organisations."""

from typing import Any

from skillkeep import limits
from skillkeep.api.console.viewer import Screen, Viewer
from skillkeep.calls.http import Response
from skillkeep.errors import not_found
from skillkeep.store.library import catalog
from skillkeep.text import paths
from skillkeep.text.times import iso_time

# The shared paths to choose from. Beyond this, the rest is typed.
_CHOICES = 200
# The field, its label, and its highest value. One that has none can be left empty.
_LIMITS = [
    ("runsPerMinute", "Runs a minute", limits.RUNS_PER_MINUTE),
    ("tokensPerDay", "Tokens a day", limits.TOKENS_PER_DAY),
    ("tokensPerMonth", "Tokens a month", None),
    ("maxBytes", "Megabytes of documents and skills", None),
    ("maxSeconds", "Seconds for one run", limits.RUN_SECONDS),
    ("maxTokens", "Tokens for one run", limits.RUN_TOKENS),
    ("maxSteps", "Steps for one run", limits.RUN_STEPS),
    ("keepDays", "Days for which a run is kept", limits.KEEP_DAYS),
]


def _access(viewer: Viewer) -> Response:
    org, query = viewer.query("org"), viewer.query("q")
    managed: dict[str, Any] = {"keys": None}
    if org or viewer.may("admin", "operator"):
        every = viewer.ask("list_keys", org=org)["keys"]
        matching = [k for k in every if query.casefold() in f"{k['id']} {k['label']}".casefold()]
        matching.sort(key=lambda key: key["active"])
        managed = {
            "keys": viewer.slice_of(matching[::-1], org=org, q=query),
            "again": next((key for key in every if key["id"] == viewer.query("again")), None),
            "connectors": viewer.ask("list_connectors", org=org)["connectors"],
        }
    return viewer.page(
        "access.html",
        org=org,
        connections=None if org else viewer.ask("list_connections")["connections"],
        own_end=viewer.me.key.expires_at and iso_time(viewer.me.key.expires_at),
        at_once=limits.INVITATIONS,
        **managed,
    )


def _organisations(viewer: Viewer) -> Response:
    query = viewer.query("q")
    matching = [org for org in viewer.ask("list_orgs")["orgs"] if query.lower() in org["name"]]
    return viewer.page("organisations.html", found=viewer.slice_of(matching, q=query))


def _shared_choices(given: list[str]) -> list[tuple[str, bool]]:
    """Returns the shared paths to choose from, each with whether it is a collection."""
    skills = {one.skill.path for one in catalog.every_skill(catalog.SHARED)}
    collections = {folder for path in skills for folder in paths.ancestors(path)}
    outer_first = sorted(skills | collections, key=lambda path: (path.count("/"), path))
    choices = {*outer_first[:_CHOICES], *given} - {"", "/", "/shared"}
    return [(path, path in collections) for path in sorted(choices, key=lambda p: p.split("/"))]


def _organisation(viewer: Viewer) -> Response:
    orgs = {org["name"]: org for org in viewer.ask("list_orgs")["orgs"]}
    if (org := orgs.get(viewer.query("org"))) is None:
        raise not_found()
    choices = _shared_choices(org["shared"])
    return viewer.page("organisation.html", org=org, choices=choices, limits=_LIMITS)


SCREENS: dict[str, Screen] = {
    "access": _access,
    "organisations": _organisations,
    "organisation": _organisation,
}
