"""A PDF, page by page. A page that cannot be read is marked, and costs no other page."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing

import pypdfium2
import pypdfium2.raw as pdfium

from skillkeep.documents import notation
from skillkeep.documents.pdf import marks
from skillkeep.documents.pdf.annotations import annotations_of
from skillkeep.documents.pdf.drawing import Drawing
from skillkeep.documents.pdf.fields import with_values
from skillkeep.documents.pdf.layout import page_text
from skillkeep.documents.pdf.words import Box, Page, PageText, Word
from skillkeep.documents.result import NoTextError, Source

# Laying out more than this could take a long book past the cap on time.
LAID_OUT_CHARACTERS = 4_000_000
# A scan may carry a stamp or a page number as text.
_FEW_WORDS = 30
_LISTED_RANGES = 12


def read(source: Source) -> Iterator[str]:
    with closing(_open(source)) as document:
        source.note(notation.EMBEDDED_FILES, document.count_attachments())
        if document.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            source.note("Its form is of the XFA kind, which is not read. Print it to a new PDF.")
        pages_with = defaultdict(list)
        characters = 0
        for number in range(1, len(document) + 1):
            content = _laid_out if characters < LAID_OUT_CHARACTERS else _as_drawn
            text, problems = _read_page(source, document, number, content)
            characters += len(text)
            for problem in problems:
                pages_with[problem].append(number)
            label = notation.one_line(document.get_page_label(number - 1))
            yield "\n".join(filter(None, [marks.page_mark(number, label, problems), text])) + "\n"
        source.begin_page(0)
    for problem, sentence in marks.NOTES.items():
        if pages := pages_with[problem]:
            source.note(sentence.format(_ranges(pages)))
    if not characters:
        raise source.no_text()


def _open(source: Source) -> pypdfium2.PdfDocument:
    try:
        document = pypdfium2.PdfDocument(source.data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise NoTextError("It is locked with a password. Store an unlocked copy.") from None
        raise
    document.init_forms()
    return document


def _read_page(
    source: Source,
    document: pypdfium2.PdfDocument,
    number: int,
    content: Callable[[Source, Page], tuple[str, list[str]]],
) -> tuple[str, list[str]]:
    """Returns its text and its problems."""
    if number in source.skipped_pages:
        return "", [marks.TOO_COMPLEX]
    source.begin_page(number)
    try:
        with closing(document[number - 1]) as page:
            text, problems = content(source, page)
    except pypdfium2.PdfiumError:
        return "", [marks.DAMAGED]
    return marks.without_marks(text), problems


def _as_drawn(source: Source, page: Page) -> tuple[str, list[str]]:
    on_top = annotations_of(source, page)
    lines = [PageText(page).as_drawn(), *(value.text for value in on_top.values), *on_top.comments]
    text = "\n".join(filter(None, lines))
    return text, [marks.WITHOUT_LAYOUT if text else marks.NO_TEXT]


def _laid_out(source: Source, page: Page) -> tuple[str, list[str]]:
    on_top, text, drawing = annotations_of(source, page), PageText(page), Drawing(page)
    paper, everything = Box(*page.get_bbox()), text.words(on_top.strokes + drawing.rules)
    words = [word for word in everything if word.box.touches(paper)]
    source.note("Text that lies off the page is left out.", len(everything) - len(words))
    _add_addresses(words, on_top.links)
    laid_out, is_doubtful = page_text(with_values(words, on_top.values), text.runs)

    if not words:
        problems = {marks.NO_TEXT: not drawing.is_empty}
    elif text.is_garbled():
        problems = {marks.GARBLED: True}
    elif len(words) < _FEW_WORDS and sum(one.area for one in drawing.images) > paper.area / 2:
        problems = {marks.PICTURE: True}
    else:
        source.note(notation.PICTURES, len(pictures := drawing.pictures(paper)))
        problems = {
            marks.SCAN: len(pictures) < len(drawing.images),
            marks.GARBLED: text.has_guessed_letters(),
            marks.BOXES: drawing.has_tick_boxes(words, on_top.values),
            marks.FIGURE: drawing.has_figure(words, paper),
            marks.SYMBOLS: "\ufffd" in laid_out,
            marks.RIGHT_TO_LEFT: text.has_right_to_left,
            marks.COLUMNS: is_doubtful or any(map(_runs_downward, words)),
        }
    problems[marks.DRAWN_ON] = on_top.has_drawings
    lines = filter(None, [laid_out, *on_top.comments])
    return "\n".join(lines), [problem for problem, applies in problems.items() if applies]


def _runs_downward(word: Word) -> bool:
    """Japanese and Chinese may be set in upright lines, which the layout does not follow."""
    text, box, angle, _ = word
    return not (angle or text.isascii()) and len(text) > 3 and box.height > 2 * box.width


def _add_addresses(words: list[Word], links: list[tuple[Box, str]]) -> None:
    """Each address follows the last word of its link."""
    for box, address in links:
        middle = box._replace(bottom=box.middle, top=box.middle)
        covered = [at for at, word in enumerate(words) if word.box.touches(middle)]
        if covered and address.removeprefix("mailto:") not in words[covered[-1]].text:
            word = words[covered[-1]]
            words[covered[-1]] = word._replace(text=notation.linked(word.text, address))


def _ranges(numbers: list[int]) -> str:
    """Such as "2, 5-9"."""
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and ranges[-1][-1] == number - 1:
            ranges[-1][1:] = [number]
        else:
            ranges.append([number])
    listed = ", ".join("-".join(map(str, ends)) for ends in ranges[:_LISTED_RANGES])
    return f"{listed} and more" if len(ranges) > _LISTED_RANGES else listed
