"""A page's mark says what its text does not carry, and says nothing of a plain page."""

import pytest
from pypdf.generic import DecodedStreamObject, NameObject

from support.documents import lines
from support.pdfs import SCAN, drawn_pdf, pdf_object, text_at, with_font

PROSE = "".join(text_at(50, 700 - 12 * n, "Some words of a plain page " * 2) for n in range(4))
LABEL = text_at(73, 600, "Yes")
BOXES, FIGURE = "has drawn boxes, not read", "has a figure, not read"
GRID = "".join(f"{x} {y} 90 14 re S\n" for x in (50, 140, 230) for y in (583, 597, 611))


def image(x, y, width, height):
    return SCAN.replace("600 0 0 800 0 0", f"{width} 0 0 {height} {x} {y}")


def mark(drawing, **options):
    return lines("a.pdf", drawn_pdf(PROSE + LABEL + drawing, **options))[0]


@pytest.mark.parametrize(
    ("drawing", "problem"),
    [
        ("60 599 9 9 re S", BOXES),
        ("60 599 9 .5 re 60 599 .5 9 re f 60 599 9 .5 re f 60 608 9 .5 re f", BOXES),
        ("60 603 m 60 609 69 609 69 603 c 69 597 60 597 60 603 c S", BOXES),
        (image(60, 599, 9, 9), BOXES),
        (image(50, 200, 300, 200), FIGURE),
        ("50 200 m 150 350 l 250 260 l 350 400 l S", FIGURE),
        ("0 0 1 rg 50 200 30 90 re f 90 200 30 40 re f 130 200 30 150 re f", FIGURE),
        (SCAN, "may be a scan"),
        ("60 599 9 9 re S " + image(50, 200, 300, 200), f"{BOXES}; {FIGURE}"),
    ],
)
def test_what_the_text_cannot_carry_is_marked(drawing, problem):
    assert mark(drawing) == f"[Page 1: {problem}]"


@pytest.mark.parametrize(
    "drawing",
    [
        "",
        GRID,
        "q .9 g 50 597 400 14 re f 50 583 400 14 re f 50 569 400 14 re f Q",
        "50 690 m 500 690 l S 20 20 560 760 re S",
        "64 602 3.5 3.5 re f",
        image(480, 740, 90, 40),
        "".join(f"{x} 760 m {x + 4} 775 l {x + 8} 760 l f\n" for x in range(50, 550, 10)),
        "48 400 m 492 400 l 496 400 500 404 500 408 c 500 720 l 40 720 l 40 408 l s",
    ],
    ids=["text", "grid", "shading", "frame", "bullet", "logo", "letterhead", "round corner"],
)
def test_a_plain_page_has_no_such_mark(drawing):
    assert mark(drawing) == "[Page 1]"


def test_a_box_under_a_form_field_is_read_and_needs_no_mark():
    tick = {"Subtype": "/Widget", "Rect": [60, 599, 69, 608], "AS": "/Yes"}
    read = lines("a.pdf", drawn_pdf(LABEL + "60 599 9 9 re S", annotations=[tick]))
    assert read == ["[Page 1]", "☒ Yes"]


def test_an_unknown_symbol_is_marked():
    change = with_font(x="\ue123")
    assert mark(text_at(60, 600, "x"), change=change) == "[Page 1: has symbols, not read]"


def test_a_pen_mark_is_marked():
    ink = {"Subtype": "/Ink", "Rect": [60, 599, 69, 608]}
    assert mark("", annotations=[ink]) == "[Page 1: has pen marks or stamps, not read]"


def test_a_box_inside_a_group_is_found_where_it_is_shown():
    def add_group(writer):
        group = DecodedStreamObject()
        group.set_data(b"0 0 90 90 re S")
        group.update(pdf_object({"Subtype": "/Form", "BBox": [0, 0, 90, 90]}))
        objects = pdf_object({})
        objects[NameObject("/G")] = writer._add_object(group)
        writer.pages[0]["/Resources"][NameObject("/XObject")] = objects

    assert mark("q .1 0 0 .1 60 599 cm /G Do Q", change=add_group) == f"[Page 1: {BOXES}]"


def test_sentences_side_by_side_that_are_not_sorted_out_are_marked():
    halves = "and the left one goes on here", "while the right one says this"
    drawn = [text_at(x, y, halves[x > 50]) for y in (700, 686) for x in (50, 320)]
    assert lines("a.pdf", drawn_pdf("".join(drawn)))[0].endswith("columns that may be mixed up]")


def with_glyph_font(encoding, collection):
    """Adds a font G of two-byte codes, with no table of what they stand for."""

    def change(writer):
        system = {"Registry": "Adobe", "Ordering": collection, "Supplement": 0}
        named = {"Type": "/Font", "BaseFont": "/G"}
        glyphs = {**named, "Subtype": "/CIDFontType2", "CIDSystemInfo": system}
        font = {**named, "Subtype": "/Type0", "Encoding": encoding, "DescendantFonts": [glyphs]}
        writer.pages[0]["/Resources"]["/Font"][NameObject("/G")] = pdf_object(font)

    return change


def test_one_name_in_a_font_that_hides_its_letters_is_marked():
    change = with_glyph_font("/Identity-H", "Identity")
    assert mark("BT /G 10 Tf 99 600 Td <54fe3993> Tj ET", change=change) == "[Page 1: garbled]"


def test_upright_lines_are_marked():
    change = with_glyph_font("/UniJIS-UCS2-V", "Japan1")
    drawing = "BT /G 10 Tf 300 500 Td <0041307f3093306a306e304a> Tj ET"
    assert mark(drawing, change=change) == "[Page 1: has columns that may be mixed up]"
