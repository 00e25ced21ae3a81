"""`serve --state`."""

import itertools
import os
import random
import re
import shutil
import sqlite3
import stat
import subprocess
import time
from contextlib import closing, suppress

import boto3
import pytest

from skillkeep.limits import DAY
from skillkeep.store.accounts import accounts, connectors
from skillkeep.store.aws import bucket, writes
from skillkeep.store.aws.table import Record, Rows
from skillkeep.threads import in_background
from skillkeep_cli.client import Client, CommandError, no_progress
from skillkeep_cli.dev_server import expiry, own_key
from skillkeep_cli.dev_server.state_file import NAME, ObjectVersion, StateFile
from support.api import Api, empty_the_store, every_version, object_keys, table_items
from support.files import ROOT, prose, skill, write_tree, zipped
from support.model import says
from support.serving import eventually, serving
from support.stored import DUMP, SAMPLES, assert_answers_of_first_release


@pytest.fixture
def restart(stack, tmp_path):
    """Leaves the stack with nothing but what its folder holds. Returns the open file."""
    opened = []

    def stop():
        Api(stack, "").settle()
        stack.keep_in(None)
        for file in opened:
            file.close()
        empty_the_store()

    def start():
        stop()
        opened.append(StateFile(tmp_path))
        stack.keep_in(opened[-1])
        return opened[-1]

    yield start
    stop()


def served(stack, file):
    return Api(stack, own_key.lasting(file)[0])


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_what_was_acknowledged_survives_a_kill_during_writes(tmp_path):
    skills = write_tree(tmp_path / "skills", skill("kept") | skill("removed"))
    data = write_tree(tmp_path / "data", {"stays.md": "A", "leaves.md": "B"})
    arguments = (skills, "--data", data, "--state", tmp_path / "kept")
    acknowledged = {"skills": [], "documents": [], "keys": []}

    def keep_writing(kind, write):
        with suppress(CommandError):
            for number in itertools.count():
                acknowledged[kind].append(write(number))

    def publish(number):
        files = zipped(skill("busy", f"Number {number}.", {"a.md": str(number)}))
        return client.upload("start_publish", files, no_progress)["skills"][0]["revision"]

    def put(number):
        client.upload(
            "start_put_data", zipped({f"{number}.md": "C"}), no_progress, path="/data/new"
        )
        return f"/data/new/{number}.md"

    def create_key(_number):
        time.sleep(0.1)
        return client.admin("create_key", scopes=["read"])["key"]

    with serving(tmp_path, *arguments, kill=True) as first:
        client = Client(first["url"], first["key"])
        client.admin("remove_skill", skill="removed")
        with pytest.raises(CommandError, match="Another server is using"):
            StateFile(tmp_path / "kept")
        writers = [
            in_background(lambda pair=pair: keep_writing(*pair))
            for pair in zip(acknowledged, (publish, put, create_key), strict=True)
        ]
        eventually(lambda: min(map(len, acknowledged.values())) >= 2)
    (data / "leaves.md").unlink()
    with serving(tmp_path, *arguments) as second:
        for writer in writers:
            writer.result()
        assert second["key"] == first["key"]
        client = Client(second["url"], second["key"])
        listed = {one["name"]: one["revision"] for one in client.tool("list_skills")["skills"]}
        assert listed.keys() == {"busy", "kept"}
        assert listed["busy"] >= acknowledged["skills"][-1]
        for revision in range(1, listed["busy"] + 1):
            page = client.tool_text("skill_get_content", id="busy/a.md", revision=revision)
            assert f"\n{revision - 1}\n" in page
        for path in acknowledged["documents"]:
            assert "\nC\n" in client.tool_text("get_content", id=path)
        for key in acknowledged["keys"]:
            Client(second["url"], key).admin("whoami")
        tree = client.tool("directory_tree", id="/data", depth=1, withFiles=True)["tree"]
        assert [one["name"] for one in tree["items"]] == ["new", "stays.md"]
    kept = [tmp_path / "kept", *(tmp_path / "kept").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in kept} == {0}


def test_a_restart_keeps_every_row_version_tag_and_parameter(stack, model, restart):
    def everything():
        tags = {key: bucket.tags_of(key) for key in object_keys("runs/")}
        rows = sorted(table_items(), key=lambda item: (item["pk"]["S"], item["sk"]["S"]))
        return rows, bucket.every_version(""), tags

    api, ssm = served(stack, restart()), boto3.client("ssm")
    api.publish(skill("coach", server=True, files={"é ?#%2F+.md": "A", "empty": ""}))
    api.put("/data/a.md", "narwhal")
    api.put("/data/a.md", "walrus")
    model.script(says(prose(12_000)))
    run = api.call("run_skill", skill="coach", request="Hi")
    item = {
        "pk": {"S": "new"},
        "sk": {"S": "kind"},
        "a": {"B": b"\xff"},
        "b": {"L": [{"B": b"\0"}]},
    }
    boto3.client("dynamodb").batch_write_item(
        RequestItems={os.environ["SKILLKEEP_TABLE"]: [{"PutRequest": {"Item": item}}]}
    )
    for name in ("/a/kept", "/a/deleted"):
        ssm.put_parameter(Name=name, Value="token", Type="SecureString")
    ssm.delete_parameter(Name="/a/deleted")
    api.settle()
    before = everything()
    restart()
    assert everything() == before
    assert (api.call("get_run", runId=run["runId"]), api.found("walrus")) == (run, ["/data/a.md"])
    [kept] = ssm.get_parameters_by_path(Path="/a", WithDecryption=True)["Parameters"]
    assert (kept["Name"], kept["Value"], kept["Type"]) == ("/a/kept", "token", "SecureString")


def test_a_state_of_format_1_opens(stack, restart, tmp_path, monkeypatch):
    shutil.copy(SAMPLES / "state-1.sqlite", tmp_path / NAME)
    assert own_key.lasting(restart())[0] == DUMP["key"]
    token = boto3.client("ssm").get_parameter(Name="/sample/token", WithDecryption=True)
    assert token["Parameter"]["Value"] == "a sample"
    assert_answers_of_first_release(Api(stack, DUMP["key"]), monkeypatch)


def test_a_revoked_key_stays_revoked_and_serve_makes_another(stack, restart):
    api = served(stack, restart())
    api.new_key(*accounts.SCOPES).admin("revoke_key", keyId=api.key_id)
    successor = served(stack, restart())
    assert (api.code("list_skills"), successor.code("list_skills")) == ("unauthorized", "ok")
    assert served(stack, restart()).key == successor.key


def test_an_erasure_of_its_own_organisation_that_was_cut_off_is_finished(stack, restart):
    api = served(stack, restart())
    api.put("/data/a.md", "walrus")
    org = accounts.get_org("default")
    author = accounts.Author(next(accounts.list_keys("default")), org)
    accounts.update_org(author, org, lambda _old: {"erasing": True})
    assert served(stack, restart()).code("get_content", id="/data/a.md") == "not_found"


def test_purged_bytes_leave_the_disk(stack, restart, tmp_path):
    api = served(stack, restart())
    files = {"a.md": "walrus " * 100_000}
    api.publish(skill("coach", files=files, server=True, description="Of a walrus."))
    api.client.finish(api.admin("remove_skill", skill="coach", purge=True)["purgeJob"])
    left = on_disk(tmp_path)
    assert (b"walrus" in left, len(left) < 300_000) == (False, True)


def test_so_do_the_copies_that_sqlite_left_when_it_moved_rows(stack, restart, tmp_path):
    api, chance = served(stack, file := restart()), random.Random(2)
    api.put("/data/a.md", "A")
    bodies = {f"{n}": b"<%d>" % n * chance.randint(3, 200) for n in range(2_000)}
    file.save_versions((ObjectVersion(key, "", 0, {}, body) for key, body in bodies.items()), [])
    gone = chance.sample(sorted(bodies), 1_400)
    file.save_versions([], [(key, "") for key in gone])
    api.client.finish(api.admin("remove_data", path="/data/a.md", purge=True))
    assert set(re.findall(r"<(\d+)><\1>", on_disk(tmp_path).decode("latin-1"))).isdisjoint(gone)


def test_so_do_a_removed_token_and_an_erased_organisation(stack, restart, tmp_path):
    api = served(stack, restart())
    api.new_org("acme").put("/data/a.md", "A")
    api.admin("create_key", org="acme", scopes=["read"], label="walrus")
    author = accounts.Author(next(accounts.list_keys("default")), accounts.get_org("default"))
    crm = connectors.Connector(name="crm", url="https://crm.example/mcp", tools=[], added_at=0)
    connectors.add(author, author.org, crm, "narwhal")
    assert (b"narwhal" in on_disk(tmp_path), b"walrus" in on_disk(tmp_path)) == (True, True)
    api.admin("remove_connector", name="crm")
    assert b"narwhal" not in on_disk(tmp_path)
    api.client.finish(api.admin("remove_org", org="acme"))
    assert b"walrus" not in on_disk(tmp_path)


def test_what_expires_on_aws_expires_here(stack, model, restart):
    def areas():
        return [key.partition("/")[0] for key in every_version()]

    api = served(stack, file := restart())
    api.limit(keepDays=1)
    api.publish(skill("coach", server=True))
    api.put("/data/a.md", "narwhal")
    api.put("/data/a.md", "walrus")
    model.script(says(prose(12_000)))
    api.call("run_skill", skill="coach", request="Hi")
    api.settle()
    before = areas(), table_items()
    expiry.expire(file, time.time() + DAY / 2)
    assert (areas(), table_items()) == before
    expiry.expire(file, time.time() + 3 * DAY)
    assert (set(areas()), areas().count("data")) == ({"sealed", "data", "index"}, 3)
    for _ in range(2):  # A delete marker goes once it is alone.
        expiry.expire(file, time.time() + 70 * DAY)
    restart()
    assert sorted(areas()) == ["data", "index", "index", "sealed", "sealed"]
    assert [item for item in table_items() if "expires" in item] == []
    assert api.found("walrus") == ["/data/a.md"]


def test_a_row_that_is_renewed_as_it_expires_stays(stack, restart, monkeypatch):
    served(stack, file := restart())
    writes.commit(writes.put(("a", "b"), Record(), expires=time.time() + DAY))
    monkeypatch.setattr(file, "expired_items", lambda _now: [("a", "b")])
    expiry.expire(file, time.time())
    assert Rows().item(("a", "b"))


def test_a_change_that_cannot_be_written_is_never_acknowledged(stack, restart, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _seconds: None)
    api = served(stack, file := restart())
    file._database.execute("PRAGMA query_only = ON")  # As a full disk would.
    assert api.code("/admin/create_org", org="acme") == "registry_unavailable"
    assert "Free some space" in str(file.failure)
    restart()
    assert [org["name"] for org in api.admin("list_orgs")["orgs"]] == ["default"]


def test_a_worker_that_cannot_write_ends_with_one_line(stack, restart, logs, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _seconds: None)
    api = served(stack, file := restart())
    file._database.execute("PRAGMA query_only = ON")
    api.code("/admin/create_org", org="acme")
    worker = stack.lambdas.functions[os.environ["SKILLKEEP_JOB_WORKER"]]
    stack.lambdas.invoke_in_background(worker, {"task": "upkeep"})
    api.settle()
    assert "JobWorkerFunction" in logs[-1]


def test_a_newer_or_damaged_file_is_refused_and_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / NAME)) as database:
        database.execute("PRAGMA user_version = 2")
    for content, said in (((tmp_path / NAME).read_bytes(), "newer"), (b"junk" * 99, "damaged")):
        (tmp_path / NAME).write_bytes(content)
        with pytest.raises(CommandError, match=said):
            StateFile(tmp_path)
        assert (tmp_path / NAME).read_bytes() == content


def test_the_state_cannot_lie_in_a_folder_that_is_served(cli, tmp_path):
    refused = cli("serve", "--data", tmp_path, "--state", tmp_path / "kept", status=2)
    assert ("served folder" in refused.stderr, list(tmp_path.iterdir())) == (True, [])


def test_make_run_keeps_its_state_in_the_users_folder(tmp_path):
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path), "MAKEFLAGS": ""}
    planned = subprocess.check_output(["make", "-n", "run"], cwd=ROOT, env=environment, text=True)
    assert f"--state '{tmp_path}/skillkeep/run'" in planned
