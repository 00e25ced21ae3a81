"""What every command has: --url, --key and --json, and one way to fail."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from skillkeep.errors import ApiError
from skillkeep_cli import output, state
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.laptop import login

Function = Callable[..., Any]
BUILT_IN = "built-in"

url_option = click.option(
    "--url", help="The server. Default: $SKILLKEEP_URL, the local one, or your login's."
)
key_option = click.option("--key", help="The key. Default: $SKILLKEEP_KEY, or the dev server's.")
_json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
region_option = click.option("--region", help="Default: your AWS configuration's.")
shared_option = click.option("--shared", is_flag=True, help="The shared skill of that name.")
org_option = click.option("--org", metavar="ORG", help="Default: the key's own.")


def options(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """Combines several options into one decorator. The help lists them in this order."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


_POSITIVE = click.IntRange(1)
budget_options = options(
    click.option("--runs-per-minute", type=_POSITIVE),
    click.option("--tokens-per-day", type=_POSITIVE),
    click.option("--max-seconds", type=_POSITIVE, help="For one run; at most 840."),
    click.option("--max-tokens", type=_POSITIVE, help="For one run, over all steps."),
    click.option("--max-steps", type=_POSITIVE, help="Model calls in one run."),
)
model_options = options(
    click.option(
        "--model", default="", metavar="ID", help=f"{BUILT_IN}, a Bedrock model, or --model-url's."
    ),
    click.option("--model-url", default="", metavar="URL", help="An OpenAI-compatible server."),
    click.option(
        "--model-tools",
        type=click.Choice(["native", "constrained"]),
        default="native",
        help="constrained holds --model-url's replies to a schema, which small models need.",
    ),
    click.option(
        "--review-model",
        default="",
        metavar="ID",
        help="A cheaper model of the same provider, to review answers. Default: --model.",
    ),
)


unsafe_scripts_option = click.option(
    "--unsafe-scripts",
    is_flag=True,
    help="Where there is no sandbox, run scripts all the same, with your files and network.",
)
private_connectors_option = click.option(
    "--private-connectors",
    is_flag=True,
    help="Let connectors reach servers on this machine or its network, over plain HTTP too.",
)


def secret_in(variable: str | None, option: str) -> str | None:
    """Reads a secret from the named variable, which keeps it out of the shell's history."""
    secret = None if variable is None else os.environ.get(variable, "").strip()
    if secret == "":
        # Not quoted, since it may be the secret itself.
        advice = "that variable is empty or not exported. Give its name, with no $ before it."
        raise click.BadParameter(advice, param_hint=option)
    return secret


def check_model_options(model: str, model_url: str, model_tools: str, review_model: str) -> None:
    if review_model and (not model or BUILT_IN in (model, review_model)):
        raise click.UsageError("--review-model and --model must name models of one provider.")
    if model_url and (model in ("", BUILT_IN) or not model_url.startswith(("http://", "https://"))):
        raise click.UsageError(
            "--model-url needs a URL such as http://localhost:11434/v1, and as --model the name of "
            "one of that server's models."
        )
    if model_tools == "constrained" and not (model_url or model == BUILT_IN):
        raise click.UsageError("--model-tools constrained needs --model-url.")


@dataclass
class Session:
    url: str | None
    key: str | None
    as_json: bool

    @functools.cached_property
    def client(self) -> Client:
        return self._client(prefers_the_login=False)

    @property
    def client_of_the_login(self) -> Client:
        """Like `client`, but a dev server that happens to be running does not come first."""
        return self._client(prefers_the_login=True)

    def _client(self, *, prefers_the_login: bool) -> Client:
        url = (self.url or os.environ.get("SKILLKEEP_URL", "")).strip().rstrip("/")
        key = (self.key or os.environ.get("SKILLKEEP_KEY", "")).strip()
        local = state.running_server(url)
        if (prefers_the_login or not local) and not (url and key):
            remembered = login.client_of(login.usual_file())
            if remembered and url in ("", remembered.url):
                return Client.with_a_key(remembered.url, key) if key else remembered
        # A dev server's key goes to that server only.
        if local:
            return Client.with_a_key(local["url"], key or local["key"])
        if not url:
            advice = "Run `skillkeep login URL`, start `skillkeep serve`, or set SKILLKEEP_URL"
            raise CommandError("no_server", f"No server. {advice} and SKILLKEEP_KEY.")
        return Client.with_a_key(url, key)

    def show(self, result: Any, for_people: str) -> None:
        if self.as_json:
            output.say_json(result)
        else:
            output.say(for_people)


def with_session(*, server: bool = True, json: bool = True) -> Callable[[Function], Function]:
    """Adds --url, --key and --json, passes the command a Session first, and shows its errors."""

    def decorate(command: Function) -> Function:
        @functools.wraps(command)
        def run(
            url: str | None = None, key: str | None = None, as_json: bool = False, **others: Any
        ) -> None:
            before = click.get_current_context().find_root().params
            session = Session(url or before.get("url"), key or before.get("key"), as_json)
            try:
                command(session, **others)
            except (CommandError, ApiError, OSError, UnicodeEncodeError) as error:
                body = _body_of(error)
                if as_json:
                    output.say_json(body)
                output.note(f"error: {body['error']}: {body['message']}")
                raise click.exceptions.Exit(1) from None

        decorated: Function = _json_option(run) if json else run
        return url_option(key_option(decorated)) if server else decorated

    return decorate


def _body_of(error: Exception) -> dict[str, Any]:
    if isinstance(error, BrokenPipeError):  # `| head` has seen enough, and click ends quietly.
        raise error
    if isinstance(error, CommandError):
        return error.body
    if isinstance(error, ApiError):
        return error.body()
    if isinstance(error, UnicodeEncodeError):
        return {"error": "invalid_request", "message": "An argument is not valid UTF-8."}
    return {"error": "file_error", "message": str(error)}
