"""The agents that `sync` knows: where each keeps its skills, and how it learns of an MCP server."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from skillkeep_cli import state
from skillkeep_cli.client import CommandError

SERVER = "skillkeep"
# It tells our own entry from one that the user made.
MODULE = "skillkeep_cli"
_COMMAND_SECONDS = 120


class Agent(NamedTuple):
    name: str
    # Its folder in the user's home, and the variable that moves that.
    folder: str
    variable: str
    # Of a repository.
    project_skills: str
    # The file in its folder that has the MCP servers, and their key there.
    settings: str
    servers: str
    # Its own arguments for adding a server, before the server's command. None to edit the file.
    adding: tuple[str, ...] | None
    removing: tuple[str, ...] = ()

    @property
    def home(self) -> Path:
        return Path(os.environ.get(self.variable) or Path.home() / self.folder)

    @property
    def settings_file(self) -> Path:
        # Claude Code keeps it beside its folder, unless that has been moved.
        is_beside = self.name == "claude" and not os.environ.get(self.variable)
        return (Path.home() if is_beside else self.home) / self.settings


_USER = ("--scope", "user", SERVER)
AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            *("claude", ".claude", "CLAUDE_CONFIG_DIR", ".claude/skills"),
            *(".claude.json", "mcpServers", (*_USER, "--"), _USER),
        ),
        Agent(
            *("codex", ".codex", "CODEX_HOME", ".agents/skills"),
            *("config.toml", "mcp_servers", (SERVER, "--")),
        ),
        # `gemini mcp add` replaces other servers' $VARIABLES with their values, secrets too.
        Agent("gemini", ".gemini", "", ".gemini/skills", "settings.json", "mcpServers", None),
        Agent("cursor", ".cursor", "", ".cursor/skills", "mcp.json", "mcpServers", None),
    )
}


def connect(agent: Agent, command: list[str]) -> str:
    """Registers the command as the agent's MCP server. Returns what came of it."""
    file = agent.settings_file
    data = file.read_bytes() if file.exists() else b""
    settings, wanted = _parsed(agent, data), {"command": command[0], "args": command[1:]}
    if settings is None:
        if MODULE.encode() in data:
            return "already connected"
        kind = file.suffix[1:].upper()
        message = f"{file} is not plain {kind}, so it is left as it is. Add a server that runs"
        raise CommandError("conflict", f"{message}: {subprocess.list2cmdline(command)}")
    known = settings.get(agent.servers, {}).get(SERVER)
    if known and MODULE not in str(known):
        return f"keeps your own MCP server named {SERVER}"
    if known and wanted.items() <= known.items():
        return "already connected"
    if agent.adding is None:
        settings.setdefault(agent.servers, {})[SERVER] = wanted
        state.write_privately(file.resolve(), json.dumps(settings, indent=2) + "\n")
        return "connected"
    if known and agent.removing:
        _run(agent, "remove", *agent.removing)
    _run(agent, "add", *agent.adding, *command)
    return "connected"


def _parsed(agent: Agent, data: bytes) -> dict[str, Any] | None:
    """Returns None for what is not plain, such as JSON with comments."""
    try:
        text, is_toml = data.decode("utf-8-sig"), agent.settings.endswith(".toml")
        settings = tomllib.loads(text) if is_toml else json.loads(text.strip() or "{}")
    except ValueError:
        return None
    is_plain = isinstance(settings, dict) and isinstance(settings.get(agent.servers, {}), dict)
    return settings if is_plain else None


def _run(agent: Agent, *arguments: str) -> None:
    if (program := shutil.which(agent.name)) is None:
        raise CommandError(
            "file_error", f"`{agent.name}` is not on the PATH, so it is not connected."
        )
    agent.home.mkdir(parents=True, exist_ok=True)
    try:
        done = subprocess.run(
            [program, "mcp", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CommandError("file_error", f"`{agent.name} mcp` did not end.") from None
    if done.returncode:
        said = (done.stderr or done.stdout).strip()[-500:]
        raise CommandError("file_error", f"`{agent.name} mcp {arguments[0]}` failed: {said}")
