"""A workbook's visible sheets as rows of typed cells. Empty cells take no time and no room."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from skillkeep.documents.excel import total_rows
from skillkeep.documents.excel.cells import Cell, CellReader, S
from skillkeep.documents.notation import WIDEST_MERGE
from skillkeep.documents.office.package import Element, Part, R, is_true, main_part, parse
from skillkeep.documents.result import DAMAGED, NoTextError, Source

HIDDEN_SHEETS = "Hidden sheets are left out ({n})."

_LAST_COLUMN = 16_384
_DIGITS = "0123456789"
_ROWS_BEGIN = re.compile(rb"<((?:\w+:)?sheetData)\s*>")


class Row(NamedTuple):
    # Rows and columns count from 1, as Excel's do.
    number: int
    # By column, from left to right. It has at least one.
    cells: dict[int, Cell]
    is_total: bool = False
    # How deep it lies in the groups that can be folded.
    level: int = 0
    is_derived: bool = False


def sheets(source: Source) -> list["Sheet"]:
    """What they leave out is noted on `source`, as their rows are read."""
    workbook = main_part(source)
    root = workbook.parse()
    if root.tag != f"{S}workbook":
        raise NoTextError(DAMAGED)
    cells = CellReader(source, workbook, root)
    visible = []
    for entry in root.iterfind(f"{S}sheets/{S}sheet"):
        if entry.get("state", "visible") != "visible":
            source.note(HIDDEN_SHEETS)
        elif part := workbook.follow(entry.get(f"{R}id")):
            visible.append(Sheet(entry.get("name", ""), part, source, cells))
        else:
            source.note("Sheets are missing from the file ({n}).")
    return visible


@cache
def _column(letters: str) -> int:
    number = 0
    for letter in letters.replace("$", "").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def place_of(reference: str) -> tuple[int, int]:
    """The row and the column of a cell such as B7."""
    letters = reference.rstrip(_DIGITS)
    return int(reference[len(letters) :] or 0), _column(letters)


def reference_to(row: int, column: int) -> str:
    letters = ""
    while column > 0:
        column, place = divmod(column - 1, 26)
        letters = chr(ord("A") + place) + letters
    return f"{letters}{row}"


class Sheet:
    def __init__(self, name: str, part: Part, source: Source, cells: CellReader) -> None:
        self.name = name
        self.part = part
        # Known once the rows have been read.
        self.hidden_rows: set[int] = set()
        self._source = source
        self._cells = cells

    @cached_property
    def outline(self) -> Element:
        """The sheet's XML without its rows. The merges come after the rows that they change."""
        xml = self.part.read()
        if rows := _ROWS_BEGIN.search(xml):
            xml = xml[: rows.end()] + xml[xml.rindex(b"</" + rows[1]) :]
        return parse(xml)

    @cached_property
    def hidden_columns(self) -> set[int]:
        return {
            column
            for one in self.outline.iterfind(f"{S}cols/{S}col")
            if _is_hidden(one, "width")
            for column in range(int(one.get("min")), min(int(one.get("max")), _LAST_COLUMN) + 1)
        }

    def rows(self) -> Iterator[Row]:
        merged = (one.get("ref", "") for one in self.outline.iter(f"{S}mergeCell"))
        merges = Merges(merged, self.hidden_columns)
        columns_left_out: set[int] = set()
        totals = set(total_rows.declared(self.part))
        number = 0
        for element in self.part.stream(f"{S}sheetData"):
            number = int(element.get("r") or number + 1)
            cells = self._read_cells(element)
            merges.reach(number, cells)
            if _is_hidden(element, "ht"):
                self.hidden_rows.add(number)
                self._source.note("Hidden or filtered rows are left out ({n}).", bool(cells))
                continue
            for column in self.hidden_columns and [c for c in cells if c in self.hidden_columns]:
                columns_left_out.add(column)
                del cells[column]
            if cells := merges.spread(cells):
                is_derived = total_rows.draws_on_its_column(element)
                is_total = number in totals or (is_derived and total_rows.sums_its_column(element))
                level = int(element.get("outlineLevel") or 0)
                yield Row(number, cells, is_total, level, is_derived)
        self._source.note("Hidden columns are left out ({n}).", len(columns_left_out))

    def _read_cells(self, row: Element) -> dict[int, Cell]:
        cells, column, read = {}, 0, self._cells.read
        for element in row:
            reference = element.get("r")
            column = _column(reference.rstrip(_DIGITS)) if reference else column + 1
            if len(element) and (cell := read(element)):
                cells[column] = cell
        return cells


def _is_hidden(element: Element, size: str) -> bool:
    return is_true(element.get("hidden")) or float(element.get(size) or 1) == 0


class _Merge:
    def __init__(self, reference: str) -> None:
        first, _, last = reference.partition(":")
        self.top, self.left = place_of(first)
        self.bottom, self.right = place_of(last or first)
        self.cell: Cell | None = None
        # Its first row or column may be hidden, and it then shows in the first that is not.
        self.was_shown = False


class Merges:
    """Follows the rows down a sheet, so that each row meets only the merges that cover it."""

    def __init__(self, ranges: Iterable[str], hidden_columns: set[int]) -> None:
        self._ahead = sorted(map(_Merge, ranges), key=lambda merge: -merge.top)
        self._open: list[_Merge] = []
        self._hidden_columns = hidden_columns

    def reach(self, row: int, cells: dict[int, Cell]) -> None:
        """Takes the covered cells out of `cells`. A file may keep values under a merge."""
        while self._ahead and self._ahead[-1].top <= row:
            merge = self._ahead.pop()
            merge.cell = cells.get(merge.left) if merge.top == row else None
            self._open.append(merge)
        if self._open:
            self._open = [merge for merge in self._open if merge.bottom >= row]
        for merge in self._open:
            columns = range(merge.left, merge.right + 1)
            for column in columns if len(columns) < len(cells) else list(cells):
                if column in columns:
                    cells.pop(column, None)

    def spread(self, cells: dict[int, Cell]) -> dict[int, Cell]:
        """A row that holds nothing but repeats is empty."""
        if not self._open or (not cells and all(one.was_shown for one in self._open)):
            return cells
        for merge in self._open:
            columns = range(merge.left, min(merge.right + 1, merge.left + WIDEST_MERGE))
            if merge.cell is None:
                merge.was_shown = True
                continue
            repeat = merge.cell._replace(is_repeat=True)
            for column in columns:
                if column not in self._hidden_columns:
                    cells[column] = repeat if merge.was_shown else merge.cell
                    merge.was_shown = True
        return dict(sorted(cells.items()))
