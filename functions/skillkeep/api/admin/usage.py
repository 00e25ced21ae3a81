"""What an organisation has used."""

import time
from collections import Counter
from itertools import groupby, islice, takewhile
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep.api.admin import exposure
from skillkeep.api.admin.orgs import InOrg, administered
from skillkeep.calls.caller import Caller
from skillkeep.inputs import NUMBER, Cursor, Text, from_cursor, to_cursor
from skillkeep.limits import DAY
from skillkeep.runs import answers, states
from skillkeep.store.accounts import accounts
from skillkeep.store.library import catalog
from skillkeep.store.library.catalog import SHARED
from skillkeep.store.runs import history, usage
from skillkeep.store.runs.quotas import day_of
from skillkeep.text import paths
from skillkeep.text.times import iso_time
from skillkeep.threads import side_by_side

_PAGE = 2_000


class LastDays(InOrg):
    days: Annotated[int, Field(ge=1, le=3_660), NUMBER] = 31

    @property
    def first_day(self) -> str:
        return day_of(time.time() - (self.days - 1) * DAY)


class Unused(TypedDict):
    unused: list[str]


class GetUsage(LastDays):
    cursor: Cursor | None = None


class DayOfSkill(TypedDict):
    day: str
    skill: str
    path: str
    runs: int
    outcomes: dict[str, int]
    declined: int
    inputTokens: int
    outputTokens: int
    cacheReadTokens: int
    cacheWriteTokens: int


class Fetches(TypedDict):
    day: str
    skill: str
    path: str
    fetches: int


class UsagePage(TypedDict):
    org: str
    usage: list[DayOfSkill]
    fetches: list[Fetches]
    # On the first page.
    exposure: list[exposure.ExposureShown]
    nextCursor: NotRequired[str]


class ListRuns(InOrg):
    # A name or a path.
    skill: Text | None = None
    days: Annotated[int, Field(ge=1, le=history.DAYS), NUMBER] = history.DAYS
    cursor: Cursor | None = None


class RunShown(answers.RunUsage):
    runId: str
    startedAt: str
    keyId: str
    skill: str
    path: str
    revision: int
    status: answers.EndedStatus | Literal["running"]
    # `completed`, `running`, or an error code.
    outcome: str
    reason: str | None
    withheld: int
    declined: bool


class RunPage(TypedDict):
    runs: list[RunShown]
    nextCursor: NotRequired[str]


def get_usage(caller: Caller, asked: GetUsage) -> UsagePage:
    """Gets the usage of the last days."""
    org = administered(caller, asked.org)
    states.settle(org.name)
    after = from_cursor("usage", asked.cursor) or asked.first_day
    grouped = groupby(usage.lines_after(org.name, after), key=lambda line: (line.day, line.path))
    rows = [_over_all_keys(*where, list(lines)) for where, lines in islice(grouped, _PAGE)]
    page: UsagePage = {
        "org": org.name,
        "usage": [runs for runs, _ in rows if runs["runs"]],
        "fetches": [fetches for _, fetches in rows if fetches["fetches"]],
        "exposure": [] if asked.cursor else exposure.shown(caller, org),
    }
    if len(rows) == _PAGE:
        last, _ = rows[-1]
        page["nextCursor"] = to_cursor("usage", usage.after_skill(last["day"], last["path"]))
    return page


def list_unused(caller: Caller, asked: LastDays) -> Unused:
    """Lists the paths of the skills that nobody has run or fetched in the last days.

    In the operator's own organisation, a shared skill counts as used if any client used it.
    """
    org = administered(caller, asked.org)

    def used_by(name: str) -> set[str]:
        lines = usage.lines_after(name, asked.first_day)
        return {line.path for line in lines if line.counts["runs"] or line.counts["fetches"]}

    used = used_by(org.name)
    if caller.key.has("operator") and org.name == caller.org.name:
        by_clients = side_by_side(used_by, [one.name for one in accounts.list_orgs()])
        used.update(p for some in by_clients for p in some if paths.is_within(p, "/shared"))
    every = (one.skill.path for name in (org.name, SHARED) for one in catalog.every_skill(name))
    given = (path for path in every if paths.is_within_any(path, ["/skills", *org.shared]))
    return {"unused": sorted(path for path in given if path not in used and caller.covers(path))}


def _over_all_keys(day: str, path: str, lines: list[usage.Line]) -> tuple[DayOfSkill, Fetches]:
    counts = sum((line.counts for line in lines), Counter[str]())
    outcomes = sum((line.outcomes for line in lines), Counter[str]())
    if unfinished := counts["runs"] - outcomes.total():
        outcomes["unfinished"] = unfinished
    skill = paths.name_of(path)
    of_runs: DayOfSkill = {
        "day": day,
        "skill": skill,
        "path": path,
        "runs": counts["runs"],
        "outcomes": dict(outcomes),
        "declined": counts["declined"],
        "inputTokens": counts["inputTokens"],
        "outputTokens": counts["outputTokens"],
        "cacheReadTokens": counts["cacheReadTokens"],
        "cacheWriteTokens": counts["cacheWriteTokens"],
    }
    return of_runs, {"day": day, "skill": skill, "path": path, "fetches": counts["fetches"]}


def list_runs(caller: Caller, asked: ListRuns) -> RunPage:
    """Lists runs without their requests or answers. Those going come first, then the newest."""
    org, since = administered(caller, asked.org).name, time.time() - asked.days * DAY
    after = from_cursor("runs", asked.cursor)
    going = [] if after else list(map(history.line_of, states.settle(org)))
    recent = takewhile(lambda line: line.created_at >= since, history.newest_first(org, after))
    ended = list(islice(recent, _PAGE))
    # One that has just ended is in both, and its later line counts.
    lines = {line.position: line for line in (*sorted(going, key=lambda one: one.position), *ended)}
    shown = map(_shown, lines.values())
    page: RunPage = {"runs": [r for r in shown if asked.skill in (None, r["skill"], r["path"])]}
    if len(ended) == _PAGE:
        page["nextCursor"] = to_cursor("runs", ended[-1].position)
    return page


def _shown(line: history.RunLine) -> RunShown:
    outcome = line.outcome
    return {
        "runId": line.id,
        "startedAt": iso_time(line.created_at),
        "keyId": line.key_id,
        "skill": paths.name_of(line.path),
        "path": line.path,
        "revision": line.revision,
        "status": answers.status_of(outcome) if outcome else "running",
        "outcome": outcome.counted_as if outcome else "running",
        "reason": outcome.reason if outcome and not outcome.is_servers_fault else None,
        "withheld": line.withheld,
        "declined": line.declined,
        **answers.usage_of(line.usage, line.seconds),
    }
