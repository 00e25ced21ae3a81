import sys
from collections.abc import Iterator
from typing import Any

import click

from skillkeep_cli import output
from skillkeep_cli.command import Session, budget_options, org_option, secret_in, with_session

_org_argument = click.argument("name", metavar="ORG")


@click.group()
def org() -> None:
    """Manage organisations (operators)."""


@org.command("create")
@_org_argument
@click.option("--shared", multiple=True, metavar="PATH", help="A part of /shared that it gets.")
@with_session()
def create_org(session: Session, name: str, shared: tuple[str, ...]) -> None:
    """Take on an organisation. It gets only the shared skills that you name."""
    answer = session.client.admin("create_org", org=name, shared=shared)
    gets = ", ".join(shared) or "no shared skills until you use `org set --add-shared`"
    next_step = f"skillkeep key create --org {name} --scopes run,write,admin"
    session.show(answer, f"Created {name}, which gets {gets}.\nNext: {next_step}")
    output.warn(*answer["warnings"])


@org.command("suspend")
@_org_argument
@with_session()
def suspend_org(session: Session, name: str) -> None:
    """Refuse all of its keys, and keep its data."""
    session.show(session.client.admin("suspend_org", org=name), f"{name} is suspended.")


@org.command("resume")
@_org_argument
@with_session()
def resume_org(session: Session, name: str) -> None:
    """Lift its suspension."""
    session.show(session.client.admin("resume_org", org=name), f"{name} is active.")


@org.command("remove")
@_org_argument
@click.option("--yes", is_flag=True, help="Do not ask, even in a terminal.")
@with_session()
def remove_org(session: Session, name: str, yes: bool) -> None:
    """Erase its keys, skills, runs and documents for good. Its usage is kept."""
    if not yes and sys.stdin.isatty():
        click.confirm(f"Erase {output.harmless(name)} and all its data?", abort=True, err=True)
    report = session.client.run_job("remove_org", org=name)
    session.show(report, f"{name} is erased.")


@org.command("list")
@with_session()
def list_orgs(session: Session) -> None:
    """List organisations with their limits, pins and tailoring."""
    answer = session.client.admin("list_orgs")
    session.show(answer, _table_of(answer["orgs"]))


@org.command("set")
@_org_argument
@click.option("--runs", type=click.Choice(["on", "off"]))
@budget_options
@click.option("--tokens-per-month", type=click.IntRange(0), help="0 is no limit.")
@click.option("--max-bytes", type=click.IntRange(0), help="Documents and skills; 0 is no limit.")
@click.option(
    "--keep-days",
    type=click.IntRange(1),
    help="How long a run can be read and continued; at most 30.",
)
@click.option("--add-shared", multiple=True, metavar="PATH", help="Give it this part of /shared.")
@click.option("--remove-shared", multiple=True, metavar="PATH", help="Take this part away.")
@click.option("--shared", multiple=True, metavar="PATH", help="Give it these parts, and no others.")
@click.option("--no-shared", is_flag=True, help="Give it none of /shared.")
@click.option(
    "--pin",
    multiple=True,
    metavar="SKILL@N",
    help="Hold it on revision N of a shared skill, old or draft. With no @N, hold a skill or a "
    "collection where it is now.",
)
@click.option("--unpin", multiple=True, metavar="SKILL", help="Or a collection.")
@with_session()
def set_org(session: Session, name: str, runs: str | None, no_shared: bool, **given: Any) -> None:
    """Change its limits, the shared skills that it gets, and its pins."""
    edits = given["add_shared"] or given["remove_shared"]
    if sum(map(bool, (given["shared"], no_shared, edits))) > 1:
        raise click.UsageError(
            "Give --shared, or --no-shared, or --add-shared and --remove-shared, but not both."
        )
    given["shared"] = [] if no_shared else given["shared"] or None
    answer = session.client.admin("set_org", org=name, runs=runs and runs == "on", **given)
    session.show(answer, _table_of([answer]))
    output.warn(*answer["warnings"])


@org.command("login")
@_org_argument
@click.option("--issuer", metavar="URL", help="The OpenID Connect provider's issuer.")
@click.option("--client-id", metavar="ID", help="Skillkeep's client at that provider.")
@click.option("--secret-env", metavar="VARIABLE", help="The variable that holds its secret.")
@click.option(
    "--domain", "domains", multiple=True, metavar="DOMAIN", help="Whose addresses get in."
)
@click.option("--scopes", help="Some of read,run,propose,write,admin.")
@click.option("--path", "paths", multiple=True, metavar="PATH", help="Confine its people to this.")
@click.option("--off", is_flag=True, help="Switch it off, which signs its people out.")
@with_session()
def set_login(session: Session, name: str, off: bool, **given: Any) -> None:
    """Let its people sign in through their own OpenID Connect provider.

    A domain belongs to one organisation, and a subdomain must be named by itself. When you run it
    again, the paths stay unless you give others (--path / lifts them), and so does the secret of
    the same issuer and client.
    """
    if off and not any(given.values()):
        answer = session.client.admin("remove_login", org=name)
        session.show(answer, f"People of {name} sign in with keys only.")
        return
    if off or not all(given[option] for option in ("issuer", "client_id", "domains", "scopes")):
        raise click.UsageError("Give --issuer, --client-id, --domain and --scopes, or only --off.")
    answer = session.client.admin(
        "set_login",
        org=name,
        issuer=given["issuer"],
        clientId=given["client_id"],
        secret=secret_in(given["secret_env"], "--secret-env"),
        domains=_words(" ".join(given["domains"])),
        scopes=_words(given["scopes"]),
        paths=given["paths"] or None,
    )
    confined = f", within {', '.join(answer['paths'])}" if answer["paths"] else ""
    session.show(
        answer,
        f"Verified addresses at {', '.join(answer['domains'])} can sign in to {name}{confined}.\n"
        f"The provider must accept this redirect URI: "
        f"{session.client.url}{answer['callbackPath']}",
    )
    output.warn(*answer["warnings"])


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _table_of(orgs: list[dict[str, Any]]) -> str:
    limits = ("runsPerMinute", "tokensPerDay", "maxSeconds", "maxTokens", "maxSteps", "keepDays")
    rows = [
        (
            one["name"],
            "erasing" if one["erasing"] else "suspended" if one["suspended"] else "active",
            "on" if one["runs"] else "off",
            *(one[limit] for limit in limits),
            *(one[limit] or "no limit" for limit in ("tokensPerMonth", "maxBytes")),
            " ".join(one["shared"]) or "none",
        )
        for one in orgs
    ]
    heading = ("ORG", "STATE", "RUNS", "RUNS/MIN", "TOKENS/DAY", "SECONDS", "TOKENS", "STEPS")
    table = output.table((*heading, "KEEP DAYS", "TOKENS/MONTH", "BYTES", "SHARED"), rows)
    return "\n".join([table, *(line for one in orgs for line in _own_versions(one))])


def _own_versions(org: dict[str, Any]) -> Iterator[str]:
    for pin in org["pins"]:
        current = pin["currentRevision"]
        state = {
            "current": "the current one",
            "behind": f"behind {current}",
            "ahead": f"ahead of {current}" if current else "which is not released",
            "lapsed": "which no longer applies",
        }[pin["state"]]
        yield f"{org['name']} is pinned on {pin['path']}@{pin['revision']}, {state}."
    yield from (f"{org['name']} has {name} tailored." for name in org["tailored"])


@click.group()
def key() -> None:
    """Manage keys."""


@key.command("create")
@org_option
@click.option("--scopes", required=True, help="Some of read,run,propose,write,admin,operator.")
@click.option("--path", "paths", multiple=True, metavar="PATH", help="Confine the key to this.")
@click.option(
    "--write-path",
    "writePaths",
    multiple=True,
    metavar="PATH",
    help="Confine its changes to this, and not its reads.",
)
@click.option(
    "--expires",
    "expiresDays",
    metavar="DAYS",
    type=click.FloatRange(0, 36_500, min_open=True),
    help="Default: never. No key outlasts the one that makes it.",
)
@click.option("--label", default="", metavar="TEXT", help="Whose it is, for usage and revisions.")
@with_session()
def create_key(session: Session, scopes: str, **asked: Any) -> None:
    """Make a key. It is shown only this once."""
    made = session.client.admin("create_key", scopes=_words(scopes), **asked)
    session.show(made, made["key"])
    output.note(f"Key {made['id']} is shown only this once.")
    output.warn(*made["warnings"])


@key.command("list")
@org_option
@with_session()
def list_keys(session: Session, org: str | None) -> None:
    """List an organisation's keys, invited people, and the connections of both."""
    answer = session.client.admin("list_keys", org=org)
    rows = [
        (
            one["id"],
            one["kind"],
            ",".join(one["scopes"]),
            _paths_of(one),
            one["createdAt"],
            _end_of(one) + _terms_of(one.get("invitation")),
            one["label"],
        )
        for one in answer["keys"]
    ]
    heading = ("ID", "KIND", "SCOPES", "PATHS", "CREATED", "ENDS", "LABEL")
    session.show(answer, output.table(heading, rows))


def _paths_of(key: dict[str, Any]) -> str:
    changes = f" (changes {' '.join(key['writePaths'])})" if key["writePaths"] else ""
    return (" ".join(key["paths"]) or "/") + changes


def _end_of(key: dict[str, Any]) -> str:
    if key["revoked"]:
        return "revoked"
    if key["kind"] == "connection" and not key["active"]:
        return "ended"
    return str(key["expiresAt"] or ("when idle" if key["kind"] == "connection" else "never"))


def _terms_of(invitation: dict[str, Any] | None) -> str:
    if invitation is None:
        return ""
    left = f", {invitation['runsLeft']} run(s) left" if invitation["runs"] else ""
    return f" ({invitation['state']}{left})"


@key.command("revoke")
@click.argument("key_id")
@with_session()
def revoke_key(session: Session, key_id: str) -> None:
    """Revoke a key with its connections, or one connection, from its next call on."""
    session.show(session.client.admin("revoke_key", keyId=key_id), f"{key_id} is revoked.")
