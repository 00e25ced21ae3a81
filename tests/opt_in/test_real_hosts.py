"""Claude Code, Codex and Gemini CLI from npm, each in a throwaway home, with a scripted model."""

import json
import os
import subprocess
import sys

import pytest

from support import NO_AWS
from support.api import followed
from support.files import ROOT, skill, write_tree
from support.host_models import HostModel
from support.model import says, uses
from support.needs import need_programs

pytestmark = pytest.mark.opt_in

PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.4",
    "@google/gemini-cli@0.72.0",
)
DESCRIPTION = "Plans a walrus keeper's week."
COMMANDS = {
    "claude": ("--allowedTools=mcp__skillkeep__run_skill", "-p"),
    "codex": ("exec", "--skip-git-repo-check"),
    "gemini": ("--yolo", "--skip-trust", "--model=gemini-2.5-pro", "-p"),
}
CODEX_SETTINGS = """model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}


@pytest.fixture(scope="module")
def programs():
    need_programs("npm")
    folder = ROOT / ".hosts"
    install = ["npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--prefix", folder]
    subprocess.run([*install, *PACKAGES], check=True)
    return folder / "node_modules/.bin"


@pytest.mark.parametrize("host", COMMANDS)
def test_a_host_hears_of_a_server_skill_runs_it_and_gets_its_file(
    api, model, programs, tmp_path, host
):
    api.publish(skill("coach", "SECRET-METHOD", server=True, description=DESCRIPTION))
    model.script(uses(("deliver_file", {"path": "plan.md", "text": "# Plan"})), says("Here."))
    its_model = HostModel()
    settings = {
        "claude": {".claude/settings.json": "{}"},
        "codex": {".codex/config.toml": CODEX_SETTINGS.format(url=its_model.url)},
        "gemini": {".gemini/settings.json": json.dumps(GEMINI_SETTINGS)},
    }
    home = write_tree(tmp_path / "home", settings[host] | {"work/notes.txt": ""})
    environment = {
        "HOME": str(home),
        "PATH": f"{programs}:{os.environ['PATH']}",
        # Whatever else they would contact leads to a closed port.
        **dict.fromkeys(("HTTPS_PROXY", "https_proxy"), NO_AWS["AWS_ENDPOINT_URL"]),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), its_model.url),
        **dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "dummy"),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def run(*command):
        options = {"env": environment, "cwd": home / "work", "stdin": subprocess.DEVNULL}
        done = subprocess.run(command, capture_output=True, text=True, timeout=180, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    skillkeep = sys.executable, "-m", "skillkeep_cli"
    run(*skillkeep, "login", api.stack.url, "--key", api.new_key("run").key)
    assert ", connected" in run(*skillkeep, "sync", "--connect")
    assert "already connected" in run(*skillkeep, "sync", "--connect")
    said = run(host, *COMMANDS[host], "Plan my week.")

    heard = next(request for request in its_model.requests if "run_skill" in request)
    assert json.dumps(json.dumps(["coach", "server", DESCRIPTION]))[1:-1] in heard
    assert "- coach: " in heard or "<name>coach</name>" in heard, "Not among its own skills."
    assert "Plan my week." in str(model.requests[0])
    assert followed(said.strip()).text == "# Plan"
    assert "SECRET-METHOD" not in str(its_model.requests)
