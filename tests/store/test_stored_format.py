"""What format 1 stored must open, whole, in every later release. The dump is never regenerated."""

import os

import boto3
import pytest

from support.api import object_keys, table_items
from support.files import skill
from support.model import says, tool_results, uses
from support.stored import DUMP, assert_answers_of_first_release, load_first_release


@pytest.fixture
def restored(stack):
    return load_first_release(stack)


def test_every_answer_is_what_it_was(restored, monkeypatch):
    assert_answers_of_first_release(restored, monkeypatch)


def test_it_can_be_run_and_written_to(restored, model):
    model.script(uses(("read_skill_file", {"path": "rubric.md"})), says("Done."))
    assert restored.call("run_skill", skill="coach", request="Hi")["revision"] == 1
    assert "The rubric." in tool_results(model.requests[1])[0]
    [same] = restored.publish(skill("coach", files={"rubric.md": "The rubric."}, server=True))
    [again] = restored.publish(skill("removed"))
    assert (same["status"], again["mode"], again["revision"]) == ("unchanged", "server", 2)
    restored.put("/data/new.md", "G-104")
    assert sorted(restored.found("G-104")) == ["/data/goals/G-104.md", "/data/new.md"]
    assert {item["format"]["N"] for item in table_items()} == {"1"}


def test_its_organisation_still_keeps_runs_for_a_day(restored):
    assert {org["keepDays"] for org in restored.admin("list_orgs")["orgs"]} == {1}


def test_a_newer_format_is_refused_not_misread(restored):
    [item] = [item for item in DUMP["items"] if item["pk"]["S"] == "org#default"]
    boto3.client("dynamodb").put_item(
        TableName=os.environ["SKILLKEEP_TABLE"], Item=item | {"format": {"N": "99"}}
    )
    assert "newer Skillkeep" in restored.error("list_skills")["message"]


@pytest.mark.parametrize("renewed_by", ["upkeep", "a write"])
def test_its_search_index_answers_until_it_is_renewed(restored, renewed_by):
    [old] = object_keys("index/")
    assert "lags" in restored.call("search_data", query="G-104")["notice"]
    assert restored.found("G104") == ["/data/goals/G-104.md"]
    restored.keep_up() if renewed_by == "upkeep" else restored.put("/data/new.md", "Other.")
    answer = restored.call("search_data", query="pruefung")
    assert [hit["snippet"] for hit in answer["results"]] == ["Die Prüfung 目标"]
    assert ("notice" in answer, old in object_keys("index/")) == (False, False)


def test_its_documents_can_be_renewed(restored):
    report = restored.client.finish(restored.client.admin("reindex_data"))
    assert {one["status"] for one in report["documents"]} == {"renewed"}
    for one in report["documents"]:
        assert one["path"] in restored.found(one["path"].rpartition("/")[2])


def test_its_usage_can_be_billed_after_the_organisation_is_removed(restored):
    def billed(operator):
        period = {"firstDay": "2020-01-01", "lastDay": "2120-01-01"}
        lines = operator.admin("list_usage", org="default", **period)["lines"]
        return [(line["path"], line["counts"]) for line in lines]

    before = billed(restored)
    restored.admin("create_org", org="firm")
    firm = restored.new_key("admin", "operator", org="firm")
    firm.client.finish(firm.admin("remove_org", org="default"))
    assert billed(firm) == before
    assert sum(counts["inputTokens"] for _, counts in before) > 0


def test_a_skill_that_it_removed_can_be_restored(restored):
    restored.admin("restore_skill", skill="removed")
    assert restored.call("run_skill", skill="removed", request="Hi")["revision"] == 1
