"""The sandbox's image, built by buildah and run as Lambda runs it. It needs root and Debian's apt.

The base is made by mmdebstrap, so only the machine's own mirror and package index are reached.
"""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest

from support.emulator import emulator, free_address, is_listening, listening_at, url_of
from support.files import ROOT
from support.left_out import leave_out
from support.needs import need_programs
from support.serving import eventually

pytestmark = pytest.mark.opt_in
CODE = ROOT / "functions/sandbox"
STRANGER = "993993"


def said(*command):
    return subprocess.check_output(command, text=True).strip()


def make_base(archive):
    [release] = re.findall(r"BASE=debian:(\w+)-slim", (CODE / "Dockerfile").read_text())
    mirrors = said("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        leave_out("apt knows no mirror of Debian")
    subprocess.run(["mmdebstrap", "--variant=minbase", release, archive, mirrors[0]], check=True)


def pips_settings(folder):
    """Options that lend the build this machine's package index and trusted certificates."""
    listed = said(sys.executable, "-m", "pip", "config", "list")
    indexes = re.findall(r"\.index-url='(.*)'", listed)
    lines = ["[global]", "cert = /run/trusted.pem", *(f"index-url = {i}" for i in indexes[:1])]
    (folder / "pip.conf").write_text("\n".join(lines))
    trusted = ssl.get_default_verify_paths().cafile
    return [f"-v={folder}/pip.conf:/etc/pip.conf:ro", f"-v={trusted}:/run/trusted.pem:ro"]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """Its root folder and its configuration."""
    need_programs("buildah", "mmdebstrap", "bwrap", "setpriv")
    if os.geteuid():
        leave_out("only root can build the sandbox's image")
    folder = tmp_path_factory.mktemp("image")
    buildah = ["env", "BUILDAH_ISOLATION=chroot", "buildah", "--storage-driver=vfs"]
    buildah += ["--root", folder / "storage", "--runroot", folder / "run"]
    try:
        make_base(folder / "base.tar")
        base = said(*buildah, "from", "scratch")
        said(*buildah, "add", base, folder / "base.tar", "/")
        said(*buildah, "commit", "--rm", base, "base")
        began = time.monotonic()
        options = ["--pull-never", "--build-arg=BASE=base", "--tag=sandbox", *pips_settings(folder)]
        subprocess.run([*buildah, "bud", *options, CODE], check=True)
        seconds = time.monotonic() - began
        root = Path(said(*buildah, "mount", said(*buildah, "from", "--pull-never", "sandbox")))
        print(f"Built in {seconds:.0f} s: {said('du', '-sm', root).split()[0]} MiB")
        described = json.loads(said(*buildah, "inspect", "--type=image", "sandbox"))
        yield root, described["OCIv1"]["config"]
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def run(image):
    root, config = image
    shutil.copy(emulator(), root / "emulator")
    address = free_address()
    command = [
        # The handler ends the processes that it sees, so it must see none of this machine's.
        *["bwrap", "--unshare-pid", "--die-with-parent", "--ro-bind", root, "/", "--proc", "/proc"],
        *["--dev", "/dev", "--remount-ro", "/dev", "--perms", "1777", "--tmpfs", "/tmp"],
        *["--chdir", config["WorkingDir"], "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"],
        *["/usr/bin/setpriv", "--reuid", STRANGER, "--regid", STRANGER, "--clear-groups"],
        *["/emulator", *listening_at(address), *config["Entrypoint"], *config["Cmd"]],
    ]
    environment = dict(variable.split("=", 1) for variable in config["Env"])

    def run(code):
        event = {"task": "run", "code": code, "interpreter": "python", "args": [], "stdin": ""}
        event |= {"seconds": 60, "skill": {}, "files": {}}
        reply = httpx2.post(url_of(address), json=event, timeout=90).json()
        assert reply.get("exitStatus") == 0, reply
        return reply["output"]

    with subprocess.Popen(command, env=environment, executable=shutil.which("bwrap")) as process:
        try:
            eventually(lambda: is_listening(address))
            yield run
        finally:
            process.kill()


SHELL = """
import subprocess
def sh(command):
    subprocess.run(command, shell=True, check=True)
"""
LETTER = """
import docx
letter = docx.Document()
for font, text in (("Calibri", "Dear reader"), ("Arial", "Kind regards"), (None, "你好")):
    letter.add_paragraph().add_run(text).font.name = font
letter.save("letter.docx")
sh("soffice --headless --convert-to pdf letter.docx")
"""
WORKBOOK_AND_SLIDES = """
import openpyxl, pptx
book = openpyxl.Workbook()
book.active.append([6, 7, "=A1*B1"])
book.save("book.xlsx")
deck = pptx.Presentation()
deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Third quarter"
deck.save("deck.pptx")
sh("soffice --headless --convert-to csv book.xlsx && cat book.csv")
sh("soffice --headless --convert-to pdf deck.pptx && pdftotext deck.pdf -")
"""
EVERY_LIBRARY = """
import importlib, importlib.metadata, re
for module, owners in importlib.metadata.packages_distributions().items():
    if module.isidentifier() and not module.startswith("_"):
        importlib.import_module(module)
        for owner in owners:
            print(re.sub(r"[_.]", "-", owner.lower()), importlib.metadata.version(owner), sep="==")
"""


def test_a_docx_becomes_a_pdf_in_fonts_of_the_same_widths(run):
    output = run(SHELL + LETTER + "sh('pdftotext letter.pdf - && pdffonts letter.pdf')")
    expected = ("Dear reader", "你好", "Carlito", "LiberationSans", "CJK")
    assert [words for words in expected if words not in output] == [], output
    assert "Warning" not in output


def test_the_cache_of_fonts_is_used(run):
    assert run(SHELL + "sh('fc-match Calibri family && find ~ -name *.cache-*')") == "Carlito\n"


def test_a_workbook_is_computed_and_slides_are_rendered(run):
    output = run(SHELL + WORKBOOK_AND_SLIDES)
    assert ("6,7,42" in output, "Third quarter" in output) == (True, True), output


def test_every_library_is_imported_at_its_pinned_version(run):
    pins = re.findall(r"^\S+==\S+$", (CODE / "requirements.txt").read_text(), re.MULTILINE)
    assert set(pins) - set(run(EVERY_LIBRARY).split()) == set()


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("echo '*a*' | pandoc", "<em>a</em>"),
        (
            "echo 'graph { Invoice [shape=plain] }' | dot -Tpdf > a.pdf"
            " && pdftoppm -r 200 -png -singlefile a.pdf a && tesseract a.png - --psm 7",
            "Invoice",
        ),
        ("git init -q && touch a && git status --short", "?? a"),
        ("node -p '6 * 7'", "42"),
        ("echo packed > a && zip -q a.zip a && unzip -p a.zip", "packed"),
        ("python -c \"import matplotlib.pyplot as p; p.title('a'); p.savefig('a')\"; ls", "a.png"),
    ],
)
def test_every_program_works(run, command, printed):
    assert printed in run(f"{SHELL}sh({command!r})")


def test_it_holds_no_other_code_of_the_product(image):
    root, _ = image
    assert said("find", root, "-name", "skillkeep*") == str(root / "var/task/skillkeep_sandbox")
