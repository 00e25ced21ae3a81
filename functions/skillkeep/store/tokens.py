"""Connectors' tokens, encrypted in Parameter Store. Only the run worker's role can read one."""

from botocore.exceptions import ClientError

from skillkeep import settings
from skillkeep.store.aws import client, error_code, outages


def _name(org: str, token_id: str) -> str:
    return f"{settings.parameter_path()}/connectors/{org}/{token_id}"


def put(org: str, token_id: str, token: str) -> None:
    with outages():
        # An id is used once. Overwriting only lets a request whose answer was lost be repeated.
        client("ssm").put_parameter(
            Name=_name(org, token_id), Value=token, Type="SecureString", Overwrite=True
        )


def get(org: str, token_id: str) -> str | None:
    with outages():
        try:
            found = client("ssm").get_parameter(Name=_name(org, token_id), WithDecryption=True)
        except ClientError as error:
            if error_code(error) == "ParameterNotFound":
                return None
            raise
    return str(found["Parameter"]["Value"])


def delete(org: str, token_id: str) -> None:
    with outages():
        try:
            client("ssm").delete_parameter(Name=_name(org, token_id))
        except ClientError as error:
            if error_code(error) != "ParameterNotFound":
                raise
