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


def compute(source: Source, *, to: str) -> Iterator[str]:
    """Writes the workbook `to` a file if it lacked results. Yields, in JSON, what is amiss."""
    workbook = main_part(source)
    root = workbook.parse()
    # Some libraries save a 0 for every formula, and leave the calculating to Excel.
    awaits = any(is_true(one.get("fullCalcOnLoad")) for one in root.iter(f"{S}calcPr"))
    parts = {
        entry.get("name", ""): part
        for entry in root.iterfind(f"{S}sheets/{S}sheet")
        if (part := workbook.follow(entry.get(f"{R}id"))) and b"f>" in part.read()
    }
    sheets = {name: part.parse() for name, part in parts.items()}
    cells = {name: _formula_cells(sheet) for name, sheet in sheets.items()}
    open_cells = {name: [c for c in cells[name] if _is_open(c, awaits)] for name in cells}
    not_computed = ""
    if count := sum(map(len, open_cells.values())):
        formulas = (cell.findtext(f"{S}f") for some in cells.values() for cell in some)
        computed, why_not = _computed(source.data, filter(None, formulas))
        if computed:
            for name, part in parts.items():
                _fill(open_cells[name], cells[name], computed.beside(part))
            changed = {parts[name].name: sheets[name] for name in parts if open_cells[name]}
            Path(to).write_bytes(workbook.archive_with(changed))
        else:
            not_computed = f"{count:,} formula(s) have no value until Excel opens it: {why_not}"
    errors = [
        f"{name}!{cell.get('r')} is {cell.findtext(f'{S}v')}"
        for name in cells
        for cell in cells[name]
        if cell.get("t") == "e"
    ]
    more = [f"and {len(errors) - _NAMED:,} more"] * (len(errors) > _NAMED)
    yield json.dumps({"errors": ", ".join([*errors[:_NAMED], *more]), "notComputed": not_computed})


def _formula_cells(sheet: Element) -> list[Element]:
    return list(sheet.iterfind(f"{S}sheetData/{S}row/{S}c[{S}f]"))


def _is_open(cell: Element, awaits_calculation: bool) -> bool:
    saved, kind = cell.findtext(f"{S}v"), cell.get("t")
    if saved == "0":
        return awaits_calculation and kind is None
    return not saved and (saved is None or kind != "str")


def _computed(data: bytes, formulas: Iterable[str]) -> tuple[Part | None, str]:
    """Returns the workbook with all formulas computed, or else why that cannot be."""
    # Not even the other cells, since IFERROR would turn such a call into a wrong value.
    if unknown := _unknown_functions(formulas):
        return None, f"the function(s) {', '.join(unknown[:_NAMED])} cannot be computed here."
    try:
        return main_part(Source(formualizer.recalculate_xlsx_bytes(data)["bytes"])), ""
    except (OSError, RuntimeError, ValueError) as error:
        return None, str(error).rpartition("failed: ")[2][:300] + "."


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


def _fill(open_cells: list[Element], cells: list[Element], computed: Part) -> None:
    results = dict(zip(cells, _formula_cells(computed.parse()), strict=True)) if open_cells else {}
    for cell in open_cells:
        cell.attrib.pop("t", None)
        if kind := results[cell].get("t"):
            cell.set("t", kind)
        etree.strip_elements(cell, f"{S}v")
        cell.find(f"{S}f").addnext(results[cell].find(f"{S}v"))
