"""`login`, `logout`, `sync`, and the `mcp` that agents start."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from skillkeep_cli import output
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import Session, with_session
from skillkeep_cli.laptop import agents, bridge, browser, syncing
from skillkeep_cli.laptop import login as logins
from skillkeep_cli.laptop.agents import AGENTS, Agent
from skillkeep_cli.pulling.lock import LOCK_FILE


def _address(written: str) -> str:
    """Takes the server's address also as it is copied from a browser or an agent's settings."""
    text = written.strip()
    parts = urlsplit(text if "://" in text else f"https://{text}")
    is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost")
    if not (parts.hostname and (is_local or parts.scheme == "https")) or "@" in parts.netloc:
        raise click.BadParameter("give the server's address, which begins with https://")
    base = parts.path.partition("/console")[0].rstrip("/").removesuffix("/mcp")
    return f"{parts.scheme}://{parts.netloc.lower()}{base}"


@click.command()
@click.argument("address", metavar="URL", type=_address)
@click.option("--key", "given", metavar="KEY", help="Use this key. With -, it is asked for.")
@with_session(server=False)
def login(session: Session, address: str, given: str | None) -> None:
    """Sign in to a server through the browser, or with a key, and remember it.

    A sign-in through the browser can read and run skills, and change nothing.
    """
    key = click.prompt("Key", hide_input=True, err=True) if given == "-" else given or session.key
    new = logins.Login(url=address, secret=key.strip()) if key else browser.sign_in(address)
    me = Client.with_a_key(address, new.secret).admin("whoami")
    with suppress(CommandError):  # The earlier server may be gone.
        if old := logins.read(logins.usual_file()):
            logins.end(old)
    logins.save(logins.usual_file(), new)
    said = f"Signed in to {me['key']['org']} at {address}.\nNext: skillkeep sync --connect"
    session.show({"url": address, "key": me["key"]}, said)


@click.command()
@with_session(server=False)
def logout(session: Session) -> None:
    """End the sign-in, or forget the key. The skills that `sync` wrote stay."""
    old, file = None, logins.usual_file()
    try:
        if old := logins.read(file):
            logins.end(old)
    except CommandError as error:
        output.warn(f"The sign-in is forgotten here, but could not be ended there. {error}")
    file.unlink(missing_ok=True)
    session.show({"url": old and old.url}, f"Signed out of {old.url}." if old else "Not signed in.")


@click.command()
@click.option(
    "--agent",
    "names",
    multiple=True,
    type=click.Choice(list(AGENTS), case_sensitive=False),
    help="Default: each whose folder is in your home.",
)
@click.option("--project", is_flag=True, help="Write into the current repository.")
@click.option("--connect", is_flag=True, help="Also register the MCP server with each agent.")
@click.option("--locked", is_flag=True, help="Install exactly the revisions in skillkeep.lock.")
@with_session()
def sync(
    session: Session, names: tuple[str, ...], project: bool, connect: bool, locked: bool
) -> None:
    """Bring your agents' skills up to date.

    Local skills are copied, and your edits are kept as by `pull --update`. A server skill becomes a
    small SKILL.md that says to call run_skill. What is no longer offered is taken away, and an
    edited copy is set aside. Skills that `sync` did not write are never touched.
    """
    root, client = _repository() if project else None, session.client_of_the_login
    chosen = [AGENTS[name] for name in dict.fromkeys(names)] or _found(root, is_locked=locked)
    remembered = logins.read(logins.usual_file())
    if connect and not (remembered and remembered.url == client.url):
        message = f"Agents connect through your sign-in. Run `skillkeep login {client.url}` first."
        raise CommandError("unauthorized", message)
    offer, reports = syncing.Offer(client), []
    for agent in chosen:
        folder = root / agent.project_skills if root else agent.home / "skills"
        report: dict[str, Any] = {"agent": agent.name, "folder": str(folder)}
        try:
            report["skills"] = syncing.sync(offer, folder, is_locked=locked)
            report |= _connected(agent) if connect else {}
        except (CommandError, OSError) as error:  # One agent's trouble stops no other.
            code = error.code if isinstance(error, CommandError) else "file_error"
            if code in syncing.FATAL:
                raise
            report = {"skills": [], **report, "error": code, "message": str(error)}
        reports.append(report)
    failed = [one for report in reports for one in (report, *report["skills"]) if "error" in one]
    if not (failed and session.as_json):
        session.show({"agents": reports}, "\n".join(line for r in reports for line in _lines(r)))
    if failed:
        message = "\n".join(dict.fromkeys(one["message"] for one in failed))
        raise CommandError(failed[0]["error"], message, agents=reports)


def _repository() -> Path:
    here = Path.cwd()
    return next((one for one in (here, *here.parents) if (one / ".git").exists()), here)


def _found(root: Path | None, *, is_locked: bool) -> list[Agent]:
    if root and is_locked:
        found = [a for a in AGENTS.values() if (root / a.project_skills / LOCK_FILE).exists()]
    else:
        found = [agent for agent in AGENTS.values() if agent.home.is_dir()]
    if not found:
        what = "lock file was found in this repository" if root and is_locked else "agent was found"
        raise CommandError("not_found", f"No {what}. Name an agent with --agent.")
    return found


def _connected(agent: Agent) -> dict[str, str]:
    # With the file's own path, since an agent may not pass the environment on.
    command = [sys.executable, "-P", "-m", agents.MODULE, "mcp", str(logins.usual_file())]
    return {"mcp": agents.connect(agent, command)}


def _lines(report: dict[str, Any]) -> list[str]:
    changes = [
        f"  {one['status']:<8}  {one['name']}"
        + (f" (revision {one['revision']})" if "revision" in one else "")
        + (f". {one['message']}" if "message" in one and "error" not in one else "")
        for one in report["skills"]
    ]
    is_current = not (changes or "error" in report)
    facts = [report["folder"] + " is up to date" * is_current, report.get("mcp")]
    return [f"{report['agent']}: {', '.join(filter(None, facts))}", *changes]


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@with_session(server=False, json=False)
def mcp(_session: Session, file: Path | None) -> None:
    """Serve MCP on standard input and output, for an agent, through your sign-in.

    FILE is where `login` keeps that. `sync --connect` registers this command.
    """
    if (client := logins.client_of(file or logins.usual_file())) is None:
        raise CommandError("unauthorized", "You are not signed in. Run `skillkeep login URL`.")
    bridge.relay(client)
