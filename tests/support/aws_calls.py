"""Watches, and can disturb, every AWS call that a function makes through real boto3."""

from contextlib import contextmanager
from dataclasses import dataclass

import botocore.handlers
from botocore.exceptions import ClientError, ReadTimeoutError

from skillkeep.store.aws.table import key_of
from skillkeep_cli.dev_server.lambdas import acting_as

OPERATOR = "whoever holds the credentials"


@dataclass
class AwsCall:
    function: str
    service: str
    operation: str
    parameters: dict
    is_presigned: bool
    bytes_received: int = 0
    # Set by `interfere`: receives the answer, and may change it or raise.
    afterwards: object = None

    @property
    def written_keys(self):
        writes = [
            write.get("Item") or write["Key"]
            for item in self.parameters.get("TransactItems", ())
            for kind, write in item.items()
            if kind != "ConditionCheck"
        ]
        return list(map(key_of, writes))

    @property
    def is_inconsistent_read(self):
        reads = {
            "BatchGetItem": self.parameters.get("RequestItems", {}).values(),
            **dict.fromkeys(("Query", "GetItem", "Scan"), (self.parameters,)),
        }
        return not all(read.get("ConsistentRead") for read in reads.get(self.operation, ()))


def failure(code="InternalServerError", **more):
    return ClientError({"Error": {"Code": code, "Message": "AWS-INTERNALS"}, **more}, "Operation")


def timeout():
    return ReadTimeoutError(endpoint_url="http://127.0.0.1")


@contextmanager
def acting(function):
    """The block's AWS calls are watched as that function's."""
    token = acting_as.set(function)
    try:
        yield
    finally:
        acting_as.reset(token)


def at_first(aws, matches, meanwhile):
    """Something else happens just before the first AWS call that matches."""

    def interfere(call):
        if not call.is_presigned and matches(call):
            aws.interfere = None
            meanwhile()

    aws.interfere = interfere


def writing(partition):
    return lambda call: any(key[0].startswith(partition) for key in call.written_keys)


class AwsCalls:
    def __init__(self):
        self.reset()
        botocore.handlers.BUILTIN_HANDLERS += [
            ("provide-client-params", self._before),
            ("after-call", self._after),
        ]

    def reset(self):
        self.everything = []
        self.interfere = None

    def during(self, work):
        before = len(self.everything)
        work()
        return [call for call in self.everything[before:] if not call.is_presigned]

    def fail_call(self, number, error, *, of=None, after_it_is_done=False, and_all_later=False):
        """Returns the calls that were made to fail: none, if there were not that many."""
        seen, failed = [], []

        def raise_it(_answer=None):
            raise error

        def interfere(call):
            if of in (None, call.function) and not call.is_presigned:
                seen.append(call)
                if len(seen) == number + 1 or (failed and and_all_later):
                    failed.append(call)
                    if after_it_is_done and len(failed) == 1:
                        call.afterwards = raise_it
                    else:
                        raise_it()

        self.interfere = interfere
        return failed

    def _before(self, params, model, context, **_):
        if function := acting_as.get():
            service, presigned = model.service_model.service_name, context.get("is_presign_request")
            call = AwsCall(function, service, model.name, params, bool(presigned))
            context["watched"] = call
            self.everything.append(call)
            if interfere := self.interfere:
                interfere(call)
            # A body would keep every file of a benchmark in memory.
            call.parameters = {name: value for name, value in params.items() if name != "Body"}

    def _after(self, http_response, parsed, context, **_):
        if call := context.get("watched"):
            call.bytes_received = int(http_response.headers.get("Content-Length", 0))
            if call.afterwards:
                call.afterwards(parsed)
