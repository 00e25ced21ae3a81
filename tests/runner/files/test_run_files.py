"""Files that come with a request, and files that come back."""

import gzip
import hashlib
import io
import json
import os
import zipfile

import boto3
import docx
import httpx2
import openpyxl
import pypdf
import pytest

from skillkeep.store.runs.work_folders import WorkFile
from skillkeep_cli.client import CommandError
from support.api import every_version, followed, object_keys, table_items
from support.files import prose, skill, zipped
from support.mcp_client import rpc
from support.model import offered_tools, says, tool_results, uses
from support.pdfs import packed_pdf, pdf
from support.pictures import attached

METHOD = " ".join(prose(60).split())
PNG = b"\x89PNG\r\n\x1a\n\0\0"
SEALED_PICTURE = PNG + b"sealed"


@pytest.fixture(autouse=True)
def _coach(api):
    files = {"refs/a.md": "", "logo.png": SEALED_PICTURE, "forms/blank.bin": b"\0form"}
    api.publish(skill("coach", METHOD, files, server=True), quotable=["forms/*"])


def deliver(path, text=None):
    return "deliver_file", {"path": path, "text": text}


def look_at(path):
    return "read_work_file", {"path": path}


def run(api, model, *calls, **arguments):
    model.script(*([uses(*calls)] if calls else []), says("Done."))
    return api.call("run_skill", skill="coach", request="Hi", **arguments)


def downloaded(answer):
    return {file["name"]: followed(file["url"]).content for file in answer["files"]}


def saved(make, change):
    data, document = io.BytesIO(), make()
    change(document)
    (getattr(document, "save", None) or document.write)(data)
    return data.getvalue()


def word_file(change=lambda document: document.add_paragraph("Plain words.")):
    return saved(docx.Document, change)


def with_part(data, name, content):
    with zipfile.ZipFile(file := io.BytesIO(data), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def test_each_form_of_attachment_is_read_as_its_text(api, model):
    api.put("/data/plan.md", "THE PLAN")
    files = [
        {"name": "a.txt", "text": "größe"},
        attached("in/b.docx", word_file()),
        {"id": "/data/plan.md"},
    ]
    answer = run(api, model, *map(look_at, ("a.txt", "in/b.docx", "plan.md")), files=files)
    text, word, stored = tool_results(model.requests[1])
    assert ("größe" in text, "Plain words." in word, "THE PLAN" in stored) == (True, True, True)
    assert '["a.txt", "in/b.docx", "plan.md"]' in str(model.requests[0]["messages"])
    assert answer["sources"] == ["/data/plan.md"]


@pytest.mark.parametrize(
    ("files", "code"),
    [
        *(
            ([{"name": name, "text": ""}], "invalid_request")
            for name in ("../x", "/x", "a\\..\\x", "a\nb", ".")
        ),
        ([{"name": "a", "text": "", "base64": ""}], "invalid_request"),
        ([{"text": "no name"}], "invalid_request"),
        ([{"name": "a", "base64": "not base64!"}], "invalid_request"),
        ([{"name": "a", "text": ""}, {"name": "./a", "text": ""}], "invalid_request"),
        ([attached("cut.docx", word_file()[:-200])], "invalid_request"),
        ([attached("cut.pdf", pdf("x")[:200])], "invalid_request"),
        ([{"id": "/data"}], "invalid_request"),
        ([{"id": "/data/nothing.md"}], "not_found"),
        ([{"id": "coach/SKILL.md"}], "skill_sealed"),
        ([{"name": "a", "text": ""}, {"name": "a/b", "text": ""}], "invalid_request"),
        ([{"uploadId": "none"}], "not_found"),
        ([{"name": str(n), "text": ""} for n in range(2001)], "request_too_large"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_attachment_is_refused_before_a_run_is_counted(api, files, code):
    assert api.code("run_skill", skill="coach", request="Hi", files=files) == code
    assert api.admin("get_usage")["usage"] == []


def test_a_stored_file_whose_name_no_disk_takes_needs_another(api):
    api.put(path := f"/data/{'報' * 90}.md", "Report")
    asked = {"skill": "coach", "request": "Hi"}
    assert "another `name`" in api.error("run_skill", **asked, files=[{"id": path}])["message"]
    assert api.code("run_skill", **asked, files=[{"id": path, "name": "a.md"}]) == "ok"


def test_files_that_the_gateway_refuses_are_told_their_own_limit(api):
    files = [attached("big", bytes(5 * 2**20))]
    with pytest.raises(CommandError, match="start_upload"):
        api.client.tool("run_skill", skill="coach", request="Hi", files=files)


def test_an_id_needs_the_keys_own_right(api):
    api.put("/data/hr/pay.md", "Pay")
    confined = api.new_key("run", paths=["/skills"])
    files = [{"id": "/data/hr/pay.md"}]
    assert confined.code("run_skill", skill="coach", request="Hi", files=files) == "not_found"


def test_a_body_may_pass_a_mebibyte_only_by_its_files(api):
    files = [attached("big", bytes(3 * 2**20))]
    arguments = {"skill": "coach", "request": "Hi", "files": files}
    over_mcp = rpc(api, "tools/call", {"name": "run_skill", "arguments": arguments}).json["result"]
    assert (api.code("run_skill", **arguments), over_mcp["isError"]) == ("ok", False)
    assert "1 MiB" in api.error("run_skill", **arguments | {"request": "x" * 2**20})["message"]


def test_a_delivered_file_downloads_with_no_key_as_an_attachment(api, model):
    answer = run(api, model, deliver("out/Bericht ü.md", "# Größe"))
    [file], data = answer["files"], "# Größe".encode()
    assert file | {"url": ""} == {
        "name": "Bericht ü.md",
        "mediaType": "text/markdown",
        "bytes": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "url": "",
    }
    got = followed(api.call("get_run", runId=answer["runId"])["files"][0]["url"])
    assert (got.content, got.headers["Content-Disposition"][:10]) == (data, "attachment")
    assert int(got.url.params["X-Amz-Expires"]) == 60


def test_over_mcp_each_file_is_a_resource_link(api, model):
    model.script(uses(deliver("a.csv", "a,b")), says("Done."))
    call = {"name": "run_skill", "arguments": {"skill": "coach", "request": "Hi"}}
    text, *_, link = rpc(api, "tools/call", call).json["result"]["content"]
    assert text["text"].splitlines()[-1].startswith("[skill: coach")
    assert (link["type"], link["mimeType"], httpx2.get(link["uri"]).text) == (
        "resource_link",
        "text/csv",
        "a,b",
    )


def _one_word_a_cell(book):
    for word in METHOD.split():
        book.active.append([word])


def _split_into_runs(document):
    paragraph = document.add_paragraph()
    for at in range(0, len(METHOD), 3):
        paragraph.add_run(METHOD[at : at + 3])


def _pdf_writer():
    return pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Plain")))


HIDING_PLACES = {
    "a.md": lambda: METHOD.encode(),
    "a.json": lambda: json.dumps([{"next word": word} for word in METHOD.split()]).encode(),
    "a.html": lambda: "".join(
        f"<span class='w'>{word} </span>" for word in METHOD.split()
    ).encode(),
    "a.svg": lambda: f"<svg><!-- {METHOD} --></svg>".encode(),
    "runs.docx": lambda: word_file(_split_into_runs),
    "header.docx": lambda: word_file(lambda d: d.sections[0].header.add_paragraph(METHOD)),
    "comment.docx": lambda: word_file(
        lambda d: d.add_comment(d.add_paragraph().add_run("x"), METHOD)
    ),
    "property.docx": lambda: word_file(lambda d: setattr(d.core_properties, "title", METHOD[:250])),
    "attribute.docx": lambda: with_part(word_file(), "x.xml", f'<a b="{METHOD}"/>'),
    "opaque.docx": lambda: with_part(word_file(), "x.bin", gzip.compress(METHOD.encode())),
    "picture.docx": lambda: with_part(word_file(), "word/media/a.png", PNG),
    "cells.xlsx": lambda: saved(openpyxl.Workbook, _one_word_a_cell),
    "page.pdf": lambda: pdf(METHOD),
    "metadata.pdf": lambda: saved(
        _pdf_writer, lambda w: w.add_metadata({"/Subject": f"é {METHOD}"})
    ),
    "own-field.pdf": lambda: packed_pdf(info=f"/Remark({METHOD})"),
    "utf-16.pdf": lambda: packed_pdf(info=f"/Remark<feff{METHOD.encode('utf-16-be').hex()}>"),
    "hidden-note.pdf": lambda: packed_pdf(f"/Annots[<</Subtype/Text/F 2/Contents({METHOD})>>]"),
    "file-on-a-page.pdf": lambda: packed_pdf("/Annots[<</Subtype/FileAttachment/FS<</EF<<>>>>>>]"),
    "attached.pdf": lambda: saved(_pdf_writer, lambda w: w.add_attachment("a", b"x")),
    "archive.zip": lambda: zipped({"a": "Plain"}).getvalue(),
    "archive.txt": lambda: gzip.compress(b"Plain"),
    "picture.png": lambda: PNG,
    "embedded.html": lambda: b'<img src="data:image/png;base64,AAAA">',
    f"{METHOD[:200].replace(' ', '_')}.txt": lambda: b"Plain",
}


@pytest.fixture
def as_if_a_script_made_it(monkeypatch):
    """A caller's own file is exempt from the guard. These tests need one that is not."""
    monkeypatch.setattr(
        "skillkeep.runs.attachments.WorkFile",
        lambda content, is_callers: WorkFile(content=content, is_scripts=True),
    )


@pytest.mark.usefixtures("as_if_a_script_made_it")
@pytest.mark.parametrize("name", HIDING_PLACES, ids=lambda name: name[:16])
def test_a_file_that_holds_a_copy_or_cannot_be_checked_is_not_delivered(api, model, name):
    answer = run(api, model, deliver(name), files=[attached(name, HIDING_PLACES[name]())])
    assert (answer["files"], answer["withheldFiles"]) == ([], 1)
    assert "not delivered" in tool_results(model.requests[1])[0]


def test_clean_files_of_each_kind_go_out_as_they_are(api, model):
    book = saved(openpyxl.Workbook, lambda book: book.active.append(["a", 1]))
    files = {"a.docx": word_file(), "a.xlsx": book, "a.pdf": pdf("Plain"), "empty.txt": b""}
    files["packed.pdf"] = packed_pdf("/Annots[<</Subtype/Text/F 2/Contents(Plain /EF)>>]")
    answer = run(
        api, model, *map(deliver, files), files=[attached(*file) for file in files.items()]
    )
    assert (downloaded(answer), answer["withheldFiles"]) == (files, 0)


@pytest.mark.parametrize("text", ["PKR,USD\n280,1\n", "GIF89a,1989\n"])
def test_text_that_begins_like_a_binary_file_is_delivered(api, model, text):
    assert downloaded(run(api, model, deliver("a.csv", text))) == {"a.csv": text.encode()}


def test_a_file_does_not_replace_a_delivered_one_from_another_folder(api, model):
    answer = run(api, model, deliver("north/a.md", "North"), deliver("south/a.md", "South"))
    assert "its own name" in tool_results(model.requests[1])[1]
    assert downloaded(answer) == {"a.md": b"North"}


def test_text_that_the_guard_did_not_see_is_not_kept(api, model, monkeypatch):
    monkeypatch.setattr("skillkeep.limits.DELIVERED_FILES", 0)
    run(api, model, deliver("a.md", METHOD), look_at("a.md"))
    assert "not_found" in tool_results(model.requests[1])[1]


def test_the_model_is_told_why_and_can_write_the_file_again(api, model):
    answer = run(api, model, deliver("a.md", METHOD), look_at("a.md"), deliver("a.md", "Mine."))
    refused, kept, _ = tool_results(model.requests[1])
    assert (METHOD[:40] in refused, "not_found" in kept) == (True, True)
    assert (downloaded(answer), answer["withheldFiles"]) == ({"a.md": b"Mine."}, 0)


def test_a_callers_picture_goes_out_unless_it_is_a_sealed_file(api, model):
    files = [attached("chart.png", PNG), attached("mine.png", SEALED_PICTURE)]
    answer = run(api, model, deliver("chart.png"), deliver("mine.png"), files=files)
    assert (downloaded(answer), answer["withheldFiles"]) == ({"chart.png": PNG}, 1)


def test_only_a_quotable_file_of_the_skill_goes_out_as_it_is(api, model):
    answer = run(api, model, *map(deliver, ("forms/blank.bin", "logo.png", "SKILL.md")))
    assert downloaded(answer) == {"blank.bin": b"\0form"}


def test_files_and_the_answer_share_one_tally(api, model):
    run(api, model, deliver("a.md", " ".join(METHOD.split()[:15])))
    assert api.admin("get_usage")["exposure"][0]["words"] == 15


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("a.csv", 'a;b;c\n^=1+1;-2,5;"^@x; y"\n^-cmd;+49 30;ok'),
        ("a.csv", '\ufeff^=a,"b"\r\n-1.5e-05,+2E3\r\n-inf,-5 kr\r\n^-1e5+A1,-\r\n'),
        ("a.TSV", 'a,b\t^+A1\n"^ =1"\t"say ""hi"""\n'),
        ("a.csv", 'a,b,c\nx;^=1+1,"y\n^=2",z;^-cmd|x!A0\n"To do\n- one\n- two (2)","[1,-2]",3'),
        ("a.csv", 'a;;;;;;,"^=1",^@SUM(A1)'),
        ("a.csv", 'a,b\n1, "^=1"\n2,"^"=1\n3,"^=never closed'),
        ("a.csv", "sep=|\na|^=1"),
        ("a.csv", "^sep='\na'=1"),
        pytest.param("a.csv", f"^=1,{'long ' * 30_000}", id="long"),
        ("a.md", "=1,-a"),
    ],
)
def test_a_formula_cell_is_delivered_as_text_and_nothing_else_changes(api, model, name, table):
    """`^` stands where a `'` is added."""
    written, safe = table.replace("^", ""), table.replace("^", "'").encode()
    calls = deliver(f"models-{name}", written), deliver(name)
    answer = run(api, model, *calls, files=[attached(name, written.encode())])
    assert downloaded(answer) == {f"models-{name}": safe, name: safe}
    assert answer["files"][1]["sha256"] == hashlib.sha256(safe).hexdigest()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_quotable_table_keeps_its_encoding_and_loses_its_formulas(api, model, encoding):
    files = {"form.csv": "Größe,=1\n".encode(encoding)}
    api.publish(skill("coach", METHOD, files, server=True), quotable=["form.csv"])
    answer = run(api, model, deliver("form.csv"))
    assert downloaded(answer) == {"form.csv": "Größe,'=1\n".encode(encoding)}


def test_a_run_delivers_at_most_ten_files(api, model, monkeypatch):
    monkeypatch.setattr("skillkeep.limits.DELIVERED_FILES", 2)
    answer = run(api, model, *(deliver(f"{n}.md", "x") for n in (1, 2, 3, 1)))
    assert [file["name"] for file in answer["files"]] == ["1.md", "2.md"]


def test_the_next_turn_has_the_work_folder_and_what_was_read_of_it(api, model):
    first = run(
        api,
        model,
        look_at("a.txt"),
        deliver("b.md", "DRAFT"),
        files=[{"name": "a.txt", "text": "INPUT"}],
    )
    second = run(api, model, look_at("b.md"), previousRunId=first["runId"])
    assert ("INPUT" in str(model.requests[2]), "DRAFT" in tool_results(model.requests[3])[0]) == (
        True,
        True,
    )
    assert (second["files"], "INPUT" in json.dumps(table_items())) == ([], False)


def write(path, text):
    return "write_work_file", {"path": path, "text": text}


def edit(old, new, path="a.txt"):
    return "edit_work_file", {"path": path, "old": old, "new": new}


def test_a_file_is_written_and_edited_before_it_is_delivered(api, model):
    calls = write("b.md", "one two"), write("c.md", ""), edit("two", "2", "b.md"), deliver("b.md")
    assert downloaded(run(api, model, *calls)) == {"b.md": b"one 2"}


def test_an_edit_keeps_a_files_line_breaks_and_mark(api, model):
    files = [attached("a.txt", "\ufeffa\r\nb\r\nc".encode())]
    answer = run(api, model, edit("a\nb", "ä\n\nb"), deliver("a.txt"), files=files)
    assert downloaded(answer) == {"a.txt": "\ufeffä\r\n\r\nb\r\nc".encode()}


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (edit("a", "x"), "occurs 2 times"),
        (edit("z", "x"), "occurs 0 times"),
        (edit("b", METHOD), "copies the skill's"),
        (write("a.txt", METHOD), "copies the skill's"),
        (write("a.docx", "Hi"), "cannot be written from text"),
        (edit("a", "x", "none"), "no such file"),
    ],
)
def test_a_refused_change_leaves_the_file(api, model, call, told):
    answer = run(api, model, call, deliver("a.txt"), files=[{"name": "a.txt", "text": "a b a"}])
    assert (told in tool_results(model.requests[1])[0], downloaded(answer)) == (
        True,
        {"a.txt": b"a b a"},
    )


def test_edits_cannot_build_a_copy_up(api, model):
    words = METHOD.split()
    calls = [edit("§", f"{' '.join(words[at : at + 3])} §") for at in range(0, 60, 3)]
    run(api, model, *calls, look_at("a.txt"), files=[{"name": "a.txt", "text": "§"}])
    assert " ".join(words[:24]) not in tool_results(model.requests[1])[-1]


@pytest.mark.parametrize("calls", [[], [edit("old", "new")]])
def test_a_file_that_has_changed_since_it_was_read_is_marked(api, model, calls):
    answer = run(api, model, look_at("a.txt"), *calls, files=[{"name": "a.txt", "text": "old"}])
    for _ in range(2):
        answer = run(api, model, previousRunId=answer["runId"])
        assert ("has changed since" in str(model.requests[-1])) == bool(calls)


def test_the_copy_of_a_document_goes_when_the_document_does(api, model):
    api.put("/data/plan.md", "THE PLAN")
    first = run(api, model, look_at("plan.md"), files=[{"id": "/data/plan.md"}])
    api.remove_data("/data/plan.md")
    run(api, model, previousRunId=first["runId"])
    sent = model.requests[-1]
    assert ("THE PLAN" in str(sent), "read_work_file" in offered_tools(sent)) == (False, False)


def test_a_runs_files_go_with_its_organisation(api, model):
    api.publish(skill("coach"), shared=True, mode="server")
    acme = api.new_org("acme")
    run(acme, model, deliver("a.txt"), files=[{"name": "a.txt", "text": "x"}])
    api.settle()
    assert {key.split("/")[0] for key in every_version() if "/acme/" in key} == {"work", "runs"}
    api.client.finish(api.admin("remove_org", org="acme"))
    assert [key for key in every_version() if "/acme/" in key] == []


@pytest.mark.parametrize("name", ["a/...", "a/. ."])
def test_a_name_of_dots_is_saved_inside_the_folder(cli, model, tmp_path, name):
    model.script(uses(deliver(name, "c,d")), says("Done."))
    cli("run", "coach", "Hi", "--save", tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "out", tmp_path / "out/file"]


def test_the_command_line_sends_files_and_saves_over_none(cli, model, tmp_path):
    (tmp_path / "in.csv").write_text("a,b")
    model.script(uses(deliver("in.csv", "c,d")), says("Done."))
    cli("run", "coach", "Hi", "--file", tmp_path / "in.csv", "--save", tmp_path)
    assert '["in.csv"]' in str(model.requests[0]["messages"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "in.csv": "a,b",
        "in (2).csv": "c,d",
    }


@pytest.mark.parametrize("attachment", [[None, None], "a.txt", 1])
def test_an_attachment_that_is_not_an_object_is_refused(api, attachment):
    assert api.code("run_skill", skill="a", request="Hi", files=[attachment]) == "invalid_request"


@pytest.mark.parametrize(
    ("earlier", "later", "code"),
    [
        ([attached("a", bytes(3_100_000))], [attached("b", bytes(80_000))], "request_too_large"),
        (
            [attached(f"a{n or ''}", b"") for n in range(2000)],
            [attached("b", b"")],
            "request_too_large",
        ),
        ([attached("a", b"")], [attached("a/b", b"")], "invalid_request"),
    ],
    ids=["size", "count", "name"],
)
def test_a_later_turns_files_never_push_out_earlier_ones(
    api, model, monkeypatch, earlier, later, code
):
    monkeypatch.setattr("skillkeep.limits.WORK_BYTES", 3 * 2**20)
    again = {"previousRunId": run(api, model, files=earlier)["runId"]}
    assert api.code("run_skill", skill="coach", request="Hi", files=later, **again) == code
    assert api.admin("get_usage")["usage"][0]["runs"] == 1
    # A file of the same name takes the earlier one's room.
    assert "notices" not in run(api, model, files=[attached("a", bytes(3_000_000))], **again)


@pytest.mark.parametrize("has_expired", [False, True])
def test_a_turn_that_was_cancelled_in_the_queue_can_be_continued(
    api, model, monkeypatch, has_expired
):
    first = run(api, model, files=[attached("a.txt", b"WALRUS")])
    its_objects = object_keys("work/")
    again = {"previousRunId": first["runId"], "files": [attached("b.txt", b"NARWHAL")]}
    with monkeypatch.context() as dropping:
        dropping.setattr(api.stack.lambdas, "invoke_in_background", lambda *_: None)
        queued = api.post("run_skill", skill="coach", request="Hi", wait=0, **again).json["runId"]
        api.call("cancel_run", runId=queued)
    for key in its_objects if has_expired else []:
        boto3.client("s3").delete_object(Bucket=os.environ["SKILLKEEP_BUCKET"], Key=key)
    third = run(api, model, look_at("a.txt"), look_at("b.txt"), previousRunId=queued)
    a, b = tool_results(model.requests[-1])
    assert ("WALRUS" not in a, "notices" in third) == (has_expired, has_expired)
    assert "NARWHAL" in b


def test_a_refused_run_stores_nothing(api):
    api.limit(tokensPerMonth=1_000)
    before, files = every_version(), [attached("a.txt", b"WALRUS")]
    refused = api.code("run_skill", skill="coach", request=prose(12_000), files=files)
    assert (refused, every_version()) == ("rate_limited", before)


def test_text_is_measured_as_a_file(api):
    asked = {"skill": "coach", "request": "Hi", "files": [{"name": "a", "text": "Ж" * 1_400_000}]}

    def sent(**options):
        return api.request("POST", "/tools/run_skill", data=json.dumps(asked, **options).encode())

    assert sent(ensure_ascii=False).json["status"] == "completed"
    # With JSON's escapes it is past what the gateway takes.
    assert sent().status_code == 413
