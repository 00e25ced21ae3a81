"""Large files reach a run through a signed link."""

import os
from contextvars import Context

import httpx2
import pytest

from skillkeep import limits
from skillkeep.limits import DAY, MIB
from skillkeep.store.aws.clients import client
from support.api import every_version, object_keys
from support.aws_calls import at_first
from support.files import skill
from support.model import says, tool_results, uses

ASKED = {"skill": "coach", "request": "Hi"}


@pytest.fixture(autouse=True)
def _coach(api):
    api.publish(skill("coach"), shared=True, mode="server")


def upload(api, data, name="a.txt"):
    started = api.call("start_upload", name=name, size=len(data))
    httpx2.put(started["url"], content=data, headers=started["headers"]).raise_for_status()
    return {"uploadId": started["uploadId"]}


def overwrite(data):
    """As a store would that does not hold a link to its size."""
    [key] = object_keys("uploads/", "SKILLKEEP_STAGING_BUCKET")
    client("s3").put_object(Bucket=os.environ["SKILLKEEP_STAGING_BUCKET"], Key=key, Body=data)


def test_an_upload_is_attached_under_its_name_or_another(api, model):
    sent = upload(api, b"WALRUS")
    files = [sent, sent | {"name": "b.txt"}, upload(api, b"", "empty")]
    model.script(
        uses(*(("read_work_file", {"path": p}) for p in ("a.txt", "b.txt"))), says("Done.")
    )
    api.call("run_skill", **ASKED, files=files)
    assert ["WALRUS" in heard for heard in tool_results(model.requests[1])] == [True, True]


def test_the_command_line_sends_and_saves_a_file_that_no_request_could_hold(cli, model, tmp_path):
    (tmp_path / "big.txt").write_bytes(data := b"1234567\n" * MIB)
    model.script(uses(("deliver_file", {"path": "big.txt"})), says("Done."))
    cli("run", "coach", "Hi", "--file", tmp_path / "big.txt", "--save", tmp_path / "out")
    assert (tmp_path / "out/big.txt").read_bytes() == data


def test_a_file_over_the_limit_is_refused_before_it_is_sent(api, cli, tmp_path):
    assert api.code("start_upload", name="a", size=50 * MIB + 1) == "request_too_large"
    (tmp_path / "big").touch()
    os.truncate(tmp_path / "big", 50 * MIB + 1)
    assert "50 MiB" in cli("run", "coach", "Hi", "--file", tmp_path / "big", status=1).output


def test_uploads_that_would_overfill_the_folder_are_refused_unread(api):
    started = [api.call("start_upload", name=f"{n}", size=50 * MIB) for n in range(6)]
    files = [{"uploadId": one["uploadId"]} for one in started]
    assert api.code("run_skill", **ASKED, files=files) == "request_too_large"


def test_an_upload_must_be_of_its_declared_size(api):
    started = api.call("start_upload", name="a.txt", size=3)
    files = [{"uploadId": started["uploadId"]}]
    assert httpx2.put(started["url"], content=b"four").status_code == 403
    assert "has not arrived" in api.error("run_skill", **ASKED, files=files)["message"]
    httpx2.put(started["url"], content=b"one")
    overwrite(b"four")
    assert "exactly its 3 bytes" in api.error("run_skill", **ASKED, files=files)["message"]
    assert api.admin("get_usage")["usage"] == []


def test_a_damaged_upload_is_refused(api):
    files = [upload(api, b"Not a zip", "a.docx")]
    assert "damaged" in api.error("run_skill", **ASKED, files=files)["message"]


def test_an_upload_that_is_replaced_after_its_check_starts_no_run(api, aws, model):
    files = [upload(api, b"one")]
    at_first(aws, lambda c: c.operation == "CopyObject", lambda: Context().run(overwrite, b"two"))
    assert (api.code("run_skill", **ASKED, files=files), model.requests) == ("conflict", [])


def test_an_upload_is_its_keys_own_for_a_day(api, wait):
    files = [upload(api, b"one")]
    for other in (api.new_key("run"), api.new_org("acme")):
        assert other.code("run_skill", **ASKED, files=files) == "not_found"
    assert api.new_key("read").code("start_upload", name="a", size=1) == "forbidden"
    wait(DAY + 1)
    assert api.code("run_skill", **ASKED, files=files) == "not_found"


def test_uploads_count_against_the_days_limit(api, monkeypatch, wait):
    monkeypatch.setattr(limits, "DAILY_UPLOAD_BYTES", 3 * MIB)
    codes = [api.code("start_upload", name="a", size=size * MIB) for size in (2, 2, 1)]
    assert codes == ["ok", "rate_limited", "ok"]
    wait(DAY)
    assert api.code("start_upload", name="a", size=2 * MIB) == "ok"


def test_uploads_go_with_their_organisation(api):
    upload(api.new_org("acme"), b"one")
    assert any("/acme/" in key for key in every_version())
    api.client.finish(api.admin("remove_org", org="acme"))
    assert not any("/acme/" in key for key in every_version())
