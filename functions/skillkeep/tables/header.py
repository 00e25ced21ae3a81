"""Which row is the header, and what the columns are called."""

import re
import unicodedata
from collections import Counter
from itertools import count, islice, pairwise, takewhile, zip_longest
from typing import Literal

from skillkeep.errors import quoted
from skillkeep.tables.columns import date_readings, is_missing, number_readings
from skillkeep.tables.grid import Cell, Line, text_of
from skillkeep.tables.numbers import CURRENCY

_Kind = Literal["empty", "label", "year", "number", "date"]
_UNIT = re.compile(
    rf"\(.{{1,20}}\)|\[.{{1,20}}\]|(?:in )?(?:{CURRENCY.pattern}|%|°[CF]|[kmc]?[gm]|[kM]Wh?|ml"
    r"|[hlst]|min|ms|pcs|units?|days|hours|count)"
)
_LABELLED = re.compile(r"[^:：]*[^\W\d][.)]? ?(?::(?:\s|$)|：)")
_LONGEST_TITLE = 30
_LONGEST_BLOCK = 8
_SAMPLE_LINES = 200
_LONGEST_NAME = 120


def split(lines: list[Line]) -> tuple[list[Cell], list[Line], list[str]]:
    """The header's cells, the lines below it, and notes."""
    at = _first_of_table(lines[:_SAMPLE_LINES])
    first, below = lines[at], lines[at + 1 :]
    notes = [f"The table begins in row {first.number}. What stands above is left out."] * bool(at)
    if _is_data(first, below[:20]):
        return [], lines[at:], [*notes, f"Row {first.number} looks like data, so it is no header."]
    if len(below) > 1 and _spans_columns(first) and _is_labels(below[0]) and _has_values(below[1]):
        pairs = zip_longest(first.cells, below[0].cells, fillvalue="")
        return [" ".join(dict.fromkeys(map(text_of, pair))) for pair in pairs], below[1:], notes
    if len(below) > 1 and _is_units(below[0]) and _has_values(below[1]):
        units = quoted(", ".join(text_of(cell) for cell in below[0].cells if cell != ""))
        notes.append(f"Row {below[0].number} gives units, and is left out: {units}.")
        return first.cells, below[1:], notes
    return first.cells, below, notes


def names(header: list[Cell], places: list[int]) -> list[str]:
    """SQLite tells no names apart by case."""
    wanted = [
        (_name(header[place]) if place < len(header) else "") or f"column_{number}"
        for number, place in enumerate(places, 1)
    ]
    reserved = {name.lower() for name in wanted}
    given: dict[str, str] = {}
    for name in wanted:
        numbered = (f"{name}_{number}" for number in count(2))
        free = (one for one in numbered if one.lower() not in given and one.lower() not in reserved)
        unique = next(free) if name.lower() in given else name
        given[unique.lower()] = unique
    return list(given.values())


def _name(cell: Cell) -> str:
    words = unicodedata.normalize("NFC", text_of(cell)).split()
    return "".join(filter(str.isprintable, " ".join(words)))[:_LONGEST_NAME].strip()


def _kind(cell: Cell) -> _Kind:
    if cell == "" or is_missing(cell):
        return "empty"
    if re.fullmatch(r"(19|20)\d\d", text_of(cell)):
        return "year"
    if number_readings(cell) or text_of(cell).isdecimal():
        return "number"
    return "date" if date_readings(cell) else "label"


def _has_values(line: Line) -> bool:
    return any(_kind(cell) in ("year", "number", "date") for cell in line.cells)


def _is_labels(line: Line) -> bool:
    return all(cell == "" or _kind(cell) == "label" for cell in line.cells)


def _is_units(line: Line) -> bool:
    texts = [text_of(cell) for cell in line.cells if _kind(cell) != "empty"]
    return bool(texts) and all(map(_UNIT.fullmatch, texts))


def _spans_columns(line: Line) -> bool:
    """A merged heading stands in each column that it covers."""
    return any(
        left != "" and text_of(left) == text_of(right) for left, right in pairwise(line.cells)
    )


def _filled(line: Line) -> int:
    return len(line.cells) - line.cells.count("")


def _first_of_table(lines: list[Line]) -> int:
    widths = Counter(len(line.cells) for line in lines if _filled(line) > 1)
    if not widths:
        at = len(list(takewhile(_is_labelled_value, lines[:-1])))
        if at and _is_labels(lines[at]) and _starts_values(lines[at], lines[at + 1 :][:20]):
            return at
        # In a single column, little else but a gap tells a title from the header.
        gaps = [below.number > above.number + 1 for above, below in pairwise(lines[:6])]
        at = gaps.index(True) + 1 if True in gaps else 0
        is_title = at and _is_labels(lines[at]) and all(map(_is_labels, lines[:at]))
        return at if is_title and any(map(_has_values, lines[at:])) else 0
    width = max(widths, key=lambda one: (widths[one], one))
    for at, line in enumerate(lines[:_LONGEST_TITLE]):
        if not _is_title(line, lines[at + 1 :], width):
            return at
    return 0


def _is_title(line: Line, below: list[Line], width: int) -> bool:
    """`width` is that of most rows."""
    first = text_of(next(cell for cell in line.cells if cell != ""))
    full = [
        at for at, one in enumerate(below) if len(one.cells) >= width and 2 * _filled(one) > width
    ]
    if _filled(line) == 1:
        # Unless it is the header of two columns, whose first has no name.
        return not (len(line.cells) == width == 2 and below and _has_values(below[0]))
    if _is_labelled_value(line) or (first.startswith("#") and len(line.cells) < width):
        # "Q1: Your age" may be a heading, so such a row is above the table only if the next is.
        later = (at for at in full[:_LONGEST_TITLE] if not _is_labelled_value(below[at]))
        is_plain = first.endswith(":") or len(line.cells) < width or _has_values(line)
        # Or a gap follows it, and not every row.
        is_plain |= len(below) > 1 and line.number + 1 < below[0].number == below[1].number - 1
        for at in islice(later, _LONGEST_TITLE if is_plain else 1):
            after = below[at + 1 :][:20]
            if _could_be_header(below[at], after) and (
                is_plain or _starts_values(below[at], after)
            ):
                return True
    if not full:
        return False
    if len(line.cells) >= width and 2 * _filled(line) > width:
        return _begins_a_block_above(line, below)
    # A narrow row is a header with names missing, unless a better one follows.
    better, after = below[full[0]], below[full[0] + 1 :][:20]
    follows_gap = better.number > (below[full[0] - 1] if full[0] else line).number + 1
    if _is_labels(better):
        return follows_gap or _has_values(line) or any(map(_has_values, after))
    return follows_gap and bool(after) and not _is_data(better, after)


def _is_labelled_value(line: Line) -> bool:
    """As "Client:" with a name in the next cell, or "Client: Acme". Headings may all end in ":"."""
    texts = [text_of(cell) for cell in line.cells if cell != ""]
    return bool(_LABELLED.match(texts[0])) and not all(text.endswith(":") for text in texts)


def _could_be_header(line: Line, below: list[Line]) -> bool:
    is_of_years = all(_kind(cell) in ("empty", "label", "year") for cell in line.cells)
    return _is_labels(line) or (is_of_years and bool(below) and not _is_data(line, below))


def _starts_values(line: Line, below: list[Line]) -> bool:
    return bool(below) and all(map(_has_values, below[:3])) and not _is_data(line, below)


def _begins_a_block_above(line: Line, below: list[Line]) -> bool:
    """Says whether a few rows such as "Client, Acme" end at a gap, with a header after it."""
    lines = [line, *below[:_LONGEST_BLOCK]]
    for at, (above, after) in enumerate(pairwise(lines), 1):
        if after.number > above.number + 1:
            rest = below[at:][:20]
            # A header with values below it is a table of its own.
            is_table = at > 1 and _is_labels(line) and all(map(_has_values, lines[1:at]))
            is_header = _could_be_header(after, rest) and _filled(after) >= _filled(line) > 1
            return is_header and not is_table and _starts_values(after, rest)
    return False


def _is_data(line: Line, below: list[Line]) -> bool:
    """True if it holds values, and each cell is of the kind that its column has."""
    if not (below and _has_values(line)):
        return False
    values = [text_of(cell) for cell in line.cells if _kind(cell) not in ("empty", "label")]
    if len(values) > 1 and all(value.isdecimal() and len(value) < 5 for value in values):
        steps = {int(right) - int(left) for left, right in pairwise(values)}
        are_years = all(_kind(value) == "year" for value in values)
        if steps in ({1}, {-1}) and (are_years or len(values) > 3):
            return False
    for place, cell in enumerate(line.cells):
        kinds = {_kind(one.cells[place]) for one in below if place < len(one.cells)} - {"empty"}
        if kinds and _kind(cell) not in {"empty", *kinds, "number" if "year" in kinds else ""}:
            return False
    return True
