"""Finds the tables among a page's rows, and keeps each value under its heading."""

import math
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from statistics import median

from skillkeep.documents import notation
from skillkeep.documents.notation import TableCell
from skillkeep.documents.pdf.phrases import Row, runs_on

_LONGEST_SPACING = 200
# In points.
_TOUCHING = 2


def lines_and_tables(rows: list[Row]) -> Iterator[list[Row]]:
    """Yields the rows of each table together, and each other row alone."""
    table: list[Row] = []
    for at, row in enumerate(rows):
        more_follows = any(len(later) > 1 for later in rows[at + 1 : at + 3])
        if table and not _fits(row, table, more_follows):
            yield table
            table = []
        if table or len(row) > 1:
            table.append(row)
        else:
            yield [row]
    if table:
        yield table


def may_be_prose(table: list[Row]) -> bool:
    """Says whether sentences run on in several places of several rows."""
    return sum(sum(runs_on([one]) for one in row) > 1 for row in table if len(row) > 1) > 1


def _fits(row: Row, table: list[Row], more_follows: bool) -> bool:
    box, headings = row[0].box, table[0]
    if table[-1][0].box.middle - box.middle > 5 * box.height:
        return False
    under = sum(one.box.left < box.right and box.left < one.box.right for one in headings)
    # One phrase alone may be a cell's second line, or a total under its heading.
    return len(row) > 1 or (under <= 1 and (more_follows or box.left > headings[0].box.right))


def written(rows: list[Row]) -> Iterator[str]:
    # With only a space between them, 3 and 250 would read as one number.
    if len(rows) == 1 and not any(
        left.text[-1].isdigit() and right.text[0].isdigit() for left, right in pairwise(rows[0])
    ):
        yield " ".join(one.text for one in rows[0])
        return
    # Phrases that overlap from above lie in one column. Those that only touch do not.
    starts: list[float] = []
    end = -math.inf
    for box in sorted(one.box for row in rows for one in row):
        if box.left > end - _TOUCHING:
            starts.append(box.left)
        end = max(end, box.right)
    grid = [{bisect(starts, one.box.left) - 1: one.text for one in row} for row in rows]
    headed, filled = set(grid[0]), set().union(*grid[1:])
    # Either sign means that the columns were not found: a cell spans several of them, or values
    # stand beside their heading and not under it.
    if any(len(cells) < len(row) for cells, row in zip(grid, rows, strict=True)) or (
        headed - filled and filled - headed - {0}
    ):
        yield from _spaced(rows)
    else:
        yield from notation.table(
            [TableCell(cells.get(column, "")) for column in range(len(starts))] for cells in grid
        )


def _spaced(rows: list[Row]) -> Iterator[str]:
    """Keeps each phrase's place across the page by spaces."""
    phrases = [one for row in rows for one in row]
    margin = min(one.box.left for one in phrases)
    letter = median((one.box.right - one.box.left) / len(one.text) for one in phrases)
    for row, below in zip_longest(rows, rows[1:], fillvalue=()):
        line = ""
        for one in row:
            place = round((one.box.left - margin) / max(0.9 * letter, 1))
            line = f"{line.ljust(min(place, _LONGEST_SPACING))}{one.text}  "
        # A last space keeps a hyphen here from being joined with another column's word.
        yield line.rstrip() + " " * (len(below) > 1)
