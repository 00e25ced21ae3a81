"""Gives a workbook's formulas the results that the library which wrote it left out.

Excel would compute them on opening, but a preview, a phone or another program shows nothing. Like
a reader, it runs in the reader process.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import formualizer
from lxml import etree

from skillkeep.documents.excel.cells import S
from skillkeep.documents.office.package import Element, Part, R, is_true, main_part
from skillkeep.documents.result import Source

_NAMED = 20
# Texts and sheets' names are matched only to pass over them.
_CALL = re.compile(r""""[^"]*"|'[^']*'|([\w.]+)\(""")
_SEVERAL = re.compile(r"(\w+):(?!\1$)")
# These take their arguments as arrays, even in an ordinary formula.
_MAKE_ARRAYS = {
    "SUMPRODUCT",
    "LOOKUP",
    "AGGREGATE",
    "MMULT",
    "_XLWS.FILTER",
    "_XLWS.SORT",
    "UNIQUE",
}
_LOOKS_UP_IN_A_CALL = re.compile(r"INDEX\([^,]*\(|(XLOOKUP|MATCH)\([^,()]*,[^,)]*\(", re.IGNORECASE)
_WHOLE_RANGES = {"SUMPRODUCT", "SUM", "IFERROR"}

# By sheet, the cells with a formula.
_Results = dict[str, list[Element]]


def compute(source: Source, *, to: str, bare: str, by_office: str = "") -> Iterator[str]:
    """Writes the workbook `to` a file if it lacked results. Yields, in JSON, what is amiss.

    Where LibreOffice may do better, it also writes `bare`, which has none of those results. What
    LibreOffice makes of that can then be given as `by_office`, in place of the library's results.
    """
    workbook = main_part(source)
    root = workbook.parse()
    # Some libraries save a 0 for every formula, and leave the calculating to Excel.
    awaits = any(is_true(one.get("fullCalcOnLoad")) for one in root.iter(f"{S}calcPr"))
    parts = _sheets_with_formulas(workbook)
    sheets = {name: part.parse() for name, part in parts.items()}
    cells = {name: _formula_cells(sheet) for name, sheet in sheets.items()}
    open_cells = {name: [c for c in cells[name] if _is_open(c, awaits)] for name in cells}
    not_computed = ""
    if every := [cell for some in open_cells.values() for cell in some]:
        changed = {parts[name].name: sheets[name] for name in parts if open_cells[name]}
        formulas = [cell.find(f"{S}f") for some in cells.values() for cell in some]
        results, why_not = _of_office(by_office) if by_office else _computed(source.data, formulas)
        has_zeros = any(cell.findtext(f"{S}v") == "0" for cell in every)
        for cell in every:
            etree.strip_elements(cell, f"{S}v")
        if _is_for_office(formulas, results, why_not):
            Path(bare).write_bytes(workbook.archive_with(changed))
        if results:
            for name in filter(open_cells.get, parts):
                _fill(open_cells[name], cells[name], results[name])
        else:
            count = len(every)
            not_computed = f"{count:,} formula(s) have no value until Excel opens it: {why_not}"
        if results or has_zeros:
            Path(to).write_bytes(workbook.archive_with(changed))
    errors = [
        f"{name}!{cell.get('r')} is {cell.findtext(f'{S}v')}"
        for name in cells
        for cell in cells[name]
        if cell.get("t") == "e"
    ]
    more = [f"and {len(errors) - _NAMED:,} more"] * (len(errors) > _NAMED)
    yield json.dumps({"errors": ", ".join([*errors[:_NAMED], *more]), "notComputed": not_computed})


def _sheets_with_formulas(workbook: Part) -> dict[str, Part]:
    return {
        entry.get("name", ""): part
        for entry in workbook.parse().iterfind(f"{S}sheets/{S}sheet")
        if (part := workbook.follow(entry.get(f"{R}id"))) and b"f>" in part.read()
    }


def _formula_cells(sheet: Element) -> list[Element]:
    return list(sheet.iterfind(f"{S}sheetData/{S}row/{S}c[{S}f]"))


def _is_open(cell: Element, awaits_calculation: bool) -> bool:
    saved, kind = cell.findtext(f"{S}v"), cell.get("t")
    if saved == "0":
        return awaits_calculation and kind is None
    return not saved and (saved is None or kind != "str")


def _computed(data: bytes, formulas: list[Element]) -> tuple[_Results, str]:
    """Returns the results of all formulas, or else why there are none."""
    # Not even the other cells, since IFERROR would turn such a call into a wrong value.
    if unknown := _unknown_functions(one.text or "" for one in formulas):
        return {}, f"the function(s) {', '.join(unknown[:_NAMED])} cannot be computed here."
    if spread := sorted({name for one in formulas for name in _called_for_each_cell(one)}):
        return {}, f"{', '.join(spread[:_NAMED])} cannot be computed here for each cell of a range."
    try:
        return _results_in(formualizer.recalculate_xlsx_bytes(data)["bytes"]), ""
    except (OSError, RuntimeError, ValueError) as error:
        return {}, str(error).rpartition("failed: ")[2][:300] + "."


def _of_office(path: str) -> tuple[_Results, str]:
    results = _results_in(Path(path).read_bytes())
    formulas = (cell.findtext(f"{S}f") for some in results.values() for cell in some)
    # LibreOffice writes a function that it does not know in lower case.
    if any(name.islower() for one in formulas for name in _CALL.findall(one)):
        return {}, "LibreOffice lacks a function."
    return results, ""


def _results_in(data: bytes) -> _Results:
    parts = _sheets_with_formulas(main_part(Source(data)))
    return {name: _formula_cells(part.parse()) for name, part in parts.items()}


def _is_for_office(formulas: list[Element], results: _Results, why_not: str) -> bool:
    # Only a formula's own cell is filled, so the rest of an array would stay wrong.
    if any(one.get("t") == "array" and _SEVERAL.match(one.get("ref", "")) for one in formulas):
        return False
    has_errors = any(cell.get("t") == "e" for some in results.values() for cell in some)
    # Excel compares and writes numbers to 15 digits. For the library, 0.1+0.2 is not 0.3.
    may_round = results and any(re.search("[=<>&]", one.text or "") for one in formulas)
    return has_errors or bool(may_round) or not (results or "CIRC" in why_not)


def _called_for_each_cell(formula: Element) -> set[str]:
    """Returns the functions that Excel may apply to each cell of a range, as in an array formula.

    The library gives them only the first cell, or fails, so SUMPRODUCT(LEN(A1:A9)) would be wrong.
    """
    text = formula.text or ""
    called = {name.upper().rpartition("_XLFN.")[2] for name in _CALL.findall(text) if name}
    has_arrays = formula.get("t") == "array" or "{" in text or _LOOKS_UP_IN_A_CALL.search(text)
    return called - _WHOLE_RANGES if has_arrays or called & _MAKE_ARRAYS else set()


def _unknown_functions(formulas: Iterable[str]) -> list[str]:
    """Calls each function once, since the library's own report omits a call inside IFERROR."""
    called = {name for formula in formulas for name in _CALL.findall(formula)}
    trial, unknown = formualizer.Workbook(), []
    trial.add_sheet("trial")
    # A name that LET or LAMBDA binds has the prefix _xlpm.
    for name in sorted(one for one in called if one and not one.startswith("_xlpm.")):
        with suppress(formualizer.ParserError):
            trial.set_formula("trial", 1, 1, f"={name}()")
            if trial.evaluate_cell("trial", 1, 1) == {"type": "Error", "kind": "Name"}:
                unknown.append(name.rpartition("_xlfn.")[2])
    return unknown


def _fill(open_cells: list[Element], cells: list[Element], computed: list[Element]) -> None:
    results = dict(zip(cells, computed, strict=True))
    for cell in open_cells:
        cell.attrib.pop("t", None)
        if kind := results[cell].get("t"):
            cell.set("t", kind)
        cell.find(f"{S}f").addnext(results[cell].find(f"{S}v"))
