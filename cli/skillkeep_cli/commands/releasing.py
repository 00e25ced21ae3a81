"""Drafts, and what one client gets of a shared skill."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from skillkeep.text.decoding import decode
from skillkeep_cli import output
from skillkeep_cli.client import CommandError
from skillkeep_cli.command import Session, shared_option, with_session

_SKILL = click.argument("skill", metavar="SKILL|COLLECTION")
_NUMBER = click.argument("revision", metavar="[N]", required=False, type=click.IntRange(1))


@click.command()
@click.option("--shared", is_flag=True, help="Those of the shared skills.")
@with_session()
def drafts(session: Session, shared: bool) -> None:
    """List the open drafts that you have published or may release, with their findings."""
    answer = session.client.all_pages("list_drafts", shared=shared)
    lines = [line for draft in answer["drafts"] for line in _lines_of(draft)]
    session.show(answer, "\n".join(lines) or "There are no open drafts.")


def _lines_of(draft: dict[str, Any]) -> Iterator[str]:
    by = draft["keyLabel"] or draft["publishedBy"]
    note = f": {draft['note']}" if draft["note"] else ""
    yield f"{draft['path']} ({draft['mode']}, draft {draft['revision']}) by {by}{note}"
    if draft["stale"]:
        yield f"  stale: revision {draft['currentRevision']} has become current since it was made"
    if draft["changed"]:
        yield output.changed_line(draft["changed"])
    if evals := draft["evals"]:
        yield f"  evals: {evals['passed']} of {evals['total']} passed, as its publisher reports"
    yield from map(output.finding_line, draft["findings"])


@click.command()
@_SKILL
@_NUMBER
@shared_option
@click.option("--force", is_flag=True, help="Also if that undoes a revision made current since.")
@with_session()
def release(session: Session, **which: Any) -> None:
    """Make draft N current, by default the newest. For a collection, each skill's newest."""
    answer = session.client.admin("release_skill", **which)
    lines = (f"{one['path']} is at revision {one['revision']}." for one in answer["released"])
    session.show(answer, "\n".join(lines))
    output.warn(*answer["warnings"])


@click.command()
@_SKILL
@_NUMBER
@shared_option
@click.option("--note", default="", metavar="TEXT", help="Why, for its publisher.")
@with_session()
def reject(session: Session, **which: Any) -> None:
    """Close draft N, or all of a collection's drafts."""
    answer = session.client.admin("reject_skill", **which)
    lines = (f"Draft {one['revision']} of {one['path']} is rejected." for one in answer["rejected"])
    session.show(answer, "\n".join(lines) or "There is no draft of yours to reject.")
    output.warn(*answer["warnings"])


@click.command()
@click.argument("skill")
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--org", required=True, metavar="ORG", help="The client.")
@click.option("--off", is_flag=True, help="Remove its tailoring.")
@with_session()
def tailor(session: Session, skill: str, file: Path | None, org: str, off: bool) -> None:
    """Add FILE's instructions to one client's runs of a shared server skill (operators).

    They replace any earlier ones. Nobody can read them back, so keep the file.
    """
    from skillkeep.skills import credentials  # Its library is slow to import.

    if off == (file is not None):
        raise click.UsageError("Give FILE, or --off.")
    text, remark = decode(file.read_bytes()) if file else (None, "")
    if file and not (text or "").strip():
        raise CommandError("invalid_request", f"{file} has no text. {remark or ''}".strip())
    if secret := credentials.first_in(text or ""):
        kind, line = secret
        message = f"{file}:{line}: This line has a secret ({kind}). Take it out."
        raise CommandError("invalid_request", message)
    answer = session.client.admin("tailor_skill", skill=skill, org=org, text=text, off=off)
    session.show(answer, f"{skill} is {'no longer ' * off}tailored for {org}.")
    output.warn(*answer["warnings"], *filter(None, [remark]))
