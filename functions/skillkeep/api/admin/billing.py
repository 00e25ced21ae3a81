"""Usage line by line, for one organisation or all of them, to be added up into an invoice."""

import datetime
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NotRequired, Self

from pydantic import model_validator
from typing_extensions import TypedDict

from skillkeep.api.admin.orgs import InOrg, names_another_org
from skillkeep.calls.caller import Caller
from skillkeep.inputs import Cursor, Flag, from_cursor, to_cursor
from skillkeep.runs import states
from skillkeep.store.accounts import accounts
from skillkeep.store.runs import usage
from skillkeep.text import paths

_PAGE = 2_000
_AS_COUNTED = (
    *("conversations", "runs", "fetches", "declined", "estimatedTokens"),
    *("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"),
)
_ENDINGS = ("completed", "truncated", "cancelled")


class ListUsage(InOrg):
    all_orgs: Flag = False
    first_day: datetime.date
    last_day: datetime.date
    cursor: Cursor | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError("the last day comes before the first")
        if self.all_orgs and self.org:
            raise ValueError("give org or allOrgs, not both")
        return self


class UsageLine(TypedDict):
    org: str
    # The day on which the organisation was removed.
    removed: str | None
    day: str
    skill: str
    path: str
    key: str
    keyLabel: str
    counts: dict[str, int]


class UsageLines(TypedDict):
    lines: list[UsageLine]
    nextCursor: NotRequired[str]


def reaches_beyond(own: str, asked: ListUsage) -> bool:
    return asked.all_orgs or names_another_org(own, asked)


def list_usage(caller: Caller, asked: ListUsage) -> UsageLines:
    """Lists the usage of a period, for invoices."""
    found = list(islice(_lines(caller, asked), _PAGE))
    name = None if asked.all_orgs else asked.org or caller.org.name
    page: UsageLines = {"lines": [_shown(line) for _, line in found if name in (None, line.org)]}
    if len(found) == _PAGE:
        owner, last = found[-1]
        page["nextCursor"] = to_cursor("lines", f"{owner} {last.position}")
    return page


def _owners(caller: Caller, asked: ListUsage) -> list[str]:
    """Returns whose usage to read. Only the operator sees an earlier organisation of that name."""
    if asked.all_orgs:
        return sorted([usage.REMOVED, *(org.name for org in accounts.list_orgs())])
    name = asked.org or caller.org.name
    if name == caller.org.name:
        return [name]
    removed = (line.org for line in usage.lines_after(usage.REMOVED, ""))
    if not accounts.get_org(name) and name not in removed:
        raise accounts.no_such_org()
    return sorted([usage.REMOVED, name])


def _lines(caller: Caller, asked: ListUsage) -> Iterator[tuple[str, usage.Line]]:
    reached, _, position = (from_cursor("lines", asked.cursor) or "").partition(" ")
    for owner in (owner for owner in _owners(caller, asked) if owner >= reached):
        states.settle(owner)
        lines = usage.lines_after(owner, position if owner == reached else str(asked.first_day))
        for line in takewhile(lambda line: line.day <= str(asked.last_day), lines):
            yield owner, line


def _shown(line: usage.Line) -> UsageLine:
    counts, ended = line.counts, sum(line.outcomes.values())
    endings = {ending: line.outcomes[ending] for ending in _ENDINGS}
    cached = counts["cacheReadTokens"] + counts["cacheWriteTokens"]
    return {
        "org": line.org,
        "removed": line.removed or None,
        "day": line.day,
        "skill": paths.name_of(line.path),
        "path": line.path,
        "key": line.key_id,
        "keyLabel": line.key_label,
        "counts": {
            **{name: counts[name] for name in _AS_COUNTED},
            **endings,
            "failed": ended - sum(endings.values()),
            "uncachedInputTokens": counts["inputTokens"] - cached,
        },
    }
