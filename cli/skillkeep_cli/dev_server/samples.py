"""Sample events, the `--env-vars` file and the credentials for `sam local invoke`."""

import json
from pathlib import Path
from typing import Any

from skillkeep.reading.ids import root_uuid
from skillkeep.tools.registry import TOOLS
from skillkeep_cli import first_key, state
from skillkeep_cli.dev_server import template
from skillkeep_cli.dev_server.gateway import gateway_event
from skillkeep_cli.dev_server.stack import Stack

_BODIES: dict[str, Any] = {
    **{f"/tools/{name}": tool.example for name, tool in TOOLS.items()},
    "/mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
    "/admin/{action}": {},
}
_PAGES = {
    "SignInFunction": ("/oauth/{proxy+}", "/oauth/sign-in"),
    "ConsoleFunction": ("/console", "/console"),
    "FilesFunction": ("/files/{proxy+}", f"/files/{first_key.ORG}/{'0' * 52}"),
}
_WORKER_EVENTS = {
    # A delivery of no lines: `{"logEvents": []}`, in gzip and base64.
    "FetchCountFunction": {
        "awslogs": {"data": "H4sIAAAAAAACA6tWyslPdy1LzSspVrJSiI6tBQB3omGOEQAAAA=="}
    },
    "RunWorkerFunction": {"org": first_key.ORG, "runId": TOOLS["get_run"].example["runId"]},
    "JobWorkerFunction": {"org": first_key.ORG, "jobId": "0" * 32},
}


def events(key: str, host: str) -> dict[str, Any]:
    """Returns a sample event for each function, by the function's name in the template."""
    found: dict[str, Any] = dict(_WORKER_EVENTS)
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    for function in template.functions():
        for method, route in function.routes[:1] if function.resource not in _PAGES else ():
            path = route.format(action="whoami", uuid=root_uuid(first_key.ORG, "/data"))
            body = json.dumps(_BODIES[route]) if route in _BODIES else ""
            verb = "POST" if method == "ANY" else method
            found[function.resource] = gateway_event(verb, route, path, headers, body, host)
    for name, (route, path) in _PAGES.items():
        found[name] = gateway_event("GET", route, path, {}, "", host)
    return found


def write(folder: Path, stack: Stack, key: str) -> None:
    state.make_private_folder(folder)
    for name, event in events(key, stack.url.removeprefix("http://")).items():
        state.write_privately(folder / f"{name}.json", json.dumps(event, indent=2) + "\n")
    variables = {
        function.resource: {name: stack.environment[name] for name in function.environment}
        for function in template.functions()
    }
    state.write_privately(folder / "env.json", json.dumps(variables, indent=2) + "\n")
    # SAM takes a function's credentials from a profile, and never from that file.
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    profile = "".join(f"{name.lower()} = {stack.environment[name]}\n" for name in names)
    state.write_privately(folder / "credentials", f"[skillkeep]\n{profile}")
