"""JSON-RPC over HTTP, in the handshake revisions of 2025 and the stateless one of 2026."""

import base64
from dataclasses import dataclass
from typing import Any

from skillkeep import __version__

MODERN = "2026-07-28"
HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
SERVER_INFO = {"name": "skillkeep", "title": "Skillkeep", "version": __version__}

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

_META = "io.modelcontextprotocol/"
VERSION_IN_META = f"{_META}protocolVersion"
_NAMED_BY = {
    "tools/call": "name",
    "resources/read": "uri",
    "prompts/get": "name",
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}


class RpcError(Exception):
    def __init__(self, code: int, message: str, status: int = 200, data: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


@dataclass(frozen=True)
class Message:
    method: str
    params: dict[str, Any]
    is_modern: bool

    def text(self, name: str) -> str:
        if not isinstance(value := self.params.get(name), str):
            raise RpcError(INVALID_PARAMS, f"params.{name} must be a string.")
        return value

    def declares(self, extension: str) -> bool:
        """Whether this very request lists it among the client's capabilities."""
        capabilities = self.params["_meta"][f"{_META}clientCapabilities"] if self.is_modern else {}
        return isinstance(listed := capabilities.get("extensions"), dict) and extension in listed

    def complete(self, result: dict[str, Any]) -> dict[str, Any]:
        if not self.is_modern:
            return result
        # A new revision or a revoked key counts from the next call, so nothing may be kept.
        is_cacheable = not self.method.startswith(("tools/call", "tasks/"))
        caching = {"ttlMs": 0, "cacheScope": "private"} if is_cacheable else {}
        about = {f"{_META}serverInfo": SERVER_INFO}
        return {"resultType": "complete", **result, **caching, "_meta": about}


def id_of(body: Any) -> str | int | None:
    found = body.get("id") if isinstance(body, dict) else None
    return found if type(found) in (str, int) else None


def read_message(body: Any, headers: dict[str, str]) -> Message | None:
    """Checks and parses a request. Returns None for a notification or a response."""
    if not (isinstance(body, dict) and body.get("jsonrpc") == "2.0"):
        raise RpcError(INVALID_REQUEST, "Send one JSON-RPC 2.0 message, not a batch.", 400)
    method, params = body.get("method"), body.get("params") or {}
    if ("id" not in body and isinstance(method, str)) or body.keys() & {"result", "error"}:
        return None
    if not (isinstance(method, str) and isinstance(params, dict)) or id_of(body) is None:
        raise RpcError(INVALID_REQUEST, "A request needs an id, a method and object params.", 400)

    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    header = headers.get("mcp-protocol-version")
    if VERSION_IN_META not in meta and header != MODERN:
        if method == "initialize" or header is None or header in HANDSHAKE:
            return Message(method, params, is_modern=False)
        raise _unsupported(header)
    version = meta.get(VERSION_IN_META)
    if not (isinstance(version, str) and isinstance(meta.get(f"{_META}clientCapabilities"), dict)):
        message = f"params._meta needs {_META}protocolVersion and {_META}clientCapabilities."
        raise RpcError(INVALID_PARAMS, message, 400)
    for field, value in repeated_in_headers(method, params, version).items():
        if _decoded(headers.get(field.lower(), "").strip()) != value:
            raise RpcError(HEADER_MISMATCH, f"The {field} header does not match the body.", 400)
    if version != MODERN:
        raise _unsupported(version)
    return Message(method, params, is_modern=True)


def repeated_in_headers(method: str, params: dict[str, Any], version: Any) -> dict[str, Any]:
    repeated = {"MCP-Protocol-Version": version, "Mcp-Method": method}
    name = params.get(_NAMED_BY.get(method, ""))
    return repeated if name is None else {**repeated, "Mcp-Name": name}


def _unsupported(version: str) -> RpcError:
    data = {"supported": [MODERN, *HANDSHAKE], "requested": version[:100]}
    return RpcError(UNSUPPORTED_VERSION, "This protocol version is not supported.", 400, data)


def _decoded(header: str) -> str | None:
    if not (header.startswith("=?base64?") and header.endswith("?=")):
        return header
    try:
        return base64.b64decode(header[9:-2], validate=True).decode()
    except ValueError:
        return None
