import os
import subprocess
import sys
from contextlib import closing

import pytest

from skillkeep import deadline, limits
from skillkeep.documents.extraction import plain_text
from skillkeep.documents.process import ReaderProcess
from skillkeep.threads import in_background
from skillkeep_cli.client import CommandError
from support.documents import slow_word_file, word_file
from support.files import write_tree
from support.pdfs import drawn_pdf, text_at
from support.serving import SKILLKEEP, eventually, users_environment


@pytest.fixture(scope="module")
def slow():
    return slow_word_file()


def readers():
    """The running reader processes, each with its parent."""
    listed = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,args="], text=True)
    rows = [line.split() for line in listed.splitlines() if "-m skillkeep.documents.child" in line]
    return {int(row[0]): int(row[1]) for row in rows}


def readers_of(parent):
    return [child for child, its_parent in readers().items() if its_parent == parent]


@pytest.mark.parametrize(
    ("cap", "value", "reason"),
    [("READING_SECONDS", 2, "over 2 seconds"), ("READING_BYTES", 200 * limits.MIB, "200 MiB")],
)
def test_a_document_past_a_cap_is_named_and_the_job_goes_on(
    api, monkeypatch, slow, cap, value, reason
):
    monkeypatch.setattr(limits, cap, value)
    first, _ = api.put_folder({"a.docx": slow, "b.docx": word_file()})["documents"]
    assert (first["path"], first["status"]) == ("/data/a.docx", "stored")
    assert reason in first["problems"][0]["message"]
    assert reason in api.error("get_content", id="/data/a.docx")["message"]
    assert api.read("/data/b.docx").startswith("Before")
    assert readers_of(os.getpid()) == []


@pytest.mark.parametrize(
    ("cap", "value"), [("PDF_PAGE_SECONDS", 0.5), ("READING_BYTES", 200 * limits.MIB)]
)
def test_a_monstrous_page_costs_no_other_page(monkeypatch, cap, value):
    monkeypatch.setattr(limits, cap, value)
    data = drawn_pdf(text_at(20, 700, "One"), "0 0 m 9 9 l S\n" * 4_000_000, text_at(20, 700, "3"))
    with closing(ReaderProcess()) as reader:
        reading = reader.read("a.pdf", data)
    assert reading.text == "[Page 1]\nOne\n\n[Page 2: too complex to read]\n\n[Page 3]\n3\n"
    assert reading.notes == ["These pages take too much time or memory, and are left out: 2."]


def test_a_job_begins_no_document_that_it_has_no_time_for(api, monkeypatch):
    def read(self, path, data, tables_file):
        monkeypatch.setattr("skillkeep.jobs.worker._MARGIN_SECONDS", 10_000)
        return plain_text(data, path)

    monkeypatch.setattr(ReaderProcess, "read", read)
    with pytest.raises(CommandError, match="repeat the command"):
        api.put_folder({f"{n}.md": "walrus" for n in range(8)})
    assert len(api.found("walrus")) == 1


def test_one_process_reads_many_documents_and_plain_text_needs_none():
    with closing(ReaderProcess()) as reader:
        assert reader.read("a.md", b"plain").text == "plain"
        assert readers_of(os.getpid()) == []
        reader.read("a.docx", word_file())
        [child] = readers_of(os.getpid())
        reader.read("damaged.docx", b"x")
        reader.read("b.docx", word_file())
        assert readers_of(os.getpid()) == [child]


def test_work_that_is_stopped_ends_its_reader(slow):
    with deadline.after(60) as work:
        reading = in_background(lambda: ReaderProcess().read("a.docx", slow))
    eventually(lambda: readers_of(os.getpid()))
    work.stop(InterruptedError())
    assert isinstance(reading.exception(), InterruptedError)
    assert readers_of(os.getpid()) == []


def test_a_reader_that_cannot_start_is_not_blamed_on_the_document(api, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(CommandError, match="Skillkeep failed"):
        api.put("/data/a.docx", word_file())
    assert api.code("get_content", id="/data/a.docx") == "not_found"


@pytest.mark.parametrize(("stop", "status"), [("terminate", 0), ("kill", -9)])
def test_serve_stops_during_a_long_read_and_leaves_no_process(tmp_path, slow, stop, status):
    data = write_tree(tmp_path / "data", {f"{n}.docx": slow for n in range(20)})
    command = [*SKILLKEEP, "serve", "--port", "0", "--data", data]
    server = subprocess.Popen(command, env=users_environment(tmp_path), stderr=subprocess.PIPE)
    try:
        [child] = eventually(lambda: readers_of(server.pid))
        getattr(server, stop)()
        _, errors = server.communicate(timeout=20)
    finally:
        server.kill()
    assert (server.returncode, b"Traceback" in errors) == (status, False)
    eventually(lambda: child not in readers(), seconds=5)
