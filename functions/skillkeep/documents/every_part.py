"""All the text that a file holds, shown or not, for the guard to check before it is delivered.

Like a reader, it runs in the reader process. It notes each picture and each part that it cannot
read, and refuses a file that it cannot look into.
"""

import base64
import html
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from hashlib import sha256

import pypdfium2
import pypdfium2.raw as pdfium
from lxml import etree

from skillkeep import limits
from skillkeep.documents.extraction import kind_of, load_reader
from skillkeep.documents.formula_cells import reaches_out
from skillkeep.documents.outgoing import OPAQUE_NOTE, PART_NOTE, PICTURE_NOTE, ZIP, picture_kind
from skillkeep.documents.pdf.objects import Objects
from skillkeep.documents.result import NoTextError, Source

_UNPACKED_BYTES = limits.FILE_BYTES + limits.UNPACKED_XML_BYTES
# The thumbnails and printer settings in the blank files of python-docx and python-pptx.
_STOCK_PARTS = (
    "96367138dc44ce09bf2c8f0f8e49348a1478d2c5c0af69bbc2bbc38b63cdcead",
    "116f9aa8ea038e39ef47ee99a23592ab569cf77feafecd0a30e222369e931d25",
    "d7768f87e07d29634782e448ece1cddd05a52b9499254222b1190bc8f6dc579e",
)
_BLOCKS = {"p", "si", "c", "row", "tr", "tc", "comment", "br", "tab"}
_PRINTABLE = re.compile(rb"[\t\n\r\x20-\x7e]{40,}")
EMBEDDED = re.compile(
    r"(?P<start>data:(?!text/|image/svg)[\w.+-]+/[\w.+-]+[^,\s]{0,100};base64,)"
    r"(?P<digits>\s*[\w+/]*(?:\r?\n[\w+/]+)*=*)",
    re.IGNORECASE | re.ASCII,
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NEVER = "Archives and other binary files are never delivered."


def read(source: Source, *, path: str, most: int) -> Iterator[str]:
    """Yields the first `most` characters, but looks at all of the file."""
    for text in _texts(source, path if most else ""):
        if most > 0:
            yield text[:most]
        most -= len(text)
    yield "."  # So that an empty file has a text too.


def _texts(source: Source, path: str) -> Iterator[str]:
    data = source.data
    if picture_kind(data):
        yield _binary(data, source)
    elif data.startswith(b"%PDF-"):
        yield from _pdf(source)
    elif data.startswith(ZIP):
        yield from _office(data, source, may_embed=True)
    else:
        yield from _text(data, source)
    # As it is shown, which for a table is another order than that of its parts.
    if kind_of(path):
        with suppress(NoTextError):
            yield from load_reader(path)(Source(data))


def _binary(data: bytes, source: Source) -> str:
    digest = sha256(data).hexdigest()
    source.note(PART_NOTE + digest)
    source.note((PICTURE_NOTE if picture_kind(data) else OPAQUE_NOTE) + digest)
    return _strings(data)


def embedded_bytes(found: re.Match[str]) -> bytes:
    digits = "".join(found["digits"].split()).rstrip("=")
    return base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")


def _strings(data: bytes) -> str:
    return b"\n".join(_PRINTABLE.findall(data)).decode()


def _text(data: bytes, source: Source) -> Iterator[str]:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise NoTextError(f"{_NEVER} If it is text, write it as UTF-8.") from None
    if _CONTROL.search(text):
        raise NoTextError(_NEVER)
    for found in EMBEDDED.finditer(text):
        yield _binary(embedded_bytes(found), source)
    yield text
    # Markup, or JSON's keys, may stand between the words.
    if (untagged := re.sub(r"<[^<>]*>", "", text)) != text:
        yield html.unescape(untagged)
    if (values := re.sub(r'"[^"\n]{1,100}"\s*:', " ", text)) != text:
        yield values


def _office(data: bytes, source: Source, *, may_embed: bool) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        is_office = "[content_types].xml" in (entry.filename.lower() for entry in entries)
        if not is_office or sum(entry.file_size for entry in entries) > _UNPACKED_BYTES:
            raise NoTextError(_NEVER)
        # The names, the comments, and whatever lies between the parts.
        yield "\n".join(entry.filename for entry in entries) + "\n" + _strings(data)
        for entry in entries:
            part = archive.read(entry)
            if not part or (digest := sha256(part).hexdigest()) in _STOCK_PARTS:
                continue
            source.note(PART_NOTE + digest)
            if part.startswith(ZIP) and may_embed:  # A chart's workbook.
                yield from _office(part, source, may_embed=False)
            else:
                yield from _xml(part, source)


def _xml(part: bytes, source: Source) -> Iterator[str]:
    try:
        root = etree.fromstring(part, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError:
        root = None
    if root is None or root.getroottree().docinfo.doctype:
        yield _binary(part, source)
        return
    texts, markup = [], dict[str, None]()
    outside = [*root.itersiblings(preceding=True), *root.itersiblings()]
    for element in (*outside, *root.iter()):
        name = str(element.tag).rpartition("}")[2]
        if name == "f" and reaches_out(element.text or ""):
            raise NoTextError(
                "It has a formula that starts a program or calls a host. Store that cell as text."
            )
        texts += ["\n" * (name in _BLOCKS), element.text or "", element.tail or ""]
        # Short values are ids, sizes and the names of styles.
        markup.update(
            dict.fromkeys(v for v in (name, *element.values()) if len(v) > 24 or " " in v)
        )
    yield "".join(texts)
    yield "\n".join(markup)


def _pdf(source: Source) -> Iterator[str]:
    with closing(pypdfium2.PdfDocument(source.data)) as document:
        objects = Objects(document)
        if objects.have_a_file:
            raise NoTextError(f"It has a file attached. {_NEVER}")
        yield from objects.texts()
        yield from document.get_metadata_dict(skip_empty=True).values()
        yield "\n".join(bookmark.get_title() for bookmark in document.get_toc())
        for page in document:
            # Also what is white, hidden or off the page.
            yield page.get_textpage().get_text_range()
            for digest, _ in pictures_on(page):
                source.note(PART_NOTE + digest)
                source.note(PICTURE_NOTE + digest)
    yield _strings(source.data)


def pictures_on(page: pypdfium2.PdfPage) -> Iterator[tuple[str, pypdfium2.PdfImage]]:
    """Yields each with the digest of its data, which for a JPEG is that of its file."""
    for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]):
        yield sha256(image.get_data(decode_simple=True)).hexdigest(), image
