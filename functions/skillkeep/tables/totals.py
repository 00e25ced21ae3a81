"""Which rows are totals. A row is one only on evidence: a formula, the file's structure, or sums.

A firm may be called Total, and a small number may equal those above it by chance.
"""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from skillkeep.errors import quoted
from skillkeep.tables import groups, labels
from skillkeep.tables.columns import Column, date_readings, number_readings
from skillkeep.tables.grid import Cell, Line
from skillkeep.tables.groups import Amounts, agree

_Verdict = Literal["total", "data", "does not add up", "unconfirmed", "derived"]
# How far a row that is called a total may be off, since its parts were rounded.
_ROUNDING = 0.005
_COLUMNS_NAMED = 3


@dataclass
class Totals:
    certain: list[Line] = field(default_factory=list)
    # These three are kept as data.
    derived: list[Line] = field(default_factory=list)
    not_adding_up: list[Line] = field(default_factory=list)
    unconfirmed: list[Line] = field(default_factory=list)
    # A sentence, if the table's stated total is not the sum of its rows.
    disagreement: str = ""


class _Sums(NamedTuple):
    """Of some rows of data, by place."""

    rows: int
    sums: dict[int, float]

    def since(self, start: "_Sums") -> "_Sums":
        return _Sums(self.rows - start.rows, {p: s - start.sums[p] for p, s in self.sums.items()})


def among(body: list[Line], suspected: list[Line], columns: dict[int, Column]) -> Totals:
    """`columns`, by place, are typed without the `suspected` rows."""
    amounts = {
        place: _amounts(body, place, column)
        for place, column in columns.items()
        if column.type in ("integer", "real")
    }
    numbers = {line.number for line in suspected}
    suspects = {at for at, line in enumerate(body) if line.number in numbers}
    table = _Table(body, amounts, suspects)
    verdicts = table.verdicts()

    def judged(verdict: _Verdict) -> list[Line]:
        return [body[at] for at in sorted(verdicts) if verdicts[at] == verdict]

    disagreement = _disagreement(body, amounts, verdicts, table.named, columns)
    doubts = judged("derived"), judged("does not add up"), judged("unconfirmed")
    return Totals(judged("total"), *doubts, disagreement)


def _amounts(body: list[Line], place: int, column: Column) -> list[float]:
    way, known = next(iter(column.ways.items()))

    def amount(cell: Cell) -> float:
        if cell in known:
            return float(known[cell] or 0)
        readings = number_readings(cell)
        return float(readings.get(way, next(iter(readings.values()), (0, "")))[0])

    return [amount(line.cells[place]) if place < len(line.cells) else 0 for line in body]


class _Table:
    """Rows are known by their index in the body."""

    def __init__(self, body: list[Line], amounts: Amounts, suspects: set[int]) -> None:
        self._body = body
        self._amounts = amounts
        self._suspects = suspects
        # Those with nothing but a word such as "Total" in a cell.
        self.named = {at for at in suspects if labels.is_only_total(body[at])}
        self._cells_at = cache(lambda p: {line.cells[p] for line in body if p < len(line.cells)})
        self._settled = {at for at in suspects if body[at].is_total}
        self._last_of_data = max(set(range(len(body))) - suspects, default=-1)
        by_levels, self._heading_others = groups.by_levels(body, amounts)
        stated = self.named | self._settled
        by_sums, self._maybe_groups = self._by_sums(stated)
        # The grand total may have a longer name, such as "Total Result".
        if not by_sums and (last := len(body) - 1) in suspects - stated:
            by_sums, _ = self._by_sums(stated | {last})
        # A file that declares its subtotals has no others.
        is_declared = by_levels or any(at < self._last_of_data for at in self._settled)
        self._settled |= by_levels if is_declared else by_sums
        # The forms of label of which sums have confirmed one, such as "... Total".
        self._trusted: set[str] = set()

    def _by_sums(self, stated: set[int]) -> tuple[set[int], set[int]]:
        rows = [at for at in range(len(self._body)) if at not in stated]
        doubtful: set[int] = set()
        for column in self._amounts.values():
            values = [column[at] for at in rows] if stated else column
            sure, unsure = groups.by_sums(values, [column[at] for at in stated if column[at]])
            if sure:
                return {rows[at] for at in sure}, set()
            doubtful = doubtful or {rows[at] for at in unsure}
        return set(), doubtful

    def verdicts(self) -> dict[int, _Verdict]:
        verdicts = self._judge_in_order()
        if self._trusted:  # A group of one row may come before the first that proves the form.
            verdicts = self._judge_in_order()
        if any(verdicts.get(at) == "total" for at in self._maybe_groups):
            self._maybe_groups = set()
        doubts: dict[int, _Verdict] = dict.fromkeys(self._maybe_groups, "unconfirmed")
        if not doubts:
            doubts = dict.fromkeys(self._by_runs(verdicts), "unconfirmed")
        doubts |= {at: "derived" for at, line in enumerate(self._body) if line.is_derived}
        doubts |= dict.fromkeys(self._heading_others, "does not add up")
        return doubts | {at: verdict for at, verdict in verdicts.items() if verdict != "data"}

    def _by_runs(self, verdicts: dict[int, _Verdict]) -> list[int]:
        rows = [at for at in range(len(self._body)) if verdicts.get(at) != "total"]
        # Rows that add up to a stated total are all data.
        stated = [at for at, verdict in verdicts.items() if verdict == "total"]
        for column in self._amounts.values():
            values = [column[at] for at in rows] if stated else column
            if found := groups.by_runs(values):
                is_all_data = bool(stated) and agree(sum(column[at] for at in stated), sum(values))
                return [] if is_all_data else [rows[at] for at in found]
        return []

    def _judge_in_order(self) -> dict[int, _Verdict]:
        if self._suspects <= self._settled:
            return dict.fromkeys(self._settled, "total")
        none = _Sums(0, dict.fromkeys(self._amounts, 0.0))
        left_out = (self.named | self._settled, self._suspects | self._settled)
        wholes = [self._sums_without(rows) for rows in left_out]
        verdicts: dict[int, _Verdict] = {}
        above = last_total = last_suspect = none
        done = 0
        for at in sorted(self._suspects | self._settled):
            sums = {p: above.sums[p] + sum(column[done:at]) for p, column in self._amounts.items()}
            above = _Sums(above.rows + at - done, sums)
            verdicts[at] = "total"
            if at not in self._settled:
                # Its group, or all that is above it, or for a first row the whole table.
                spans = [above.since(last_total), above, *(() if above.rows else wholes)]
                if any(map(labels.is_words, self._body[at].cells)):
                    spans.append(above.since(last_suspect))
                verdicts[at] = self._verdict(at, spans)
            if verdicts[at] == "total":
                last_total = above
            else:
                above = _Sums(
                    above.rows + 1, {p: s + self._amounts[p][at] for p, s in sums.items()}
                )
            last_suspect, done = above, at + 1
        return verdicts

    def _sums_without(self, rows: set[int]) -> _Sums:
        return _Sums(
            len(self._body) - len(rows),
            {p: sum(one) - sum(one[at] for at in rows) for p, one in self._amounts.items()},
        )

    def _verdict(self, at: int, spans: list[_Sums]) -> _Verdict:
        line, is_named = self._body[at], at in self.named
        place, group, side = labels.group_of(line)
        form = "only" if is_named else side
        texts = {cell for cell in line.cells if labels.is_words(cell) or date_readings(cell)}
        stated = {p: column[at] for p, column in self._amounts.items() if column[at]}
        # A total's other columns may hold a mean or a share, but a row of data has more text.
        needed = len(stated) if len(texts) != 1 else 1 if is_named else (len(stated) + 1) // 2
        is_mean, margin = labels.is_mean(line), _ROUNDING * (is_named and len(texts) == 1)
        agreeing = [(span.rows, _agreeing(stated, span, is_mean, margin)) for span in spans]
        rows, places = max((one for one in agreeing if one[1] >= max(needed, 1)), default=(0, 0))

        is_telling = is_named or not texts or any(abs(one) >= 100 for one in stated.values())
        if rows > 1 and (is_telling or rows * places > 2):
            if at < self._last_of_data or rows < spans[1].rows:
                self._trusted.add(form)
            return "total"
        is_its_groups = bool(group) and group in self._cells_at(place)
        closes = is_named and at > self._last_of_data >= 0
        if len(texts) <= 1 and (rows or is_its_groups or closes):
            is_apart = self._stands_apart(at)
            if rows and (form in self._trusted or is_its_groups or (is_named and is_apart)):
                return "total"
            # It need not add up: it may count hidden rows.
            if (is_apart and is_its_groups) or (
                closes and (is_apart or labels.is_unmistakable(line))
            ):
                return "total"
        if rows > 1 or (rows and is_named):
            return "unconfirmed"
        is_last = at == len(self._body) - 1 > 1 and len(texts) == 1
        is_likely = is_named or (side and ("" in line.cells or is_last))
        return "does not add up" if is_likely else "data"

    def _stands_apart(self, at: int) -> bool:
        """Says whether it follows a gap, or is bold or lacks text where the row above does not."""
        if not at:
            return False
        above, line = self._body[at - 1 : at + 1]
        return (
            line.number > above.number + 1
            or line.is_bold > above.is_bold
            or any(
                cell == "" and (labels.is_words(upper) or bool(date_readings(upper)))
                for upper, cell in zip(above.cells, line.cells, strict=False)
            )
        )


def _agreeing(stated: dict[int, float], span: _Sums, is_mean: bool, margin: float) -> int:
    """Counts the columns in which a row states the sum, or the mean, of some rows."""
    return sum(
        agree(value, found) or math.isclose(value, found, rel_tol=margin)
        for place, value in stated.items()
        for found in [span.sums[place] / (span.rows or 1) if is_mean else span.sums[place]]
    )


def _disagreement(
    body: list[Line],
    amounts: Amounts,
    verdicts: dict[int, _Verdict],
    named: set[int],
    columns: dict[int, Column],
) -> str:
    """Compares the total that stands below or above all the data with the sum of the other rows."""
    totals = named | {at for at, verdict in verdicts.items() if verdict == "total"}
    outer = [at for at in totals if at in named or body[at].is_total]
    if not outer:
        return ""
    ends = len(body)
    while ends - 1 in totals:
        ends -= 1
    grand = [at for at in sorted(outer) if at >= ends or (at == 0 and at in named)]
    grand = [at for at in grand if not labels.is_mean(body[at])]
    # Above a certain total, a firm called Total is among the data.
    grand = [at for at in grand if verdicts[at] == "total"] or grand
    left_out = {at for at in totals if verdicts[at] == "total"} | set(grand)
    data = [at for at in range(len(body)) if at not in left_out]
    if not (grand and data):
        return ""
    last_group = range(max(n for n in (-1, *left_out) if n < data[-1]) + 1, data[-1] + 1)
    differences, has_a_sum = [], False
    for place, column in amounts.items():
        values, stated = [column[at] for at in data], column[grand[-1]]
        sums = sum(values), sum(column[at] for at in last_group)
        if any(agree(column[at], sums[0]) for at in grand) or agree(stated, sums[1]):
            has_a_sum |= bool(stated)
        elif stated:
            words = f"{stated:.12g} for {quoted(columns[place].name)}, whose other rows"
            is_mean = min(values) <= stated <= max(values)
            differences.append((f"{words} sum to {sums[0]:.12g}", is_mean))
    named_ones = [words for words, is_mean in differences if not (is_mean and has_a_sum)]
    if not named_ones:
        return ""
    listed = ", and ".join(named_ones[:_COLUMNS_NAMED])
    return f"The total in row {body[grand[-1]].number} disagrees: it states {listed}."
