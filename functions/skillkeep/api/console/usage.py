"""The usage screen, and its CSV."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

from skillkeep.api.admin import totals
from skillkeep.api.console.viewer import Screen, Viewer
from skillkeep.calls.http import Response
from skillkeep.errors import not_found

_ROWS_SHOWN = 50


def _month(viewer: Viewer, today: date) -> tuple[date, date]:
    try:
        first = date.fromisoformat(viewer.query("month", f"{today:%Y-%m}") + "-01")
    except ValueError:
        raise not_found() from None
    if not 2000 <= first.year <= today.year:
        raise not_found()
    return totals.days_of(first)


def _fetch(viewer: Viewer, **asked: Any) -> dict[str, Any]:
    usage: dict[str, Any] = viewer.ask("list_usage", **asked)
    page = usage
    while cursor := page.get("nextCursor"):
        page = viewer.ask("list_usage", **asked, cursor=cursor)
        usage["lines"] += page["lines"]
    return usage


def _csv(usage: dict[str, Any], groups: list[str], name: str) -> Response:
    if not {*groups} <= totals.GROUPS.keys():
        raise not_found()
    headers = {"Content-Disposition": f'attachment; filename="{name}-by-{"-".join(groups)}.csv"'}
    # Without the mark, Excel takes it for another encoding.
    text = "\ufeff" + totals.as_csv(usage, groups)
    return Response(200, text, "text/csv; charset=utf-8", headers)


def _days(used: list[totals.Total], first: date, last: date) -> list[tuple[str, dict[str, int]]]:
    """Returns what the charts show of each day of the month."""
    nothing = {"runs": 0, "failed": 0, "tokens": 0}
    by_day = {one["day"]: {**one, "tokens": totals.tokens_in(one)} for one in used}
    days = (first.replace(day=number) for number in range(1, last.day + 1))
    return [(f"{day.day} {day:%b}", by_day.get(str(day), nothing)) for day in days]


def _usage(viewer: Viewer) -> Response:
    org, today = viewer.query("org"), datetime.now(UTC).date()
    first, last = _month(viewer, today)
    is_all = viewer.may("operator") and not org
    usage = _fetch(viewer, org=org, allOrgs=is_all, firstDay=str(first), lastDay=str(last))
    if groups := viewer.query("csv"):
        whose = "all" if is_all else org or viewer.me.org.name
        return _csv(usage, groups.split(","), f"usage-{whose}-{first:%Y-%m}")
    by = {
        group: sorted(totals.add_up(usage, [group]), key=totals.tokens_in, reverse=True)
        for group in totals.GROUPS
    }
    is_now = first <= today <= last
    return viewer.page(
        "usage.html",
        org=org,
        is_all=is_all,
        is_now=is_now,
        month=first,
        before=first - timedelta(1),
        after=last < today and last + timedelta(1),
        total=totals.whole(usage, []),
        by=by,
        most_rows=_ROWS_SHOWN,
        days=_days(by["day"], first, last),
        cost=totals.cost_in_words,
        tokens=totals.tokens_in,
        recent=_recent(viewer, org) if is_now and not is_all else None,
    )


def _recent(viewer: Viewer, org: str) -> dict[str, Any] | None:
    """Returns a page of runs with the labels of their keys. A removed organisation has none."""
    if (listed := viewer.ask_if_allowed("list_runs", org=org)) is None:
        return None
    labels = {key["id"]: key["label"] for key in viewer.ask("list_keys", org=org)["keys"]}
    return {**viewer.slice_of(listed["runs"], org=org), "labels": labels}


SCREENS: dict[str, Screen] = {"usage": _usage}
