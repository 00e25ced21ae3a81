import os

import boto3
import pytest

from skillkeep.documents.process import ReaderProcess
from skillkeep.documents.result import Reading
from skillkeep_cli.client import CommandError
from support.api import go_cold, object_keys, split_page
from support.documents import SAMPLES

HIDDEN = (SAMPLES / "hidden.docx").read_bytes()
OLD_TEXT = "Price 900. Go down to 700.\n"


@pytest.fixture
def old(api, monkeypatch):
    """A document as the first release stored it: with hidden text, and no reader's name."""
    with monkeypatch.context() as patch:
        patch.setattr(ReaderProcess, "read", lambda *_: Reading(OLD_TEXT))
        patch.setattr("skillkeep.jobs.document_writer.reader_name", lambda _: "")
        api.put("/data/hr/a.docx", HIDDEN)
    return "/data/hr/a.docx"


def reindex(api, **arguments):
    report = api.client.finish(api.client.admin("reindex_data", **arguments))
    return {one["path"]: one["status"] for one in report["documents"]}


@pytest.mark.parametrize("how", ["reindex", "put"])
def test_renewing_changes_the_text_and_keeps_the_uuid_and_the_hash(api, old, how):
    before, _ = split_page(api.call("get_content", id=old))
    assert api.found("700") == [old]
    if how == "put":
        report = api.put(old, HIDDEN)
        assert (report["status"], report["renewed"]) == ("unchanged", True)
    else:
        assert reindex(api) == {old: "renewed"}
    after, text = split_page(api.call("get_content", id=before["uuid"]))
    assert (text, after["hash"], api.found("700")) == ("Price 900.\n", before["hash"], [])
    assert len(object_keys("data/")) == 2


def test_only_older_text_under_the_path_is_renewed_and_only_once(api, old):
    api.put("/data/new.md", "x")
    assert reindex(api, path="/data/new.md") == {"/data/new.md": "unchanged"}
    assert reindex(api, path="/data/hr") == {old: "renewed"}
    keys = object_keys("data/")
    assert reindex(api) == {old: "unchanged", "/data/new.md": "unchanged"}
    assert "renewed" not in api.put(old, HIDDEN)
    assert object_keys("data/") == keys


def test_a_path_that_names_nothing_is_not_found(api):
    assert reindex(api) == {}
    with pytest.raises(CommandError, match="not found"):
        reindex(api, path="/data/nothing")


@pytest.mark.parametrize("overtaker", ["put", "remove"])
@pytest.mark.parametrize("operation", ["GetObject", "PutObject"])
def test_a_write_during_a_reindex_wins(api, aws, old, overtaker, operation):
    def overtake(call):
        if call.operation == operation:
            aws.interfere = None
            api.put(old, (SAMPLES / "null.docx").read_bytes())
            if overtaker == "remove":
                api.remove_data(old)

    go_cold()
    aws.interfere = overtake
    assert reindex(api) == {old: "unchanged"}
    assert api.found("price readable") == ([old] if overtaker == "put" else [])
    assert len(object_keys("data/")) == (2 if overtaker == "put" else 0)


def test_text_is_kept_if_the_new_reader_passes_a_cap(api, old, monkeypatch):
    monkeypatch.setattr(ReaderProcess, "read", lambda *_: Reading(None, "Slow.", gave_up=True))
    assert reindex(api) == {old: "unchanged"}
    assert "keeps the text" in api.put(old, HIDDEN)["problems"][0]["message"]
    assert api.read(old) == OLD_TEXT


def test_a_document_that_passed_a_cap_is_tried_again_when_named_alone(api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ReaderProcess, "read", lambda *_: Reading(None, "Slow.", gave_up=True))
        api.put("/data/a.docx", HIDDEN)
    assert reindex(api) == {"/data/a.docx": "unchanged"}
    assert api.put_folder({"a.docx": HIDDEN})["documents"][0]["problems"][0]["message"] == "Slow."
    assert reindex(api, path="/data/a.docx") == {"/data/a.docx": "renewed"}


def test_a_document_whose_bytes_are_lost_is_named(api, cli, old):
    boto3.client("s3").delete_object(
        Bucket=os.environ["SKILLKEEP_BUCKET"], Key=min(object_keys("data/"))
    )
    go_cold()
    assert "bytes are lost" in cli("data", "reindex", status=1).output


def test_the_command_says_what_it_renewed_and_left_out(cli, old):
    printed = cli("data", "reindex").output
    assert f"renewed    {old}" in printed
    assert "Hidden text is left out." in printed


def test_what_the_last_release_misread_or_had_no_text_for_is_renewed(api, monkeypatch):
    readers = {"pdf": "pdf/2", "xlsx": "xlsx/2", "pptx": "pptx/2", "csv": "csv/2"}
    names = "old.xls", "mail.eml", "rtf.rtf", "glued.pdf", "pivot.xlsx", "bubble.pptx"
    files = {name: (SAMPLES / name).read_bytes() for name in names}
    files |= {"a.csv": "firm,n\nShell,5\nTotal Energies,5", "a.doc": b"\0", "a.png": b"\0"}
    with monkeypatch.context() as patch:
        patch.setattr(ReaderProcess, "read", lambda *_: Reading(None, "It has NUL bytes."))
        patch.setattr(
            "skillkeep.jobs.document_writer.reader_name",
            lambda path: readers.get(path.rpartition(".")[2], "text/2"),
        )
        api.put_folder(files)
    assert reindex(api) == {f"/data/{name}": "renewed" for name in files}
    assert sorted(api.found("turbine repairs")) == [
        "/data/mail.eml",
        "/data/old.xls",
    ]
    sums = {"old.xls": ("Tickets", 42), "pivot.xlsx": ("Sum of Sales", 800), "a.csv": ("n", 10)}
    for name, (column, total) in sums.items():
        answer = api.call(
            "query_table", id=f"/data/{name}", sql=f'SELECT sum("{column}") FROM data'
        )
        assert answer["rows"] == [[total]]
    assert "Save it as DOCX" in api.error("get_content", id="/data/a.doc")["message"]
    assert set(reindex(api).values()) == {"unchanged"}
