"""A file as pages of raw text."""

from typing import Annotated

from pydantic import Field

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import Shown, TextPage
from skillkeep.documents.pdf.marks import LONGEST_MARK, mark_before, problems_at
from skillkeep.errors import ApiError
from skillkeep.inputs import NUMBER, Input
from skillkeep.reading.objects import FileOrFolder
from skillkeep.store.library.files import File
from skillkeep.text import paging

NO_CONTENT = "This object does not support getting content."
PAGING_ADVICE = (
    "Returns raw text between a metadata header and an end marker. If the header says "
    "`truncated: true`, call again with `start` set to its `nextStart`."
)
_WITHOUT_MARKUP = "This is the web page's text, without its markup."
_LONGEST_PDF_PAGE = 30_000

Start = Annotated[int, Field(ge=0, description="Offset in characters."), NUMBER]
Length = Annotated[int, Field(ge=1, description="Characters to read; at most 200000."), NUMBER]


class PageInput(Input):
    start: Start = 0
    length: Length = 20_000


def shown_in_page(page: TextPage) -> Shown:
    return Shown(page.path, [page.content, page.path] if page.path.startswith("/data/") else [])


def read_page(file: File, start: int, length: int) -> str:
    return paging.cut(file.read_text(start, start + length + 1), length)


def text_page(caller: Caller, found: FileOrFolder, asked: PageInput) -> TextPage:
    return format_page(found, readable_file(caller, found), asked)


def readable_file(caller: Caller, found: FileOrFolder) -> File:
    if found.file is None:
        raise ApiError("no_content", f"{NO_CONTENT} It is a folder: look at its tree.")
    facts = found.file.facts
    if facts.text is None:
        link = caller.link(found.uuid)
        message = f"{NO_CONTENT} {facts.why_no_text} Download it from {link}"
        raise ApiError("no_content", message, objectLink=link)
    return found.file


def format_page(found: FileOrFolder, file: File, asked: PageInput) -> TextPage:
    content = read_page(file, asked.start, min(asked.length, limits.PAGE_CHARACTERS))
    identity = [f"uuid: {found.uuid}", f"name: {found.name}", f"hash: {file.facts.md5}"]
    remarks = _document_lines(file, asked.start)
    return TextPage(found.path, content, asked.start, file.characters, identity, remarks)


def _document_lines(file: File, start: int) -> list[str]:
    """Returns a document's header lines. Every page has them, as a reader may start anywhere."""
    kind = file.facts.reader.partition("/")[0]
    lines, notes = [], [_WITHOUT_MARKUP] * (kind == "html") + file.facts.notes
    if kind == "pdf" and start == 0:
        lines.append("startsOnPage: 1")
    elif kind == "pdf":
        first = max(start - _LONGEST_PDF_PAGE, 0)
        # A little further, for a start that lies at or inside a page's mark.
        text = file.read_text(first, start + LONGEST_MARK)
        if mark := mark_before(text, start - first):
            lines.append(f"startsOnPage: {mark[1]}")
        notes = [*notes, *problems_at(text, start - first)]
    return [*lines, f"notice: {' '.join(notes)}"] if notes else lines
