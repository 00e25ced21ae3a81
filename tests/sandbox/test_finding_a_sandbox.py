"""When scripts are on, and what `doctor` says of them."""

import json
import os

import pytest
from werkzeug import Request, Response

from skillkeep_cli.client import Client
from skillkeep_cli.dev_server import sandbox as local
from skillkeep_cli.dev_server.sandbox import missing_programs
from skillkeep_cli.dev_server.stack import serve_on_loopback, url_of
from support.model import get, says, tells_the_ticket, uses
from support.scripts import deliver, script
from support.serving import serving


@pytest.mark.usefixtures("bubblewrap")
def test_serve_turns_scripts_on_where_bubblewrap_works(tmp_path):
    with serving(tmp_path) as ready:
        tried = Client(ready["url"], ready["key"]).admin("check_sandbox")
    assert tried == {"isOn": True, "faults": [], "missingPrograms": missing_programs()}
    assert "Scripts are on, under bubblewrap." in (tmp_path / "stdout").read_text()


@pytest.fixture
def refusing_bubblewrap(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No namespaces' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


@pytest.mark.usefixtures("refusing_bubblewrap")
def test_scripts_are_off_with_the_reason_where_it_does_not():
    found, state = local.find(may_be_unsafe=False)
    assert (found, "No namespaces" in state, "--unsafe-scripts" in state) == (None, True, True)


@pytest.mark.usefixtures("refusing_bubblewrap")
def test_unsafe_scripts_run_with_a_warning_and_fail_the_isolation_check(tmp_path):
    with serving(tmp_path, "--unsafe-scripts") as ready:
        tried = Client(ready["url"], ready["key"]).admin("check_sandbox")
    assert (tried["isOn"], tried["faults"]) == (True, ["reaches the network"])
    assert "NO SANDBOX" in (tmp_path / "stdout").read_text()


def test_doctor_says_when_scripts_are_off(cli):
    assert "ok      scripts off" in cli("doctor").stdout


@pytest.mark.usefixtures("sandbox")
def test_doctor_proves_the_isolation(cli):
    assert "has no network, no rights" in cli("doctor").stdout


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("calls", "status", "said"),
    [
        ([script("stamp.py"), deliver("stamp.txt")], 0, "ran a script and delivered its file"),
        ([script("stamp.py")], 1, "did not deliver the script's file"),
        ([("deliver_file", {"path": "stamp.txt", "text": "42"})], 1, "ran no script"),
    ],
)
def test_deep_doctor_needs_a_script_run_and_its_file(cli, model, calls, status, said):
    model.script(*map(uses, [get("/data/ticket.txt"), *calls]), tells_the_ticket, says("OK"))
    assert said in cli("doctor", "--deep", status=status).stdout


@pytest.fixture
def sandbox_has(sandbox, monkeypatch):
    def change(real=sandbox.invoke, **facts):
        def invoke(*call):
            reply = json.loads(real(*call))
            return json.dumps(reply | facts if "reached" in reply else reply).encode()

        monkeypatch.setattr(sandbox, "invoke", invoke)

    return change


def test_doctor_fails_a_sandbox_with_the_products_settings_or_code(cli, sandbox_has):
    sandbox_has(environment={"A": os.environ["SKILLKEEP_BUCKET"]}, hasProduct=True)
    said = cli("doctor", status=1).stdout
    assert "knows the table or a bucket, and holds Skillkeep's code" in said


@pytest.mark.parametrize(("code", "status"), [("UnauthorizedOperation", 0), ("DryRunOperation", 1)])
def test_doctor_tries_the_sandboxs_credentials(cli, aws, sandbox_has, monkeypatch, code, status):
    signatures = []

    @Request.application
    def ec2(request):
        signatures.append(request.headers["Authorization"])
        error = f"<Response><Errors><Error><Code>{code}</Code></Error></Errors></Response>"
        return Response(error, 403)

    server = serve_on_loopback(ec2)
    monkeypatch.setenv("AWS_ENDPOINT_URL_EC2", url_of(server))
    sandbox_has(environment={"AWS_ACCESS_KEY_ID": "SANDBOX", "AWS_SECRET_ACCESS_KEY": "dummy"})
    cli("doctor", status=status)
    server.shutdown()
    assert ["Credential=SANDBOX/" in one for one in signatures] == [True]
    # That call was not made with the worker's role.
    aws.everything = [call for call in aws.everything if call.service != "ec2"]


@pytest.mark.usefixtures("sandbox")
def test_the_schedule_pings_the_sandbox(api, aws):
    calls = aws.during(api.keep_up)
    assert [call.parameters["TenantId"] for call in calls if call.operation == "Invoke"] == ["ping"]
