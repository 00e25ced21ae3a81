import shlex
from typing import Any

import click

from skillkeep_cli import output
from skillkeep_cli.command import Session, key_option, options, org_option, secret_in, with_session

_describing_options = options(
    click.argument("name"),
    # So that `--tool a b` works as well as `--tool a --tool b`.
    click.argument("more_tools", nargs=-1, metavar=""),
    click.option(
        "--url", "address", required=True, metavar="URL", help="The MCP server's endpoint."
    ),
    click.option(
        "--tool",
        "tools",
        multiple=True,
        required=True,
        metavar="TOOL",
        help="A tool that runs may call. Repeat it for more.",
    ),
    click.option(
        "--token-env", metavar="VARIABLE", help="The environment variable that holds its token."
    ),
    click.option(
        "--header", metavar="NAME", help="Send the token in this header, as it is. Default: Bearer."
    ),
    click.option(
        "--assume-read-only", is_flag=True, help="Also take tools that lack `readOnlyHint`."
    ),
)


def _as_arguments(
    more_tools: tuple[str, ...], address: str, token_env: str | None, **asked: Any
) -> dict[str, Any]:
    named = (*asked["tools"], *more_tools)
    tools = [one.strip() for some in named for one in some.split(",") if one]
    return {**asked, "url": address, "tools": tools, "token": secret_in(token_env, "--token-env")}


def described_in(text: str) -> dict[str, Any]:
    """Parses what would follow `connector add` into the arguments of `add_connector`."""
    parser = click.command(add_help_option=False)(_describing_options(lambda **_: None))
    try:
        return _as_arguments(**parser.make_context("", shlex.split(text)).params)
    except (click.UsageError, ValueError) as error:
        why = error.format_message() if isinstance(error, click.UsageError) else f"{error}."
        advice = f'{why} Write "NAME --url URL --tool TOOL", in quotes.'
        raise click.BadParameter(advice, param_hint="--connector") from None


@click.group()
def connector() -> None:
    """Let runs read from the organisation's own MCP servers."""


@connector.command("add")
@_describing_options
@org_option
@key_option
@with_session(server=False)
def add_connector(session: Session, **described: Any) -> None:
    """Add a connector, or replace the one of that name. At the same URL, its token stays.

    Here --url is the connector's. Skillkeep's own goes first: skillkeep --url URL connector add.
    """
    added = session.client.admin("add_connector", **_as_arguments(**described))
    lines = [
        f"{added['name']} is {'replaced' if added['replaced'] else 'added'}. Runs of skills that "
        "use connectors are offered:",
        *(f"  {t['offeredAs']}: {' '.join(t['description'].split())}" for t in added["tools"]),
    ]
    session.show(added, "\n".join(lines))
    output.warn(*added["warnings"])


@connector.command("list")
@org_option
@with_session()
def list_connectors(session: Session, org: str | None) -> None:
    """List an organisation's connectors."""
    answer = session.client.admin("list_connectors", org=org)
    rows = [
        (
            one["name"],
            one["url"],
            "yes" if one["hasToken"] else "no",
            one["promptTokens"],
            ", ".join(
                t["name"] + " (assumed read-only)" * t["assumedReadOnly"] for t in one["tools"]
            ),
        )
        for one in answer["connectors"]
    ]
    heading = ("NAME", "URL", "HAS TOKEN", "PROMPT TOKENS", "TOOLS")
    session.show(answer, output.table(heading, rows))


@connector.command("test")
@click.argument("name")
@org_option
@with_session()
def check_connector(session: Session, name: str, org: str | None) -> None:
    """Connect as a run would, and compare its tools with those that were added."""
    tested = session.client.admin("test_connector", org=org, name=name)
    lines = [
        f"{name} works." if tested["ok"] else f"{name} does not work.",
        *(f"  error: {problem}" for problem in tested["problems"]),
        *(f"  warning: {warning}" for warning in tested["warnings"]),
    ]
    session.show(tested, "\n".join(lines))
    if not tested["ok"]:
        raise click.exceptions.Exit(1)


@connector.command("remove")
@click.argument("name")
@org_option
@with_session()
def remove_connector(session: Session, name: str, org: str | None) -> None:
    """Remove a connector and its token, from the next call on."""
    removed = session.client.admin("remove_connector", org=org, name=name)
    session.show(removed, f"{name} is removed.")
