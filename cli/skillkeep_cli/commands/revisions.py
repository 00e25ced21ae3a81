import difflib
from collections.abc import Iterator
from typing import Any

import click

from skillkeep.text.decoding import decode
from skillkeep_cli import output
from skillkeep_cli.client import Client
from skillkeep_cli.command import Function, Session, shared_option, with_session


def _skill_command(function: Function) -> click.Command:
    return click.command()(click.argument("skill")(shared_option(with_session()(function))))


@_skill_command
def revisions(session: Session, **which: Any) -> None:
    """List a skill's revisions."""
    answer = session.client.admin("list_revisions", **which)
    rows = [
        (
            f"{r['revision']}{' *' if r['current'] else ''}",
            r["state"],
            r["mode"],
            r["publishedAt"],
            r["publishedBy"],
            r["keyLabel"],
            r["commit"][:12],
            " ".join(filter(None, [r["note"], _rejection_of(r)])),
        )
        for r in answer["revisions"]
    ]
    heading = ("REVISION", "STATE", "MODE", "PUBLISHED", "BY KEY", "LABEL", "COMMIT", "NOTE")
    session.show(answer, output.table(heading, rows))


def _rejection_of(revision: dict[str, Any]) -> str:
    why = f": {revision['rejection']}" if revision["rejection"] else ""
    return f"(rejected by {revision['rejectedBy']}{why})" if revision["rejectedBy"] else ""


@_skill_command
@click.argument("revision", metavar="N", type=click.IntRange(1))
def rollback(session: Session, **which: Any) -> None:
    """Make revision N the current one."""
    skill = session.client.admin("rollback_skill", **which)
    session.show(skill, f"{skill['path']} is at revision {skill['revision']}.")
    output.warn(*skill["warnings"])


@_skill_command
def suspend(session: Session, **which: Any) -> None:
    """Stop a skill from being read or run."""
    skill = session.client.admin("suspend_skill", **which)
    session.show(skill, f"{skill['path']} is suspended.")


@_skill_command
def resume(session: Session, **which: Any) -> None:
    """Lift a skill's suspension.

    A suspension by a key with `admin` or `operator` needs such a key, also after a removal.
    """
    skill = session.client.admin("resume_skill", **which)
    session.show(skill, f"{skill['path']} is available.")


@_skill_command
@click.option("--purge", is_flag=True, help="Delete its files now and for good. Also if removed.")
def remove(session: Session, **which: Any) -> None:
    """Remove a skill. Its files are kept for the retention period, so that it can be restored."""
    skill = session.client.admin("remove_skill", **which)
    outlook = "`skillkeep restore-skill` brings it back."
    if job := skill.pop("purgeJob"):
        skill |= session.client.finish(job)
        outlook = "Its files are deleted for good."
    session.show(skill, f"{skill['path']} is removed. {outlook}")
    if linking := skill["linkedFrom"]:
        output.warn(f"These skills link to it, and now lack a part: {', '.join(linking)}")


@_skill_command
def restore_skill(session: Session, **which: Any) -> None:
    """Bring back a removed or pruned skill, with its revisions, unless it has been purged.

    It also fails if the name has been published again.
    """
    skill = session.client.admin("restore_skill", **which)
    state = "" if skill["available"] else ", and still suspended or unreleased"
    session.show(skill, f"{skill['path']} is back at revision {skill['revision']}{state}.")


@_skill_command
@click.argument("old", metavar="[N", required=False, type=click.IntRange(1))
@click.argument("new", metavar="[M]]", required=False, type=click.IntRange(1))
def diff(session: Session, **which: Any) -> None:
    """Show what changed from revision N to M: by default the current one, and the one it replaced.

    A draft that is named alone is compared with the current revision. For a server skill it shows
    only how many files changed, and which options.
    """
    answer = session.client.admin("diff_skill", **which)
    for file in answer.get("files", []):
        lines = [f"{file['change']}: {file['path']}"]
        if not answer["suspended"]:
            lines += _diff_lines(session.client, file, answer["old"], answer["new"])
        file["diff"] = "\n".join(lines)
    if answer.pop("suspended") and answer.get("files"):
        output.note("The skill is suspended, so its lines cannot be read.")
    counts = ", ".join(f"{answer[how]} {how}" for how in ("added", "changed", "removed"))
    since = f"from revision {answer['old']} to" if answer["old"] else "of revision"
    summary = f"Files {since} {answer['new']}: {counts}"
    if options := answer.get("options"):
        summary += "\nOptions: " + ", ".join(f"{name} ({how})" for name, how in options.items())
    session.show(answer, "\n".join([*(file["diff"] for file in answer.get("files", [])), summary]))


def _diff_lines(client: Client, file: dict[str, str], old: int, new: int) -> Iterator[str]:
    path, change = file["path"], file["change"]
    before = "" if change == "added" else decode(client.download(file["uuid"], old)).text
    after = "" if change == "removed" else decode(client.download(file["uuid"], new)).text
    if before is not None and after is not None:
        names = f"{old}/{path}", f"{new}/{path}"
        yield from difflib.unified_diff(
            before.splitlines(), after.splitlines(), *names, lineterm=""
        )
