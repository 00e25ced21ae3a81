"""The MCP Lambda."""

from contextlib import suppress
from functools import partial
from typing import Any, cast

from skillkeep.api.mcp import catalogue, prompts, protocol, results, skills, tasks
from skillkeep.api.mcp.protocol import Message, RpcError
from skillkeep.calls import http
from skillkeep.calls.caller import Call, Caller, authenticate
from skillkeep.calls.http import Request, Response, json_response
from skillkeep.calls.schemas import schema_of
from skillkeep.calls.tool import Action, Tool
from skillkeep.errors import ApiError
from skillkeep.inputs import without_strangers
from skillkeep.reading.skill_lists import change_marker_rows
from skillkeep.threads import within
from skillkeep.tools.registry import TOOLS

_CATALOGUE_SECONDS = 5
_CAPABILITIES: dict[str, dict[str, Any]] = {
    "tools": {"listChanged": False},
    "prompts": {"listChanged": False},
    "resources": {"listChanged": False, "subscribe": False},
    "extensions": {"io.modelcontextprotocol/skills": {"directoryRead": True}},
}
_ABOUT = {
    "capabilities": _CAPABILITIES,
    "instructions": (
        "Before a task that a team may have a method for, call list_skills with the user's "
        "request. Follow a local skill with get_skill; run a server skill with run_skill. The "
        "organisation's documents are under /data."
    ),
}


def _respond(request: Request) -> Response:
    request.call.audience = f"{request.call.base_url}/mcp"
    if request.headers.get("origin", request.origin) != request.origin:
        raise ApiError("forbidden", "Requests from other web origins are refused.")
    if request.method != "POST":
        _caller(request.call)  # Some hosts begin with a GET, to learn that they must sign in.
        refusal = ApiError("invalid_request", "This server keeps no session or stream. Use POST.")
        request.call.log["outcome"] = refusal.code
        return json_response(http.error_body(refusal, request.call), 405, Allow="POST")
    body = request.json()
    envelope = {"jsonrpc": "2.0", "id": protocol.id_of(body)}
    try:
        if isinstance(body, ApiError):
            raise RpcError(protocol.PARSE_ERROR, body.message, body.status)
        message = protocol.read_message(body, request.headers)
        if message is None:
            _caller(request.call)
            return Response(202)
        return json_response(
            {**envelope, "result": message.complete(_result(request.call, message))}
        )
    except RpcError as error:
        if "keyId" not in request.call.log and error.error["code"] != protocol.INTERNAL_ERROR:
            _caller(request.call)
        if request.call.log["outcome"] == "ok":
            request.call.log["outcome"] = "invalid_request"
        return json_response({**envelope, "error": error.error}, error.status)


def _caller(call: Call) -> Caller:
    return within(http.ANSWER_SECONDS, lambda: authenticate(call))


def _result(call: Call, message: Message) -> dict[str, Any]:
    if message.method == "tools/call":
        return _call_tool(call, message)
    if message.method == "tools/list":
        return _list_tools(call)
    if action := skills.METHODS.get(message.method) or prompts.METHODS.get(message.method):
        return _act(action, call, message)
    if message.method in tasks.METHODS and message.is_modern:
        if not message.declares(tasks.EXTENSION):
            needed: dict[str, Any] = {"requiredCapabilities": {"extensions": {tasks.EXTENSION: {}}}}
            advice = "List the tasks extension among the client's capabilities."
            raise RpcError(protocol.MISSING_CAPABILITY, advice, 400, needed)
        return _act(tasks.METHODS[message.method], call, message)
    _caller(call)
    match message.method, message.is_modern:
        case "initialize", False:
            asked = message.params.get("protocolVersion")
            version = asked if asked in protocol.HANDSHAKE else protocol.HANDSHAKE[0]
            return {"protocolVersion": version, "serverInfo": protocol.SERVER_INFO, **_ABOUT}
        case "server/discover", True:
            extensions = {**_CAPABILITIES["extensions"], tasks.EXTENSION: {}}
            return {
                "supportedVersions": [protocol.MODERN, *protocol.HANDSHAKE],
                **_ABOUT,
                "capabilities": {**_CAPABILITIES, "extensions": extensions},
            }
        case "ping", False:
            return {}
        case "resources/templates/list", _:
            return {"resourceTemplates": []}
    status = 404 if message.is_modern else 200
    raise RpcError(protocol.METHOD_NOT_FOUND, "This server has no such method.", status)


def _list_tools(call: Call) -> dict[str, Any]:
    markers = change_marker_rows(call.credential.org) if call.credential else []
    caller = within(http.ANSWER_SECONDS, lambda: authenticate(call, markers))
    allowed = (tool for tool in TOOLS.values() if tool.scope == "any" or caller.key.has(tool.scope))
    tools = {tool.name: _describe(tool) for tool in allowed}
    if listing := tools.get("list_skills"):
        # Or else Claude Code shows its model only the tool's name, until that searches for it.
        listing["_meta"] = {"anthropic/alwaysLoad": True}
        # A host that gets no tools gives up on the server, so the catalogue may be left out.
        with suppress(ApiError, TimeoutError):
            describe = partial(catalogue.described, caller, listing["description"])
            listing["description"] = within(_CATALOGUE_SECONDS, describe)
    return {"tools": list(tools.values())}


def _describe(tool: Tool[Any, Any]) -> dict[str, Any]:
    return {
        "name": tool.name,
        "title": tool.title,
        "description": tool.description,
        "inputSchema": schema_of(cast(type, tool.input)),
        "annotations": {
            "title": tool.title,
            "readOnlyHint": tool.read_only,
            "openWorldHint": False,
        },
    }


def _known(error: Exception, call: Call) -> ApiError:
    """Returns it as an ApiError, but raises a bad key's, which clients look for in the status."""
    if isinstance(error, ApiError) and error.code == "unauthorized":
        raise error
    return http.as_api_error(error, call)


def _call_tool(call: Call, message: Message) -> dict[str, Any]:
    tool = TOOLS.get(message.text("name"))
    if tool is None:
        raise RpcError(protocol.INVALID_PARAMS, "There is no such tool. See tools/list.")
    call.log["tool"] = f"mcp:{tool.name}"
    arguments = message.params.get("arguments")
    arguments = without_strangers(tool.input, {} if arguments is None else arguments)
    as_task = tool.starts_a_run and message.declares(tasks.EXTENSION)
    if as_task:
        call.longest_wait = 0
    try:
        answer = http.invoke_in_time(tool, call, arguments)
    except Exception as error:
        return results.of_error(_known(error, call), call)
    if as_task and answer["status"] == "running":
        # If this fails, the caller still learns the run's id.
        with suppress(ApiError, TimeoutError):
            task = http.invoke_in_time(
                tasks.METHODS["tasks/get"], call, {"taskId": answer["runId"]}
            )
            task.pop("result", None)
            return {**task, "resultType": "task"}
    return results.of_answer(tool, answer)


def _act(action: Action[Any, Any], call: Call, message: Message) -> dict[str, Any]:
    call.log["tool"] = f"mcp:{message.method}"
    names = (str(field.alias) for field in action.input.model_fields.values())
    arguments = {name: message.params.get(name) for name in names}
    try:
        result: Any = http.invoke_in_time(action, call, arguments)
    except Exception as error:
        known = _known(error, call)
        code = protocol.INVALID_PARAMS if known.status in (400, 404) else protocol.INTERNAL_ERROR
        if known.status == 404 and message.method == "resources/read" and not message.is_modern:
            code = protocol.RESOURCE_NOT_FOUND
        data = http.error_body(known, call)
        if "uri" in arguments:
            data["uri"] = str(arguments["uri"])[:4_096]
        raise RpcError(code, known.message, data=data) from None
    return dict(result)


handler = http.lambda_handler("mcp", _respond)
