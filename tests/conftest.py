import logging
import os
import time

import hypothesis
import pytest
from click.testing import CliRunner

from skillkeep.runner.models import retries
from skillkeep.store.accounts import accounts
from skillkeep.store.kinds import KINDS, kind_of
from skillkeep_cli import first_key
from skillkeep_cli.dev_server.stack import Stack
from skillkeep_cli.main import main
from support import policies
from support.api import Api, empty_the_store
from support.aws_calls import OPERATOR, AwsCalls, acting
from support.model import MODEL_ID, ScriptedModel
from support.provider import Provider
from support.shortcut import take_shortcut

pytest_plugins = ["support.left_out", "support.bubblewrap", "support.network"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def _running():
    calls, model = AwsCalls(), ScriptedModel()
    os.environ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] = model.url
    stack = Stack(model=MODEL_ID)
    # With `--stack`, a command takes the environment's credentials, and keeps them afterwards.
    os.environ["AWS_SECRET_ACCESS_KEY"] = stack.environment["AWS_SECRET_ACCESS_KEY"]
    take_shortcut(stack)
    yield stack, calls, model
    stack.close()


@pytest.fixture
def stack(_running, monkeypatch):
    """An empty store. Afterwards, every AWS call of the test is held to its function's role."""
    stack, calls, model = _running
    monkeypatch.setattr(retries, "FIRST_BACKOFF_SECONDS", 0.01)
    empty_the_store()
    calls.reset()
    model.reset()
    yield stack
    calls.interfere = None
    model.release()
    for thread in stack.lambdas.in_background:
        thread.join(30)
    assert [denied for call in calls.everything for denied in policies.denied(call)] == []
    assert [call for call in calls.everything if call.is_inconsistent_read] == []
    written = {key for call in calls.everything for key in call.written_keys}
    assert [key for key in written if kind_of(key) not in KINDS] == [], "Declare its kind."
    assert model.broken_rules == []


@pytest.fixture
def aws(_running, stack):
    return _running[1]


@pytest.fixture
def model(_running, stack):
    return _running[2]


@pytest.fixture
def openai(model, monkeypatch):
    """The same model, as an OpenAI-compatible server."""
    monkeypatch.setenv("SKILLKEEP_MODEL_URL", f"{model.url}/v1/")
    return model


@pytest.fixture
def api(stack):
    """With a key that has every scope, in the organisation `default`."""
    key = accounts.new_key_text(first_key.ORG)
    first_key.create(key)
    return Api(stack, key)


@pytest.fixture
def cli(api):
    def run(*arguments, status=0, key=api.key):
        environment = {"SKILLKEEP_URL": api.stack.url, "SKILLKEEP_KEY": key}
        result = CliRunner().invoke(
            main, map(str, arguments), env=environment, catch_exceptions=False
        )
        assert status in (None, result.exit_code), result.output
        return result

    return run


@pytest.fixture
def operate(api, aws):
    """Runs a command whose AWS calls are watched, but held to no function's role."""

    def run(*arguments, status=0):
        with acting(OPERATOR):
            result = CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        assert not any(call.is_inconsistent_read for call in aws.everything)
        aws.everything[:] = [call for call in aws.everything if call.function != OPERATOR]
        return result

    return run


@pytest.fixture
def move(api, operate, tmp_path):
    """Backs the store up, empties it, and restores it."""

    def run(status=0):
        taken = operate("backup", "--to", tmp_path / "backup", status=status)
        api.settle()
        empty_the_store()
        return taken, operate("restore", tmp_path / "backup")

    return run


@pytest.fixture(scope="session")
def _mcp_server():
    from support.connectors import McpServer  # The SDK takes a second to import.

    server = McpServer()
    yield server
    server.close()


@pytest.fixture
def crm(_mcp_server, stack):
    """An MCP server on loopback, which connectors may reach."""
    _mcp_server.reset()
    stack.allow_private_connectors(True)
    yield _mcp_server
    stack.allow_private_connectors(False)


@pytest.fixture
def logs():
    """The functions' log lines, as they would be written."""
    logger, lines = logging.getLogger("skillkeep"), []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(logger.handlers[0].format(record))
    logger.addHandler(handler)
    yield lines
    logger.removeHandler(handler)


@pytest.fixture(scope="session")
def _provider(tmp_path_factory):
    return Provider(tmp_path_factory.mktemp("provider"))


@pytest.fixture
def provider(_provider):
    _provider.changes.clear()
    _provider.has("ann", "Ann@acme.example", email_verified=True)
    return _provider


@pytest.fixture
def wait(monkeypatch):
    def move_the_clock(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return move_the_clock
