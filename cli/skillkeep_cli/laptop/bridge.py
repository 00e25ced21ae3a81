"""MCP over standard input and output, passed on to the server.

An agent starts this, and so its own settings hold no key, and one sign-in serves all agents.
"""

import base64
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from skillkeep.api.mcp import protocol
from skillkeep_cli.client import Client, CommandError

_AT_ONCE = 16


def relay(client: Client) -> None:
    """Returns when the input ends. Calls go side by side, since a run takes long."""
    writing = threading.Lock()

    def pass_on(line: bytes) -> None:
        if answer := _answer_to(client, line):
            with writing:
                sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n")
                sys.stdout.buffer.flush()

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for line in filter(bytes.strip, sys.stdin.buffer):
            threads.submit(pass_on, line)


def _answer_to(client: Client, line: bytes) -> Any:
    try:
        message = json.loads(line)
    except ValueError:
        return _error(None, protocol.PARSE_ERROR, "That is not JSON.")
    try:
        return client.mcp(line, _headers_for(message))
    except (CommandError, OSError) as error:
        id_ = protocol.id_of(message)
        return None if id_ is None else _error(id_, protocol.INTERNAL_ERROR, str(error))


def _headers_for(message: Any) -> dict[str, str]:
    """Returns the headers that the stateless revision demands, if the message is of it."""
    params = message.get("params") if isinstance(message, dict) else None
    if not (isinstance(params, dict) and isinstance(meta := params.get("_meta"), dict)):
        return {}
    if (version := meta.get(protocol.VERSION_IN_META)) is None:
        return {}
    repeated = protocol.repeated_in_headers(str(message.get("method")), params, version)
    return {name: _as_a_header(str(value)) for name, value in repeated.items()}


def _as_a_header(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    return (
        text
        if is_plain
        else f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
    )


def _error(id_: str | int | None, code: int, message: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": id_, "error": {"code": code, "message": message}}
