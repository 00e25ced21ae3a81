"""Tells a model that can see to look at what a file's text does not carry."""

import re

from skillkeep import settings
from skillkeep.documents import unread
from skillkeep.documents.pdf import marks
from skillkeep.text.file_names import extension_of

_LOOK = "Look at it with view_file"
_SCANS = marks.NOTES[marks.NO_TEXT].partition("{")[0]


def advised_page(path: str, text: str) -> str:
    """Adds the advice to the marks in a part of a PDF's text."""
    if not (settings.model_sees() and extension_of(path) == "pdf"):
        return text
    return marks.MARK_WITH_PROBLEMS.sub(_advised_mark, text)


def _advised_mark(mark: re.Match[str]) -> str:
    return f"{mark[0].removesuffix(']')}. {_LOOK}, page {mark['number']}]"


def advised_refusal(message: str) -> str:
    """Adds the advice to the reason why a picture or a scan has no text."""
    is_to_be_seen = unread.PICTURE in message or _SCANS in message
    return f"{_LOOK}. {message}" if is_to_be_seen and settings.model_sees() else message
