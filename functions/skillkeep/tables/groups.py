"""Subtotals that no word names, as in a pivot table, where a group's name stands above its rows."""

import math
from collections.abc import Sequence
from itertools import accumulate, takewhile

from skillkeep.tables.grid import Line

# For each column of numbers, by place, its value in each row. An empty cell is 0.
Amounts = dict[int, list[float]]
# A subtotal's index, and how many rows it sums.
_Group = tuple[int, int]

_DEEPEST = 3
# Without a stated total, so many rows and digits must agree to rule out chance. One less of each
# leaves a doubt.
_ENOUGH_ROWS, _ENOUGH_DIGITS = 5, 4
_LONGEST_RUN, _SAMPLE = 30, 200


def agree(stated: float, sum_: float) -> bool:
    return math.isclose(stated, sum_, abs_tol=0.011)


def by_levels(lines: list[Line], amounts: Amounts) -> tuple[set[int], set[int]]:
    """Returns the rows that sum the deeper ones beside them, and those that only head such rows."""
    totals: set[int] = set()
    doubtful: set[int] = set()
    if not any(line.level for line in lines):
        return totals, doubtful
    for at in range(len(lines)):
        stated = [column for column in amounts.values() if column[at]]
        below, above = (_parts(lines, at, side) for side in (len(lines), -1))
        if stated and any(
            parts and 2 * sum(agree(c[at], sum(c[n] for n in parts)) for c in stated) >= len(stated)
            for parts in (below, above)
        ):
            totals.add(at)
        elif stated and below:
            doubtful.add(at)
    return totals, doubtful


def _parts(lines: list[Line], at: int, end: int) -> list[int]:
    """Returns the rows of the next level, from the one at `at` towards `end`."""
    step = 1 if end > at else -1
    rows = range(at + step, end, step)
    deeper = list(takewhile(lambda n: lines[n].level > lines[at].level, rows))
    level = min((lines[n].level for n in deeper), default=0)
    return [n for n in deeper if lines[n].level == level]


def by_sums(values: list[float], stated_totals: Sequence[float]) -> tuple[set[int], set[int]]:
    """Returns the subtotals of a column that is all groups, as certain ones or as doubtful ones."""
    whole = sum(values)
    is_all_data = any(agree(total, whole) for total in stated_totals)
    for rows in (range(len(values)), range(len(values))[::-1]):  # Above their groups, or below.
        ordered = values[:: rows.step]
        sums = [0.0, *(round(one, 3) for one in accumulate(ordered))]
        for depth in range(1, _DEEPEST + 1):
            groups = _groups(ordered, sums, range(len(values)), depth) or []
            found = {rows[at] for at, _ in groups}
            # A row that equals the next one proves nothing.
            proofs = [(ordered[at], size) for at, size in groups if size > 1]
            if proofs and any(agree(total * (depth + 1), whole) for total in stated_totals):
                return found, set()
            spare = min(
                sum(size for _, size in proofs) - _ENOUGH_ROWS,
                sum(map(_digits, {value for value, _ in proofs})) - _ENOUGH_DIGITS,
            )
            if spare >= -1 and not is_all_data:
                return (found, set()) if spare >= 0 else (set(), found)
    return set(), set()


def _groups(values: list[float], sums: list[float], rows: range, depth: int) -> list[_Group] | None:
    """Returns None unless the rows are nothing but groups, with subtotals on `depth` levels."""
    groups: list[_Group] = []
    at = rows.start
    while depth and at < rows.stop:
        if not values[at]:
            at += 1
            continue
        # Each level below a subtotal adds up to it once.
        wanted = round(sums[at + 1] + depth * values[at], 3)
        try:
            end = sums.index(wanted, at + 2, rows.stop + 1)
        except ValueError:
            return None
        if (inner := _groups(values, sums, range(at + 1, end), depth - 1)) is None:
            return None
        groups += [(at, end - at - 1 - len(inner)), *inner]
        at = end
    return groups


def by_runs(values: list[float]) -> set[int]:
    """Returns the rows that sum those just above them, if that explains half of the column.

    Accounts are like this, with names such as "Revenue" or "Net". It is too little for a proof.
    """
    found: set[int] = set()
    explained: set[int] = set()
    starts: dict[float, int] = {}
    above = 0.0
    for at, value in enumerate(values):
        if at == _SAMPLE and 2 * len(explained) < at:
            return set()
        start = starts.get(round(above - value, 2), at)
        parts = set(values[start:at]) - {0} if at - start <= _LONGEST_RUN else ()
        # Amounts of both signs reach almost any sum by chance.
        if abs(value) >= 100 and len(parts) > 1 and all(part * value > 0 for part in parts):
            found.add(at)
            explained.update(range(start, at + 1))
        starts[round(above, 2)] = at
        above += value
    digits = sum(map(_digits, {values[at] for at in found}))
    is_telling = digits >= _ENOUGH_DIGITS - 1 and 2 * len(explained) >= len(values)
    return found if is_telling else set()


def _digits(value: float) -> int:
    return len(f"{abs(value):.3f}".replace(".", "").strip("0"))
