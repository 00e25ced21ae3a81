"""examples/skills/review-pipeline, through each door."""

import base64
import csv
import io
import subprocess

import docx
import openpyxl
import pytest

from support.api import followed
from support.files import ROOT
from support.mcp_client import rpc
from support.model import MODEL_ID, says, uses
from support.scripts import deliver, script
from support.serving import SKILLKEEP, users_environment

SKILL = ROOT / "examples/skills/review-pipeline"
DEALS = SKILL / "evals/deals.csv"
ASKED = {"skill": "review-pipeline", "request": "What can we expect?"}


@pytest.fixture(autouse=True)
def _published(cli, sandbox):
    assert "script: scripts/forecast.py (python): can run" in cli("publish", SKILL).stdout


def follows_the_skill(model, name):
    calls = script("forecast.py", name), deliver("forecast.xlsx"), deliver("brief.docx")
    model.script(uses(*calls), says("Expect 44,000."))


def assert_right(workbook, brief):
    assert list(openpyxl.load_workbook(io.BytesIO(workbook)).active.values)[1:3] == [
        ("Harbour Couriers", 40_000, 32_000, False),
        ("Green Grocer Co-op", 24_000, 6_000, True),
    ]
    text = [paragraph.text for paragraph in docx.Document(io.BytesIO(brief)).paragraphs]
    assert "Forecast: 44,000 of 106,000 open, in 4 deals." in text


def saved_in(folder):
    return [(folder / name).read_bytes() for name in ("forecast.xlsx", "brief.docx")]


def test_on_the_command_line(cli, model, tmp_path):
    follows_the_skill(model, "deals.csv")
    cli("run", *ASKED.values(), "--file", DEALS, "--save", tmp_path)
    assert_right(*saved_in(tmp_path))


def test_over_http_with_a_workbook(api, model):
    workbook = openpyxl.Workbook()
    for row in csv.reader(DEALS.read_text().splitlines()):
        workbook.active.append([int(cell) if cell.isdigit() else cell for cell in row])
    workbook.save(data := io.BytesIO())
    follows_the_skill(model, "deals.xlsx")
    files = [{"name": "deals.xlsx", "base64": base64.b64encode(data.getvalue()).decode()}]
    answer = api.call("run_skill", **ASKED, files=files)
    assert_right(*(followed(file["url"]).content for file in answer["files"]))


def test_over_mcp_with_semicolons_and_a_byte_order_mark(api, model):
    follows_the_skill(model, "deals.csv")
    files = [{"name": "deals.csv", "text": "\ufeff" + DEALS.read_text().replace(",", ";")}]
    called = rpc(api, "tools/call", {"name": "run_skill", "arguments": {**ASKED, "files": files}})
    links = [one for one in called.json["result"]["content"] if one["type"] == "resource_link"]
    assert_right(*(followed(link["uri"]).content for link in links))


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ","), ("utf-16", "\t")])
def test_a_list_with_a_title_as_excel_saves_it(cli, model, tmp_path, encoding, separator):
    text = "Open deals\n\n" + DEALS.read_text().replace(",", separator)
    (tmp_path / "deals.csv").write_text(text, encoding, newline="\r\n")
    follows_the_skill(model, "deals.csv")
    cli("run", *ASKED.values(), "--file", tmp_path / "deals.csv", "--save", tmp_path)
    assert_right(*saved_in(tmp_path))
    names = next(openpyxl.load_workbook(tmp_path / "forecast.xlsx").active.iter_cols())
    assert "Müller Bakeries" in [cell.value for cell in names]


def test_with_try(model, tmp_path):
    follows_the_skill(model, "deals.csv")
    subprocess.run(
        [*SKILLKEEP, "try", SKILL, "Hi", "--file", DEALS, "--save", tmp_path, "--model", MODEL_ID],
        env=users_environment(tmp_path) | {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model.url},
        check=True,
    )
    assert_right(*saved_in(tmp_path))
