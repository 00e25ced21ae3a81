"""Tries the sandbox's isolation for `skillkeep doctor`, as the only role that may call it."""

import socket
from typing import TypedDict
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from skillkeep import settings
from skillkeep.errors import ApiError
from skillkeep.runner.files import exchange, sandbox
from skillkeep.store.aws import clients, table

_SECONDS = 12
_SUM = {"code": "print(6 * 7)", "interpreter": "python", "args": [], "stdin": ""}


class Tried(TypedDict):
    isOn: bool
    faults: list[str]
    missingPrograms: list[str]


class _Seen(sandbox.Reply):
    reached: list[str]
    environment: dict[str, str]
    has_product: bool


def try_it() -> Tried:
    if not sandbox.is_on():
        return {"isOn": False, "faults": [], "missingPrograms": []}
    try:
        faults = _faults()
    except (ApiError, sandbox.BrokenReplyError):
        faults = ["does not answer"]
    return {"isOn": True, "faults": faults, "missingPrograms": settings.missing_programs()}


def _faults() -> list[str]:
    # What this function reaches, by name and by address.
    endpoint = urlsplit(clients.client("lambda").meta.endpoint_url)
    host, port = endpoint.hostname or "", endpoint.port or 443
    addresses = [(one, port) for one in {host, socket.gethostbyname(host)}]
    tenant = f"doctor-{table.random_id(32)}"
    event = {"task": "inspect", "addresses": addresses}
    seen = sandbox.call(event, tenant, TypeAdapter(_Seen), _SECONDS)
    names = (settings.table(), settings.bucket(), settings.staging_bucket())
    checks = {
        "reaches the network": bool(seen.reached),
        "knows the table or a bucket": any(name in str(seen.environment) for name in names),
        "holds Skillkeep's code": seen.has_product,
        "has credentials that AWS does not refuse": _has_rights(seen.environment),
        "runs no code": _sum(tenant) != "42\n",
    }
    return [fault for fault, is_found in checks.items() if is_found]


def _sum(tenant: str) -> str:
    event = {"task": "run", **_SUM, "seconds": 5, "skill": {}, "files": {}}
    return sandbox.call(event, tenant, TypeAdapter(exchange.Ended), _SECONDS).output


def _has_rights(environment: dict[str, str]) -> bool:
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    key, secret, token = (environment.get(name, "") for name in names)
    return bool(key) and clients.may_list_subnets(key, secret, token)
