"""A flow of paragraphs and tables: the body, a header, a note or a text box.

Elements that are not named here are only wrappers, and what they hold is read.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from skillkeep.documents import notation
from skillkeep.documents.notation import Line, TableCell
from skillkeep.documents.office.drawings import HIDDEN_SHAPES, A, Drawings
from skillkeep.documents.office.equations import EQUATIONS, equation
from skillkeep.documents.office.package import (
    ALTERNATIVES,
    Element,
    Part,
    R,
    chosen,
    is_true,
    name_of,
)
from skillkeep.documents.result import Source
from skillkeep.documents.word import fields
from skillkeep.documents.word.numbering import Numbering
from skillkeep.documents.word.styles import Look, Style, Styles, W, value

_PARAGRAPH, _RUN, _TEXT, _TABLE = f"{W}p", f"{W}r", f"{W}t", f"{W}tbl"
_REMOVED = (f"{W}del", f"{W}moveFrom")
_ADDED = (f"{W}ins", f"{W}moveTo")
_CHARACTERS = {
    f"{W}tab": "\t",
    f"{W}ptab": "\t",
    f"{W}br": "\n",
    f"{W}cr": "\n",
    f"{W}noBreakHyphen": "-",
}
_REFERENCES = {f"{W}{kind}Reference": kind for kind in ("footnote", "endnote", "comment")}
_GRAPHICS = (f"{W}drawing", f"{W}pict", f"{W}object")


@dataclass
class Shared:
    """What the stories of one document have in common."""

    source: Source
    styles: Styles
    numbering: Numbering
    # For each kind of note, the number of each id that the visible text refers to.
    referred_to: dict[str, dict[str, int]] = field(
        default_factory=lambda: {kind: {} for kind in _REFERENCES.values()}
    )


def note_label(kind: str, number: int) -> str:
    return f"[^{number}]" if kind == "footnote" else f"[^{kind} {number}]"


class Story:
    def __init__(self, shared: Shared, part: Part) -> None:
        self._shared = shared
        self._source = shared.source
        self._styles = shared.styles
        self._part = part
        self._table_styles: list[Style] = []
        # The instruction of each field that has begun, in pieces.
        self._fields: list[list[str]] = []
        self._line = Line()
        self._style = self._styles[None]
        self._floating: list[str] = []

    def lines(self, container: Element) -> Iterator[str]:
        for block in self._children(container, _PARAGRAPH, _TABLE, f"{W}altChunk", *EQUATIONS):
            if block.tag == _PARAGRAPH:
                yield from self._paragraph(block)
                continue
            yield from self._end_line()
            if block.tag == _TABLE:
                yield from self._table(block)
            elif block.tag in EQUATIONS:
                yield equation(block)
            else:
                self._source.note(notation.EMBEDDED_FILES)
        yield from self._end_line()

    def _children(self, parent: Element, *tags: str) -> Iterator[Element]:
        for child in parent:
            if child.tag in tags:
                yield child
            elif child.tag in _REMOVED:
                self._source.note(notation.TRACKED_CHANGES)
            else:
                if child.tag in _ADDED:
                    self._source.note(notation.TRACKED_CHANGES)
                elif child.tag == f"{W}sdt" and is_true(value(child, "sdtPr", "showingPlcHdr")):
                    self._source.note("Form fields that nobody filled in show their prompts ({n}).")
                if len(child) and not child.tag.endswith("Pr"):
                    inner = chosen(child) if child.tag == ALTERNATIVES else child
                    yield from self._children(inner, *tags)

    def _paragraph(self, paragraph: Element) -> Iterator[str]:
        properties = next(paragraph.iterchildren(f"{W}pPr"), None)
        style_id = value(properties, "pStyle") or self._styles.default_paragraph_style
        style = self._style = self._styles[style_id].under(properties)
        self._inline(paragraph)
        # A paragraph whose end is deleted or hidden runs on into the next, and has no number.
        end = None if properties is None else next(properties.iterchildren(f"{W}rPr"), None)
        if end is not None and next(end.iterchildren(*_REMOVED), None) is not None:
            self._source.note(notation.TRACKED_CHANGES)
        elif not self._look(end).hidden or value(end, "specVanish"):
            number = self._shared.numbering.next_mark(style, style_id)
            yield from self._end_line(("" if self._table_styles else style.heading_mark) + number)

    def _end_line(self, mark: str = "") -> Iterator[str]:
        text, floating = str(self._line).rstrip(), self._floating
        self._line, self._floating = Line(), []
        if text or mark.strip("#- "):
            yield (mark + text).rstrip()
        yield from filter(None, floating)

    def _inline(self, parent: Element) -> None:
        for child in self._children(parent, _RUN, f"{W}hyperlink", f"{W}fldSimple", *EQUATIONS):
            if child.tag == _RUN:
                self._run(child, self._look(next(child.iterchildren(f"{W}rPr"), None)))
            elif child.tag in EQUATIONS:
                self._line.add(equation(child))
            else:
                since = len(self._line)
                self._inline(child)
                self._line.add_address(self._address(child), since)

    def _address(self, link: Element) -> str:
        if link.tag == f"{W}fldSimple":
            return fields.link_in(link.get(f"{W}instr", ""))
        anchor = link.get(f"{W}anchor")
        return self._part.address(link.get(f"{R}id")) + (f"#{anchor}" if anchor else "")

    def _look(self, properties: Element) -> Look:
        return self._styles.look(properties, *self._table_styles[-1:], self._style)

    def _run(self, run: Element, look: Look) -> None:
        for child in run:
            tag = child.tag
            if tag == f"{W}instrText" and self._fields:
                self._fields[-1].append(child.text or "")
            elif tag == f"{W}fldChar":
                text = self._field_boundary(child)
                self._line.add("" if look.hidden else text)
            elif tag == ALTERNATIVES:
                self._run(chosen(child), look)
            elif not look.hidden:
                self._content(child, look)
            elif tag == _TEXT or tag in _GRAPHICS:
                self._source.note(notation.HIDDEN_TEXT)

    def _content(self, element: Element, look: Look) -> None:
        tag = element.tag
        if tag == _TEXT:
            self._line.add(element.text or "", look.effect)
        elif tag in _CHARACTERS:
            self._line.add(_CHARACTERS[tag])
        elif kind := _REFERENCES.get(tag):
            numbers = self._shared.referred_to[kind]
            number = numbers.setdefault(element.get(f"{W}id"), len(numbers) + 1)
            self._line.add(note_label(kind, number))
        elif tag == f"{W}sym":
            if (symbol := fields.symbol(element)) is None:
                self._source.note(notation.UNKNOWN_SYMBOLS)
            self._line.add(symbol or "\ufffd", look.effect)
        elif tag == f"{W}ruby":
            for base in element.iterchildren(f"{W}rubyBase"):
                self._inline(base)
        elif tag in _GRAPHICS:
            self._floating += self._graphic(element, "")

    def _field_boundary(self, boundary: Element) -> str:
        kind = boundary.get(f"{W}fldCharType")
        if kind == "begin":
            self._fields.append([])
            return fields.form_value(boundary)
        if kind == "end" and self._fields:
            address = fields.link_in("".join(self._fields.pop()))
            if address and not address.startswith("#") and address not in str(self._line):
                return f" ({address})"
        return ""

    def _graphic(self, element: Element, description: str) -> Iterator[str]:
        if (properties := element.find("{*}docPr")) is not None:
            if is_true(properties.get("hidden")):
                self._source.note(HIDDEN_SHAPES)
                return
            description = properties.get("descr", "")
        name = name_of(element)
        if "visibility:hidden" in element.get("style", ""):
            self._source.note(HIDDEN_SHAPES)
        elif name == "txbxContent":
            yield notation.aside("Text box", *Story(self._shared, self._part).lines(element))
        elif name == "textpath":
            yield notation.aside("Text box", element.get("string", ""))
        elif name == "object":
            self._source.note(notation.EMBEDDED_FILES)
        elif name in ("pic", "imagedata"):
            yield notation.picture(self._source, description)
        elif element.tag == f"{A}graphicData" and _is_stored_apart(element):
            yield from Drawings(self._source, self._part).graphic(element)
        else:
            for child in chosen(element) if element.tag == ALTERNATIVES else element:
                yield from self._graphic(child, description)

    def _table(self, table: Element) -> Iterator[str]:
        nested = bool(self._table_styles)
        self._table_styles.append(self._styles[value(table, "tblPr", "tblStyle")])
        yield from notation.table(self._rows(table), nested=nested)
        self._table_styles.pop()

    def _rows(self, table: Element) -> Iterator[list[TableCell]]:
        above: dict[int, str] = {}
        for row in self._children(table, f"{W}tr"):
            if value(row, "trPr", "del"):
                self._source.note(notation.TRACKED_CHANGES)
                continue
            if is_true(value(row, "trPr", "hidden")):
                self._source.note(notation.HIDDEN_TEXT)
                continue
            column = int(value(row, "trPr", "gridBefore") or 0)
            cells = [TableCell("", column)] if column else []
            for cell in self._children(row, f"{W}tc"):
                properties = next(cell.iterchildren(f"{W}tcPr"), None)
                width = int(value(properties, "gridSpan") or 1)
                if value(properties, "hMerge") not in (None, "restart") and cells:
                    cells[-1] = cells[-1]._replace(columns=cells[-1].columns + width)
                elif value(properties, "vMerge") not in (None, "restart") and column in above:
                    cells.append(TableCell(above[column], width, from_above=True))
                else:
                    above[column] = " ".join(self.lines(cell))
                    cells.append(TableCell(above[column], width))
                column += width
            yield cells


def _is_stored_apart(graphic_data: Element) -> bool:
    return str(graphic_data.get("uri")).endswith(("/chart", "/chartex", "/diagram"))
