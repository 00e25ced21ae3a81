"""One AWS endpoint: DynamoDB, S3 and Parameter Store from moto, and Lambda's Invoke."""

import io
import json
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug import Request, Response

from skillkeep.store.aws.clients import client
from skillkeep_cli.client import CommandError
from skillkeep_cli.dev_server import moto_patches, sandbox, signatures, template
from skillkeep_cli.dev_server.lambdas import Lambdas
from skillkeep_cli.dev_server.mirror import Mirror

REGION = "us-east-1"
_THIS_MACHINE = re.compile(r"(127\.0\.0\.1|localhost|host\.docker\.internal)(:\d+)?")
_INVOKE = re.compile(r"/2015-03-31/functions/([^/]+)/invocations")
# On first use, since moto's Parameter Store takes a second to import.
_moto_app = cache(create_backend_app)


class AwsEndpoint:
    def __init__(self, lambdas: Lambdas) -> None:
        moto_patches.apply()
        self._lambdas = lambdas
        # moto is not thread-safe, and loses writes without a lock.
        self._locks = {name: threading.Lock() for name in ("dynamodb", "s3", "ssm")}
        # The requests that hold one of those locks, or wait for it.
        self._waiting: list[str] = []
        self.mirror: Mirror | None = None
        # The secret access key. Without it, other users of this machine get nothing here.
        self.secret = secrets.token_hex(20)

    def is_busy(self) -> bool:
        return len(self._waiting) > 1

    @contextmanager
    def _alone_in(self, service: str) -> Iterator[None]:
        self._waiting.append(service)
        try:
            with self._locks[service]:
                yield
        finally:
            self._waiting.remove(service)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        return self._respond(Request(environ))(environ, start_response)

    def _respond(self, request: Request) -> Response:
        # A web page that the user has open has no business here, even with a link.
        if "Origin" in request.headers or not _THIS_MACHINE.fullmatch(request.host):
            return Response(status=403)
        if not signatures.is_signed_with(self.secret, request):
            return _unsigned(request)
        body = request.get_data()
        if invocation := _INVOKE.fullmatch(request.path):
            if invocation[1] == template.local_name(sandbox.RESOURCE) and self._lambdas.sandbox:
                return _invoke_sandbox(self._lambdas.sandbox, request, body)
            return self._invoke(invocation[1], request, json.loads(body))
        target, _, operation = request.headers.get("X-Amz-Target", "").partition(".")
        service = {"": "s3", "AmazonSSM": "ssm"}.get(target, "dynamodb")
        # Whatever name and region a container uses, there is one store.
        signature = re.sub(
            r"(/\d{8}/)[\w-]+/", rf"\g<1>{REGION}/", request.headers.get("Authorization", "")
        )
        environ = request.environ | {"wsgi.input": io.BytesIO(body), "HTTP_HOST": "localhost"}
        if signature:
            environ["HTTP_AUTHORIZATION"] = signature
        with self._alone_in(service):
            response = Response.from_app(_moto_app(service), environ, buffered=True)
            if self.mirror and response.status_code < 300:
                with suppress(CommandError):
                    self.mirror.save(service, operation, body)
            # Not even a read may show a change that a restart would lose.
            if self.mirror and self.mirror.file.failure:
                return Response(status=500)
        response.headers.remove("Date")
        response.headers.remove("Access-Control-Allow-Origin")
        return response

    def _invoke(self, name: str, request: Request, event: Any) -> Response:
        function = self._lambdas.functions.get(name)
        if function is None:
            return Response("{}", 404, {"x-amzn-ErrorType": "ResourceNotFoundException"})
        if request.headers.get("X-Amz-Invocation-Type") == "Event":
            self._lambdas.invoke_in_background(function, event)
            return Response(status=202)
        return Response(json.dumps(self._lambdas.invoke(function, event)))


def _unsigned(request: Request) -> Response:
    """Refuses an unsigned request, in the form that the service's client reads."""
    code = "AccessDenied"
    message = "Use the AWS credentials in the ready file's `env`, or a link that has not expired."
    if "X-Amz-Target" in request.headers or _INVOKE.fullmatch(request.path):
        body = json.dumps({"__type": code, "message": message})
        return Response(body, 403, {"x-amzn-ErrorType": code})
    return Response(f"<Error><Code>{code}</Code><Message>{message}</Message></Error>", 403)


def _invoke_sandbox(function: sandbox.Sandbox, request: Request, payload: bytes) -> Response:
    # As for any tenant-isolated function.
    if not (tenant := request.headers.get("X-Amz-Tenant-Id")):
        return Response("{}", 400, {"x-amzn-ErrorType": "InvalidParameterValueException"})
    answer = function.invoke(payload, tenant, partial(_has_hung_up, request))
    if answer is None:
        return Response("{}", headers={"X-Amz-Function-Error": "Unhandled"})
    return Response(answer)


def _has_hung_up(request: Request) -> bool:
    try:
        return not request.environ["werkzeug.socket"].recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except OSError as error:
        return not isinstance(error, BlockingIOError)


def accepting_uploads(endpoint: Any, gateway_url: str) -> Any:
    """Wraps the endpoint in the staging bucket's CORS rule, narrowed to the local console."""
    [rule] = template.properties("StagingBucket")["CorsConfiguration"]["CorsRules"]
    origins = (gateway_url, gateway_url.replace("127.0.0.1", "localhost"))
    uploads = f"/{template.local_name('StagingBucket')}/uploads/"

    @Request.application
    def respond(request: Request) -> Any:
        origin = request.headers.get("Origin", "")
        is_allowed = request.method in ("OPTIONS", *rule["AllowedMethods"])
        if not (origin in origins and is_allowed and request.path.startswith(uploads)):
            return endpoint
        if request.method == "OPTIONS":
            response = Response(
                headers={"Access-Control-Allow-Methods": ", ".join(rule["AllowedMethods"])}
            )
        else:
            environ = {k: v for k, v in request.environ.items() if k != "HTTP_ORIGIN"}
            response = Response.from_app(endpoint, environ, buffered=True)
        response.headers["Access-Control-Allow-Origin"] = origin
        return response

    return respond


def create_resources() -> None:
    """Creates the table and buckets from the template's properties, as moto cannot deploy SAM."""
    table = template.properties("Table")
    client("dynamodb").create_table(
        TableName=template.local_name("Table"),
        **{name: table[name] for name in ("BillingMode", "AttributeDefinitions", "KeySchema")},
    )
    s3 = client("s3")
    for resource in ("Bucket", "StagingBucket"):
        name = template.local_name(resource)
        s3.create_bucket(Bucket=name)
        if versioning := template.properties(resource).get("VersioningConfiguration"):
            s3.put_bucket_versioning(Bucket=name, VersioningConfiguration=versioning)
