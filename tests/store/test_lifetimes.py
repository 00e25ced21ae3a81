"""No work outlives its deadline, its key or its organisation."""

import json
import os
import threading
from contextlib import suppress

import boto3
import httpx2
import pytest

from skillkeep.calls import http
from skillkeep.runs import states
from skillkeep.store.aws import bucket
from skillkeep_cli.client import CommandError
from support.api import every_version, go_cold, object_keys, table_items
from support.aws_calls import at_first, writing
from support.files import prose, skill, zipped
from support.model import Pause, says, uses, verdict
from support.serving import eventually


def putting(prefix):
    return lambda call: call.operation == "PutObject" and call.parameters["Key"].startswith(prefix)


def erase(api, name="acme"):
    api.client.finish(api.admin("remove_org", org=name))


def replace_acme(api):
    erase(api)
    api.admin("create_org", org="acme")


def traces_of_acme():
    rows = [item["pk"]["S"] for item in table_items() if item["pk"]["S"].endswith("#acme")]
    return [row for row in rows if row != "org#acme"] + [
        k for k in every_version() if "/acme/" in k
    ]


WORK = {
    "a document": (putting("data/"), lambda org: org.put("/data/secret.md", "walrus")),
    "an index": (putting("index/"), lambda org: org.put("/data/secret.md", "walrus")),
    "a report": (putting("jobs/"), lambda org: org.publish(skill("late"))),
    "a skill": (putting("open/"), lambda org: org.publish(skill("late"))),
    "a job": (writing("job#"), lambda org: org.publish(skill("late"))),
    "a key": (writing("key#"), lambda org: org.client.admin("create_key", scopes=["read"])),
    "a run": (writing("run#"), lambda org: org.client.tool("run_skill", skill="c", request="Hi")),
    "an answer": (
        putting("runs/"),
        lambda org: org.client.tool("run_skill", skill="c", request="Hi"),
    ),
}


@pytest.mark.parametrize("what", WORK)
def test_nothing_of_an_erased_organisation_lands_in_its_successor(api, aws, model, what):
    moment, work = WORK[what]
    acme = api.new_org("acme")
    acme.publish(skill("c", server=True))
    acme.settle()
    model.script(says(prose(12_000)))
    replaced = threading.Event()
    at_first(aws, moment, lambda: (replace_acme(api), replaced.set()))
    with suppress(CommandError):
        work(acme)
    assert replaced.wait(30)
    api.settle()
    assert traces_of_acme() == []


@pytest.mark.parametrize(
    "moment", [putting("data/"), putting("index/"), putting("jobs/"), writing("stamp#")]
)
@pytest.mark.parametrize("command", ["put", "restore"])
def test_nor_does_what_an_operator_was_doing_for_it(api, aws, moment, command):
    api.new_org("acme").put("/data/secret.md", "narwhal")
    api.put("/data/secret.md", "seal", org="acme")
    api.settle()
    replaced = threading.Event()
    at_first(aws, moment, lambda: (replace_acme(api), replaced.set()))
    with suppress(CommandError):
        if command == "put":
            api.put("/data/secret.md", "walrus", org="acme")
        else:
            api.client.finish(api.client.admin("restore_data", path="/data/secret.md", org="acme"))
    assert replaced.wait(30)
    api.settle()
    assert traces_of_acme() == []
    assert [key for key in every_version() if not key.startswith("jobs/")] == []
    assert [key for key in object_keys("jobs/") if b"secret" in bucket.read(key)] == []


def test_nor_does_a_run_whose_review_outlasts_the_erasure(api, model, monkeypatch):
    monkeypatch.setattr(states, "STOPPING_SECONDS", 0)
    acme, replaced = api.new_org("acme"), threading.Event()
    acme.publish(skill("c", server=True))
    acme.settle()
    model.script(uses(("deliver_file", {"path": "a.md", "text": "A."})), says(prose(12_000)))
    model.review(lambda _: (replace_acme(api), replaced.set(), verdict(False))[-1])
    with suppress(CommandError):
        acme.client.tool("run_skill", skill="c", request="Hi")
    assert replaced.wait(30)
    api.settle()
    assert traces_of_acme() == []


def test_an_operators_upload_that_is_never_committed_goes_with_the_organisation(api):
    api.admin("create_org", org="acme")
    job = api.admin("start_put_data", org="acme", path="/data", size=6)
    httpx2.put(job["uploadUrl"], content=b"walrus").raise_for_status()
    erase(api)
    assert object_keys(bucket="SKILLKEEP_STAGING_BUCKET") == []


def test_an_operators_work_for_a_client_stops_with_its_own_organisation(api, aws, monkeypatch):
    api.admin("create_org", org="acme")
    api.admin("create_org", org="firm")
    operator = api.new_key("operator", org="firm")
    monkeypatch.setattr(api.stack.lambdas, "invoke_in_background", lambda *_: None)
    at_first(aws, writing("job#"), lambda: api.admin("remove_org", org="firm"))
    assert operator.code("/admin/start_put_data", org="acme", path="/data", size=1) == "forbidden"


def test_a_run_is_not_admitted_once_erasing_has_begun(api, aws, model, monkeypatch):
    acme = api.new_org("acme")
    acme.publish(skill("coach", server=True))
    monkeypatch.setattr(api.stack.lambdas, "invoke_in_background", lambda *_: None)
    at_first(aws, writing("run#"), lambda: api.admin("remove_org", org="acme"))
    assert acme.code("run_skill", skill="coach", request="Hi", wait=0) == "forbidden"


def test_an_operators_key_for_an_erased_organisation_does_not_open_its_successor(api, aws):
    api.admin("create_org", org="acme")
    at_first(aws, writing("key#"), lambda: replace_acme(api))
    assert api.code("/admin/create_key", org="acme", scopes=["read"]) == "forbidden"


def test_a_change_of_limits_does_not_reach_a_successor(api, aws):
    api.admin("create_org", org="acme")
    at_first(aws, writing("org#"), lambda: replace_acme(api))
    assert api.code("/admin/set_org", org="acme", maxSteps=1) == "not_found"


@pytest.mark.parametrize("held", ["Query", "ListObjectVersions"])
def test_a_slow_erasure_spares_the_successor(api, aws, held):
    api.new_org("acme")
    successors = []

    def succeed():
        erase(api)
        successors.append(api.new_org("acme"))
        successors[0].put("/data/a.md", "walrus")

    at_first(aws, lambda call: call.operation == held, succeed)
    erase(api)
    go_cold()
    assert successors[0].read("/data/a.md") == "walrus"


def test_shared_skills_outlast_the_organisation_that_published_them(api, aws):
    api.admin("create_org", org="acme")
    operator = api.new_key("operator", org="acme")
    at_first(aws, putting("jobs/"), lambda: erase(api))
    with suppress(CommandError):
        operator.publish(skill("common"), shared=True, mode="local")
    eventually(lambda: aws.interfere is None)
    api.settle()
    assert api.call("get_skill", skill="common")["instructions"] == "Do it well.\n"


@pytest.mark.parametrize("kind", ["documents", "skills"])
def test_a_job_stops_with_its_key(api, aws, kind):
    writer = api.new_key("write")
    revoke = threading.Lock()

    def revoke_at_the_first_file(call):
        if call.operation == "PutObject":
            with revoke:
                if aws.interfere:
                    aws.interfere = None
                    api.admin("revoke_key", keyId=writer.key_id)

    aws.interfere = revoke_at_the_first_file
    files = {f"{n}/SKILL.md": f"---\nname: s{n}\ndescription: D\n---\n" for n in range(40)}
    with pytest.raises(CommandError, match="has been revoked"):
        writer.put_folder(files) if kind == "documents" else writer.publish(files)
    api.settle()
    tree = api.call("directory_tree", id="/", depth=2, withFiles=True)["tree"]
    assert [folder["items"] for folder in tree["items"]] == [[], [], []]


def test_a_run_stops_with_its_key_while_the_model_is_silent(api, model):
    api.publish(skill("coach", server=True))
    runner = api.new_key("run")
    model.script([Pause(60)])
    runner.post("run_skill", skill="coach", request="Hi", wait=0)
    eventually(lambda: model.requests)
    api.admin("revoke_key", keyId=runner.key_id)
    assert model.hung_up.wait(20)


@pytest.mark.parametrize("held", ["BatchGetItem", "TransactWriteItems"])
def test_a_call_past_its_deadline_starts_no_further_write(api, aws, monkeypatch, held):
    api.publish(skill("goals", "Old."))
    api.settle()
    released, slow = threading.Event(), []

    def be_slow():
        slow.append(threading.current_thread())
        released.wait(30)

    with monkeypatch.context() as hurried:
        hurried.setattr(http, "ANSWER_SECONDS", 0.5)
        at_first(aws, lambda call: call.operation == held, be_slow)
        assert api.code("/admin/remove_skill", skill="goals") == "registry_unavailable"
    api.publish(skill("goals", "New."))
    released.set()
    slow[0].join(30)
    assert api.call("get_skill", skill="goals")["instructions"] == "New."


def test_a_removal_does_not_reach_a_skill_that_was_published_again(api, aws):
    api.publish(skill("goals", "Old."))
    api.settle()

    def replace_it():
        api.admin("remove_skill", skill="goals")
        api.publish(skill("goals", "New."))

    at_first(aws, writing("skill#"), replace_it)
    assert api.code("/admin/remove_skill", skill="goals") == "not_found"
    assert api.names() == ["goals"]


def test_a_removal_spares_a_document_that_was_written_since(api, aws):
    api.put("/data/a.md", "old")
    at_first(aws, writing("data#"), lambda: api.put("/data/a.md", "new"))
    assert (api.remove_data("/data/a.md"), api.read("/data/a.md")) == ({"removed": []}, "new")


def test_of_two_deliveries_of_a_job_only_one_does_it(api, aws, logs, monkeypatch):
    lambdas, held = api.stack.lambdas, []
    monkeypatch.setattr(lambdas, "invoke_in_background", lambda *delivery: held.append(delivery))
    archive = zipped(skill("goals")).getvalue()
    job = api.admin("start_publish", size=len(archive))
    httpx2.put(job["uploadUrl"], content=archive).raise_for_status()
    api.admin("commit_job", jobId=job["jobId"])
    at_first(aws, writing("job#"), lambda: lambdas.invoke(*held[0]))
    lambdas.invoke(*held[0])
    assert [line["outcome"] for line in map(json.loads, logs) if line["message"] == "job"] == ["ok"]


@pytest.fixture
def forged(api, monkeypatch):
    """Runs a record that something other than run_skill has changed."""
    lambdas, held = api.stack.lambdas, []
    api.publish(skill("coach", prose(60), server=True) | skill("other", prose(60), server=True))
    monkeypatch.setattr(lambdas, "invoke_in_background", lambda *delivery: held.append(delivery))

    def run(caller, change):
        run_id = caller.post("run_skill", skill="coach", request="Hi", wait=0).json["runId"]
        [item] = [item for item in table_items() if item["sk"]["S"] == run_id]
        change(record := json.loads(item["data"]["S"]))
        item["data"]["S"] = json.dumps(record)
        boto3.client("dynamodb").put_item(TableName=os.environ["SKILLKEEP_TABLE"], Item=item)
        lambdas.invoke(*held[0])
        return caller.post("get_run", runId=run_id).json

    return run


def test_the_worker_guards_a_skill_whatever_the_record_calls_it(api, model, forged):
    def call_it_local(record):
        record["skill"]["mode"] = "local"

    model.script(says(prose(60)))
    assert forged(api, call_it_local)["result"].startswith("[withheld]\n")


def test_the_worker_checks_the_callers_right_itself(api, model, forged):
    confined = api.new_key("run", paths=["/skills/coach"])
    answer = forged(confined, lambda record: record["skill"].update(name="other"))
    assert (answer["error"], model.requests) == ("not_found", [])
