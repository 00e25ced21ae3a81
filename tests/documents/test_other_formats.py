"""The formats beside Office's own and PDF, as stored documents and in a run."""

import pytest

from support.documents import SAMPLES, lines, reading
from support.files import skill
from support.model import says, tool_results, uses
from support.other_formats import msg, ods, xlsb
from support.pdfs import SCAN, drawn_pdf, pdf
from support.pictures import attached, picture

TICKETS = ("Team", "Tickets"), ("Billing", 12), ("Repairs", 30)
WORKBOOKS = {
    "a.xls": (SAMPLES / "old.xls").read_bytes(),
    "a.xlsb": xlsb(*TICKETS),
    "a.ods": ods(*TICKETS),
    "export.xls": "Team\tTickets\r\nBilling\t12\r\nRepairs\t30".encode("utf-16"),
}
FILES = WORKBOOKS | {
    "a.eml": b"Subject: x\nContent-Transfer-Encoding: base64\n\nUmVwYWlycw==",
    "a.msg": msg({0x1000: "Repairs"}),
    "a.rtf": rb"{\rtf1 Re\'70airs}",
}
TICKS = (SAMPLES / "ticks.pdf").read_bytes()


def heard(api, model, *calls, files=None):
    api.publish(skill("coach", server=True))
    model.script(uses(*calls), says("Done."))
    api.call("run_skill", skill="coach", request="Hi", files=files)
    return tool_results(model.requests[-1])


def test_each_is_found_and_each_workbook_is_summed(api):
    api.put_folder(FILES)
    assert sorted(api.found("repairs")) == sorted(f"/data/{name}" for name in FILES)
    for name in WORKBOOKS:
        answer = api.call("query_table", id=f"/data/{name}", sql="SELECT sum(Tickets) FROM data")
        assert answer["rows"] == [[42]]


def test_a_run_reads_each_as_a_document_and_as_a_work_file(api, model):
    api.put_folder(FILES)
    calls = [("get_content", {"id": f"/data/{name}"}) for name in FILES]
    assert ["Repairs" in one for one in heard(api, model, *calls)] == [True] * len(FILES)
    calls = [("read_work_file", {"path": name}) for name in FILES]
    texts = heard(api, model, *calls, files=[attached(*file) for file in FILES.items()])
    assert ["Repairs" in one for one in texts] == [True] * len(FILES)


def test_a_damaged_file_of_each_kind_is_stored_and_says_why_it_has_no_text(api):
    files = {f"noise.{name[2:]}": bytes(range(256)) for name in FILES if name.startswith("a.")}
    files |= {f"cut.{name}": FILES[name][:300] for name in ("a.xls", "a.xlsb", "a.ods", "a.msg")}
    reports = api.put_folder({**files, "noise.mbox": b"\0\1"})["documents"]
    assert len(reports) == 11
    for report in reports:
        assert "damaged" in report["problems"][0]["message"]
        assert "damaged" in api.error("get_content", id=report["path"])["message"]


@pytest.mark.parametrize(
    ("name", "data", "told"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0\0", "Word's old format (.doc), which has no reader. Save it"),
        ("a.DOC", b"MIME-Version: 1.0", "Save it as DOCX or PDF."),
        ("a.odt", b"PK\3\4\0", "OpenDocument text (.odt), which has no reader. Save it as DOCX"),
        ("a.ppt", b"\0", "Save it as PPTX"),
        ("a.png", picture(), "A run can look at it"),
        ("a.bin", b"\0", "NUL bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_without_a_reader_is_named(api, name, data, told):
    api.put(f"/data/{name}", data)
    assert told in api.error("get_content", id=f"/data/{name}")["message"]


def test_text_with_the_ending_of_another_format_is_read(api):
    api.put("/data/colours.key", "red is late")
    assert api.read("/data/colours.key") == "red is late"


def test_a_workbooks_values_keep_their_kinds_and_what_is_lost_is_said():
    row = (
        ('office:value-type="date" office:date-value="2026-06-09"',),
        ('office:value-type="boolean" office:boolean-value="true"',),
        ('office:value-type="percentage" office:value="0.19"',),
        ('office:value-type="time" office:time-value="PT30H05M00S"',),
        0,
    )
    assert lines("a.ods", ods(row)) == ["## Data", "2026-06-09,TRUE,0.19,30:05:00,0"]
    assert "19% stands as 0.19" in reading("a.ods", ods(row)).notes[-1]


def test_a_web_page_named_as_a_workbook_is_read_and_says_why_it_is_no_table(api):
    api.put("/data/a.xls", "<table><tr><th>Team<th>Tickets<tr><td>Billing<td>12</table>")
    assert api.read("/data/a.xls") == "| Team | Tickets |\n| Billing | 12 |\n"
    assert "is a web page" in api.error("query_table", id="/data/a.xls", sql="SELECT 1")["message"]


@pytest.mark.parametrize("sees", [True, False])
def test_only_a_model_that_sees_is_told_to_look(api, model, monkeypatch, sees):
    monkeypatch.setattr("skillkeep.settings.model_sees", lambda: sees)
    files = {"a.pdf": TICKS, "b.png": picture(), "c.pdf": drawn_pdf(SCAN), "d.pdf": pdf("Plain")}
    api.put_folder(files)
    asked = [*((name, 0) for name in files), ("a.pdf", 60)]
    calls = [("get_content", {"id": f"/data/{name}", "start": start}) for name, start in asked]
    documents = heard(api, model, *calls)
    calls = [("read_work_file", {"path": name, "start": start}) for name, start in asked]
    work_files = heard(api, model, *calls, files=[attached(*file) for file in files.items()])
    for texts in (documents, work_files):
        assert ["view_file" in text for text in texts] == [sees, sees, sees, False, sees]
        advice = ". Look at it with view_file, page 1" * sees
        assert f"\n[Page 1: has drawn boxes, not read{advice}]\n" in texts[0]
    assert "view_file" not in api.call("get_content", id="/data/a.pdf")


@pytest.mark.parametrize("name", ["a.xls", "a.xlsb", "a.ods", "a.msg"])
def test_that_a_kind_can_be_read_does_not_make_it_deliverable(api, model, name):
    [told] = heard(
        api, model, ("deliver_file", {"path": name}), files=[attached(name, FILES[name])]
    )
    assert "was not delivered" in told
