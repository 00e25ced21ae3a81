"""An organisation's connectors. They share one row, so that their limits hold under races.

No role may list the tokens. So the row names every token that may exist, from before it is
written until after it is deleted, and erasing an organisation misses none.
"""

import time
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from skillkeep import limits
from skillkeep.errors import ApiError, not_found
from skillkeep.skills.manifest import Frozen
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import Author, Org
from skillkeep.store.aws import parameters, writes
from skillkeep.store.aws.table import Key, Record, Rows, random_id
from skillkeep.store.aws.writes import Change

ROOT = "/live"
# Longer than the admin function lives, so that no token is deleted while it is being added.
_ADDING_SECONDS = 60


class ConnectorTool(Frozen):
    """As its server described it when it was added."""

    name: str
    description: str
    input_schema: dict[str, Any]
    # False if an admin vouched for it instead.
    declares_read_only: bool


class Connector(Frozen):
    name: str
    url: str
    tools: list[ConnectorTool]
    added_at: float
    # Empty if it has no token.
    token_salt: str = ""
    # The header that carries the token as it is. If empty, it is a bearer token.
    header: str = ""

    @property
    def path(self) -> str:
        return f"{ROOT}/{self.name}"

    @property
    def token_id(self) -> str | None:
        """Names the token by the URL, so that rewriting the row cannot send it elsewhere."""
        digest = sha256(f"{self.token_salt} {self.url}".encode()).hexdigest()
        return digest[:32] if self.token_salt else None


class Connectors(Record):
    by_name: dict[str, Connector] = {}
    # The ids of tokens that no connector uses, each with the time from which it may be deleted.
    loose_tokens: dict[str, float] = {}

    def at_address(self, name: str, url: str) -> Connector | None:
        """Returns the connector whose token stays if it is added with this URL and no token."""
        found = self.by_name.get(name)
        return found if found and found.url == url else None


def offered_name(connector: str, tool: str) -> str:
    """Returns a tool's name for the model. MCP allows a dot in it, and Bedrock does not."""
    return f"{connector}__{tool.replace('.', '_')}"


def row(org: str) -> Key:
    return f"connector#{org}", "connectors"


def of_org(rows: Rows, org: str) -> Connectors:
    return rows.get(row(org), Connectors) or Connectors()


def _token_name(org: str, token_id: str) -> str:
    return f"connectors/{org}/{token_id}"


def read_token(org: str, token_id: str) -> str | None:
    """Reads a connector's token, which only the run worker's role may do."""
    return parameters.get(_token_name(org, token_id))


def delete_token(org: str, token_id: str) -> None:
    parameters.delete(_token_name(org, token_id))


def no_such_connector() -> ApiError:
    return not_found("There is no such connector.", hint="list_connectors")


def add(
    author: Author, org: Org, described: Connector, token: str | None
) -> tuple[Connector, Connector | None]:
    """Adds a connector. Returns it and the one replaced, which works until this is complete."""
    name, url = described.name, described.url
    connector = described.model_copy(update={"token_salt": random_id() if token else ""})
    token_id = connector.token_id

    def announced(old: Connectors) -> Connectors:
        _with(old, name, connector)  # So that no token is stored for one that is over a limit.
        due = time.time() + _ADDING_SECONDS
        return old.changed(loose_tokens=old.loose_tokens | {token_id or "": due})

    def successor_in(old: Connectors) -> Connector:
        same = None if token else old.at_address(name, url)
        kept = same and {"token_salt": same.token_salt, "header": connector.header or same.header}
        return connector.model_copy(update=kept or {})

    if token and token_id:
        _update(author, org, announced)
        parameters.put(_token_name(org.name, token_id), token)
    try:
        before = _update(author, org, lambda old: _with(old, name, successor_in(old)))
    except ApiError as error:
        # The organisation may just have been erased. After an outage, the write may stand.
        if token_id and error.status < 500:
            delete_token(org.name, token_id)
        raise
    return successor_in(before), before.by_name.get(name)


def remove(author: Author, org: Org, name: str) -> bool:
    """Removes a connector, and says whether there was one."""
    before = _update(
        author, org, lambda old: _with(old, name, None) if name in old.by_name else None
    )
    return name in before.by_name


def delete_loose_tokens(author: Author, org: Org) -> None:
    """Deletes unused tokens, after each change. What it fails to delete goes the next time."""
    loose = of_org(Rows(), org.name).loose_tokens
    due = {token_id for token_id, after in loose.items() if after <= time.time()}
    for token_id in due:
        delete_token(org.name, token_id)

    def without_them(old: Connectors) -> Connectors:
        return old.changed(loose_tokens={k: v for k, v in old.loose_tokens.items() if k not in due})

    if due:
        _update(author, org, without_them)


def every_token_id(org: str) -> list[str]:
    stored = of_org(Rows(), org)
    return [*stored.loose_tokens, *filter(None, (c.token_id for c in stored.by_name.values()))]


def _with(old: Connectors, name: str, connector: Connector | None) -> Connectors:
    by_name, loose = dict(old.by_name), dict(old.loose_tokens)
    replaced = by_name.pop(name, None)
    if replaced and replaced.token_id:
        loose[replaced.token_id] = 0
    if connector:
        by_name[name] = connector
        loose.pop(connector.token_id or "", None)
        _require_within_limits(list(by_name.values()))
    return old.changed(by_name=by_name, loose_tokens=loose)


def _require_within_limits(connectors: list[Connector]) -> None:
    tools = [tool for connector in connectors for tool in connector.tools]
    if len(connectors) > limits.CONNECTORS:
        limit = f"{limits.CONNECTORS} connectors"
    elif len(tools) > limits.CONNECTOR_TOOLS:
        limit = f"{limits.CONNECTOR_TOOLS} tools in all its connectors"
    elif sum(len(tool.model_dump_json().encode()) for tool in tools) > limits.CONNECTOR_TOOLS_BYTES:
        limit = f"{limits.CONNECTOR_TOOLS_BYTES // limits.KIB} KiB of tool descriptions and schemas"
    else:
        return
    raise ApiError("request_too_large", f"An organisation may have {limit}. Remove some first.")


def _update(
    author: Author, org: Org, change: Callable[[Connectors], Connectors | None]
) -> Connectors:
    """Changes the organisation's connectors, and returns what was there before."""

    def decide(old: Connectors | None) -> Change[Connectors] | None:
        new = change(old or Connectors())
        return Change(new, [accounts.still_exists(org), *author.conditions()]) if new else None

    known = Rows().get(row(org.name), Connectors)
    return writes.update(row(org.name), Connectors, known, decide).before or Connectors()
