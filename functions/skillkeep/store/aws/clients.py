"""AWS clients, built on first use, whose failures all become `registry_unavailable`."""

import json
import math
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from urllib3.exceptions import HTTPError

from skillkeep import deadline, settings
from skillkeep.errors import unavailable

# Not boto3's: that imports its transfer manager and multiprocessing, which slows a cold start.
# The command line puts its own here.
session = Session()
_clients: dict[str, Any] = {}
# A session is not safe to build clients from in several threads.
_lock = threading.Lock()
# With these, Lambda refuses a call before the function runs.
_THROTTLED = ("TooManyRequestsException", "EC2ThrottledException")
# Given urllib3's pool classes by scheme, it gives those that a client is to use.
Pools = Callable[[dict[str, Any]], dict[str, Any]]
THROTTLE_PAUSES: tuple[float, ...] = (0.1, 0.25, 0.5, 1, 2, 3, 3)


def _new_client(service: str, config: Config) -> Any:
    made = session.create_client(service, config=config)
    # Before each request, botocore's own retries included: no work goes on past its deadline.
    made.meta.events.register("before-send", lambda **_: deadline.check())
    return made


def client(service: str) -> Any:
    with _lock:
        if service not in _clients:
            config = Config(
                connect_timeout=2,
                read_timeout=4,
                retries={"mode": "standard", "total_max_attempts": 3},
                max_pool_connections=32,
                # AWS checks them anyway.
                parameter_validation=False,
                signature_version="s3v4" if service == "s3" else None,
                # On `auto`, a signed link names AWS's global host, which redirects for new buckets.
                s3={"addressing_style": "auto" if settings.s3_endpoint() else "virtual"},
            )
            _clients[service] = _new_client(service, config)
        return _clients[service]


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, HTTPError) as error:
        raise unavailable() from error


def error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


def attempts(count: int) -> Iterator[int]:
    """Yields for each try of a retry loop, after a pause with jitter. Raises after the last."""
    for attempt in range(count):
        if attempt:
            deadline.sleep(random.uniform(0, min(0.01 * 2**attempt, 0.5)))
        yield attempt
    raise unavailable()


def start_function(name: str, event: dict[str, str]) -> None:
    with outages():
        client("lambda").invoke(
            FunctionName=name, InvocationType="Event", Payload=json.dumps(event)
        )


@lru_cache(maxsize=8)
def _patient_client(seconds: int, pools: Pools) -> Any:
    """Returns a client that waits this long, and repeats no call: the function may have run."""
    config = Config(connect_timeout=2, read_timeout=seconds, retries={"total_max_attempts": 1})
    with _lock:
        made = _new_client("lambda", config)
    # botocore has no public way to its connections.
    pool_classes = made._endpoint.http_session._pool_classes_by_scheme
    pool_classes.update(pools(pool_classes))
    return made


def _invoke(seconds: float, pools: Pools = dict, **call: Any) -> Any:
    """Calls a function and waits for its answer. Only a throttled call is repeated."""
    patient = _patient_client(math.ceil(seconds), pools)
    for pause in THROTTLE_PAUSES:
        try:
            return patient.invoke(**call)
        except ClientError as error:
            if error_code(error) not in _THROTTLED:
                raise
        deadline.sleep(random.uniform(pause / 2, pause))
    return patient.invoke(**call)


def send_on_errand(task: str, seconds: int, /, **arguments: Any) -> Any:
    """Has the run worker do what only its role may, and gives its answer."""
    event = json.dumps({**arguments, "task": task})
    with outages():
        answer = _invoke(seconds, FunctionName=settings.run_worker(), Payload=event)
        if "FunctionError" in answer:
            raise unavailable()
        return json.load(answer["Payload"])


def call_as_tenant(
    name: str, payload: bytes, tenant: str, seconds: float, pools: Pools
) -> bytes | None:
    """Calls a function and returns its answer, or None if the function failed."""
    with outages():
        answer = _invoke(seconds, pools, FunctionName=name, Payload=payload, TenantId=tenant)
        return None if "FunctionError" in answer else bytes(answer["Payload"].read())


def may_list_subnets(key: str, secret: str, token: str) -> bool:
    """Says whether another role's credentials can list subnets. Only a refusal counts as no."""
    config = Config(connect_timeout=2, read_timeout=4, retries={"total_max_attempts": 1})
    credentials = {"aws_secret_access_key": secret, "aws_session_token": token}
    with outages():
        with _lock:
            ec2 = session.create_client("ec2", config=config, aws_access_key_id=key, **credentials)
        try:
            ec2.describe_subnets(DryRun=True)
        except ClientError as error:
            return error_code(error) != "UnauthorizedOperation"
    return True
