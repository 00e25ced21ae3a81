"""`make deploy` and the sandbox's image. SAM, Docker and CloudFormation are stand-ins here."""

import json
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import boto3
import pytest
from moto.ecr.models import ecr_backends
from moto.server import create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

from skillkeep_cli.dev_server import template
from support import NO_AWS
from support.files import ROOT

RECORDS = """
import json, os, sys
name, *words = os.path.basename(sys.argv[0]), *sys.argv[1:]
given = sys.stdin.read()
with open("calls", "a") as calls:
    print(json.dumps({"name": name, "words": words, "given": given}), file=calls)
print("noise")
if os.environ["FAILING"] in words:
    sys.exit(1)
if "--push" in words:
    import boto3, uuid
    [(host, image)] = [word.split("/") for word in words if word.startswith("--tag=")]
    repository, tag = image.split(":")
    kind = "application/vnd.docker.distribution.manifest.v2+json"
    manifest = {"mediaType": kind, "layers": [{"digest": uuid.uuid4().hex, "size": 1}]}
    boto3.client("ecr", host.split(".")[3]).put_image(
        repositoryName=repository, imageTag=tag, imageManifest=json.dumps(manifest)
    )
"""
STACK = """<R><DescribeStacksResult><Stacks><member><Parameters><member>
<ParameterKey>Scripts</ParameterKey><ParameterValue>{}</ParameterValue>
</member></Parameters></member></Stacks></DescribeStacksResult></R>"""
ERROR = "<ErrorResponse><Error><Code>{}</Code><Message>{}</Message></Error></ErrorResponse>"
ANSWERS = {
    "on": (STACK.format("on"), 200),
    "off": (STACK.format("off"), 200),
    "new": (ERROR.format("ValidationError", "Stack with id Prod does not exist"), 400),
    "denied": (ERROR.format("AccessDenied", "You may not"), 403),
}


@pytest.fixture
def account():
    account, ecr = SimpleNamespace(stack="new"), create_backend_app("ecr")

    @Request.application
    def answer(request):
        is_ecr = "/ecr/" in request.headers["Authorization"]
        return ecr if is_ecr else Response(*ANSWERS[account.stack])

    server = make_server("127.0.0.1", 0, answer)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    account.url = f"http://127.0.0.1:{server.port}"
    account.ecr = boto3.client("ecr", "eu-west-1", endpoint_url=account.url)
    yield account
    server.shutdown()
    ecr_backends["123456789012"]["eu-west-1"].reset()


@pytest.fixture
def deploy(tmp_path, account):
    def run(parameters="", has_docker=True, failing="nothing"):
        for path in (".venv-sam/bin/sam", ".venv/bin/skillkeep", *["bin/docker"] * has_docker):
            write(path, f"#!{sys.executable}{RECORDS}")
        write(".venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"')
        write("calls", "")
        environment = NO_AWS | {"PATH": str(tmp_path / "bin"), "FAILING": failing}
        environment |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "testing")
        environment |= {f"AWS_ENDPOINT_URL_{s}": account.url for s in ("ECR", "CLOUDFORMATION")}
        command = [shutil.which("make"), "-f", ROOT / "Makefile", "-o", "build", "deploy"]
        command += ["STACK=Prod", "ARGS=--region eu-west-1", f"PARAMETERS={parameters}"]
        ended = subprocess.run(
            command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
        return SimpleNamespace(
            failed=bool(ended.returncode),
            said=ended.stdout + ended.stderr,
            docker=[call for call in calls if call["name"] == "docker"],
            sam=next((call["words"] for call in calls if call["name"] == "sam"), None),
        )

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(0o755)

    (tmp_path / "infra").symlink_to(ROOT / "infra")
    return run


def overrides(deployed):
    assert not deployed.failed, deployed.said
    return deployed.sam[deployed.sam.index("--parameter-overrides") + 1 : -2]


def newest_image(account):
    [repository] = account.ecr.describe_repositories()["repositories"]
    images = account.ecr.list_images(repositoryName="prod-sandbox")["imageIds"]
    [digest] = [image["imageDigest"] for image in images if image.get("imageTag")]
    return f"SandboxImage={repository['repositoryUri']}@{digest}"


@pytest.mark.parametrize(("stack", "given"), [("new", ""), ("off", ""), ("on", "Scripts=off")])
def test_a_stack_without_scripts_needs_no_docker_and_no_repository(deploy, account, stack, given):
    account.stack = stack
    deployed = deploy(given, has_docker=False)
    assert not deployed.failed, deployed.said
    assert ("--parameter-overrides" in deployed.sam) == bool(given)
    assert account.ecr.describe_repositories()["repositories"] == []


def test_each_deployment_with_scripts_gets_the_image_that_it_pushed(deploy, account):
    first = overrides(deploy("Scripts=on Runs=on"))
    assert first == ["Scripts=on", "Runs=on", newest_image(account)]
    account.stack = "on"
    assert overrides(deploy()) == [newest_image(account)] != first[-1:]


def test_the_image_is_one_that_lambda_can_pull_and_run(deploy, account):
    login, build = deploy("ParameterKey=Scripts,ParameterValue=on").docker
    [architecture] = template.properties("SandboxFunction")["Architectures"]
    assert {f"--platform=linux/{architecture}", "--provenance=false"} <= set(build["words"])
    assert login["given"]
    assert login["given"] not in " ".join(login["words"])
    policy = account.ecr.get_repository_policy(repositoryName="prod-sandbox")["policyText"]
    [statement] = json.loads(policy)["Statement"]
    assert statement["Principal"] == {"Service": "lambda.amazonaws.com"}
    own_functions = "arn:aws:lambda:eu-west-1:123456789012:function:*"
    assert statement["Condition"] == {"ArnLike": {"aws:SourceArn": own_functions}}


@pytest.mark.parametrize(
    ("stack", "machine", "said"),
    [
        ("on", {"has_docker": False}, "needs Docker"),
        ("on", {"failing": "build"}, "`docker buildx` failed"),
        ("denied", {}, "You may not"),
    ],
)
def test_nothing_is_deployed_if_an_image_may_be_missing(deploy, account, stack, machine, said):
    account.stack = stack
    deployed = deploy(**machine)
    assert (deployed.failed, deployed.sam) == (True, None)
    assert (said in deployed.said, "Traceback" in deployed.said) == (True, False)


def test_an_indexs_password_is_not_shown(deploy):
    index = "PackageIndex=https://me:hunter2@index.test/simple?Scripts=on"
    deployed = deploy(index, has_docker=False)
    assert (overrides(deployed), "hunter2" in deployed.said) == ([index], False)
