import struct
import zlib

import pypdf
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    NumberObject,
    TextStringObject,
)

from support.documents import saved

SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q\n"


def pdf_object(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(f"/{k}"): pdf_object(v) for k, v in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(pdf_object, value))
    if isinstance(value, str):
        return NameObject(value) if value.startswith("/") else TextStringObject(value)
    return NumberObject(value) if isinstance(value, int) else FloatObject(value)


def text_at(x, y, text, turn="1 0 0 1"):
    return f"BT /F 10 Tf {turn} {x} {y} Tm ({text}) Tj ET\n"


def drawn_pdf(*pages, annotations=(), change=lambda writer: None):
    """Each page is its drawing commands. The annotations lie on the first."""
    writer = pypdf.PdfWriter()
    font = {"Type": "/Font", "Subtype": "/Type1", "BaseFont": "/Helvetica"}
    for commands in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        page[NameObject("/Resources")] = pdf_object({"Font": {"F": font}})
        content.set_data(commands.encode())
        page.replace_contents(content.flate_encode(level=1))
    for annotation in annotations:
        writer.add_annotation(0, pdf_object({"Type": "/Annot", **annotation}))
    change(writer)
    return saved(writer.write)


def pdf(*pages, password=None):
    def lock(writer):
        if password is not None:
            writer.encrypt(password, "owner", algorithm="AES-128")

    return drawn_pdf(
        *(
            "".join(text_at(20, 780 - 12 * n, line) for n, line in enumerate(text.split("\n")))
            for text in pages
        ),
        change=lock,
    )


def packed_pdf(page="", info=""):
    """With more entries for its page and its metadata, compressed as Word and Acrobat do it."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]{page}>>",
        f"<<{info}>>",
    ]
    starts = "".join(f"{n + 1} {len(''.join(objects[:n]))} " for n in range(4))
    packed = zlib.compress((starts + "".join(objects)).encode())
    head, stream = b"%PDF-1.5\n", b"%d 0 obj\n<<%b/Length %d>>stream\n%b\nendstream\nendobj\n"
    entries = b"/Type/ObjStm/N 4/First %d/Filter/FlateDecode" % len(starts)
    body = head + stream % (5, entries, len(packed), packed)
    rows = [(0, 0, 0), *((2, 5, n) for n in range(4)), (1, len(head), 0), (1, len(body), 0)]
    index = b"".join(struct.pack(">BIB", *row) for row in rows)
    entries = b"/Type/XRef/Size 7/W[1 4 1]/Root 1 0 R/Info 4 0 R"
    return body + stream % (6, entries, len(index), index) + b"startxref\n%d\n%%%%EOF" % len(body)


def with_font(name="Helvetica", **characters):
    """Makes the font's letters stand for other characters."""

    def change(writer):
        font = writer.pages[0]["/Resources"]["/Font"]["/F"]
        font[NameObject("/BaseFont")] = NameObject(f"/{name}")
        font.update(pdf_object({"FirstChar": 32, "LastChar": 126, "Widths": [500] * 95}))
        pairs = "".join(
            f"<{ord(a):02x}><{b.encode('utf-16-be').hex()}>" for a, b in characters.items()
        )
        (table := DecodedStreamObject()).set_data(
            f"{len(characters)} beginbfchar{pairs}endbfchar".encode()
        )
        font[NameObject("/ToUnicode")] = writer._add_object(table)

    return change
