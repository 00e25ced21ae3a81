"""The rows that a workbook itself declares as totals: by a formula, a table or a pivot table."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from skillkeep.documents.excel.cells import S
from skillkeep.documents.office.package import Element, Part

_FORMULA, _VALUE = f"{S}f", f"{S}v"
_CELL = r"\$?[A-Z]{1,3}\$?\d+"
_RANGES = rf"{_CELL}(?:[:,]{_CELL})*"
_SUM = re.compile(
    rf"\+?(?:ROUND\()?(?:(?:SUM\(|SUBTOTAL\(\d+,|_xlfn\.AGGREGATE\(\d+,\d+,){_RANGES}\)"
    rf"|{_CELL}(?:\+{_CELL})+)(?:,\d+\))?"
)
_TERM = rf"(?:{_CELL}|SUM\({_RANGES}\))"
_BALANCE = re.compile(rf"[+-]?{_TERM}(?:[+-]{_TERM})+")
_COLUMN = re.compile(r"\b([A-Z]{1,3})\$?\d+\b")
_ROW_NUMBER = re.compile(r"\d+")


def draws_on_its_column(row: Element) -> bool:
    """Says whether a cell adds or subtracts others of its column."""
    return _has_formula(row, _SUM, _BALANCE)


def sums_its_column(row: Element) -> bool:
    """Says whether a cell adds up others of its column, in a row where no number was typed."""
    return _has_formula(row, _SUM) and not any(
        cell.find(_FORMULA) is None and cell.get("t", "n") == "n" and cell.findtext(_VALUE)
        for cell in row
    )


def _has_formula(row: Element, *patterns: re.Pattern[str]) -> bool:
    if next(row.iter(_FORMULA), None) is None:
        return False
    return any(
        set(_COLUMN.findall(formula)) == set(_COLUMN.findall(cell.get("r", "")))
        for cell in row
        if (formula := cell.findtext(_FORMULA, "").replace(" ", ""))
        and any(pattern.fullmatch(formula) for pattern in patterns)
    )


def declared(sheet: Part) -> Iterator[int]:
    for table in sheet.elements("table", f"{S}table"):
        if table.get("totalsRowCount", "0") != "0":
            yield int(_ROW_NUMBER.findall(table.get("ref"))[-1])
    for pivot in sheet.elements("pivotTable", f"{S}pivotTableDefinition"):
        yield from _of_pivot(pivot)


def _of_pivot(pivot: Element) -> Iterator[int]:
    items, location = pivot.findall(f"{S}rowItems/{S}i"), pivot.find(f"{S}location")
    first = int(_ROW_NUMBER.findall(location.get("ref"))[0]) + int(location.get("firstDataRow", 1))
    for number, (item, below) in enumerate(zip_longest(items, items[1:]), first):
        # `r` counts the labels that a row shares with the one above it.
        depth = int(item.get("r", 0)) + len(item)
        heads_a_group = below is not None and int(below.get("r", 0)) >= depth > 0
        if heads_a_group or item.get("t", "data") != "data":
            yield number
