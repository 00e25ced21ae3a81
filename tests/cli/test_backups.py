import itertools
import json
import os
import shutil
import stat
import subprocess
import time
from contextvars import Context

import boto3
import pytest
from botocore.stub import Stubber

from skillkeep.limits import DAY
from skillkeep.store.accounts import accounts, connectors, providers
from skillkeep.store.aws import bucket, writes
from skillkeep.store.aws.table import Record
from skillkeep.store.library import removals
from skillkeep_cli import first_key, state
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.dev_server import samples
from skillkeep_cli.dev_server.state_file import StateFile
from support.api import Api, empty_the_store, every_version, object_keys, table_items
from support.aws_calls import OPERATOR, acting, at_first, timeout, writing
from support.files import prose, skill, write_tree
from support.model import Pause, says
from support.rewinding import rewinding
from support.serving import SKILLKEEP, serving, users_environment
from support.signing_in import Host
from support.stored import DUMP, SAMPLES, assert_answers_of_first_release, load_first_release

SAMPLE = SAMPLES / "backup-1"


def rows(*kinds):
    """Without what differs between two writes of the same thing."""

    def content(item):
        is_count = {"skills", "stored", "files"} & item.keys()
        facts = {name: value for name, value in item.items() if name not in ("version", "data")}
        data = {} if is_count or "data" not in item else json.loads(item["data"]["S"])
        return facts, {name: value for name, value in data.items() if name != "version"}

    return {
        (item["pk"]["S"], item["sk"]["S"]): content(item)
        for item in table_items()
        if item["pk"]["S"].partition("#")[0] in kinds or item["sk"]["S"] in kinds
    }


def test_a_restored_stack_has_all_that_the_first_had(api, model, move, tmp_path):
    api.publish(skill("goals", "First.") | skill("coach", server=True) | skill("gone"), into="a/b")
    api.publish(skill("goals", files={"old.txt": "café".encode("utf-16")}))
    api.publish(skill("common"), shared=True, mode="server")
    api.admin("remove_skill", skill="gone")
    api.put_folder({"a/b.csv": "name,size\nwalrus,3\n"})
    acme = api.new_org("acme")
    model.script(says(prose(12_000)))
    run = acme.call("run_skill", skill="common", request="Hi")
    unknown = {"pk": {"S": "unheard-of#acme"}, "sk": {"S": "a"}, "format": {"N": "1"}}
    unknown |= {"more": {"M": {"bytes": {"B": b"\xff\0"}}}, "expires": {"N": "9999999999"}}
    boto3.client("dynamodb").put_item(TableName=os.environ["SKILLKEEP_TABLE"], Item=unknown)
    author = accounts.Author(next(accounts.list_keys("acme")), accounts.get_org("acme"))
    crm = connectors.Connector(name="crm", url="https://crm.example/mcp", tools=[], added_at=0)
    connectors.add(author, author.org, crm, "THE-TOKEN")
    api.settle()
    kinds = ("orgs", "org", "key", "skill", "revision", "listed", "offered", "folder", "data")
    kinds += ("usage", "quota", "history", "connector", "unheard-of", "bytes", "documents")
    before = rows(*kinds)

    _, restored = move()

    assert rows(*kinds) == before
    assert acme.call("get_run", runId=run["runId"]) == run
    assert {bucket.tags_of(key)["keep"] for key in object_keys("runs/")} == {"30"}
    assert api.read("goals/old.txt") == "café"
    assert api.call("get_skill", skill="goals", revision=1)["instructions"] == "First."
    assert api.call("query_table", id="/data/a/b.csv", sql="SELECT size FROM data")["rows"] == [[3]]
    assert api.call("search_data", query="walrus").keys() == {"results"}
    assert api.found("walrus") == ["/data/a/b.csv"]
    api.admin("restore_skill", skill="gone")
    assert "need theirs again, from `skillkeep connector add`: crm of acme." in restored.stderr
    written = [tmp_path / "backup", *(tmp_path / "backup").rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in written} == {0}
    assert not any(b"THE-TOKEN" in path.read_bytes() for path in written if path.is_file())


@pytest.mark.parametrize("is_repository", [False, True])
def test_neither_git_nor_a_publish_takes_a_backup_or_a_servers_files(
    api, cli, operate, tmp_path, is_repository
):
    api.publish(skill("coach", server=True))
    notes = write_tree(tmp_path, skill("notes")) / "notes"
    operate("backup", "--to", notes / "monday")
    StateFile(notes / "state").close()
    samples.write(notes / "sam", api.stack, api.key)
    if is_repository:
        script = "git init -q && git add . && git ls-files"
        assert subprocess.check_output(["sh", "-c", script], cwd=notes) == b"SKILL.md\n"
    cli("publish", notes)
    assert [one["path"] for one in api.admin("skill_files", skill="notes")["files"]] == ["SKILL.md"]


def test_people_sign_in_again_after_a_restore(api, operate, tmp_path):
    host = Host(api.stack)
    tokens = host.connect(api.key)
    key, org = next(accounts.list_keys("default")), accounts.get_org("default")
    theirs = key.changed(id="default_0123456789ab", digest="", scopes=["read"])
    provider = {"issuer": "https://id.example", "client_id": "a", "domains": ["a.example"]}
    login = providers.Login(key_id=theirs.id, has_secret=True, **provider)
    providers.switch_on(accounts.Author(key, org), org, login, theirs, "THE-SECRET")
    operate("backup", "--to", tmp_path)
    empty_the_store()
    first_key.create(fresh := accounts.new_key_text("default"))
    host.connect(fresh)  # The stack still counts as empty.
    assert "from `skillkeep org login`: default." in operate("restore", tmp_path).stderr
    assert (host.gets_in(tokens), host.gets_in(host.connect(api.key))) == (False, True)


def test_the_first_releases_data_comes_through_whole(stack, move, monkeypatch):
    empty_the_store()
    old = load_first_release(stack)
    move()
    assert_answers_of_first_release(old, monkeypatch)


def test_a_backup_of_format_1_opens(stack, operate, monkeypatch):
    operate("restore", SAMPLE)
    assert_answers_of_first_release(Api(stack, DUMP["key"]), monkeypatch)


@pytest.fixture
def deployed(api, monkeypatch):
    """CloudFormation describes the test's stack as `prod`, twice."""
    real = boto3.client
    cloudformation = real("cloudformation", endpoint_url=api.stack.aws_endpoint)
    monkeypatch.setattr(
        boto3, "client", lambda name, **o: cloudformation if "cloud" in name else real(name, **o)
    )
    outputs = {"ApiUrl": api.stack.url, "TableName": os.environ["SKILLKEEP_TABLE"]}
    outputs["BucketName"] = os.environ["SKILLKEEP_BUCKET"]
    described = {
        "StackName": "prod",
        "CreationTime": "2026-01-01",
        "StackStatus": "CREATE_COMPLETE",
    }
    described["Outputs"] = [{"OutputKey": k, "OutputValue": v} for k, v in outputs.items()]
    with Stubber(cloudformation) as stub:
        for _ in range(2):
            stub.add_response("describe_stacks", {"Stacks": [described]}, {"StackName": "prod"})
        monkeypatch.setenv("SKILLKEEP_TABLE", outputs["TableName"])
        yield


def test_the_dev_servers_key_does_not_open_a_deployed_stack(api, operate, deployed, monkeypatch):
    monkeypatch.setattr(state, "saved_key", lambda: DUMP["key"])
    operate("restore", SAMPLE, "--stack", "prod")
    assert (Api(api.stack, DUMP["key"]).code("list_skills"), api.code("list_skills")) == (
        "unauthorized",
        "ok",
    )


def test_a_trial_moves_to_a_deployed_stack_and_back(api, operate, deployed, tmp_path):
    with serving(tmp_path, "--state", "kept") as ready:
        operate("restore", SAMPLE, "--stack", "prod")
        api.put("/data/later.md", "walrus")
        operate("backup", "--stack", "prod", "--to", tmp_path / "prod")

        command = [*SKILLKEEP, "restore", tmp_path / "prod"]
        subprocess.run(command, env=users_environment(tmp_path), check=True)
        for key in (ready["key"], api.key, DUMP["key"]):
            [hit] = Client(ready["url"], key).tool("search_data", query="walrus")["results"]
            assert hit["path"] == "/data/later.md"


@pytest.mark.parametrize("is_own_table_lost", [False, True])
def test_an_earlier_copy_of_the_table_finds_old_documents_and_serves_nothing_sealed_since(
    api, operate, tmp_path, monkeypatch, is_own_table_lost
):
    api.publish(skill("open") | skill("coach"))
    former = api.new_key("read")
    api.put("/data/a.md", "walrus")
    dynamodb, own = boto3.client("dynamodb"), os.environ["SKILLKEEP_TABLE"]
    described = dynamodb.describe_table(TableName=own)["Table"]
    shape = {name: described[name] for name in ("AttributeDefinitions", "KeySchema")}
    dynamodb.create_table(TableName="earlier", BillingMode="PAY_PER_REQUEST", **shape)
    dynamodb.batch_write_item(
        RequestItems={"earlier": [{"PutRequest": {"Item": item}} for item in table_items()]}
    )
    api.put("/data/a.md", "a mistake")
    api.publish(skill("coach"), mode="server")
    api.admin("revoke_key", keyId=former.key_id)
    api.settle()
    if is_own_table_lost:
        dynamodb.delete_table(TableName=own)
    with monkeypatch.context() as patch:
        patch.setenv("SKILLKEEP_TABLE", own)
        operate("backup", "--table", "earlier", "--to", tmp_path)
    empty_the_store()
    operate("restore", tmp_path)
    assert api.read("/data/a.md") == "walrus"
    if not is_own_table_lost:
        assert api.code("get_content", id="coach/SKILL.md") == "skill_sealed"
        assert (api.names(mode="local"), former.code("list_skills")) == (["open"], "unauthorized")


def _flip(path):
    data = path.read_bytes()
    path.write_bytes(data[:20] + (b"1" if data[20:21] == b"0" else b"0") + data[21:])


def test_a_damaged_or_incomplete_backup_is_refused_before_any_call(cli, aws, tmp_path):
    harms = [_flip, lambda path: path.unlink(), lambda p: p.write_bytes(p.read_bytes()[:-30])]
    a_file = min(path.relative_to(SAMPLE) for path in (SAMPLE / "files").iterdir())
    names = ["backup.json", "items.jsonl", "SHA256SUMS", a_file]
    for number, (harm, name) in enumerate(itertools.product(harms, names)):
        copy = shutil.copytree(SAMPLE, tmp_path / str(number))
        harm(copy / name)
        with acting(OPERATOR):
            calls = aws.during(lambda c=copy: cli("restore", c, status=1))
        assert (name, calls) == (name, [])
    assert "is not a whole backup" in cli("restore", tmp_path, status=1).stderr


def test_a_backup_of_a_newer_format_is_refused(operate, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("skillkeep_cli.backups.folder.FORMAT", 2)
        operate("backup", "--to", tmp_path)
    assert "newer Skillkeep" in operate("restore", tmp_path, status=1).stderr


def test_a_backup_overwrites_nothing(operate, tmp_path):
    (tmp_path / "backup.json").write_text("mine")
    assert "not empty" in operate("backup", "--to", tmp_path, status=1).stderr
    assert (tmp_path / "backup.json").read_text() == "mine"


def test_a_restore_into_a_stack_in_use_writes_nothing_and_says_what_is_there(api, operate):
    api.publish(skill("goals"))
    api.put("/data/a.md", "A")
    api.new_key("read")
    api.admin("create_org", org="acme")
    api.settle()
    before = table_items(), every_version()
    named = "documents, keys besides the operator's, other organisations, skills."
    assert named in operate("restore", SAMPLE, status=1).stderr
    assert (table_items(), every_version()) == before


def test_a_deployed_stacks_url_is_not_taken_for_the_local_server(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("SKILLKEEP_TABLE")
    state.announce({"url": "http://127.0.0.1:8787", "key": "", "env": {}}, is_kept=True)
    try:
        assert "pass --stack NAME" in cli("backup", "--to", tmp_path, status=1).stderr
    finally:
        state.withdraw()


def test_a_restore_brings_back_no_key_that_the_stack_has_revoked(api, operate):
    first_key.create(DUMP["key"])
    api.admin("revoke_key", keyId=accounts.credential_in(DUMP["key"]).key_id)
    operate("restore", SAMPLE)
    assert Api(api.stack, DUMP["key"]).code("list_skills") == "unauthorized"


def test_nor_does_it_revoke_the_stacks_own_key(api, operate, tmp_path):
    api.new_key(*accounts.SCOPES).admin("revoke_key", keyId=api.key_id)
    operate("backup", "--to", tmp_path)
    empty_the_store()
    first_key.create(api.key)
    operate("restore", tmp_path)
    assert api.code("list_skills") == "ok"


def test_a_failure_at_any_call_leaves_no_backup_and_a_restore_that_can_be_repeated(
    api, aws, operate, tmp_path
):
    api.publish(skill("goals", "Aim."))
    api.put("/data/a.md", "walrus")
    api.settle()

    def failing_each_call(*command):
        for number in itertools.count():
            failed = aws.fail_call(number, timeout())
            result = operate(*command, status=None)
            aws.interfere = None
            if not failed:
                assert (result.exit_code, number > 8) == (0, True)
                return
            assert "registry_unavailable" in result.stderr
            yield

    for _ in failing_each_call("backup", "--to", tmp_path):
        assert list(tmp_path.iterdir()) == []
    empty_the_store()
    rewind, outcomes = rewinding(), set()

    def stored():
        named = (key for key in object_keys() if not key.startswith("index/"))
        return frozenset([*named, *(item["pk"]["S"] + item["sk"]["S"] for item in table_items())])

    for _ in failing_each_call("restore", tmp_path):
        operate("restore", tmp_path)
        outcomes.add(stored())
        rewind()
    assert outcomes == {stored()}
    assert (api.names(), api.found("walrus")) == (["goals"], ["/data/a.md"])


def test_an_unfinished_restore_holds_off_the_upkeep_backups_and_other_restores(
    api, aws, operate, tmp_path, monkeypatch
):
    def fail():
        aws.fail_call(0, timeout(), and_all_later=True)
        raise timeout()

    operate("backup", "--to", tmp_path / "other")
    at_first(aws, lambda call: call.operation == "BatchWriteItem", fail)
    assert "Repeat it" in operate("restore", SAMPLE, status=1).stderr
    aws.interfere, written, now = None, every_version(), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 40 * DAY)
    api.keep_up()
    assert every_version() == written
    assert "unfinished" in operate("backup", "--to", tmp_path / "new", status=1).stderr
    assert "another backup" in operate("restore", tmp_path / "other", status=1).stderr


@pytest.mark.parametrize("row", ["orgs", "index/"])
def test_a_stack_cannot_be_used_until_its_restore_has_finished(api, aws, operate, tmp_path, row):
    def is_writing_it(call):
        wanted = call.parameters.get("Key") or str(call.parameters.get("RequestItems"))
        return call.operation in ("PutObject", "BatchWriteItem") and row in wanted

    def fail():
        raise timeout()

    api.put("/data/a.md", "narwhal")
    operate("backup", "--to", tmp_path)
    api.settle()
    empty_the_store()
    first_key.create(api.key)
    at_first(aws, is_writing_it, fail)
    operate("restore", tmp_path, status=1)
    refusals = [api.error("list_skills"), api.error("/admin/start_put_data", path="/data", size=1)]
    assert {(one["error"], "unfinished" in one["message"]) for one in refusals} == {
        ("conflict", True)
    }
    assert "unfinished" in api.request("POST", "/oauth/sign-in", data={"key": api.key}).text
    operate("restore", tmp_path)
    assert (api.read("/data/a.md"), api.found("narwhal")) == ("narwhal", ["/data/a.md"])


def test_repeating_a_restore_undoes_no_upload_that_was_already_going(api, aws, operate, tmp_path):
    def begin_a_restore():
        at_first(aws, lambda call: call.operation == "BatchWriteItem", fail)
        Context().run(operate, "restore", SAMPLE, status=1)

    def fail():
        raise timeout()

    at_first(aws, writing("data#"), begin_a_restore)
    with pytest.raises(CommandError, match="unfinished"):
        api.put("/data/late.md", "walrus")
    api.settle()
    assert "have been changed since" in operate("restore", SAMPLE, status=1).stderr


def test_a_backup_has_no_earlier_versions_to_restore(api, cli, move):
    api.put("/data/a.md", "narwhal")
    api.put("/data/a.md", "walrus")
    move()
    assert "No earlier version" in cli("data", "restore", "/data/a.md", status=1).stderr
    assert api.read("/data/a.md") == "walrus"


def test_of_two_restores_that_begin_together_one_is_refused(api, aws, operate):
    def another_begins():
        writes.commit(writes.put(removals.RESTORE_ROW, Record()))

    at_first(aws, lambda call: call.operation == "TransactWriteItems", another_begins)
    assert ("another backup" in operate("restore", SAMPLE, status=1).stderr, every_version()) == (
        True,
        [],
    )


def test_rows_that_the_table_leaves_unprocessed_are_sent_again(stack, aws, operate):
    def hold_back(call):
        if call.operation == "BatchWriteItem":
            [(table, asked)] = call.parameters["RequestItems"].items()
            if left := asked[10:]:
                del asked[10:]
                call.afterwards = lambda answer: answer.update(UnprocessedItems={table: left})

    aws.interfere = hold_back
    operate("restore", SAMPLE)
    restored = {(item["pk"]["S"], item["sk"]["S"]) for item in table_items()}
    lines = map(json.loads, (SAMPLE / "items.jsonl").read_text().splitlines())
    assert {(item["pk"]["S"], item["sk"]["S"]) for item in lines} <= restored


def scanning_across(aws, change, early):
    """The scan sees the kinds of row in `early` from before the change, and others from after."""

    def interfere(call):
        if call.operation == "Scan":
            aws.interfere = None
            before = list(filter(is_early, Context().run(table_items)))
            change()
            call.afterwards = lambda answer: answer.update(
                Items=before + [item for item in answer["Items"] if not is_early(item)]
            )

    def is_early(item):
        return item["pk"]["S"].partition("#")[0] in early

    aws.interfere = interfere


@pytest.mark.parametrize(
    "early", [("skill", "data", "org"), ("revision", "listed", "folder", "stamp", "key")]
)
def test_a_scan_that_changes_tear_still_gives_a_consistent_stack(api, aws, move, early):
    api.publish(skill("edited", "First.") | skill("purged"), into="team")
    api.put_folder({"replaced.md": "walrus one", "purged.md": "walrus"})
    api.new_org("leaving").put("/data/a.md", "walrus")

    def change():
        api.publish(skill("edited", "Second.") | skill("added"), into="team")
        api.client.finish(api.admin("remove_skill", skill="purged", purge=True)["purgeJob"])
        api.put_folder({"replaced.md": "walrus two", "new/added.md": "walrus"})
        api.client.finish(api.admin("remove_data", path="/data/purged.md", purge=True))
        api.new_org("late")

    scanning_across(aws, change, early)
    move()
    listed = api.call("list_skills")["skills"]
    names = [one["name"] for one in listed]
    assert ("edited" in names, "purged" in names) == (True, False)
    for one in listed:
        assert api.call("get_skill", skill=one["name"])["revision"] == one["revision"]
    assert all(api.read(path).startswith("walrus") for path in api.found("walrus"))
    assert "/data/replaced.md" in api.found("walrus")
    assert "late" not in str(table_items())
    # The counts are right if they come to nothing.
    api.remove_data("/data")
    for name in names:
        api.admin("remove_skill", skill=name)
    own = (item for item in table_items() if item["pk"]["S"].endswith("#default"))
    counts = [item[name] for item in own for name in ("skills", "files", "stored") if name in item]
    assert counts == [{"N": "0"}] * 4


def test_a_document_that_moves_during_the_scan_is_not_lost(api, aws, move):
    def hide_documents(call):
        call.afterwards = lambda answer: answer.update(
            Items=[item for item in answer["Items"] if item["pk"]["S"] != "data#default"]
        )
        aws.interfere = None

    api.put("/data/old.md", "walrus")
    aws.interfere = lambda call: call.operation == "Scan" and hide_documents(call)
    move()
    assert api.read("/data/old.md") == "walrus"


def test_a_file_that_becomes_a_folder_during_the_scan_is_only_one_of_them(api, aws, move):
    def change():
        api.remove_data("/data/a")
        api.put("/data/a/b.md", "walrus")

    def with_the_old_row(call):
        if call.operation == "Scan":
            aws.interfere = None
            change()
            call.afterwards = lambda answer: answer["Items"].append(old)

    api.put("/data/a", "narwhal")
    [old] = [item for item in table_items() if item["pk"]["S"] == "data#default"]
    aws.interfere = with_the_old_row
    move()
    assert (api.found("walrus"), api.found("narwhal")) == (["/data/a/b.md"], [])


def test_an_organisation_removed_during_the_backup_is_left_out_whole(api, aws, move):
    api.new_org("acme").put("/data/a.md", "walrus")

    def remove():
        api.client.finish(api.admin("remove_org", org="acme"))

    at_first(aws, lambda call: call.operation == "GetObject", remove)
    move()
    assert "acme" not in str([table_items(), every_version()])


def test_a_run_in_progress_is_left_out_and_holds_no_tokens(api, model, operate, tmp_path):
    api.publish(skill("coach", server=True))
    model.script([Pause(60), *says("Late.")])
    run_id = api.post("run_skill", skill="coach", request="Hi", wait=0).json["runId"]
    operate("backup", "--to", tmp_path)
    text = (tmp_path / "items.jsonl").read_text()
    budgets = [item for item in map(json.loads, text.splitlines()) if "reserved" in item]
    assert (run_id in text, [item["spent"] for item in budgets]) == (False, [{"N": "0"}] * 2)


def test_a_file_that_the_store_has_lost_is_named_and_the_rest_is_kept(api, move):
    api.publish(skill("whole") | skill("holed", files={"a.md": "A"}))
    bucket.destroy(one for one in bucket.every_version("open/") if one.key.endswith("/a.md"))
    taken, restored = move(status=1)
    assert "warning: /skills/holed of default was damaged" in restored.stderr
    assert "warning: /skills/holed of default is damaged" in taken.stderr
    assert (api.code("get_skill", skill="whole"), "whole" in taken.stderr) == ("ok", False)


def test_a_restored_skill_keeps_its_options_and_its_text_stays_sealed(api, move):
    form = {"form.md": "A form."}
    api.publish(skill("coach", prose(99), form), mode="server", quotable=["form.md"])
    api.admin("suspend_skill", skill="coach")
    move()
    assert api.try_publish(skill("renamed", prose(99)))["skills"][0]["status"] == "refused"
    assert api.publish(skill("coach", "Next.", form))[0]["quotable"] == ["form.md"]
    assert api.new_key("write").code("/admin/resume_skill", skill="coach") == "forbidden"


def test_the_guards_index_is_left_out_and_built_again(api, model, move):
    files = {"data/a.txt": (data := prose(30, per_line=30))}
    api.publish(skill("coach", files=files, server=True, more="  scripts: data/*\n"))
    model.script(says(data))
    api.call("run_skill", skill="coach", request="Hi")
    assert object_keys("guard/")
    move()
    assert not object_keys("guard/")
    assert api.call("run_skill", skill="coach", request="Hi")["withheld"] == 1
