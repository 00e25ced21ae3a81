"""What a publish or an upload tells its author."""

from collections import Counter
from functools import partial
from typing import Any, Literal, NamedTuple


class Problem(NamedTuple):
    severity: Literal["error", "warning"]
    file: str
    message: str
    line: int | None = None
    hint: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


error = partial(Problem, "error")
warning = partial(Problem, "warning")


def without_repeats(
    rows: list[dict[str, Any]],
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Takes the repeated warnings out of a report's rows. Gives each once, with its `count`."""
    warnings = [one for row in rows for one in row["problems"] if one["severity"] == "warning"]
    counts = Counter(one["message"] for one in warnings)
    repeated: dict[str, dict[str, Any]] = {}
    for one in warnings:
        if (count := counts[one["message"]]) > 1:
            repeated.setdefault(one["message"], {**one, "count": count})

    def own(row: dict[str, Any]) -> list[dict[str, Any]]:
        problems = row["problems"]
        return [p for p in problems if p["severity"] == "error" or p["message"] not in repeated]

    return [{**row, "problems": own(row)} for row in rows], list(repeated.values())
