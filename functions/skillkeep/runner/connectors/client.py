"""The official MCP client, behind two plain calls that end on time whatever a server does."""

import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import anyio
import httpx2
import mcp_types as types
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from pydantic_core import from_json, to_json

from skillkeep import __version__, deadline
from skillkeep.runner.connectors import listing
from skillkeep.runner.connectors.transport import (
    CheckedTransport,
    ConnectorError,
    SlowConnectorError,
)
from skillkeep.runner.guard.encodings import unescaped
from skillkeep.runner.guard.guard import Checked
from skillkeep.store.accounts.connectors import Connector, ConnectorTool, read_token
from skillkeep.threads import in_background

T = TypeVar("T")

_LOOK_EVERY_SECONDS = 0.05
_CONNECT_SECONDS = 5
# For ending an older server's session.
_GOODBYE_SECONDS = 0.5
# As in a URL, inside JSON, inside JSON.
_LAYERS_OF_ESCAPES = 3

# These log URLs and what a server sent. `client` is one of the MCP client's.
for _name in ("mcp", "client", "httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Server:
    url: str
    token: str | None = field(repr=False)
    header: str = ""

    @property
    def credentials(self) -> dict[str, str]:
        if not self.token:
            return {}
        return (
            {self.header: self.token} if self.header else {"Authorization": f"Bearer {self.token}"}
        )

    def without_token(self, text: str) -> str:
        """Hides the token, which a server may repeat. Only escapes that hide it are undone."""
        if self.token is None:
            return text
        # Without any scheme before it, as in `Token abc`.
        secret = max(self.token.split(), key=len)
        text = plain = text.replace(secret, "[token]")
        for _ in range(_LAYERS_OF_ESCAPES):
            plain = unescaped(plain).replace("\\/", "/")
            if secret in plain:
                text = plain = plain.replace(secret, "[token]")
        return text


class Answer(NamedTuple):
    text: str
    # The tool's own refusal, which other arguments may mend.
    is_error: bool


def server_of(org: str, connector: Connector) -> Server:
    if connector.token_id is None:
        return Server(connector.url, None)
    token = read_token(org, connector.token_id)
    if token:
        return Server(connector.url, token, connector.header)
    raise ConnectorError("Its token is missing, as after a restore. Add it again, with its token.")


def list_tools(server: Server, seconds: float) -> dict[str, types.Tool]:
    return _Exchange(server, lambda client, _transport: listing.every_tool(client)).result(seconds)


def call_tool(
    server: Server, tool: ConnectorTool, arguments: Checked[dict[str, Any]], seconds: float
) -> Answer:
    async def call(client: Client, transport: CheckedTransport) -> Answer:
        if problem := listing.why_not_callable(
            tool, (await listing.every_tool(client)).get(tool.name)
        ):
            raise ConnectorError(problem)
        transport.count_afresh()
        try:
            result = await client.call_tool(tool.name, arguments.value)
        except MCPError as error:
            if error.code != types.INVALID_PARAMS:
                raise
            return Answer(error.message, is_error=True)
        return Answer(_text_of(result), result.is_error)

    answer = _Exchange(server, call).result(seconds)
    return answer._replace(text=server.without_token(answer.text))


class _Exchange(Generic[T]):
    """One connection, in a thread of its own: neither a resolver nor a goodbye holds up a run."""

    def __init__(
        self, server: Server, talk: Callable[[Client, CheckedTransport], Awaitable[T]]
    ) -> None:
        self._server = server
        self._talk = talk
        self._outcome: Future[T] = Future()

    def result(self, seconds: float) -> T:
        """Returns the answer. Raises ConnectorError, or the reason why the run must stop."""
        with deadline.after(seconds) as limit:
            try:
                ending = in_background(self._connect)
                while limit.seconds_left() and not self._outcome.done():
                    wait([self._outcome], timeout=_LOOK_EVERY_SECONDS)
                self._give_up(
                    SlowConnectorError(f"It did not answer within {seconds:.3g} seconds.")
                )
                if not self._outcome.exception():
                    wait([ending], timeout=min(_GOODBYE_SECONDS, limit.seconds_left()))
            finally:
                limit.stop(TimeoutError())
        deadline.check()
        return self._outcome.result()

    def _give_up(self, error: Exception) -> None:
        """Makes the error the outcome, unless there is one already."""
        with suppress(InvalidStateError):
            self._outcome.set_exception(error)

    def _connect(self) -> None:
        try:
            transport = CheckedTransport(self._server.url, self._give_up)
            deadline.check()
            anyio.run(self._until_the_deadline, transport)
        except TimeoutError:
            return
        except Exception as error:
            self._give_up(error)

    async def _until_the_deadline(self, transport: CheckedTransport) -> None:
        async def watch() -> None:
            while deadline.seconds_left():
                await anyio.sleep(_LOOK_EVERY_SECONDS)
            group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            group.start_soon(watch)
            try:
                await self._converse(transport)
            except Exception:  # The client's own, the parser's and the network's, often in groups.
                self._give_up(_failure(transport))
            group.cancel_scope.cancel()

    async def _converse(self, transport: CheckedTransport) -> None:
        http = httpx2.AsyncClient(
            transport=transport,
            headers={"Accept-Encoding": "identity", **self._server.credentials},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            trust_env=False,
        )
        # With no callbacks, it refuses a server that asks for the model, the user or files.
        client = Client(
            streamable_http_client(self._server.url, http_client=http, max_sse_event_size=None),
            client_info=types.Implementation(name="skillkeep", version=__version__),
            # A server's schema could make the check take any time.
            validate_tool_results=False,
            cache=None,
            middleware=[listing.without_malformed_tools],
        )
        async with http, client:
            try:
                answer = await self._talk(client, transport)
            except Exception as error:
                self._give_up(error if isinstance(error, ConnectorError) else _failure(transport))
            else:
                with suppress(InvalidStateError):
                    self._outcome.set_result(answer)


def _failure(transport: CheckedTransport) -> ConnectorError:
    status = transport.last_status
    if status in (401, 403):
        return ConnectorError(f"It refused access (HTTP {status}). It needs a valid token.")
    if status in (404, 405):
        return ConnectorError(f"Its URL is not that of a Streamable HTTP server (HTTP {status}).")
    if status and status >= 400:
        return ConnectorError(f"It answered with an error (HTTP {status}).")
    return ConnectorError("It failed, or its answer was not valid MCP.")


def _text_of(result: types.CallToolResult) -> str:
    texts = [_text_of_block(block) for block in result.content]
    structured = result.structured_content
    # Most servers repeat it as text. Some give only a summary there, or nothing.
    if structured is not None and not (texts and _is_repeated(structured, texts)):
        texts.append(to_json(structured).decode())
    return "\n".join(texts)


def _text_of_block(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[A link, which cannot be opened here: {block.name} {block.uri}]"
    return "[Content that is not text is left out.]"


def _is_repeated(structured: Any, texts: list[str]) -> bool:
    """Says whether the texts only repeat the structured content.

    The official SDK wraps what is not an object in `result`, and sends a list item by item.
    """
    values = [_parsed(text) for text in texts]
    forms = [*values[:1], *texts[:1], values, texts]
    return any(structured in (form, {"result": form}) for form in forms)


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text
