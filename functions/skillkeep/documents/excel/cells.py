"""One cell, from its XML and the strings and styles that a workbook's sheets share."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from skillkeep.documents import notation
from skillkeep.documents.excel import rich_values
from skillkeep.documents.excel.dates import days_of
from skillkeep.documents.excel.formats import BUILT_IN, NumberFormat, Value, general, number_format
from skillkeep.documents.notation import Effect, Line, marked
from skillkeep.documents.office.package import Element, Part, is_true
from skillkeep.documents.result import Source

S = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
UNSAVED_RESULTS = (
    "Formulas with no saved result stand as they were typed ({n}). Save the file in Excel."
)

_VALUE, _TEXT = f"{S}v", f"{S}t"
_ESCAPED = re.compile("_x([0-9A-Fa-f]{4})_")


class Cell(NamedTuple):
    # An error such as #N/A, and a formula with no saved result, are text.
    value: Value
    shown: str
    number_format: str
    # True if it only repeats the merged cell that covers it.
    is_repeat: bool = False
    indent: int = 0
    is_bold: bool = False


class _Style(NamedTuple):
    format: NumberFormat
    effect: Effect
    indent: int = 0
    is_bold: bool = False


class CellReader:
    def __init__(self, source: Source, workbook: Part, root: Element) -> None:
        self._source = source
        self._from_1904 = any(is_true(one.get("date1904")) for one in root.iter(f"{S}workbookPr"))
        self._awaits_calculation = any(
            is_true(one.get("fullCalcOnLoad")) for one in root.iter(f"{S}calcPr")
        )
        self._strings = [
            rich_text(item)
            for part in workbook.related("sharedStrings")
            for item in part.stream(".")
        ]
        self._rich_values = rich_values.of(workbook)
        self._styles: dict[str | None, _Style] = {}
        for styles in workbook.elements("styles", f"{S}styleSheet"):
            self._load_styles(styles)
        self._plain = self._styles.get("0", _Style(number_format("General"), ""))
        # Short values come again and again: dates, small numbers, and the numbers of labels.
        self._recent_cell = lru_cache(maxsize=20_000)(self._cell)

    def _load_styles(self, root: Element) -> None:
        codes = BUILT_IN | {
            int(one.get("numFmtId")): one.get("formatCode", "")
            for one in root.iterfind(f"{S}numFmts/{S}numFmt")
        }
        fonts = {str(n): font for n, font in enumerate(root.iterfind(f"{S}fonts/*"))}
        for number, style in enumerate(root.iterfind(f"{S}cellXfs/{S}xf")):
            code = codes.get(int(style.get("numFmtId", 0)), "General")
            font = fonts.get(style.get("fontId"))
            self._styles[str(number)] = _Style(
                number_format(code, self._from_1904),
                "struck" if _effect(font) == "struck" else "",
                sum(int(one.get("indent", 0)) for one in style.iterchildren(f"{S}alignment")),
                font is not None and _is_on(font, "b"),
            )

    def read(self, element: Element) -> Cell | None:
        """None for a cell that shows nothing. The element has at least one child."""
        kind, first, style = element.get("t"), element[0], element.get("s")
        if kind == "e" and (rich := self._rich_values.get(element.get("vm"))):
            return self._rich_cell(rich)
        saved = first.text if first.tag == _VALUE else self._result(element, kind)
        if saved:
            cell = (self._recent_cell if len(saved) < 7 else self._cell)(saved, kind, style)
        elif kind in ("str", "inlineStr") or (formula := element.findtext(f"{S}f")) is None:
            return None
        else:
            self._source.note(UNSAVED_RESULTS)
            cell = self._cell(f"={formula or '(a copied formula)'}", "e", style)
        if cell.shown:
            return cell
        if cell.value and str(cell.value).strip():
            self._source.note("Cells whose format hides their value are left out ({n}).")
        return None

    def _rich_cell(self, rich: rich_values.RichValue) -> Cell:
        text = rich.text
        if rich.is_picture:
            text = notation.picture(self._source, text) or "[Picture]"
        return Cell(text, text, "General")

    def _cell(self, saved: str, kind: str | None, style: str | None) -> Cell:
        format_, effect, indent, is_bold = self._styles.get(style, self._plain)
        value: Value
        if kind is None or kind == "n":
            value, shown = _number(saved, format_)
        elif kind == "b":
            value = is_true(saved.lower())
            shown = "TRUE" if value else "FALSE"
        elif kind == "d":
            dated = number_format(BUILT_IN[22], self._from_1904) if format_.is_general else format_
            value, shown = dated.of_number(days_of(saved, self._from_1904))
        elif kind == "e":
            value = shown = saved
        else:
            text = _unescaped(saved) if kind == "str" else saved
            value = self._strings[int(saved)] if kind == "s" else text
            shown = format_.of_text(value)
        shown = marked(shown, effect) if effect else shown
        return Cell(value, shown, format_.code, False, indent, is_bold)

    def _result(self, element: Element, kind: str | None) -> str:
        if kind == "inlineStr":
            return "".join(map(rich_text, element.findall(f"{S}is")))
        saved: str = element.findtext(_VALUE, "")
        # Some libraries save a 0 for every formula, and leave the calculating to Excel.
        if saved == "0" and kind is None and self._awaits_calculation:
            return ""
        return saved


def _number(saved: str, format_: NumberFormat) -> tuple[Value, str]:
    if format_.is_general and saved.isdecimal() and len(saved) <= 15:
        return int(saved), saved
    try:
        number = float(saved)
    except ValueError:  # Some programs forget to say that a cell is text.
        return saved, saved
    if not math.isfinite(number):
        return saved, saved
    if number.is_integer() and abs(number) < 1e15:
        number = int(number)
    return (number, general(number)) if format_.is_general else format_.of_number(number)


def rich_text(item: Element) -> str:
    """Without the guide to pronunciation that Japanese text carries."""
    if len(item) == 1 and (only := item[0]).tag == _TEXT:
        return _unescaped(only.text or "")
    line = Line()
    line.add(item.findtext(_TEXT, ""))
    for run in item.findall(f"{S}r"):
        line.add(run.findtext(_TEXT, ""), _effect(run.find(f"{S}rPr")))
    return _unescaped(str(line))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text).replace("\r\n", "\n")
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_on(font: Element, name: str) -> bool:
    return any(is_true(one.get("val", "1")) for one in font.findall(S + name))


def _effect(font: Element) -> Effect:
    if font is None:
        return ""
    if _is_on(font, "strike"):
        return "struck"
    return "" if font.find(f"{S}vertAlign[@val='superscript']") is None else "raised"
