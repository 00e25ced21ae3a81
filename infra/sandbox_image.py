"""Builds and pushes the sandbox's image, if the stack is to have one. `make deploy` runs this.

It prints the parameter that names the image, or nothing.
"""

import argparse
import base64
import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError

_CODE = Path(__file__).parents[1] / "functions/sandbox"
# In either of the forms that `sam deploy` takes.
_SCRIPTS = re.compile(r"""(?:^| )(?:Scripts|ParameterKey=Scripts,ParameterValue)=["']?(\w+)""")


def has_scripts(session: Any, stack: str, parameters: list[str]) -> bool:
    """A stack keeps the value of a parameter that is left out."""
    if given := _SCRIPTS.findall(" ".join(parameters)):
        return bool(given[-1] == "on")
    try:
        [found] = session.client("cloudformation").describe_stacks(StackName=stack)["Stacks"]
    except ClientError as error:
        if "does not exist" in str(error):
            return False
        raise
    kept = {one["ParameterKey"]: one["ParameterValue"] for one in found.get("Parameters", [])}
    return kept.get("Scripts") == "on"


def make_repository(ecr: Any, name: str) -> str:
    """Returns its address. The stack cannot own it, since the image must be there first."""
    with suppress(ecr.exceptions.RepositoryAlreadyExistsException):
        ecr.create_repository(repositoryName=name)
    [repository] = ecr.describe_repositories(repositoryNames=[name])["repositories"]
    _, partition, _, region, account, _ = repository["repositoryArn"].split(":")
    functions = f"arn:{partition}:lambda:{region}:{account}:function:*"
    # Lambda pulls as itself, so the sandbox's role needs no right for it.
    statement = {
        "Sid": "LambdaECRImageRetrievalPolicy",
        "Effect": "Allow",
        "Principal": {"Service": "lambda.amazonaws.com"},
        "Action": ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"],
        "Condition": {"ArnLike": {"aws:SourceArn": functions}},
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    ecr.set_repository_policy(repositoryName=name, policyText=policy)
    return str(repository["repositoryUri"])


def _docker(*arguments: str, given: str = "") -> None:
    command = ["docker", *arguments]
    if subprocess.run(command, input=given, text=True, stdout=sys.stderr).returncode:
        sys.exit(f"`docker {arguments[0]}` failed, so nothing was deployed. See docs/operating.md.")


def push(ecr: Any, stack: str) -> str:
    """Returns the image by its digest, since CloudFormation would not see that a tag has moved."""
    name = "-".join([*re.findall(r"[a-z0-9]+", stack.lower()), "sandbox"])
    address = make_repository(ecr, name)
    [login] = ecr.get_authorization_token()["authorizationData"]
    user, password = base64.b64decode(login["authorizationToken"]).decode().split(":", 1)
    _docker("login", "--username", user, "--password-stdin", address.split("/")[0], given=password)
    # With provenance the image is pushed as an index, which Lambda refuses.
    options = ["--platform=linux/arm64", "--provenance=false", "--pull", "--push"]
    _docker("buildx", "build", *options, f"--tag={address}:latest", str(_CODE))
    pushed = ecr.describe_images(repositoryName=name, imageIds=[{"imageTag": "latest"}])
    return f"{address}@{pushed['imageDetails'][0]['imageDigest']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", required=True)
    parser.add_argument("--region")
    parser.add_argument("parameters", nargs="*")
    given = parser.parse_args()
    try:
        session = boto3.Session(region_name=given.region)
        if not has_scripts(session, given.stack, given.parameters):
            return
        if not shutil.which("docker"):
            sys.exit("With Scripts=on, deploying needs Docker, to build the sandbox's image.")
        print(f"SandboxImage={push(session.client('ecr'), given.stack)}")
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"Nothing was deployed. {error}")


if __name__ == "__main__":
    main()
