"""What lies on top of a page: the values of its form, its comments and its links."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pypdfium2.raw as pdfium

from skillkeep.documents import notation
from skillkeep.documents.pdf.words import Box, Page, Word, box_of
from skillkeep.documents.result import Source

_HIDDEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
# A tick or a signature made with a pen, a ring around an answer, or a stamp such as "Paid".
_DRAWN = (
    pdfium.FPDF_ANNOT_INK,
    pdfium.FPDF_ANNOT_STAMP,
    pdfium.FPDF_ANNOT_LINE,
    pdfium.FPDF_ANNOT_SQUARE,
    pdfium.FPDF_ANNOT_CIRCLE,
    pdfium.FPDF_ANNOT_POLYGON,
    pdfium.FPDF_ANNOT_POLYLINE,
)
_PASSWORD_FLAG = 1 << 13


@dataclass
class Annotations:
    # They stand among the page's own words, beside their labels.
    values: list[Word] = field(default_factory=list)
    strokes: list[Box] = field(default_factory=list)
    links: list[tuple[Box, str]] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    has_drawings: bool = False


def annotations_of(source: Source, page: Page) -> Annotations:
    found = Annotations()
    for at in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        if annotation := pdfium.FPDFPage_GetAnnot(page.raw, at):
            _add(found, source, page, annotation)
            pdfium.FPDFPage_CloseAnnot(annotation)
    return found


def _add(found: Annotations, source: Source, page: Page, annotation: Any) -> None:
    kind, rectangle = pdfium.FPDFAnnot_GetSubtype(annotation), pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, rectangle)
    box = box_of(rectangle)
    if kind == pdfium.FPDF_ANNOT_POPUP:
        return
    if pdfium.FPDFAnnot_GetFlags(annotation) & _HIDDEN:
        source.note("Hidden form fields and comments are left out ({n}).")
    elif kind == pdfium.FPDF_ANNOT_WIDGET:
        if text := _form_value(page, annotation):
            found.values.append(Word(text, box))
    elif kind == pdfium.FPDF_ANNOT_LINK:
        if address := _address(page, annotation):
            found.links.append((box, address))
    elif kind == pdfium.FPDF_ANNOT_FILEATTACHMENT:
        source.note(notation.EMBEDDED_FILES)
    else:
        found.has_drawings |= kind in _DRAWN
        if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
            lines = _marked_lines(annotation) or [box]
            found.strokes += [one._replace(bottom=one.middle, top=one.middle) for one in lines]
        text = _entry(annotation, b"Contents")
        found.comments.append(notation.comment(_entry(annotation, b"T"), text))


def _form_value(page: Page, widget: Any) -> str:
    form = page.pdf.formenv
    if form is None or (kind := pdfium.FPDFAnnot_GetFormFieldType(form.raw, widget)) < 0:
        # A merged or split file often keeps its fields but loses the form that listed them.
        if state := _entry(widget, b"AS"):
            return "☐" if state == "Off" else "☒"
        return notation.one_line(_entry(widget, b"V"))
    if kind in _TICKED:
        return "☒" if pdfium.FPDFAnnot_IsChecked(form.raw, widget) else "☐"
    if pdfium.FPDFAnnot_GetFormFieldFlags(form.raw, widget) & _PASSWORD_FLAG:
        return ""
    # A list stores a code for each choice, and shows its label.
    labels = [
        _utf16(pdfium.FPDFAnnot_GetOptionLabel, form.raw, widget, option)
        for option in range(pdfium.FPDFAnnot_GetOptionCount(form.raw, widget))
        if pdfium.FPDFAnnot_IsOptionSelected(form.raw, widget, option)
    ]
    value = ", ".join(labels) or _utf16(pdfium.FPDFAnnot_GetFormFieldValue, form.raw, widget)
    return notation.one_line(value)


def _address(page: Page, link: Any) -> str:
    action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(link))
    buffer = ctypes.create_string_buffer(4096)
    if action:
        pdfium.FPDFAction_GetURIPath(page.pdf.raw, action, buffer, len(buffer))
    return notation.one_line(buffer.value.decode(errors="replace"))


def _marked_lines(annotation: Any) -> list[Box]:
    lines, corners = [], pdfium.FS_QUADPOINTSF()
    for at in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium.FPDFAnnot_GetAttachmentPoints(annotation, at, corners)
        xs, ys = ([getattr(corners, f"{axis}{n}") for n in "1234"] for axis in "xy")
        lines.append(Box(min(xs), min(ys), max(xs), max(ys)))
    return lines


def _entry(annotation: Any, key: bytes) -> str:
    return _utf16(pdfium.FPDFAnnot_GetStringValue, annotation, key)


def _utf16(getter: Callable[..., int], *arguments: Any) -> str:
    """PDFium's getters first say how much room they need."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
