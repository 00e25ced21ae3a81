"""From a sheet's lines to a table: its header, its rows of data, and its typed columns."""

from itertools import zip_longest
from typing import NamedTuple

from skillkeep import limits
from skillkeep.errors import quoted
from skillkeep.tables import columns, header, labels, totals
from skillkeep.tables.columns import Column
from skillkeep.tables.grid import Cell, Line, NoTableError

_MAYBE_TOTALS = "Rows that may be totals are kept"
_ROWS_NAMED = 5
# Past this many places for each filled cell, a small file would make a huge table.
_SPARSEST = 50


class Table(NamedTuple):
    columns: list[Column]
    notes: list[str]


def require_compact(rows: int, width: int, filled: int) -> None:
    if width > limits.TABLE_COLUMNS:
        raise NoTableError(f"It has over {limits.TABLE_COLUMNS:,} columns. Split it.")
    if rows * width > max(_SPARSEST * filled, 100_000):
        raise NoTableError("Its cells are too scattered to be a table. Read it with get_content.")


def table_of(lines: list[Line]) -> Table:
    if not lines:
        raise NoTableError("It has no rows.")
    widths = [len(line.cells) for line in lines]
    require_compact(len(lines), max(widths), sum(widths))
    heading, body, notes = header.split(lines)
    if len(heading) > 1:
        repeats = [line for line in body if line.cells == heading]
        notes += _about(repeats, "Repeats of the header are left out")
        body = _without(body, repeats)
    footer = labels.footnotes(body)
    notes += _about(footer, "Notes below the table are left out")
    body = _without(body, footer)
    if len(heading) > 2 and body and labels.is_one_text(body[-1]):
        notes += _about(body[-1:], "The last row is kept, though it may be a note")

    suspected = labels.suspects(body)
    by_place = _columns(heading, _without(body, suspected))
    sums = totals.among(body, suspected, by_place)
    is_doubtful = sums.disagreement or sums.derived or sums.not_adding_up or sums.unconfirmed
    promise = "" if is_doubtful else ", so that nothing counts twice"
    notes += _about(sums.certain, f"Totals are left out{promise}")
    notes += _about(sums.derived, f"{_MAYBE_TOTALS}, though formulas take them from other rows")
    notes += _about(sums.not_adding_up, f"{_MAYBE_TOTALS}, though they do not add up")
    notes += _about(sums.unconfirmed, f"{_MAYBE_TOTALS}, since too few rows confirm it")
    notes += filter(None, [sums.disagreement])
    body = _without(body, sums.certain)
    if sums.certain != suspected:
        by_place = _columns(heading, body)
    if heading:
        longer = [line for line in body if len(line.cells) > len(heading)]
        notes += _about(longer, "Some rows are longer than the header, and may have slipped")
    found = list(by_place.values())
    if len(found) > 2:
        notes += _about_groups(*found[:2])
    return Table(found, notes + [note for column in found for note in column.notes])


def _columns(heading: list[Cell], body: list[Line]) -> dict[int, Column]:
    """By place. One with neither a name nor a value is left out."""
    grid = zip_longest(heading, *(line.cells for line in body), fillvalue="")
    used = {place: cells[1:] for place, cells in enumerate(grid) if cells.count("") < len(cells)}
    names = header.names(heading, list(used))
    rows = [line.number for line in body]
    return dict(zip(used, columns.typed(names, list(used.values()), rows), strict=True))


def _about_groups(first: Column, second: Column) -> list[str]:
    """A report names each group once, so a query by that name would miss most of its rows."""
    if first.type == "real" or "" not in first.cells:
        return []
    places = zip(first.cells, second.cells, first.rows, strict=True)
    row = next((row for own, beside, row in places if own == "" and beside != ""), None)
    # Where a group's name stood in its subtotal's row, it has left with that.
    if row is None or (first.cells[0] == "" and any(first.cells)):
        return []
    return [
        f"{quoted(first.name)} is NULL in rows such as {row:,}, which may belong to a name above."
    ]


def _without(lines: list[Line], unwanted: list[Line]) -> list[Line]:
    numbers = {line.number for line in unwanted}
    return [line for line in lines if line.number not in numbers] if numbers else lines


def _about(lines: list[Line], remark: str) -> list[str]:
    if not lines:
        return []
    named = ", ".join(str(line.number) for line in lines[:_ROWS_NAMED])
    more = f" and {len(lines) - _ROWS_NAMED:,} more" if len(lines) > _ROWS_NAMED else ""
    return [f"{remark} ({'rows' if len(lines) > 1 else 'row'} {named}{more})."]
