"""view_file, where there is no sandbox."""

import io
import json
import random

import pytest
from PIL import Image

from skillkeep import limits
from support.files import prose, skill
from support.model import DONE, chunk, offered_tools, says, tool_results, uses
from support.pdfs import drawn_pdf, pdf
from support.pictures import attached, bomb, picture, seen_in

RED, WHITE = (255, 0, 0), (255, 255, 255)
SEALED = " ".join(prose(40, 1).split())
PAGES = drawn_pdf("", "1 0 0 rg 0 0 600 800 re f")


@pytest.fixture(autouse=True)
def _coach(api):
    files = {"open.png": picture(), "sealed.png": picture("blue"), "method.pdf": pdf(SEALED)}
    api.publish(skill("coach", files=files, server=True), quotable=["open.png"])


def view(api, model, *paths, said="Done.", files=None, **more):
    model.script(uses(*(("view_file", {"path": path, **more}) for path in paths)), says(said))
    second = len(model.requests) + 1
    answer = api.call("run_skill", skill="coach", request="Hi", files=files)
    return answer, tool_results(model.requests[second]), seen_in(model.requests[second])


def test_a_work_file_a_document_and_a_file_of_the_skill_are_shown(api, model):
    api.put("/data/b.png", picture())
    paths = "a.png", "/data/b.png", "open.png"
    answer, _, seen = view(api, model, *paths, files=[attached("a.png", picture())])
    assert ([one.getpixel((0, 0)) for one in seen], answer["sources"]) == (
        [RED] * 3,
        ["/data/b.png"],
    )


@pytest.mark.parametrize(("page", "colour"), [(1, WHITE), (2, RED)])
def test_one_page_of_a_pdf_is_shown(api, model, page, colour):
    _, [heard], [seen] = view(api, model, "a.pdf", page=page, files=[attached("a.pdf", PAGES)])
    assert (heard, seen.getpixel((9, 9)), seen.height) == (f"Page {page} of 2.", colour, 1568)


def test_a_photo_is_turned_upright_and_made_small(api, model):
    (exif := Image.Exif())[0x0112] = 6
    noise = Image.frombytes("RGB", (500, 250), random.Random(0).randbytes(375_000))
    noise.resize((2000, 1000)).save(photo := io.BytesIO(), "JPEG", exif=exif)
    _, _, [seen] = view(api, model, "a.jpg", files=[attached("a.jpg", photo.getvalue())])
    assert (seen.size, len(seen.fp.getvalue()) <= 600_000) == ((784, 1568), True)


@pytest.mark.parametrize(
    ("name", "data", "page", "told"),
    [
        ("a.png", bomb(), 1, "120,000,000 pixels"),
        ("a.png", picture()[:50], 1, "damaged"),
        ("a.txt", b"Words", 1, "no picture"),
        ("a.pdf", PAGES, 3, "only 2 page(s)"),
        ("a.svg", b"<svg/>", 1, "takes LibreOffice"),
    ],
    ids=["bomb", "cut", "text", "page", "office"],
)
def test_what_cannot_be_shown_says_why_and_the_run_goes_on(api, model, name, data, page, told):
    answer, [heard], seen = view(api, model, name, page=page, files=[attached(name, data)])
    assert (told in heard, seen, answer["status"]) == (True, [], "completed")


def test_only_a_document_that_the_key_may_read_is_shown(api, model):
    api.put("/data/b.png", picture())
    api.publish(skill("other", files={"c.png": picture()}, server=True), into="else")
    confined = api.new_key("run", paths=["/skills"])
    _, heard, seen = view(confined, model, "/data/b.png", "/skills/else/other/c.png")
    assert ([json.loads(one)["error"] for one in heard], seen) == (
        ["not_found", "skill_sealed"],
        [],
    )


def test_the_words_on_a_sealed_page_are_guarded(api, model):
    answer, _, seen = view(api, model, "method.pdf", said=SEALED)
    assert (len(seen), answer["withheld"], answer["sources"]) == (1, 1, [])


def test_a_sealed_picture_is_not_shown_where_its_words_cannot_be_read(api, model):
    _, [heard], seen = view(api, model, "sealed.png")
    assert ("takes tesseract" in heard, seen) == (True, [])


def test_a_run_looks_at_only_so_many(api, model, monkeypatch):
    monkeypatch.setattr(limits, "VIEWS", 1)
    _, heard, seen = view(api, model, "open.png", "open.png")
    assert ("rate_limited" in heard[1], len(seen)) == (True, 1)


def test_a_model_that_cannot_see_is_told_so(api, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MODEL", "us.amazon.nova-micro-v1:0")
    _, [heard], seen = view(api, model, "open.png")
    assert ("view_file" in offered_tools(model.requests[0]), seen) == (False, [])
    assert ("You cannot see" in str(model.requests[0]), "no such tool" in heard) == (True, True)


def test_a_model_of_ones_own_gets_the_picture_as_a_users(api, openai, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MODEL_SEES", "on")
    call = {"id": "a", "function": {"name": "view_file", "arguments": '{"path": "open.png"}'}}
    openai.script(
        [chunk("tool_calls", tool_calls=[call]), DONE], [chunk("stop", content="Red."), DONE]
    )
    api.call("run_skill", skill="coach", request="Hi")
    result, shown = openai.requests[1]["messages"][-2:]
    assert (result["role"], shown["role"]) == ("tool", "user")
    assert shown["content"][0]["image_url"]["url"].startswith("data:image/png;base64,iVBOR")


def test_a_scan_with_sixteen_bits_of_grey_is_not_shown_white(api, model):
    Image.new("I;16", (9, 9), 0x4000).save(scan := io.BytesIO(), "PNG")
    _, _, [seen] = view(api, model, "a.png", files=[attached("a.png", scan.getvalue())])
    assert seen.getpixel((0, 0)) == (64, 64, 64)


def test_a_file_that_was_never_made_is_missed_in_the_work_folder(api, model):
    assert "Neither the work folder" in view(api, model, "chart.png")[1][0]
