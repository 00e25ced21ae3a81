import hashlib

import httpx2
import pytest

from support.api import split_page
from support.documents import SAMPLES, word_file, workbook
from support.pdfs import SCAN, drawn_pdf, pdf


@pytest.mark.parametrize(
    ("name", "make", "text"),
    [
        ("a.csv", lambda: "\ufeffid;größe\r\n1;2,5\r\n".encode(), "id;größe\r\n1;2,5\r\n"),
        ("a.csv", lambda: "id;größe €\n".encode("cp1252"), "id;größe €\n"),
        ("a.json", lambda: '{ "a":"目标" }'.encode("utf-16"), '{ "a":"目标" }'),
        ("a.html", lambda: '<meta charset="latin-1">ü'.encode(), "ü\n"),
        ("a.txt", lambda: b"", ""),
        ("a.txt", lambda: b"\xef\xbb\xbf", ""),
        ("a.PDF", lambda: pdf("One", "Two"), "[Page 1]\nOne\n\n[Page 2]\nTwo\n"),
        ("a.pdf", lambda: pdf("Read only", password=""), "[Page 1]\nRead only\n"),
        ("a.docx", word_file, "Before\n| G-7 | Größe |\nAfter a tracked insertion\n"),
        (
            "a.xlsx",
            workbook,
            '## Goals\nG-8,,"a, ""b""",0.3,2026-05-06,=1+1,22%\n\n## Notes\n目标\n',
        ),
    ],
)
def test_a_document_reads_as_its_text_with_the_hash_of_its_bytes(api, name, make, text):
    data = make()
    api.put(f"/data/{name}", data)
    header, content = split_page(api.call("get_content", id=f"/data/{name}"))
    assert (content, header["hash"]) == (text, hashlib.md5(data).hexdigest())


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("scan.pdf", lambda: drawn_pdf(SCAN), "scan"),
        ("locked.pdf", lambda: pdf("x", password="secret"), "password"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0\0\0", "password"),
        ("cut.pdf", lambda: pdf("x")[:100], "damaged"),
        ("cut.xlsx", lambda: workbook()[:-50], "damaged"),
        ("photo.jpg", lambda: b"\xff\xd8\0", "picture"),
    ],
)
def test_a_document_with_no_text_is_stored_and_says_why(api, name, make, reason):
    data = make()
    report = api.put(f"/data/{name}", data)
    error = api.error("get_content", id=f"/data/{name}")
    assert (report["status"], error["error"]) == ("stored", "no_content")
    assert reason in error["message"]
    assert reason in report["problems"][0]["message"]
    link = api.request("GET", error["objectLink"].removeprefix(api.stack.url)).location
    assert (httpx2.get(link).content, api.found(name)) == (data, [f"/data/{name}"])


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("hidden.xlsx", "Hidden sheets are left out (1)."),
        ("hidden.docx", "Hidden text is left out."),
        ("part-scan.pdf", "These pages have no text: 2. If it is a scan"),
        ("cp932.csv", "was read as cp932"),
    ],
)
def test_what_is_left_out_is_said_at_every_upload_and_on_every_page(api, name, note):
    data = (SAMPLES / name).read_bytes()
    for _ in range(2):
        [problem] = api.put(f"/data/{name}", data)["problems"]
        assert note in problem["message"]
    header, _ = split_page(api.call("get_content", id=f"/data/{name}", start=5, length=2))
    assert note in header["notice"]


def test_a_header_gains_no_line_when_nothing_is_left_out(api):
    assert api.put("/data/a.docx", (SAMPLES / "link.docx").read_bytes())["problems"] == []
    header, _ = split_page(api.call("get_content", id="/data/a.docx"))
    assert list(header)[-1] == "truncated"


def test_the_reader_of_a_web_page_learns_that_it_is_not_the_source(api):
    api.put("/data/a.html", "<p>Text")
    assert "markup" in split_page(api.call("get_content", id="/data/a.html"))[0]["notice"]


def test_search_finds_what_is_shown_and_nothing_hidden(api):
    names = ("header.docx", "hyphen.pdf", "hidden.docx", "hidden.xlsx", "form.pdf")
    api.put_folder({name: (SAMPLES / name).read_bytes() for name in names})
    assert [api.found(query) for query in ("POL-77", "reimbursement", "4821", "700", "70")] == [
        ["/data/header.docx"],
        ["/data/hyphen.pdf"],
        ["/data/form.pdf"],
        [],
        [],
    ]


def test_whoever_starts_inside_a_pdf_is_told_the_page(api):
    api.put("/data/a.pdf", pdf("First", "[Page 9] of a book", "Third"))
    text = api.read("/data/a.pdf")
    starts = [0, text.index("[Page 2]") - 1, text.index("[Page 2]"), text.index("book"), len(text)]
    headers = [split_page(api.call("get_content", id="/data/a.pdf", start=n))[0] for n in starts]
    assert [header["startsOnPage"] for header in headers] == ["1", "1", "2", "2", "3"]


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", "\ufffd".encode()])
def test_utf_8_needs_no_warning(api, data):
    assert api.put("/data/a.txt", data)["problems"] == []
