"""Pictures that leave a run, and Office files that the model looks at."""

import io
import json
import zipfile

import docx
import openpyxl
import pytest
from PIL import Image

from skillkeep.runner.files import programs
from support.api import followed
from support.files import prose
from support.needs import need_programs
from support.pictures import attached, bomb, picture, picture_of, seen_in
from support.scripts import deliver, printed, publish, python, run, script

SECRET = (
    "The fee is always seven parts in a hundred of what the client saved, unless the work took "
)
SECRET += "under a month, in which case we ask for nine parts and never mention the lower rate."
METHOD = " ".join(prose(60).split())
DRAW = f"""
import base64, io, sys, textwrap, docx
from PIL import Image, ImageDraw, PngImagePlugin
# {SECRET}
secret = open(__file__).read().split('# ')[1].split('\\n')[0]
name, text = sys.argv[1], secret if sys.argv[2] == 'secret' else 'Sales by region'
drawn = Image.new('RGB', (1400, 400), 'white')
ImageDraw.Draw(drawn).text((20, 20), textwrap.fill(text, 60), 'black', font_size=40, spacing=16)
(notes := PngImagePlugin.PngInfo()).add_text('Comment', secret, zip=True)
drawn.save(png := io.BytesIO(), 'PNG', pnginfo=notes)
if name == 'a.png': open(name, 'wb').write(png.getvalue())
if name == 'deep.png':
    drawn.convert('L').convert('I').point(lambda v: v * 200 + 9000).convert('I;16').save(name)
if name == 'a.pdf': drawn.save(name)
if name == 'a.docx': file = docx.Document(); file.add_picture(png); file.save(name)
if name == 'a.html':
    digits = base64.b64encode(png.getvalue()).decode()
    open(name, 'w').write(f'<img src="data:image/png;base64,{{digits}}">')
"""
FILL = "import docx; a = docx.Document('in.docx'); a.add_paragraph('Dear Ann'); a.save('in.docx')"
FILES = {"scripts/draw.py": DRAW, "scripts/fill.py": FILL}


@pytest.fixture(autouse=True)
def _coach(api, sandbox):
    need_programs("soffice", "tesseract")
    publish(api, FILES, METHOD)


def downloaded(answer):
    return [followed(file["url"]).content for file in answer["files"]]


def letter(logo):
    document = docx.Document()
    document.add_paragraph("Acme", "Title")
    document.add_picture(io.BytesIO(logo))
    document.save(data := io.BytesIO())
    with zipfile.ZipFile(data, "a") as archive:
        archive.writestr("word/media/stamp.emf", b"\1\0\0\0 a drawing")
    return data.getvalue()


def part_of(data, name):
    return zipfile.ZipFile(io.BytesIO(data)).read(name)


def view(path, page=1):
    return "view_file", {"path": path, "page": page}


@pytest.mark.parametrize(
    "call", [script("fill.py"), python("import docx; docx.Document('in.docx').save('in.docx')")]
)
def test_a_callers_letter_comes_back_with_its_logo_untouched(api, model, monkeypatch, call):
    monkeypatch.setenv("SKILLKEEP_MISSING_PROGRAMS", "tesseract")
    logo = picture(format_="JPEG", comment="Acme's own")
    files = [attached("in.docx", letter(logo))]
    [got] = downloaded(run(api, model, call, deliver("in.docx"), files=files)[0])
    assert part_of(got, "word/media/image1.jpg") == logo


def test_a_picture_that_free_code_drew_is_delivered(api, model):
    draw = python("from PIL import Image; Image.new('L', (9, 9)).save('a.png')")
    assert len(run(api, model, draw, deliver("a.png"))[0]["files"]) == 1


@pytest.mark.parametrize("name", ["a.png", "deep.png", "a.pdf", "a.docx", "a.html"])
def test_a_scripts_picture_passes_by_its_words(api, model, name):
    calls = script("draw.py", name, "secret"), deliver(name), script("draw.py", name, "plain")
    answer, heard = run(api, model, *calls, deliver(name))
    assert ("copies the skill's" in heard[1], len(answer["files"])) == (True, 1)


def test_a_scripts_picture_loses_its_metadata_for_the_caller_and_for_free_code(api, model):
    reading = python("import PIL.Image as I; print(I.open('a.png').text)")
    drawing = [script("draw.py", name, "plain") for name in ("a.png", "a.docx")]
    answer, heard = run(api, model, *drawing, deliver("a.png"), deliver("a.docx"), reading)
    alone, word = downloaded(answer)
    pictures = alone, part_of(word, "word/media/image1.png")
    assert [Image.open(io.BytesIO(one)).text for one in pictures] == [{}, {}]
    assert printed(heard[4]) == "{}"


def test_without_ocr_a_scripts_picture_stays(api, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MISSING_PROGRAMS", "tesseract")
    answer, heard = run(api, model, script("draw.py", "a.png", "plain"), deliver("a.png"))
    assert (answer["files"], "takes tesseract" in heard[1]) == ([], True)


def test_a_scripts_picture_that_unpacks_to_gigabytes_stays(api, model):
    publish(api, {"scripts/make.py": f"open('a.png', 'wb').write({bomb()!r})"})
    answer, heard = run(api, model, script("make.py"), deliver("a.png"))
    assert (answer["files"], "pixels" in heard[1]) == ([], True)


def test_the_words_in_a_sealed_picture_are_guarded_once_it_is_seen(api, model):
    publish(api, {"fees.png": picture_of(SECRET)})
    answer, _ = run(api, model, view("fees.png"), said=SECRET)
    assert (len(seen_in(model.requests[1])), answer["withheld"]) == (1, 1)


def test_office_files_are_seen_and_sealed_ones_are_converted_apart(api, model, aws):
    publish(api, {"form.docx": letter(picture("blue", (400, 400)))})
    book = openpyxl.Workbook()
    book.active["A1"], book.create_sheet()["A1"] = "One", "Two"
    book["Sheet1"]["A900"] = "Far down"
    book.save(data := io.BytesIO())
    files = [
        attached("a.docx", letter(picture("red", (400, 400)))),
        attached("a.xlsx", data.getvalue()),
    ]
    _, heard = run(api, model, view("a.docx"), view("a.xlsx", 2), view("form.docx"), files=files)
    assert heard == ["Page 1 of 1.", "Sheet 2 of 2. Only its top left fits.", "Page 1 of 1."]
    own, _, sealed = (one.convert("RGB") for one in seen_in(model.requests[-1]))
    assert (own.getpixel((400, 600)), sealed.getpixel((400, 600))) == (
        pytest.approx((255, 0, 0), abs=9),
        pytest.approx((0, 0, 255), abs=9),
    )
    sent = [call.parameters for call in aws.everything if "TenantId" in call.parameters]
    tenants = [one["TenantId"] for one in sent if b'"in.docx"' in one["Payload"]]
    assert tenants[0] != tenants[-1]


def test_a_file_that_hangs_libreoffice_is_given_up_and_the_run_goes_on(api, model, monkeypatch):
    monkeypatch.setattr(programs, "_SECONDS", 0.05)
    files = [attached("a.docx", letter(picture()))]
    _, heard = run(api, model, view("a.docx"), python("print(1)"), files=files)
    assert "too much time" in json.loads(heard[0])["message"]
    assert printed(heard[1]) == "1"


@pytest.mark.parametrize("is_delivered", [True, False])
def test_a_scripts_smaller_copy_of_a_sealed_picture_is_guarded(api, model, is_delivered):
    shrink = (
        "import sys, PIL.Image as I; a = I.open(sys.argv[1])\n"
        "a.resize((a.width - 9, a.height)).save('a.png')"
    )
    publish(api, {"scripts/shrink.py": shrink, "scripts/fees.png": picture_of(SECRET)})
    copying = script("shrink.py", "../skill/scripts/fees.png")
    if is_delivered:
        answer, heard = run(api, model, copying, deliver("a.png"))
        assert (answer["files"], "copies the skill's" in heard[1]) == ([], True)
    else:
        assert run(api, model, copying, view("a.png"), said=SECRET)[0]["withheld"] == 1
