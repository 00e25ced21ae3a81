from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from skillkeep_cli import output, path_types, state
from skillkeep_cli.command import Session, options, region_option, with_session

# boto3 is slow to import, so the commands import what needs it.
if TYPE_CHECKING:
    from skillkeep_cli.backups.folder import Backup

_stack_options = options(
    click.option("--stack", metavar="NAME", help="A deployed stack. Default: the dev server."),
    region_option,
)


def _connect(session: Session, stack: str | None, region: str | None) -> dict[str, Any]:
    from skillkeep_cli import stacks

    if (stack and session.url) or (region and not stack):
        raise click.UsageError("Pass --stack, with its --region, or a dev server's --url.")
    if stack is None:
        return stacks.use_local(session.url)
    with stacks.showing_aws_errors("no_server", "Check the stack's name and your region."):
        return {"url": stacks.use_deployed(stack, region)[0]["ApiUrl"]}


@click.command()
@click.option(
    "--to", required=True, type=path_types.FOLDER, metavar="DIR", help="A new or empty folder."
)
@_stack_options
@click.option("--table", metavar="NAME", help="Read this table in place of the stack's own.")
@with_session()
def backup(
    session: Session, to: Path, stack: str | None, region: str | None, table: str | None
) -> None:
    """Copy all that a stack stores, sealed files included, using your AWS credentials.

    It has every change that was acknowledged before it began. Of two changes made meanwhile, it may
    have only the later. If the stack has lost a file, it names that skill or document, keeps the
    rest, and exits with 1.

    It needs cloudformation:DescribeStacks; dynamodb:Scan, Query and BatchGetItem on the table; and
    s3:ListBucket, ListBucketVersions, GetObject, GetObjectVersion and GetObjectTagging on the
    bucket.
    """
    from skillkeep_cli import stacks
    from skillkeep_cli.backups import folder, taking

    server = _connect(session, stack, region)
    served = state.served_folders("" if stack else server.get("url", "")).values()
    if any(map(to.expanduser().resolve().is_relative_to, served)):
        raise click.UsageError("A backup holds sealed files, so it cannot be in a served folder.")
    with (
        stacks.showing_aws_errors("registry_unavailable", "No backup was made. Try again."),
        folder.writing(to.expanduser()) as writer,
        output.progress_bar() as progress,
    ):
        closed = taking.closed_rows() if table else set()
        if table:
            stacks.use_table(table)
        made = taking.take(writer, progress, closed)
    counts, damaged = _counts(made), made.damaged
    source = server.get("url", "the stack")
    session.show(
        {"folder": str(made.folder), "createdAt": made.created_at, **counts, "damaged": damaged},
        f"Backed up {source} to {made.folder}.\n{_in_words(counts)}",
    )
    output.note("It holds sealed files and every organisation's documents. Only you can read it.")
    for path in damaged:
        output.warn(f"{path} is damaged in the store, and so in the backup.")
    if damaged:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("source", metavar="DIR", type=path_types.EXISTING_FOLDER)
@_stack_options
@with_session()
def restore(session: Session, source: Path, stack: str | None, region: str | None) -> None:
    """Check a backup, and write it into an empty stack, using your AWS credentials.

    An empty stack has never had a skill, and has no documents, no connectors and no organisation
    but `default`. Its operators' keys go on working. In a deployed stack, the key that your dev
    servers print arrives revoked.

    It needs cloudformation:DescribeStacks; dynamodb:Scan, Query, BatchGetItem, BatchWriteItem,
    PutItem, DeleteItem and ConditionCheckItem on the table; and s3:ListBucket, GetObject,
    PutObject, PutObjectTagging and DeleteObject on the bucket.
    """
    from skillkeep_cli import stacks
    from skillkeep_cli.backups import folder, restoring

    checked = folder.checked(source)
    server = _connect(session, stack, region)
    if stack:
        # Every dev server of this user prints that key, so it must not open a deployed stack.
        checked = restoring.with_key_revoked(checked, state.saved_key())
    remedy = "The restore is unfinished. Repeat it: the stack refuses every call until then."
    with stacks.showing_aws_errors("registry_unavailable", remedy), output.progress_bar() as bar:
        restoring.restore(checked, bar)
    counts, notices = _counts(checked), _notices(checked, server)
    target = server.get("url", "the stack")
    session.show(
        {"createdAt": checked.created_at, **counts, "notices": notices},
        f"Restored the backup of {checked.created_at} into {target}.\n{_in_words(counts)}",
    )
    for notice in notices:
        output.note(notice)


def _counts(backup: "Backup") -> dict[str, int]:
    kinds: Counter[str] = Counter()
    for item in backup.items:
        is_folder = item.get("isFile") == {"N": "0"}
        kinds[item["pk"]["S"].partition("#")[0]] += not is_folder
    return {
        "organisations": kinds["orgs"],
        "keys": kinds["key"],
        "skills": kinds["listed"],
        "revisions": kinds["revision"],
        "documents": kinds["data"],
        "files": len(backup.objects),
        "bytes": sum(one.size for one in backup.objects),
    }


def _in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {number:,}" for name, number in counts.items()).capitalize()


def _notices(backup: "Backup", server: dict[str, Any]) -> list[str]:
    from skillkeep_cli.backups.restoring import connectors_with_tokens, key_in, logins_with_secrets

    keys = filter(None, map(key_in, backup.items))
    notices = [
        "The backup's keys work here, and so does a key from this stack's `init` or `serve`."
    ]
    if operators := [key.id for key in keys if key.is_valid and key.has("operator")]:
        notices.append(
            f"Its operator keys are {', '.join(operators)}. "
            "End any that should not work here with `skillkeep key revoke`."
        )
    if needy := connectors_with_tokens(backup):
        notices.append(
            "A backup holds no tokens. These connectors need theirs again, from "
            f"`skillkeep connector add`: {', '.join(needy)}."
        )
    if needy := logins_with_secrets(backup):
        notices.append(
            "A backup holds no secrets. These organisations need their provider's again, from "
            f"`skillkeep org login`: {', '.join(needy)}."
        )
    notices += (
        f"warning: {path} was damaged when the backup was taken. Remove it, and store it again."
        for path in backup.damaged
    )
    if server.get("isKept") is False:
        notices.append("warning: This server has no --state, so it forgets all when it stops.")
    return notices
