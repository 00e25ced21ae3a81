"""Usage line by line, for one organisation or all of them, to be added up into an invoice."""

import datetime
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NotRequired, Self

from pydantic import model_validator
from typing_extensions import TypedDict

from skillkeep.api.admin import prices
from skillkeep.api.admin.orgs import InOrg, names_another_org
from skillkeep.calls.caller import Caller
from skillkeep.inputs import Cursor, Flag, from_cursor, to_cursor
from skillkeep.runs import states
from skillkeep.store.accounts import accounts
from skillkeep.store.runs import usage
from skillkeep.store.runs.runs import Tariff
from skillkeep.text import paths

_PAGE = 2_000
_AS_COUNTED = ("conversations", "runs", "fetches", "declined")
_TOKENS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens", "estimatedTokens")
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


class ModelUsage(TypedDict):
    # Empty for what an earlier release counted. Long prompts make a further part of one model.
    model: str
    counts: dict[str, int]
    # For the operator alone: in dollars, or None if the model has no known price.
    estimatedCost: NotRequired[float | None]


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
    # The same tokens, in parts.
    models: list[ModelUsage]


class UsageLines(TypedDict):
    lines: list[UsageLine]
    # For the operator alone: the date of the price list.
    pricesAsOf: NotRequired[str]
    nextCursor: NotRequired[str]


def reaches_beyond(own: str, asked: ListUsage) -> bool:
    return asked.all_orgs or names_another_org(own, asked)


def list_usage(caller: Caller, asked: ListUsage) -> UsageLines:
    """Lists the usage of a period, for invoices."""
    found = list(islice(_lines(caller, asked), _PAGE))
    name = None if asked.all_orgs else asked.org or caller.org.name
    is_priced = caller.key.has("operator")
    page: UsageLines = {
        "lines": [_shown(line, is_priced) for _, line in found if name in (None, line.org)]
    }
    if is_priced:
        page["pricesAsOf"] = prices.AS_OF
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


def _tokens(counts: Counter[str]) -> dict[str, int]:
    cached = counts["cacheReadTokens"] + counts["cacheWriteTokens"]
    uncached = counts["inputTokens"] - cached
    return {**{name: counts[name] for name in _TOKENS}, "uncachedInputTokens": uncached}


def _models(line: usage.Line, is_priced: bool) -> Iterator[ModelUsage]:
    unrecorded = line.counts - sum(line.by_tariff.values(), Counter[str]())
    for tariff, counts in [*sorted(line.by_tariff.items()), (Tariff("", "", 0), unrecorded)]:
        part: ModelUsage = {"model": tariff.model, "counts": _tokens(counts)}
        if not any(part["counts"].values()):
            continue
        if is_priced:
            part["estimatedCost"] = prices.cost_of(tariff, line.day, part["counts"])
        yield part


def _shown(line: usage.Line, is_priced: bool) -> UsageLine:
    counts, ended = line.counts, sum(line.outcomes.values())
    endings = {ending: line.outcomes[ending] for ending in _ENDINGS}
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
            **_tokens(counts),
        },
        "models": list(_models(line, is_priced)),
    }
