"""The line that begins each page of a PDF's text, by which an answer can cite the page.

It also says what the page holds that its text does not.
"""

import re
from collections.abc import Iterable
from itertools import takewhile

PAGE_MARK = re.compile(r"^\[Page (\d+)[],:]", re.MULTILINE)

NO_TEXT = "no text"
PICTURE = "mostly a picture"
SCAN = "may be a scan"
GARBLED = "garbled"
BOXES = "has drawn boxes, not read"
FIGURE = "has a figure, not read"
DRAWN_ON = "has pen marks or stamps, not read"
SYMBOLS = "has symbols, not read"
RIGHT_TO_LEFT = "has right-to-left text, whose order may be wrong"
COLUMNS = "has columns that may be mixed up"
WITHOUT_LAYOUT = "without layout"
TOO_COMPLEX = "too complex to read"
DAMAGED = "damaged"

_OCR = "run text recognition (OCR) on it"
# The document's note for all the pages that have a problem.
NOTES = {
    NO_TEXT: f"These pages have no text: {{}}. If it is a scan, {_OCR}.",
    PICTURE: f"These pages are mostly a picture: {{}}. If it is a scan, {_OCR}.",
    SCAN: "These pages lie on a picture, so their text may be a scan's, with mistakes: {}.",
    GARBLED: f"The fonts of these pages hide their letters: {{}}. To read them, {_OCR}.",
    BOXES: "These pages have drawn boxes, and their text does not say which are ticked: {}.",
    FIGURE: "These pages have figures, of which only the words are read: {}.",
    DRAWN_ON: "These pages have pen marks or stamps, which are not read: {}.",
    SYMBOLS: "On these pages, symbols that cannot be read stand as \ufffd: {}.",
    RIGHT_TO_LEFT: "These pages have right-to-left text, whose order may be wrong: {}.",
    COLUMNS: "On these pages, lines that stand side by side may not belong together: {}.",
    WITHOUT_LAYOUT: "It is so long that these pages have no table or column layout: {}.",
    TOO_COMPLEX: "These pages take too much time or memory, and are left out: {}.",
    DAMAGED: "These pages are damaged, and are left out: {}.",
}
_PROBLEM = "|".join(NOTES)
MARK_WITH_PROBLEMS = re.compile(
    rf"\[Page (?P<number>\d+)(?:, numbered .{{1,40}}?)?: (?:{_PROBLEM})(?:; (?:{_PROBLEM}))*\]"
)
_LONGEST_LABEL = 40
LONGEST_MARK = 400


def page_mark(number: int, label: str = "", problems: Iterable[str] = ()) -> str:
    """`label` is the page's own number, such as iv, which may differ from its place in the file."""
    numbered = f", numbered {label[:_LONGEST_LABEL]}" if label not in ("", str(number)) else ""
    listed = "; ".join(problems)
    return f"[Page {number}{numbered}{f': {listed}' if listed else ''}]"


def mark_before(text: str, place: int) -> re.Match[str] | None:
    """Returns the start of the mark of the page on which `place` lies."""
    marks = takewhile(lambda mark: mark.start() <= place, PAGE_MARK.finditer(text))
    return max(marks, key=re.Match.start, default=None)


def problems_at(text: str, place: int) -> list[str]:
    """Returns a note for one who starts reading below a mark that names a problem."""
    mark = mark_before(text, place)
    whole = mark and mark.start() < place and MARK_WITH_PROBLEMS.match(text, mark.start())
    return [f"This part begins under the mark {whole[0]}."] if whole else []


def without_marks(text: str) -> str:
    """Indents a page's own lines that look like marks."""
    return PAGE_MARK.sub(r" \g<0>", text)
