"""Lambda's HTTP events in, answers out: API Gateway's format 1.0 and a Function URL's 2.0."""

import base64
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json

from skillkeep import limits, starting
from skillkeep.calls import log
from skillkeep.calls.caller import GATEWAY_WAIT_SECONDS, Call
from skillkeep.calls.tool import Action, Out, TextPage, invoke
from skillkeep.errors import ApiError, internal_error, unavailable
from skillkeep.store.accounts.accounts import FOR_THE_COMMAND_LINE, credential_in
from skillkeep.threads import within

Handler = Callable[[dict[str, Any], Any], dict[str, Any]]

# However the store fails, the caller hears from us before the gateway gives up at 30 s.
ANSWER_SECONDS = 20.0
_AFTER_WAIT_SECONDS = 2.5


@dataclass(frozen=True)
class Response:
    status: int
    body: str = ""
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)


def json_response(body: Any, status: int = 200, **headers: str) -> Response:
    return Response(status, to_json(body).decode(), headers=headers)


class Request:
    def __init__(self, event: dict[str, Any], context: Any) -> None:
        self._event = event
        origin = event.get("requestContext") or {}
        self.headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        self.method: str = event.get("httpMethod") or origin.get("http", {}).get("method", "POST")
        self.path: str = event.get("path") or event.get("rawPath", "")
        self.path_parameters: dict[str, str] = event.get("pathParameters") or {}
        self.query: dict[str, str] = event.get("queryStringParameters") or {}

        scheme, _, bearer = self.headers.get("authorization", "").strip().partition(" ")
        key = bearer if scheme.lower() == "bearer" else self.headers.get("x-api-key", "")
        self.origin = "{}://{}".format(
            self.headers.get("x-forwarded-proto", "https"),
            origin.get("domainName") or self.headers.get("host", "localhost"),
        )
        is_function_url = event.get("version") == "2.0"
        self.call = Call(
            credential=credential_in(key.strip()),
            base_url=self.origin + self._prefix(origin.get("path", "")),
            request_id=origin.get("requestId") or getattr(context, "aws_request_id", ""),
            audience=self.origin + FOR_THE_COMMAND_LINE,
            idempotency_key=self.headers.get("idempotency-key") or None,
            longest_wait=limits.RUN_SECONDS + 5 if is_function_url else GATEWAY_WAIT_SECONDS,
        )

    def _prefix(self, full_path: str) -> str:
        """Returns what precedes the route: the stage, or a custom domain's base path."""
        route_segments = self._event.get("resource", "").count("/")
        # A route's `{proxy+}` stands for any number of segments.
        route_segments += self.path_parameters.get("proxy", "").rstrip("/").count("/")
        return full_path.rstrip("/").rsplit("/", route_segments)[0] if route_segments else ""

    def header_lines(self, name: str) -> list[str]:
        """Returns every line of a header. Of one that is repeated, `headers` has only the last."""
        repeated = self._event.get("multiValueHeaders") or {}
        lines = [line for key in repeated if key.lower() == name for line in repeated[key]]
        return lines or [self.headers.get(name, "")]

    def body(self) -> bytes:
        data = (self._event.get("body") or "").encode(errors="surrogatepass")
        return base64.b64decode(data) if self._event.get("isBase64Encoded") else data

    def json(self) -> Any:
        """Returns the parsed body, or the error to raise once the caller is known."""
        try:
            data = self.body()
            is_large = len(data) > limits.REQUEST_BYTES
            if is_large and b'"files"' not in data:
                return _too_large()
            # Windows PowerShell writes a byte order mark.
            body = from_json(data.removeprefix(b"\xef\xbb\xbf") or b"{}", allow_inf_nan=False)
            if is_large and len(to_json(_without_files(body))) > limits.REQUEST_BYTES:
                return _too_large()
            return body
        except ValueError as error:
            return ApiError("invalid_request", f"The body is not valid JSON: {error}.")


def _too_large() -> ApiError:
    return ApiError("request_too_large", "The body is over the limit of 1 MiB, `files` aside.")


def _without_files(body: Any) -> Any:
    """Drops a run's files, which stand at the top of a body or in MCP's `params.arguments`."""
    if not isinstance(body, dict):
        return body
    return {
        name: _without_files(value) if name in ("params", "arguments") else value
        for name, value in body.items()
        if name != "files"
    }


def as_api_error(error: Exception, call: Call) -> ApiError:
    """Returns any error as an ApiError, and notes the outcome for the log line."""
    if isinstance(error, ApiError):
        known = error
    else:
        known = unavailable() if isinstance(error, TimeoutError) else internal_error()
    call.log["outcome"] = known.code
    if known.code in ("internal_error", "registry_unavailable"):
        call.log.update(log.cause_of(error))
        log.count(ServerErrors=1)
    return known


def error_body(error: ApiError, call: Call) -> dict[str, Any]:
    return {**error.body(), "requestId": call.request_id}


def _error_response(error: ApiError, call: Call) -> Response:
    headers = {}
    if error.code == "rate_limited":
        headers["Retry-After"] = str(error.details.get("retryAfter", 30))
    if error.code == "unauthorized":
        headers["WWW-Authenticate"] = 'Bearer realm="skillkeep"'
        if call.audience.endswith("/mcp"):
            metadata = f"{call.base_url}/.well-known/oauth-protected-resource/mcp"
            headers["WWW-Authenticate"] += f', resource_metadata="{metadata}"'
    return json_response(error_body(error, call), error.status, **headers)


def _fitting(response: Response) -> Response:
    # The runtime encodes the body as JSON once more, at worst in 12 bytes for a character.
    may_be_too_long = len(response.body) > limits.RESPONSE_BYTES // 12
    if may_be_too_long and len(json.dumps(response.body)) > limits.RESPONSE_BYTES:
        raise ApiError("request_too_large", "The answer is over the limit of 6 MB. Ask for less.")
    return response


def lambda_handler(name: str, respond: Callable[[Request], Response]) -> Handler:
    def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
        request = Request(event, context)
        call = request.call
        call.log.update(requestId=call.request_id, tool=name, outcome="ok")
        try:
            response = _fitting(respond(request))
        except Exception as error:
            response = _error_response(as_api_error(error, call), call)
        milliseconds = round(1000 * (time.monotonic() - call.started))
        log.line("call", **call.log, status=response.status, milliseconds=milliseconds)
        starting.end()
        return {
            "statusCode": response.status,
            "headers": {
                "Content-Type": response.content_type,
                "Cache-Control": "no-store",
                "X-Content-Type-Options": "nosniff",
                **response.headers,
            },
            "body": response.body,
            "isBase64Encoded": False,
        }

    return handler


def invoke_in_time(action: Action[Any, Out], call: Call, arguments: Any) -> Out:
    seconds = max(ANSWER_SECONDS, call.longest_wait + _AFTER_WAIT_SECONDS if action.waits else 0)
    return within(seconds, lambda: invoke(action, call, arguments))


def respond_with(action: Action[Any, Any], request: Request) -> Response:
    result = invoke_in_time(action, request.call, request.json())
    if isinstance(result, TextPage):
        return Response(200, result.text, "text/plain; charset=utf-8")
    return json_response(result, 202 if action.waits and result["status"] == "running" else 200)


def respond_to_a_post(action: Action[Any, Any], request: Request) -> Response:
    # A Function URL passes on every method.
    if request.method != "POST":
        raise ApiError("invalid_request", "Call a tool with POST.")
    return respond_with(action, request)


def tool_handler(action: Action[Any, Any]) -> Handler:
    return lambda_handler(action.name, partial(respond_to_a_post, action))
