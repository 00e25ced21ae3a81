"""A sheet's values, gathered for its table while its text is read."""

import datetime
import re
from functools import lru_cache

from skillkeep.documents import notation
from skillkeep.documents.excel.cells import Cell
from skillkeep.documents.excel.workbook import Row
from skillkeep.tables import grid
from skillkeep.tables.numbers import CURRENCY
from skillkeep.tables.table import require_compact

# Such as 00000 for a postcode, and 000-00-0000, perhaps after a locale.
_ID_FORMAT = re.compile(r"(?:\[\$-\w+\])?0[0\\ -]*0")


class Values:
    def __init__(self) -> None:
        self._rows: list[tuple[tuple[int, ...], grid.Line]] = []
        # Most rows have the same columns, and can share one tuple.
        self._shapes: dict[tuple[int, ...], tuple[int, ...]] = {}

    def add(self, row: Row, columns: tuple[int, ...]) -> None:
        """`columns` are those that the text shows."""
        values = [_value(row.cells[column]) for column in columns]
        first = row.cells[columns[0]]
        # An amount is indented for its looks.
        level = row.level + first.indent * isinstance(first.value, str)
        line = grid.Line(row.number, values, row.is_total, level, first.is_bold, row.is_derived)
        self._rows.append((self._shapes.setdefault(columns, columns), line))

    def lines(self) -> list[grid.Line]:
        places = {column: at for at, column in enumerate(sorted(set().union(*self._shapes)))}
        require_compact(len(self._rows), len(places), sum(len(row[0]) for row in self._rows))
        lines = []
        for columns, line in self._rows:
            cells = values = line.cells
            if len(values) < len(places):
                cells = [""] * len(places)
                for column, value in zip(columns, values, strict=True):
                    cells[places[column]] = value
            while cells and cells[-1] == "":
                cells.pop()
            if cells:
                lines.append(line if cells is values else line._replace(cells=cells))
        return lines


def _value(cell: Cell) -> grid.Cell:
    value, shown, code, is_repeat, _, _ = cell
    if isinstance(value, str):
        is_amount = is_repeat and notation.repeated(shown) == f"{shown} (merged)"
        return grid.Repeat(shown) if is_amount else shown.strip()
    if isinstance(value, bool) or shown.startswith("~~"):
        return shown
    if isinstance(value, int | float):
        if is_repeat:
            return grid.Repeat(shown)
        if code == "General":
            return value
        if shown.startswith("0") and len(shown) > 1 and _ID_FORMAT.fullmatch(code):
            return shown
        return grid.Amount(value, unit, shown) if (unit := _currency(code)) else value
    return shown if isinstance(value, datetime.timedelta) else value.isoformat()


@lru_cache(maxsize=1024)
def _currency(code: str) -> str:
    # `[$€-407]` is a sign with a country, and `_€` is a space as wide as the sign.
    found = CURRENCY.search(re.sub(r"\[\$|_.", " ", code))
    return found[0] if found else ""
