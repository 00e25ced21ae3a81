"""What format 1 gained after its first sample. This dump is never regenerated either."""

import json

import pytest

from skillkeep.store.accounts import connectors, providers
from skillkeep.store.aws.table import Rows
from support.api import Api
from support.mcp_client import rpc
from support.model import says, tool_results, uses
from support.signing_in import Host, Visitor
from support.stored import SAMPLES, assert_answers, load_at_its_time

DUMP = json.loads((SAMPLES / "format-1-extended.json").read_text())
# The address for which its connections were made.
THERE = {"Host": "localhost"}


@pytest.fixture
def restored(stack, monkeypatch):
    return load_at_its_time(stack, DUMP, monkeypatch)


def test_every_answer_is_what_it_was(restored, monkeypatch):
    assert_answers(restored, monkeypatch, DUMP)
    assert restored.found("walrus") == ["/data/old.md"]


def test_its_conversation_goes_on_with_its_files(restored, model):
    [file] = restored.call("get_run", runId=DUMP["runId"])["files"]
    assert restored.client.fetch(file["url"]).text == "# Plan"
    model.script(uses(("read_work_file", {"path": "notes.txt"})), says("Done."))
    restored.call("run_skill", skill="coach", request="June.", previousRunId=DUMP["runId"])
    assert "By when?" in str(model.requests[0]["messages"])
    assert "My notes." in tool_results(model.requests[1])[0]


def test_its_conversation_is_listed_once_it_goes_on(restored):
    assert restored.call("list_conversations") == {"conversations": []}
    run = restored.call("run_skill", skill="coach", request="June.", previousRunId=DUMP["runId"])
    [listed] = restored.call("list_conversations")["conversations"]
    assert (listed["lastRunId"], listed["firstWords"] != "June.") == (run["runId"], True)


def test_its_host_and_its_console_are_still_signed_in(restored):
    renewed = Host(restored.stack, DUMP["clientId"]).refresh(DUMP["tokens"], headers=THERE)
    for token in (DUMP["tokens"]["access_token"], renewed["access_token"]):
        assert rpc(Api(restored.stack, token), "tools/list", headers=THERE).status_code == 200
    visitor = Visitor(restored.stack, cookie=DUMP["cookie"])
    assert visitor.request("GET", "/console/skills", THERE).status_code == 200


@pytest.mark.usefixtures("restored")
def test_its_secrets_are_found():
    """Not through the API, since the servers that they are for are gone."""
    crm = connectors.of_org(Rows(), "default").by_name["crm"]
    assert connectors.read_token("default", crm.token_id) == "sample-token"
    assert providers.secret_of(providers.for_domain("acme.example")) == DUMP["loginSecret"]


def test_its_removed_skill_can_be_restored(restored):
    restored.admin("restore_skill", skill="removed")
    assert "removed" in restored.names()
