"""Adds up the lines of `list_usage`, for the command line and the console alike."""

import calendar
import csv
import io
import math
from collections import Counter, defaultdict
from datetime import date
from typing import Any

from skillkeep.documents import formula_cells
from skillkeep.text.controls import harmless

Total = dict[str, Any]

# The columns that each way of grouping gives.
GROUPS = {
    "org": ("org",),
    "skill": ("skill", "path"),
    "key": ("key", "keyLabel"),
    "day": ("day",),
    "model": ("model",),
}
_COUNTS = (
    *("conversations", "runs", "completed", "truncated", "cancelled", "failed"),
    *("inputTokens", "uncachedInputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"),
    *("fetches", "estimatedTokens", "declined"),
)
_COSTS = ("estimatedCost", "pricedCost", "unpricedTokens", "pricesAsOf")


def days_of(month: date) -> tuple[date, date]:
    """Returns the first and last day of a date's month."""
    _, length = calendar.monthrange(month.year, month.month)
    return month.replace(day=1), month.replace(day=length)


def columns_of(groups: list[str]) -> list[str]:
    return [column for group in groups for column in GROUPS[group]]


def counts_of(groups: list[str]) -> list[str]:
    """Names the counts that the totals have. A run may use two models, so a model has no runs."""
    return [name for name in _COUNTS if "model" not in groups or name.endswith("Tokens")]


def add_up(usage: dict[str, Any], groups: list[str]) -> list[Total]:
    """Returns a total for each group in which something was used."""
    # Only lines with runs have the key's label.
    labels = {line["key"]: line["keyLabel"] for line in usage["lines"] if line["keyLabel"]}
    columns, grouped = columns_of(groups), defaultdict(list)
    for line in usage["lines"]:
        org = f"{line['org']} (removed {line['removed']})" if line["removed"] else line["org"]
        named = {**line, "org": org, "keyLabel": labels.get(line["key"], "")}
        by_model = ({**named, **part, "models": [part]} for part in line["models"])
        for one in by_model if "model" in groups else [named]:
            grouped[tuple(one[column] for column in columns)].append(one)
    return [
        {**dict(zip(columns, values, strict=True)), **whole({**usage, "lines": lines}, groups)}
        for values, lines in sorted(grouped.items())
        if any(any(line["counts"].values()) for line in lines)
    ]


def whole(usage: dict[str, Any], groups: list[str]) -> Total:
    """Returns the total of all lines, with its cost if they came with prices."""
    counts = Counter[str]()
    for line in usage["lines"]:
        counts.update(line["counts"])
    total: Total = {name: counts[name] for name in counts_of(groups)}
    if "pricesAsOf" not in usage:
        return total
    parts = [part for line in usage["lines"] for part in line["models"]]
    costs = [part["estimatedCost"] for part in parts if part["estimatedCost"] is not None]
    unpriced = sum(tokens_in(part["counts"]) for part in parts if part["estimatedCost"] is None)
    cost = round(math.fsum(costs), 6)
    return total | {
        "estimatedCost": None if unpriced else cost,
        "pricedCost": None if unpriced and not costs else cost,
        "unpricedTokens": unpriced,
        "pricesAsOf": usage["pricesAsOf"],
    }


def tokens_in(counts: dict[str, int]) -> int:
    return counts["inputTokens"] + counts["outputTokens"]


def cost_in_words(total: Total) -> str:
    cost = total["pricedCost"]
    if cost is None:
        return "no price"
    if total["unpricedTokens"]:
        return f"over ${math.floor(round(100 * cost, 4)) / 100:,.2f}"
    return "under $0.01" if tokens_in(total) and cost < 0.01 else f"${cost:,.2f}"


def as_csv(usage: dict[str, Any], groups: list[str]) -> str:
    columns = [*columns_of(groups), *counts_of(groups), *_COSTS * ("pricesAsOf" in usage)]
    written = io.StringIO()
    writer = csv.writer(written, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(total[name]) for name in columns] for total in add_up(usage, groups))
    return formula_cells.defused(written.getvalue(), ",")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}"
    return "" if value is None else harmless(str(value))
