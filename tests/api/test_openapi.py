import json
import os
import subprocess
import sys

import jsonschema
import pytest
import schemathesis

from generate import admin_document, generated_files
from skillkeep.tools.registry import TOOLS
from skillkeep_cli.dev_server import samples, template
from support.files import ROOT
from support.model import says, tool_results


@pytest.fixture
def examples(cli):
    cli("publish", ROOT / "examples/skills")
    cli("data", "put", ROOT / "examples/data", "/data")


def test_the_files_in_infra_are_current():
    kept = [*(ROOT / "infra").glob("*.json"), *(ROOT / "infra/events").iterdir()]
    found = {path.relative_to(ROOT / "infra").as_posix(): path.read_text() for path in kept}
    assert found == generated_files(), "run `make generate`"


def test_the_description_is_valid_and_names_this_server(api):
    document = api.request("GET", "/openapi.json", {"Authorization": ""}).json
    schemathesis.openapi.from_dict(document).validate()
    assert document["servers"] == [{"url": api.stack.url}]
    assert [document["paths"][f"/tools/{name}"]["post"]["operationId"] for name in TOOLS] == list(
        TOOLS
    )
    assert [path for path in document["paths"] if "admin" in path] == []


@pytest.mark.usefixtures("examples")
def test_the_admin_description_is_valid_and_fits_the_answers(api):
    document = admin_document()
    schemathesis.openapi.from_dict(document).validate()
    calls = {
        "create_org": {"org": "acme"},
        "create_key": {"scopes": ["read"]},
        "list_revisions": {"skill": "weekly-update"},
        "skill_files": {"skill": "weekly-update"},
        "list_documents": {"path": "/data"},
        **{name: {} for name in ("whoami", "list_orgs", "list_keys", "get_usage", "list_runs")},
    }
    for name, arguments in calls.items():
        operation = document["paths"][f"/admin/{name}"]["post"]
        pairs = (
            (operation["requestBody"], arguments),
            (operation["responses"]["200"], api.admin(name, **arguments)),
        )
        for part, value in pairs:
            schema = part["content"]["application/json"]["schema"]
            jsonschema.validate(value, {**schema, "components": document["components"]})


@pytest.mark.usefixtures("examples")
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(api, tmp_path):
    checks = "not_a_server_error,status_code_conformance"
    checks += ",content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.stack.url}/openapi.json"]
    command += ["-H", f"Authorization: Bearer {api.key}", "--checks", checks, "--seed", "1"]
    command += [
        "--max-examples",
        "20",
        "--phases",
        "examples,coverage,fuzzing",
        "--max-redirects",
        "0",
    ]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "Tested: 16" in finished.stdout


@pytest.mark.usefixtures("examples")
def test_every_function_has_a_sample_event_that_works(api, tmp_path):
    samples.write(tmp_path, api.stack, api.key)
    variables = json.loads((tmp_path / "env.json").read_text())
    statuses = {}
    for function in template.functions():
        answer = api.stack.lambdas.invoke(
            function, json.loads((tmp_path / f"{function.resource}.json").read_text())
        )
        statuses[function.resource] = answer and answer["statusCode"]
        assert variables[function.resource]["AWS_ENDPOINT_URL_S3"] == api.stack.aws_endpoint
    # These need a session, or the id of a run or a job, which no sample can have, or lack a route.
    assert {name: status for name, status in statuses.items() if status != 200} == {
        "CancelRunFunction": 404,
        "RateRunFunction": 404,
        "FilesFunction": 404,
        "ConsoleFunction": 303,
        "NotFoundFunction": 404,
        "FetchCountFunction": None,
        "GetRunFunction": 404,
        "RunWorkerFunction": None,
        "JobWorkerFunction": None,
    }


@pytest.mark.usefixtures("examples")
def test_the_example_agent_finds_reads_and_runs_a_skill(api, model):
    def agent_says(block):
        return {"output": {"message": {"role": "assistant", "content": [block]}}}

    def agent_uses(name, **arguments):
        return agent_says({"toolUse": {"toolUseId": name, "name": name, "input": arguments}})

    def run_the_best_match(asked):
        best = json.loads(tool_results(asked)[0])["skills"][0]["name"]
        return agent_uses("run_skill", skill=best, request="G-104", wait=0)

    model.script(
        agent_uses("get_skill", skill="weekly-update"),
        agent_uses("list_skills", query="make this goal measurable"),
        run_the_best_match,
        says("A sharper goal."),
        lambda asked: agent_says({"text": json.loads(tool_results(asked)[0])["result"]}),
    )
    environment = os.environ | {"SKILLKEEP_URL": api.stack.url, "SKILLKEEP_KEY": api.key}
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples/agent.py", "a-model", "Help"], env=environment, text=True
    )
    assert printed.startswith("A sharper goal.\n\n[skill: structure-goal, revision: 1")
    assert "scripts/pace.py" in tool_results(model.requests[1])[0]
    assert [tool["toolSpec"]["name"] for tool in model.requests[0]["toolConfig"]["tools"]] == list(
        TOOLS
    )
