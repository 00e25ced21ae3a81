"""XLS, XLSB and ODS workbooks, through calamine, which gives their values but not their looks."""

import datetime
import io
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import python_calamine as calamine

from skillkeep.documents import web_page
from skillkeep.documents.excel import reader
from skillkeep.documents.excel.cells import Cell
from skillkeep.documents.excel.formats import Value, general
from skillkeep.documents.excel.workbook import HIDDEN_SHEETS, Merges, Row, reference_to
from skillkeep.documents.outgoing import ZIP
from skillkeep.documents.result import DAMAGED, OLE, NoTextError, Source
from skillkeep.tables import delimited
from skillkeep.tables.grid import Line, NoTableError
from skillkeep.text.decoding import decode

_ONLY_VALUES = (
    "Only its cells' values are read: amounts have no currency, 19% stands as 0.19, hidden rows "
    "and columns are included, comments and charts are not, and no formula shows which rows are "
    "totals. Save it as XLSX to change that."
)
# How calamine hands over a day or more from ODS.
_DURATION = re.compile(r"PT(?P<hours>\d{1,7})H(?P<minutes>\d\d)M(?P<seconds>\d\d(?:\.\d+)?)S")
_WEB_PAGE = re.compile(r"<(?:html|table)[\s>]", re.IGNORECASE)


def read(source: Source) -> Iterator[str]:
    # Many programs export a web page or a CSV file under the name of a workbook.
    if not source.data.startswith((OLE, ZIP)):
        yield from _misnamed(source)
        return
    try:
        yield from _workbook(source)
    except calamine.CalamineError:
        # While it finds out the format, it does not tell the two apart.
        raise NoTextError("It is damaged, or locked with a password. Store a plain copy.") from None
    except BaseException as error:
        # Rust's panic is no Exception, and its class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise NoTextError(DAMAGED) from None
        raise


def _workbook(source: Source) -> Iterator[str]:
    book = calamine.load_workbook(io.BytesIO(source.data))
    for entry in book.sheets_metadata:
        if entry.visible != calamine.SheetVisibleEnum.Visible:
            source.note(HIDDEN_SHEETS)
        elif entry.typ == calamine.SheetTypeEnum.WorkSheet:
            rows = _rows(*_sheet_and_merges(source, book, entry.name))
            lines = reader.cells_as_text(source, entry.name, rows, {}, {}, is_numbered=False)
            yield from reader.titled(entry.name, lines)
    source.note(_ONLY_VALUES)


def _rows(sheet: calamine.CalamineSheet, merged: list[str]) -> Iterator[Row]:
    if sheet.start is None:
        return
    top, left = sheet.start
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    merges = Merges(merged, set())
    for number, values in enumerate(rows, top + 1):
        cells = {at: _cell(value) for at, value in enumerate(values, left + 1) if value != ""}
        merges.reach(number, cells)
        if cells := merges.spread(cells):
            yield Row(number, cells)


def _sheet_and_merges(
    source: Source, book: calamine.CalamineWorkbook, name: str
) -> tuple[calamine.CalamineSheet, list[str]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # In ODS.
        source.note("A merged cell's value stands only in its first row and column.")
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, [
        ":".join(reference_to(row + 1, column + 1) for row, column in ends)
        for ends in sheet.merged_cell_ranges
    ]


def _cell(value: Value | calamine.CellError) -> Cell:
    if isinstance(value, calamine.CellError):
        value = value.value
    elif isinstance(value, str) and (parts := _DURATION.fullmatch(value)):
        value = datetime.timedelta(**{unit: float(n) for unit, n in parts.groupdict().items()})
    if isinstance(value, bool):
        shown = str(value).upper()
    elif isinstance(value, int | float):
        shown = general(value)
        value = int(value) if float(value).is_integer() and abs(value) < 1e15 else value
    elif isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        shown = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    else:
        shown = str(value)
    return Cell(value, shown, "General")


def _misnamed(source: Source) -> Iterator[str]:
    text, remark = decode(source.data)
    if text is None:
        raise NoTextError(DAMAGED)
    if _WEB_PAGE.search(text) and "<Workbook" not in text:
        source.tables[""] = _no_table
        yield from web_page.read(source)
    elif text.lstrip().startswith("<"):
        raise NoTextError("It is XML under the name of a workbook. Open it, and save it as XLSX.")
    elif re.search("[\t,;|]", text):
        source.note(remark, bool(remark))
        source.tables[""] = partial(delimited.lines_of, text)
        yield text
    else:
        raise NoTextError(DAMAGED)


def _no_table() -> list[Line]:
    raise NoTableError("It is a web page under the name of a workbook. Save it as XLSX or CSV.")
