"""Reads a whole stack while it is being written to.

A scan of the table is no snapshot, and waiting for a quiet moment might take for ever. So each
skill and document is taken whole, as it was at some moment of the backup, and the rows that follow
from them are made anew.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import partial
from itertools import count

from botocore.exceptions import ClientError

from skillkeep.errors import ApiError
from skillkeep.store import kinds
from skillkeep.store.accounts import accounts, tailoring
from skillkeep.store.aws import bucket, table, writes
from skillkeep.store.aws.clients import error_code
from skillkeep.store.aws.table import Item, Key, Rows
from skillkeep.store.library import (
    catalog,
    derived,
    documents,
    files,
    removals,
    revisions,
)
from skillkeep.store.library.catalog import PastRevision, Skill
from skillkeep.store.library.documents import Document
from skillkeep.store.library.revisions import McpEntry
from skillkeep.store.runs import conversations
from skillkeep.store.runs.conversations import Conversation
from skillkeep.store.runs.runs import Run, run_row
from skillkeep.threads import side_by_side
from skillkeep_cli.backups import copying
from skillkeep_cli.backups.copying import Copy
from skillkeep_cli.backups.folder import Backup, Writer
from skillkeep_cli.client import CommandError, Progress

_TRIES = 5
# These are copied by their rows, are made anew by a restore, or are jobs' reports.
_NOT_LISTED = {*files.AREAS, tailoring.AREA, "data", "index", "jobs"}


class _OvertakenError(Exception):
    """An organisation was being removed meanwhile."""


def closed_rows() -> set[Key]:
    """Returns the rows of the stack's server skills, removed ones too, and of its revoked keys."""
    try:
        orgs = [org.name for org in accounts.list_orgs()]
    except ApiError as error:
        cause = error.__cause__
        if isinstance(cause, ClientError) and error_code(cause) == "ResourceNotFoundException":
            return set()  # The table is lost, which may be why another is being read.
        raise
    skills = (one for library in (catalog.SHARED, *orgs) for one in revisions.pointers(library))
    keys = (key for org in orgs for key in accounts.list_keys(org))
    return {
        *(catalog.skill_row(one.library, one.row) for one in skills if one.mode == "server"),
        *(accounts.key_row(key.id) for key in keys if key.revoked),
    }


def as_closed(item: Item) -> Item:
    """Returns a skill's pointer as a server skill's, or a key as revoked."""
    row = table.key_of(item)
    if row == accounts.key_row(row[1]):
        write = writes.put(row, table.record_in(item, accounts.ApiKey).changed(revoked=True))
    else:
        write = writes.put(row, table.record_in(item, Skill).changed(mode="server"))
    return dict(write.action["Item"])


def take(writer: Writer, progress: Progress, closed: Container[Key] = ()) -> Backup:
    """Takes a backup. The `closed` rows stay sealed or revoked, even if the table is older."""
    if Rows().item(removals.RESTORE_ROW):
        raise CommandError("conflict", "A restore into this stack is unfinished. Repeat it first.")
    for _ in range(_TRIES):
        with suppress(_OvertakenError, derived.ClashError):
            return _try(writer, progress, closed)
    message = f"Organisations were removed, or paths reused, during {_TRIES} tries. Try again."
    raise CommandError("conflict", message)


def _try(writer: Writer, progress: Progress, closed: Container[Key]) -> Backup:
    orgs = _organisations()
    # Read twice, so that a document that is being moved is seen in one place at least.
    early = [item for org in orgs for item in table.query(documents.hashed_row(org, "")[0])]
    scanned = {table.key_of(item): item for item in (*early, *table.scan())}
    others = [
        key for area in bucket.areas() - _NOT_LISTED for key in bucket.write_times(f"{area}/")
    ]
    present = {name for name, (_, is_erasing, _) in orgs.items() if not is_erasing}

    items: list[Item] = []
    tasks: list[Callable[[], Copy]] = [partial(copying.of_others, writer, key) for key in others]
    for key, item in scanned.items():
        kind = kinds.kind_of(key)
        # An organisation may be newer than the backup. One that is being erased needs a few rows.
        owners = present if kind.erasure == "deleted" else orgs
        if (org := kinds.org_of(key)) and org not in owners:
            continue
        match kind.backup:
            case "with files" if kind.partition == "skill":
                tasks.append(partial(copying.of_skill, writer, item, scanned))
            case "with files":
                tasks.append(partial(copying.of_document, writer, item))
            case "settled":
                items.append(_without_reserved_tokens(item))
            case "if ended" if kind.partition == "conversation":
                items += _without_unended_runs(table.record_in(item, Conversation), scanned)
            case "if ended" if table.record_in(item, Run).outcome:
                items.append(item)
            case "copied":
                items.append(item)
        if org in present and key == accounts.org_row(org):
            record = table.record_in(item, accounts.Org)
            tasks += [partial(copying.of_tailoring, writer, record)] * bool(record.tailored)
    copies = _carry_out(tasks, progress)
    if not orgs.items() <= _organisations().items():
        raise _OvertakenError
    for some in (items, *(copy.items for copy in copies)):
        some[:] = [as_closed(item) if table.key_of(item) in closed else item for item in some]

    items += (*(item for copy in copies for item in copy.items), *_derived_from(copies))
    # By key, since skills may share an archive of libraries.
    objects = {one.key: one for copy in copies for one in copy.objects}.values()
    damaged = sorted(path for copy in copies for path in copy.damaged)
    return writer.finish(sorted(items, key=table.key_of), sorted(objects), damaged)


def _organisations() -> dict[str, tuple[str, bool, list[Item]]]:
    """Returns, by name, what must not change about an organisation during a backup.

    An erasure moves the usage to other rows, where a scan could miss it or see it twice.
    """
    return {
        org.name: (
            org.identity,
            org.erasing,
            list(table.query(f"usage#{org.name}")) if org.erasing else [],
        )
        for org in accounts.list_orgs()
    }


def _without_reserved_tokens(quota: Item) -> Item:
    """Gives back the tokens that runs in progress hold, since a backup leaves those runs out."""
    reserved = table.counter_in(quota, "reserved")
    spent = table.counter_in(quota, "spent") - reserved
    return quota | {"spent": {"N": str(spent)}, "reserved": {"N": "0"}} if reserved else quota


def _without_unended_runs(conversation: Conversation, scanned: dict[Key, Item]) -> list[Item]:
    """Returns a conversation's rows, as of the last of its runs that the backup has."""
    for count_before, run_id in reversed(list(enumerate(conversation.run_ids))):
        item = scanned.get(run_row(conversation.org, run_id))
        run = table.record_in(item, Run) if item else None
        if run and run.outcome and run.conversation_id == conversation.id:
            shortened = conversation.ending_in(conversation.run_ids[:count_before], run)
            return [write.action["Item"] for write in conversations.replacing(None, shortened)]
    return []


def _carry_out(tasks: list[Callable[[], Copy]], progress: Progress) -> list[Copy]:
    done = count(1)

    def carry_out(task: Callable[[], Copy]) -> Copy:
        copy = task()
        progress("Copying", next(done), len(tasks))
        return copy

    return side_by_side(carry_out, tasks)


def _derived_from(copies: list[Copy]) -> Iterator[Item]:
    skills: dict[str, list[tuple[Skill, McpEntry]]] = defaultdict(list)
    stored: dict[str, list[Document]] = defaultdict(list)
    for first, *others in (copy.items for copy in copies if copy.items):
        kind, _, library = table.key_of(first)[0].partition("#")
        if kind == "data":
            stored[library].append(table.record_in(first, Document))
        elif not (skill := table.record_in(first, Skill)).removed:
            past = (table.record_in(item, PastRevision) for item in others)
            entries = {one.revision.number: one.entry for one in past}
            skills[library].append((skill, entries.get(skill.current.number)))
    for library in {*skills, *stored}:
        yield from derived.items(library, skills[library], stored[library])
