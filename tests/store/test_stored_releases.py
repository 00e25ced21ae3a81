"""Format 1 with drafts, pins, feedback, invitations and conversations. Never regenerate it."""

import json

import pytest

from support.api import Api, followed
from support.releases import prompt, run
from support.signing_in import Visitor
from support.stored import SAMPLES, assert_answers, load_at_its_time

DUMP = json.loads((SAMPLES / "format-1-with-releases.json").read_text())
# The address for which its session was made.
THERE = {"Host": "localhost"}


@pytest.fixture
def restored(stack, monkeypatch):
    return load_at_its_time(stack, DUMP, monkeypatch)


def test_every_answer_is_what_it_was(restored, monkeypatch):
    assert_answers(restored, monkeypatch, DUMP)


def test_its_client_is_still_pinned_and_tailored_and_its_draft_can_be_released(restored, model):
    acme = Api(restored.stack, DUMP["clientsKey"])
    run(acme)
    assert ("First method." in prompt(model), "Speak of walruses." in prompt(model)) == (True, True)
    restored.admin("release_skill", skill="coach", shared=True)
    restored.admin("set_org", org="acme", unpin=["coach"])
    run(acme)
    assert "Third method." in prompt(model)


def test_its_conversation_is_listed_with_its_output_and_file(restored):
    acme = Api(restored.stack, DUMP["clientsKey"])
    [listed] = acme.call("list_conversations")["conversations"]
    answer = acme.call("get_run", runId=listed["lastRunId"])
    assert (answer["runId"], answer["output"]) == (DUMP["runId"], {"score": 4})
    assert followed(answer["files"][0]["url"]).text == "# Plan"


def test_its_invited_people_get_in(restored):
    ann = Visitor(restored.stack, cookie=DUMP["cookie"])
    page = ann.request("GET", "/console/conversations", THERE).text
    assert ("Plan my year." in page, "2 requests left" in page) == (True, True)
    assert "Set-Cookie" in Api(restored.stack, "").request("POST", DUMP["invitation"]).headers


def test_its_usage_is_kept_by_model(restored):
    days = {"firstDay": "2026-01-01", "lastDay": "2027-12-31"}
    assert "claude-sonnet-5-5" in str(restored.admin("list_usage", org="acme", **days))
