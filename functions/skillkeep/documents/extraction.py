"""Which reader a document gets, and how its pieces become one text."""

import pkgutil
from collections.abc import Callable, Iterable
from typing import NamedTuple

from skillkeep import limits
from skillkeep.documents import unread
from skillkeep.documents.result import DAMAGED, NoTextError, Reading, Source
from skillkeep.tables.grid import is_delimited
from skillkeep.text.decoding import decode
from skillkeep.text.file_names import extension_of

# It yields the document's text a line or a block at a time.
Reader = Callable[[Source], Iterable[str]]


class Kind(NamedTuple):
    # Stored with each document. Raise its number when the reader's text or tables change, so
    # that `data reindex` renews those documents. The first release stored none: it counts as 1.
    reader: str
    # Imported only in the reader process.
    function: str


_PLAIN_TEXT = "text/2"
_DELIMITED = "csv/4"
# A format that is only named, as in `unread`.
_UNREAD = "unread/1"
_KINDS = {
    extension: kind
    for extensions, kind in {
        "docx docm dotx dotm": Kind("docx/3", "word.reader:read"),
        "xlsx xlsm xltx xltm": Kind("xlsx/4", "excel.reader:read"),
        "xls xlsb ods": Kind("xls/2", "excel.other_formats:read"),
        "pptx pptm ppsx potx": Kind("pptx/3", "powerpoint:read"),
        "html htm xhtml": Kind("html/3", "web_page:read"),
        "pdf": Kind("pdf/4", "pdf.reader:read"),
        "rtf": Kind("rtf/2", "rtf:read"),
        # Mail holds files of all other kinds, so these numbers rise with any of the others.
        "eml mht mhtml": Kind("eml/2", "mail:read"),
        "mbox": Kind("mbox/2", "mail:read_mailbox"),
        "msg": Kind("msg/2", "outlook:read"),
    }.items()
    for extension in extensions.split()
}
_LIBXML_NO_MEMORY = 2


def kind_of(path: str) -> Kind | None:
    """None for plain text, and for files that have no reader."""
    return _KINDS.get(extension_of(path))


def reader_name(path: str) -> str:
    if kind := kind_of(path):
        return kind.reader
    return (
        _DELIMITED if is_delimited(path) else _UNREAD if unread.why_no_text(path) else _PLAIN_TEXT
    )


def load_reader(path: str) -> Reader:
    kind = kind_of(path)
    assert kind
    reader: Reader = pkgutil.resolve_name(f"skillkeep.documents.{kind.function}")
    return reader


def plain_text(data: bytes, path: str) -> Reading:
    text, remark = decode(data)
    if text is None or unread.is_never_plain(path):
        return Reading(None, unread.why_no_text(path) or remark)
    return Reading(text, notes=[remark] if remark else [])


def extract(reader: Reader, source: Source) -> Reading:
    utf8 = bytearray()
    try:
        for piece in reader(source):
            utf8 += piece.encode(errors="replace") + b"\n"
            if len(utf8) > limits.FILE_BYTES:
                raise NoTextError("Its text is over the limit of 50 MiB. Split it.")
    except NoTextError as reason:
        return Reading(None, str(reason))
    except MemoryError:
        raise
    except Exception as error:  # A damaged file can make a parser raise anything.
        if getattr(error, "code", None) == _LIBXML_NO_MEMORY:
            raise MemoryError from None
        return Reading(None, DAMAGED)
    if text := utf8.decode().strip():
        return Reading(text + "\n", notes=source.notes)
    return Reading(None, str(source.no_text()))
