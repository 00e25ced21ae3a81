"""What `connector add` and `connector test` ask of the run worker."""

from collections import Counter
from dataclasses import replace
from typing import Any

import mcp_types as types

from skillkeep.errors import ApiError, quoted
from skillkeep.runner.connectors import client, listing, vetting
from skillkeep.runner.connectors.client import Server
from skillkeep.runner.connectors.transport import ConnectorError
from skillkeep.store.accounts import connectors
from skillkeep.store.accounts.connectors import ConnectorTool
from skillkeep.store.aws.table import Rows

# With a cold start, it must end before the gateway hangs up.
SECONDS = 15
_NAMED_TOOLS = 40


def tools_to_add(
    org: str,
    name: str,
    url: str,
    tools: list[str],
    token: str | None,
    header: str | None,
    assume_read_only: bool,
) -> dict[str, Any]:
    wanted = list(dict.fromkeys(tools))
    same = None if token else connectors.of_org(Rows(), org).at_address(name, url)
    try:
        server = client.server_of(org, same) if same else Server(url, token)
        server = replace(server, header=header or server.header)
        if header and not server.token:
            return {"problems": ["There is no token to send in that header."]}
        listed = client.list_tools(server, SECONDS)
    except ConnectorError as error:
        return {"problems": [f"The server cannot be used. {error}"]}
    found = [_as_added(server, listed[tool]) for tool in wanted if tool in listed]
    problems = [
        f"The tool {quoted(tool.name)} {objection}"
        for tool in found
        if (objection := _objection_to(server, name, tool, assume_read_only))
    ]
    if missing := [tool for tool in wanted if tool not in listed]:
        there = ", ".join(quoted(server.without_token(one)) for one in list(listed)[:_NAMED_TOOLS])
        names = ", ".join(map(quoted, missing))
        problems.append(f"The server has no valid tool {names}. It has: {there or 'none'}.")
    offered = Counter(connectors.offered_name(name, tool) for tool in wanted)
    problems += (f"Two tools would be offered as {quoted(n)}." for n in offered if offered[n] > 1)
    if problems:
        is_undeclared = not (assume_read_only or all(tool.declares_read_only for tool in found))
        return {"problems": list(map(server.without_token, problems)), "undeclared": is_undeclared}
    return {"problems": [], "tools": [tool.model_dump() for tool in found]}


def compare_with_server(org: str, name: str) -> dict[str, Any]:
    """Reports how a connector's tools differ from those on its server. It calls no tool."""
    try:
        connector = connectors.of_org(Rows(), org).by_name.get(name)
        if connector is None:
            raise connectors.no_such_connector()
        server = client.server_of(org, connector)
        listed = client.list_tools(server, SECONDS)
    except (ConnectorError, ApiError) as error:
        return {"problems": [str(error)], "warnings": []}
    problems, warnings = [], []
    for added in connector.tools:
        if problem := listing.why_not_callable(added, listed.get(added.name)):
            problems.append(problem)
            continue
        today = _as_added(server, listed[added.name])
        if (today.description, today.input_schema) != (added.description, added.input_schema):
            warnings.append(
                f"The tool {added.name} has another description or schema than when it was added. "
                "Runs get the old ones until you add the connector again."
            )
    return {"problems": problems, "warnings": warnings}


def _as_added(server: Server, tool: types.Tool) -> ConnectorTool:
    return ConnectorTool(
        name=tool.name,
        # Bedrock refuses an empty one.
        description=server.without_token((tool.description or "").strip() or tool.name),
        input_schema=tool.input_schema,
        declares_read_only=listing.declares_read_only(tool),
    )


def _objection_to(
    server: Server, connector: str, tool: ConnectorTool, assume_read_only: bool
) -> str | None:
    if not (tool.declares_read_only or assume_read_only):
        return "does not declare `readOnlyHint`."
    if objection := vetting.objection_to(connector, tool):
        return objection
    schema = tool.model_dump_json(include={"input_schema"})
    return "has the token in its schema." if server.without_token(schema) != schema else None
