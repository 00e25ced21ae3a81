"""Points this process's store at a stack, for the commands that work by AWS credentials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session

from skillkeep.errors import ApiError
from skillkeep.store.aws import clients
from skillkeep_cli import state
from skillkeep_cli.client import CommandError

_STORE = {"TableName": "SKILLKEEP_TABLE", "BucketName": "SKILLKEEP_BUCKET"}


@contextmanager
def showing_aws_errors(code: str, remedy: str) -> Iterator[None]:
    """Shows an AWS failure in AWS's own words, which are for whoever holds the credentials."""
    try:
        yield
    except (BotoCoreError, ClientError, ApiError) as error:
        if isinstance(error, ApiError) and error.status < 500:
            raise
        raise CommandError(code, f"{error.__cause__ or error} {remedy}") from None


def use_session(**settings: str | None) -> None:
    """Gives the store and `boto3.client` one new session, with these credentials and region."""
    clients.session = Session()
    boto3.setup_default_session(botocore_session=clients.session, **settings)


def use_deployed(name: str, region: str | None) -> tuple[dict[str, str], dict[str, str]]:
    """Points the store at a deployed stack, and returns the stack's outputs and parameters."""
    use_session(region_name=region or os.environ.get("AWS_REGION"))
    [stack] = boto3.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
    outputs = {one["OutputKey"]: one["OutputValue"] for one in stack.get("Outputs", [])}
    if not outputs.keys() >= {"ApiUrl", "TableName"}:
        raise CommandError("no_server", f"{name} is not a finished Skillkeep stack.")
    os.environ.update({_STORE[one]: outputs[one] for one in _STORE.keys() & outputs.keys()})
    given = {one["ParameterKey"]: one["ParameterValue"] for one in stack.get("Parameters", [])}
    return outputs, given


def use_table(name: str) -> None:
    os.environ["SKILLKEEP_TABLE"] = name


def use_local(url: str | None) -> dict[str, Any]:
    """Points the store at a dev server, and returns its announcement.

    That is empty if a ready file's `env` is in force.
    """
    url = (url or os.environ.get("SKILLKEEP_URL", "")).strip().rstrip("/")
    if (server := state.running_server(url)) and "env" in server:
        environment = server["env"]
        os.environ.update(environment)
        reach_loopback_directly()
        use_session(
            aws_access_key_id=environment["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=environment["AWS_SECRET_ACCESS_KEY"],
            region_name=environment["AWS_DEFAULT_REGION"],
        )
        return server
    if all(map(os.environ.get, _STORE.values())):
        return {}
    found = f"{url} is not a dev server of yours" if url else "No dev server is running"
    raise CommandError(
        "no_server",
        f"{found}. For a deployed stack, pass --stack NAME. For a local one, start `skillkeep "
        "serve`, and pass its --url if SKILLKEEP_URL names another.",
    )


def reach_loopback_directly() -> None:
    """Makes boto3 reach this machine directly, whatever the user's AWS and proxy settings say."""
    os.environ["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"] = "false"
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    os.environ["no_proxy"] = f"{bypassed},127.0.0.1".lstrip(",")
