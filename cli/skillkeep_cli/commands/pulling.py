from pathlib import Path

import click

from skillkeep.text import paths
from skillkeep_cli import output, path_types
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import Session, with_session
from skillkeep_cli.pulling.choosing import EVERYTHING, Choice
from skillkeep_cli.pulling.folder import taken_over
from skillkeep_cli.pulling.lock import LOCK_FILE, Lock
from skillkeep_cli.pulling.puller import Puller


@click.command()
@click.argument("skills", metavar="[SKILL | COLLECTION]...", nargs=-1)
@click.option(
    "--to",
    required=True,
    type=path_types.FOLDER,
    help="An agent's skills folder, such as ~/.claude/skills.",
)
@click.option("--all", "everything", is_flag=True, help="Every local skill that the key can read.")
@click.option("--update", is_flag=True, help="Bring what has changed, and keep your edits.")
@click.option("--force", is_flag=True, help="Replace your edits. Files that you added stay.")
@with_session()
def pull(
    session: Session, skills: tuple[str, ...], to: Path, everything: bool, update: bool, force: bool
) -> None:
    """Copy local skills, and those that they link to, into a folder, byte for byte.

    The folder's skillkeep.lock records the revisions and checksums. A skill's folder that is
    already there is left alone, and the exit code is 1.

    With --update, a file that only the server changed follows the server, and one that you changed
    stays. If both did, the server's version is saved as FILE.skillkeep-REVISION and the exit code
    is 1. Merge and delete that before you publish. A removed skill goes unless you have edited it.
    A suspended one goes until it is resumed, and an edited copy moves to a hidden folder.

    An interruption leaves each skill either old or new. Two pulls into one folder take turns,
    except on Windows.
    """
    to = to.expanduser()
    if not (skills or everything or (update and (to / LOCK_FILE).exists())):
        raise click.UsageError(
            f"Name a skill or a collection, or pass --all. --update alone needs {to / LOCK_FILE}."
        )
    with taken_over(to):
        lock = Lock.read(to)
        choice = _chosen(session.client, lock, skills, everything=everything, update=update)
        pulled = list(Puller(session.client, to, lock, update, force).pull(choice))
    output.warn(*dict.fromkeys(choice.notes))
    failed = [one for one in pulled if "error" in one]
    lines = [
        f"{one['status']:<9}  {one['name']} (revision {one['revision']}) in {one['folder']}"
        + (f". {one['message']}" if "message" in one and "error" not in one else "")
        for one in pulled
    ]
    if not (failed and session.as_json):
        session.show({"skills": pulled}, "\n".join(lines) or "There is no local skill to pull.")
    if failed:
        message = "\n".join(one["message"] for one in failed)
        raise CommandError(failed[0]["error"], message, skills=pulled)


def _chosen(
    client: Client, lock: Lock, ids: tuple[str, ...], *, everything: bool, update: bool
) -> Choice:
    pulled = {name: one for name, one in lock.skills.items() if not one.stub}
    held = {id_: one.revision for name, one in pulled.items() for id_ in (name, one.path, one.uuid)}
    choice = Choice(client, held)
    for id_ in ids:
        choice.add_named(id_, {one.uuid for one in lock.skills.values() if update})
    if everything:
        choice.add_collection(EVERYTHING, is_named=True)
    if update:
        choice.add_pulled(
            {
                name: one.uuid
                for name, one in pulled.items()
                if everything or not ids or paths.is_within_any(one.path, choice.collections)
            }
        )
        for collection in () if ids else lock.collections:
            choice.add_collection(collection, is_named=False)
    choice.add_linked()
    return choice
