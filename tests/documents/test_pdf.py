import pytest
from pypdf.generic import NameObject

from support.documents import lines, reading
from support.pdfs import SCAN, drawn_pdf, pdf, pdf_object, text_at, with_font

LEFT = [f"and the left column goes on in line {n}" for n in range(4)]
RIGHT = [f"while the right column has its line {n}" for n in range(4)]


def read(*commands, **options):
    return lines("a.pdf", drawn_pdf("".join(commands), **options))[1:]


def grid(xs, *rows):
    return [
        text_at(x, 700 - 14 * number, text)
        for number, row in enumerate(rows)
        for x, text in zip(xs, row, strict=True)
    ]


@pytest.mark.parametrize("order", [range(8), (0, 2, 4, 6, 1, 3, 5, 7)])
def test_columns_of_prose_are_read_one_after_the_other(order):
    drawn = grid((50, 320), *zip(LEFT, RIGHT, strict=True))
    title = "A title that is wide enough to stand over both columns of the page"
    assert read(*(drawn[n] for n in order), text_at(150, 720, title)) == [title, *LEFT, *RIGHT]


def test_a_justified_line_is_no_table():
    full = "nnnnn nnnnn nnnnn nnnnn nnnnn"
    stretched = "q 55.6 Tw {} Q\n"  # The word spacing that makes the lines end level.
    drawn = grid([50], [full], [full], ["nn nn nn"], ["nn nn nn"])
    drawn[2:] = map(stretched.format, drawn[2:])
    assert read(*drawn) == [full, full, "nn nn nn", "nn nn nn"]


def test_a_table_of_long_cells_is_read_by_rows():
    rows = [(f"The risk that is numbered {n}", f"The measure taken against {n}") for n in range(4)]
    assert read(*grid((50, 320), *rows)) == [f"| {a} | {b} |" for a, b in rows]


def test_a_table_drawn_by_columns_is_read_by_rows():
    drawn = grid((50, 200), ("Item", "Sum"), ("Rent", "300"), ("", "300"))
    assert read(*drawn[::2], *drawn[1::2]) == ["| Item | Sum |", "| Rent | 300 |", "|  | 300 |"]


def test_values_beside_their_headings_keep_their_places():
    headings = grid((50, 200, 300), ("Item", "Debit", "Credit"))
    values = grid((50, 240, 340), ("", "", ""), ("Rent", "300", ""), ("Refund", "", "300"))
    head, rent, refund = read(*headings, *values)
    assert head.index("Debit") < rent.index("300") < head.index("Credit") < refund.index("300")


@pytest.mark.parametrize(
    ("turn", "places"),
    [
        ("0 1 -1 0", [(100, 50), (100, 200), (114, 50), (114, 200)]),
        ("1 0 0.25 1", [(50, 700), (200, 700), (50, 686), (200, 686)]),
    ],
)
def test_a_table_that_is_turned_or_slanted_reads_like_any_other(turn, places):
    cells = zip(places, ("Item", "Sum", "Rent", "3"), strict=True)
    assert read(*(text_at(*at, text, turn) for at, text in cells)) == [
        "| Item | Sum |",
        "| Rent | 3 |",
    ]


@pytest.mark.parametrize(
    ("text", "mended"),
    [
        ("a reim-\nbursement.\nNext", ["a reimbursement.", "Next"]),
        ("see POL-\n77 for it", ["see POL-77", "for it"]),
        ("in Baden-\nBaden", ["in Baden-Baden"]),
        ("part-time or part-\ntime", ["part-time or part-time"]),
        ("both pre-\nand post-war", ["both pre-", "and post-war"]),
        ("the last incre-\n17", ["the last incre-", "17"]),
        ("from 10-\n20", ["from 10-", "20"]),
    ],
)
def test_a_word_broken_at_a_line_end_is_mended(text, mended):
    assert lines("a.pdf", pdf(text))[1:] == mended


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("50 703 m 61 703 l S", "~~30~~60"),
        ("50 698.5 m 61 698.5 l S", "3060"),
        ("0 703 m 600 703 l S", "3060"),
    ],
)
def test_a_line_through_words_strikes_them_out(line, text):
    assert read(text_at(50, 700, "3060"), line) == [text]


def test_a_raised_digit_is_no_part_of_the_number():
    assert read("BT /F 10 Tf 50 700 Td (10) Tj /F 6 Tf 4 Ts (6) Tj ET") == ["10^6"]


def test_comments_links_and_struck_passages_are_read():
    annotations = [
        {"Subtype": "/Text", "Rect": [0, 0, 9, 9], "Contents": "Too high", "T": "Ann"},
        {"Subtype": "/Text", "Rect": [0, 0, 9, 9], "Contents": "secret", "F": 2},
        {"Subtype": "/StrikeOut", "Rect": [50, 698, 61, 708]},
        {"Subtype": "/Link", "Rect": [50, 678, 70, 688], "A": {"S": "/URI", "URI": "https://a.b"}},
    ]
    assert read(text_at(50, 700, "30 60"), text_at(50, 680, "here"), annotations=annotations) == [
        "~~30~~ 60",
        "here (https://a.b)",
        "[Comment by Ann: Too high]",
    ]


@pytest.mark.parametrize(
    ("field", "shown"),
    [
        ({"FT": "/Tx", "V": "Größe"}, " Größe"),
        ({"FT": "/Btn", "V": "/Off", "AS": "/Off"}, " ☐"),
        ({"FT": "/Ch", "Ff": 1 << 17, "V": "de", "Opt": [["de", "Germany"]]}, " Germany"),
        ({"FT": "/Tx", "Ff": 1 << 13, "V": "password"}, ""),
    ],
)
def test_a_form_field_stands_beside_its_label(field, shown):
    def list_fields(writer):
        form = writer.root_object[NameObject("/AcroForm")] = pdf_object({})
        form[NameObject("/Fields")] = writer.pages[0]["/Annots"]

    widget = {"Subtype": "/Widget", "T": "a", "Rect": [120, 650, 300, 712], **field}
    text = read(text_at(50, 700, "Label:"), annotations=[widget], change=list_fields)
    assert text == [f"Label:{shown}"]


def test_a_page_has_its_place_and_its_own_number():
    data = drawn_pdf(
        text_at(50, 700, "Preface"),
        change=lambda writer: writer.set_page_label(0, 0, "/r", start=4),
    )
    assert lines("a.pdf", data) == ["[Page 1, numbered iv]", "Preface"]


def test_scans_and_drawings_are_marked_but_blank_pages_need_no_warning():
    drawing = "0 0 m 9 9 l S\n" * 400_000
    pages = text_at(50, 700, "Text"), SCAN, drawing, "", SCAN + text_at(50, 20, "Stamp")
    result = reading("a.pdf", drawn_pdf(*pages))
    assert result.text.split("\n\n") == [
        "[Page 1]\nText",
        "[Page 2: no text]",
        "[Page 3: no text]",
        "[Page 4]",
        "[Page 5: mostly a picture]\nStamp\n",
    ]
    assert [note.partition(".")[0] for note in result.notes] == [
        "These pages have no text: 2-3",
        "These pages are mostly a picture: 5",
    ]


def test_text_off_the_page_and_attachments_are_noted():
    page = text_at(50, 700, "Shown") + text_at(700, 700, "secret")
    result = reading("a.pdf", drawn_pdf(page, change=lambda w: w.add_attachment("a.txt", b"x")))
    assert (result.text, len(result.notes)) == ("[Page 1]\nShown\n", 2)


def test_the_end_of_a_very_long_file_is_read_without_layout(monkeypatch):
    monkeypatch.setattr("skillkeep.documents.pdf.reader.LAID_OUT_CHARACTERS", 5)
    result = reading("a.pdf", pdf("First page", "a reim-\nbursement\nof fares"))
    assert result.text.endswith("[Page 2: without layout]\na reimbursement\nof fares\n")
    assert result.notes == ["It is so long that these pages have no table or column layout: 2."]


def test_a_lists_mark_is_no_control_character():
    drawn = text_at(50, 700, "x"), text_at(65, 700, "First")
    assert read(*drawn, change=with_font(x="\x84")) == ["• First"]


def test_a_tick_in_a_symbol_font_is_read():
    font = with_font("ABCDEF+Wingdings-Regular", x="\uf0fe", y="\uf0a8")
    assert read(text_at(50, 700, "x y"), change=font) == ["☑ ☐"]


def test_lam_and_alef_in_one_shape_keep_their_order():
    assert read(text_at(50, 700, "ba"), change=with_font(a="ك", b="لا")) == ["كلا"]


def test_numbers_and_names_in_right_to_left_text_keep_their_own_direction():
    font = with_font(a="א", b="ב", c="ג", d="ד")
    text = read(text_at(50, 700, "dcd NEW YORK ba 1,250 cba"), change=font)
    assert text == ["אבג 1,250 אב NEW YORK דגד"]


@pytest.mark.parametrize("shift", [0, 0.3, 1.5])
@pytest.mark.parametrize("between", [0, 9])
def test_text_printed_twice_is_read_once(shift, between):
    others = [text_at(50, 600 - 14 * n, f"line {n}") for n in range(between)]
    text = "Due 1 1 1,250"
    assert read(text_at(50, 700, text), *others, text_at(50 + shift, 700 - shift, text)) == [
        text,
        *(f"line {n}" for n in range(between)),
    ]


@pytest.mark.parametrize("gap", [0, 3])
def test_text_that_runs_up_to_the_next_cell_stays_in_its_own(gap):
    rows = ("Item", "Town"), ("n" * 10, "Rome"), ("Rent", "Oslo")
    assert read(*grid((50, 105.6 + gap), *rows)) == [f"| {a} | {b} |" for a, b in rows]


def test_a_number_drawn_digit_by_digit_is_not_parted():
    digits = [text_at(144.44 + 5.56 * n, 672, "7") for n in range(3)]
    table = grid((50, 155.56), ("Item", "1"), ("Rent", "2"))
    assert read(*table, text_at(50, 672, "n" * 16), *digits)[-1].endswith(" 777")


@pytest.mark.parametrize("is_prose_first", [True, False])
def test_prose_beside_a_table_is_read_apart_from_it(is_prose_first):
    prose = grid([50], *zip(LEFT))
    table = grid((320, 450), ("Item", "Sum"), ("Rent", "3"), ("Food", "4"))
    assert read(*(prose + table if is_prose_first else table + prose)) == [
        *LEFT,
        *("| Item | Sum |", "| Rent | 3 |", "| Food | 4 |"),
    ]


def test_long_items_in_lower_case_keep_their_amounts():
    drawn = grid((50, 320), *((line, "5") for line in LEFT))
    assert read(*drawn[::2], *drawn[1::2]) == [f"| {line} | 5 |" for line in LEFT]


def test_a_high_row_of_a_table_stays_in_it():
    cells = [
        text_at(x, 672 - 14 * n, side[n]) for x, side in ((50, LEFT), (320, RIGHT)) for n in (0, 1)
    ]
    text = read(*grid((50, 320), ("Risk", "Measure"), ("Fire", "Alarm")), *cells)
    assert text[2] == f"| {LEFT[0]} | {RIGHT[0]} |"


def test_a_line_that_is_drawn_a_font_at_a_time_keeps_each_box_before_its_label():
    boxes = "BT /F 10 Tf 50 600 Td [(o) -4400 (x)] TJ ET\n"
    labels = "BT /F 10 Tf 60 600 Td [(Renew) -2400 (Cancel)] TJ ET\n"
    data = drawn_pdf(boxes + labels, change=with_font(o="☐", x="☒"))
    assert lines("a.pdf", data)[1] == "☐ Renew ☒ Cancel"


def test_the_numbers_of_a_single_row_stay_apart():
    row = text_at(50, 600, "Screws") + text_at(200, 600, "3") + text_at(300, 600, "250")
    assert lines("a.pdf", drawn_pdf(row))[1] == "| Screws | 3 | 250 |"
