"""Connectors. Whatever talks to one's server is done by the run worker."""

import json
import re
import time
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.api.admin.orgs import InOrg, administered
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.inputs import Flag
from skillkeep.store.accounts import connectors
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.accounts.connectors import Connector, ConnectorTool
from skillkeep.store.aws import clients
from skillkeep.text import tokens
from skillkeep.text.times import iso_time

_WORKER_SECONDS = 22
_RESERVED_HEADER = re.compile(
    r"host|connection|upgrade|expect|te|trailer|last-event-id|(accept|content|transfer|mcp|proxy)\b.*",
    re.IGNORECASE,
)
# The value of a parameter that is named like a secret, or any long part with a digit.
_SECRET_IN_A_URL = re.compile(
    r"([?&][^=&]*(?:key|token|secret|pass|sig|auth|code)[^=&]*=)[^&]+"
    r"|(?<=[/?&=#])(?=[^/?&=#]*\d)[^/?&=#]{16,}",
    re.IGNORECASE,
)


def _name(text: str) -> str:
    # With no double or last underscore, NAME__TOOL can be read in only one way.
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", text):
        raise ValueError("should be lower-case letters and digits, such as crm or help-desk")
    return text


def _url(text: str) -> str:
    url = text.strip()
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("https", "http") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or " " in url or not url.isprintable():
        raise ValueError("should be a URL such as https://crm.example.com/mcp")
    if "@" in parts.netloc:
        raise ValueError("should hold no user name or password. Give a token instead")
    if "…" in url:
        raise ValueError("has a part hidden by …, as when it is shown. Give the whole URL")
    return url


def _token(text: str) -> str:
    # It goes into a header. Parameter Store takes {{ for a reference.
    if not re.fullmatch(r"[ -~]+", token := text.strip()) or re.search(r'["\\]|\{\{', token):
        raise ValueError("should be ASCII with no quotes, backslashes or double braces")
    return token


def _header(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]*", name := text.strip(), re.ASCII):
        raise ValueError("should be a header's name alone, such as X-API-Key")
    if _RESERVED_HEADER.fullmatch(name):
        raise ValueError("is one that HTTP or MCP needs for itself")
    return name


class OneConnector(InOrg):
    name: Annotated[str, Field(max_length=32), AfterValidator(_name)]


class AddConnector(OneConnector):
    url: Annotated[str, Field(max_length=2_000), AfterValidator(_url)]
    tools: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=128)]],
        Field(min_length=1, max_length=limits.CONNECTOR_TOOLS),
    ]
    # A standard parameter holds 4 KB.
    token: Annotated[str, Field(max_length=4_096), AfterValidator(_token)] | None = Field(
        default=None, repr=False
    )
    # The header in which the token is sent as it is. Default: as a bearer token.
    header: Annotated[str, Field(max_length=100), AfterValidator(_header)] | None = None
    assume_read_only: Flag = False

    @model_validator(mode="after")
    def _has_a_bare_bearer_token(self) -> Self:
        if self.header or not self.token:
            return self
        if " " in (token := re.sub(r"(?i)^bearer\s+", "", self.token)):
            raise ValueError("a bearer token has no spaces. For another kind, name its header")
        object.__setattr__(self, "token", token)
        return self


class ToolShown(TypedDict):
    name: str
    offeredAs: str
    description: str
    assumedReadOnly: bool


class ConnectorShown(TypedDict):
    name: str
    org: str
    path: str
    url: str
    tools: list[ToolShown]
    hasToken: bool
    # Empty for a bearer token.
    header: str
    # About how much its tools add to each step of a run.
    promptTokens: int
    addedAt: str


class ConnectorAdded(ConnectorShown):
    replaced: bool
    warnings: list[str]


class ConnectorList(TypedDict):
    connectors: list[ConnectorShown]


class ConnectorTested(TypedDict):
    name: str
    # Whether a run could call all its tools. If not, `problems` says why.
    ok: bool
    problems: list[str]
    warnings: list[str]


class ConnectorRemoved(TypedDict):
    removed: str


def _without_secrets(url: str) -> str:
    """Hides what looks like a token in a URL, which every admin would otherwise see."""
    scheme, _, rest = url.partition("://")
    host = urlsplit(url).netloc
    return f"{scheme}://{host}" + _SECRET_IN_A_URL.sub(r"\1…", rest.removeprefix(host))


def _shown(org: Org, connector: Connector) -> ConnectorShown:
    described = [(tool.name, tool.description, tool.input_schema) for tool in connector.tools]
    return {
        "name": connector.name,
        "org": org.name,
        "path": connector.path,
        "url": _without_secrets(connector.url),
        "tools": [
            {
                "name": tool.name,
                "offeredAs": connectors.offered_name(connector.name, tool.name),
                "description": tool.description,
                "assumedReadOnly": not tool.declares_read_only,
            }
            for tool in connector.tools
        ],
        "hasToken": connector.token_id is not None,
        "header": connector.header,
        "promptTokens": tokens.estimate(json.dumps(described)),
        "addedAt": iso_time(connector.added_at),
    }


def _org_for(caller: Caller, asked: OneConnector) -> Org:
    caller.require_path(f"{connectors.ROOT}/{asked.name}")
    return administered(caller, asked.org)


def add_connector(caller: Caller, asked: AddConnector) -> ConnectorAdded:
    """Adds or replaces a connector."""
    org = _org_for(caller, asked)
    wanted = asked.model_dump() | {"org": org.name}
    answer = clients.send_on_errand("add_connector", _WORKER_SECONDS, **wanted)
    if answer["problems"]:
        more = {"hint": "assume_read_only"} if answer.get("undeclared") else {}
        raise ApiError("invalid_request", " ".join(answer["problems"]), **more)
    tools = [ConnectorTool.model_validate(tool) for tool in answer["tools"]]
    described = Connector(
        name=asked.name, url=asked.url, tools=tools, added_at=time.time(), header=asked.header or ""
    )
    connector, replaced = connectors.add(caller, org, described, asked.token)
    # The rest of a URL may hold a secret.
    facts = {"host": urlsplit(asked.url).hostname, "tools": [tool.name for tool in tools]}
    log.audit("add_connector", caller.key.id, target=org.name, connector=asked.name, **facts)
    connectors.delete_loose_tokens(caller, org)
    warnings = []
    if replaced and replaced.token_id and not connector.token_id:
        warnings.append("Its token was for the old address, and is deleted. It now has none.")
    return {**_shown(org, connector), "replaced": bool(replaced), "warnings": warnings}


def list_connectors(caller: Caller, asked: InOrg) -> ConnectorList:
    """Lists the connectors."""
    org = administered(caller, asked.org)
    stored = sorted(connectors.of_org(caller.rows, org.name).by_name.items())
    return {"connectors": [_shown(org, one) for _, one in stored if caller.covers(one.path)]}


def test_connector(caller: Caller, asked: OneConnector) -> ConnectorTested:
    """Compares a connector's tools with those that were added."""
    org = _org_for(caller, asked)
    if asked.name not in connectors.of_org(caller.rows, org.name).by_name:
        raise connectors.no_such_connector()
    answer = clients.send_on_errand(
        "test_connector", _WORKER_SECONDS, org=org.name, name=asked.name
    )
    return {
        "name": asked.name,
        "ok": not answer["problems"],
        "problems": answer["problems"],
        "warnings": answer["warnings"],
    }


def remove_connector(caller: Caller, asked: OneConnector) -> ConnectorRemoved:
    """Removes a connector and its token."""
    org = _org_for(caller, asked)
    existed = connectors.remove(caller, org, asked.name)
    if existed:
        log.audit("remove_connector", caller.key.id, target=org.name, connector=asked.name)
    connectors.delete_loose_tokens(caller, org)
    if not existed:
        raise connectors.no_such_connector()
    return {"removed": asked.name}
