"""The output of `sam build`, on Python 3.13, under the emulator that `sam local` runs in Docker."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import httpx2
import pytest

import packages
from skillkeep_cli.dev_server import samples, template
from support import NO_AWS
from support.connectors import TOKEN
from support.emulator import (
    ARCHITECTURE,
    SAM,
    emulator,
    free_address,
    is_listening,
    listening_at,
    url_of,
)
from support.files import ROOT
from support.model import says, tool_results, uses
from support.serving import eventually
from support.signing_in import Host, Visitor

pytestmark = pytest.mark.opt_in


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sam")
    shutil.copytree(
        ROOT / "functions", folder / "functions", ignore=shutil.ignore_patterns("__pycache__")
    )
    text = template.PATH.read_text().replace(
        "Architectures: [arm64]", f"Architectures: [{ARCHITECTURE}]"
    )
    (folder / "template.yaml").write_text(text)
    subprocess.run([SAM / "bin/sam", "build"], cwd=folder, check=True)
    packages.trim(folder / ".aws-sam/build")
    subprocess.run(["python3.13", "-m", "venv", folder / "runtime"], check=True)
    subprocess.run([folder / "runtime/bin/pip", "install", "-q", "awslambdaric==4.2.3"], check=True)
    return folder


@contextmanager
def emulated(built, function, environment):
    code, address = built / ".aws-sam/build" / function.resource, free_address()
    command = [emulator(), *listening_at(address)]
    command += [built / "runtime/bin/python", "-m", "awslambdaric", function.handler]
    environment = environment | {
        "AWS_LAMBDA_FUNCTION_TIMEOUT": str(function.timeout),
        "LAMBDA_TASK_ROOT": str(code),
    }
    with subprocess.Popen(command, cwd=code, env=environment) as process:
        try:
            eventually(lambda: is_listening(address))
            yield lambda event: httpx2.post(url_of(address), json=event, timeout=60).json()
        finally:
            process.terminate()


@contextmanager
def in_the_emulator(built, stack, model, names):
    """The stack's gateway and Invoke then lead to the built packages of these functions."""
    environment = NO_AWS | stack.environment | {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model.url}
    with ExitStack() as running, pytest.MonkeyPatch.context() as patch:
        invoke = {
            function.resource: running.enter_context(emulated(built, function, environment))
            for function in template.functions()
            if function.resource.removesuffix("Function") in names
        }
        in_process = stack.lambdas.invoke
        patch.setattr(
            stack.lambdas,
            "invoke",
            lambda f, e: invoke[f.resource](e) if f.resource in invoke else in_process(f, e),
        )
        yield invoke


def test_signing_in_the_console_and_a_connector(built, api, model, crm):
    with in_the_emulator(built, api.stack, model, ("SignIn", "Console", "Mcp", "RunWorker")):
        host, visitor = Host(api.stack), Visitor(api.stack, api.key)
        assert host.gets_in(host.connect(api.key))
        added = visitor.do("add_connector", name="crm", url=crm.url, tools=["deals"], token=TOKEN)
        assert "crm is added" in added["html"]
        assert "No skills yet" in visitor.get("skills").text
        assert visitor.get("static/any/console.js").mimetype == "text/javascript"


def test_a_read_a_publish_and_a_whole_run(built, cli, api, model):
    names = ("GetContent", "SearchData", "RunSkill", "RunWorker", "JobWorker")
    events = samples.events(api.key, "127.0.0.1")
    model.script(uses(("read_skill_file", {"path": "template.md"})), says("A sharper goal."))
    with in_the_emulator(built, api.stack, model, names) as invoke:
        cli("publish", ROOT / "examples/skills")
        api.settle()
        cli("data", "put", ROOT / "examples/data", "/data")
        page, hits, run = (
            invoke[f"{name}Function"](events[f"{name}Function"])["body"] for name in names[:3]
        )
        api.settle()
    assert "Improve customer satisfaction" in page
    assert json.loads(hits)["results"][0]["path"] == "/data/goals/G-104.md"
    assert json.loads(run)["result"].startswith("A sharper goal.\n\n[skill: structure-goal")
    assert "**Goal:**" in tool_results(model.requests[1])[0]
