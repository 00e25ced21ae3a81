"""The checks that change nothing. Each says what it found, or raises CommandError."""

from skillkeep.skills.sandbox_contents import how_to_install
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import BUILT_IN


def server(client: Client) -> str:
    return f"Skillkeep {client.health().get('version')} at {client.url}"


def key(client: Client) -> str:
    key = client.admin("whoami")["key"]
    return f"{key['id']}, with {', '.join(key['scopes'])}"


def store(client: Client) -> str:
    client.admin("check_bucket")
    return "the table and the bucket answer"


def model(client: Client) -> str:
    me = client.admin("whoami")
    if not me["runs"]:
        return "not tried, because runs are switched off"
    if me["model"] == BUILT_IN:
        return f"{BUILT_IN} is too slow for this check; --deep fetches it if need be, and runs it"
    if me["model"] and "operator" not in me["key"]["scopes"]:
        return f"{me['model']} is set; only an operator's key can try it"
    if client.admin("check_model")["calledTool"]:
        return f"{me['model']} answers, and calls tools"
    return f"{me['model']} answers, but called no tool when asked to, so runs may read nothing"


def scripts(client: Client) -> str:
    if "operator" not in client.admin("whoami")["key"]["scopes"]:
        return "not tried; only an operator's key can try the sandbox"
    tried = client.admin("check_sandbox")
    if tried["faults"]:
        raise CommandError("no_sandbox", f"The sandbox {', and '.join(tried['faults'])}.")
    if not tried["isOn"]:
        return "off"
    works = "the sandbox runs code, and has no network, no rights and none of the stack's names"
    if missing := tried.get("missingPrograms"):
        return f"{works}; its machine lacks {', '.join(missing)}. {how_to_install(missing)}"
    return works


def sign_in(client: Client) -> str:
    origin = client.url
    found = client.knock("GET", f"{origin}/.well-known/oauth-protected-resource/mcp")
    challenge = client.knock("POST", f"{origin}/mcp").headers.get("WWW-Authenticate", "")
    if f'"{origin}/mcp"' not in found.text:
        raise CommandError("no_sign_in", f"{origin} does not serve its OAuth metadata.")
    if "resource_metadata=" in challenge:
        return f"hosts can connect to {origin}/mcp, whose 401 has its WWW-Authenticate header"
    return (
        f"the gateway drops the WWW-Authenticate header of {origin}/mcp, so only hosts that look "
        "in /.well-known can connect"
    )
