"""Runs on a schedule, does for the search indexes whatever no job has done, and ends retentions.

So an index catches up and forgets in bounded time, and no reader needs a right to write.
"""

import random
import time
from collections.abc import Callable, Mapping
from functools import partial

from skillkeep import deadline, settings
from skillkeep.calls import log
from skillkeep.errors import ApiError
from skillkeep.jobs import document_purging, indexing, skill_indexing, skill_purging
from skillkeep.jobs.document_purging import ABANDONED_SECONDS
from skillkeep.limits import DAY
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import bucket, writes
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog, document_index, documents, removals, skill_index
from skillkeep.store.library.removals import Sweep


def keep_up(seconds: float) -> None:
    with deadline.after(seconds):
        # The objects first: a pointer read afterwards names each of them that is in use.
        written = bucket.write_times("index/")
        owners: dict[str, Org | None] = {
            catalog.SHARED: None,
            **{org.name: org for org in accounts.list_orgs() if not org.erasing},
        }
        rows = Rows(map(removals.sweep_row, owners))
        for library in owners:
            rows.want([*indexing.index_rows(library), *skill_indexing.index_rows(library)])
        if rows.item(removals.RESTORE_ROW):
            return
        _delete_abandoned(written, {key for library in owners for key in _in_use(rows, library)})
        stored = set(written)
        # In any order, so that a slow round and the next one work on different libraries.
        libraries = random.sample(list(owners), len(owners))
        for library in libraries:
            for task in _tasks(rows, library, owners[library], stored):
                if _attempt(task, library):
                    log.line("upkeep", org=library, outcome="ok")
        for library in libraries:
            last = rows.get(removals.sweep_row(library), Sweep)
            if last is None or time.time() >= last.due_at:
                _attempt(partial(sweep, owners[library], library, last), library)


def _in_use(rows: Rows, library: str) -> set[str]:
    of_documents = rows.get(document_index.row(library), document_index.Pointer)
    of_skills = rows.get(skill_index.row(library), skill_index.Pointer)
    return {*(of_documents.keys if of_documents else ()), *([of_skills.key] if of_skills else ())}


def _delete_abandoned(written: Mapping[str, float], in_use: set[str]) -> None:
    for key, written_at in written.items():
        if key not in in_use and time.time() > written_at + ABANDONED_SECONDS:
            bucket.delete(key)


def _tasks(
    rows: Rows, library: str, owner: Org | None, stored: set[str]
) -> list[Callable[[], None]]:
    tasks: list[Callable[[], None]] = []
    of_documents = rows.get(document_index.row(library), document_index.Pointer)
    stamp = rows.version(documents.change_marker_row(library))
    if owner and not indexing.is_up_to_date(of_documents, [stamp], stored):
        tasks.append(partial(indexing.update_index, owner))
    of_skills = rows.get(skill_index.row(library), skill_index.Pointer)
    is_lost = of_skills is not None and of_skills.key not in stored
    if is_lost or not skill_indexing.is_up_to_date(rows, library):
        tasks.append(partial(skill_indexing.update_skill_index, owner, is_lost=is_lost))
    return tasks


def _attempt(task: Callable[[], None], library: str) -> bool:
    """Runs a task and says whether it worked, so that one library's failure stops no other.

    A later round tries it again.
    """
    with bucket.noting_writes() as written:
        try:
            task()
            return True
        except Exception as error:
            if isinstance(error, ApiError) and error.code == "forbidden":
                bucket.delete_versions(written)  # The organisation was erased meanwhile.
                return False
            log.line("upkeep", org=library, outcome="failed", **log.cause_of(error))
            log.count(WorkerFailures=1)
            deadline.check()
            return False


def sweep(owner: Org | None, library: str, known: Sweep | None) -> None:
    """Purges what a library removed more than `RetentionDays` ago. It is due again in a day."""
    row, conditions = removals.sweep_row(library), removals.while_there(owner)
    # The next minute's round leaves it to this one. If this one fails, a later one goes on.
    claim = Sweep(due_at=time.time() + ABANDONED_SECONDS)
    if not writes.swap(row, known, claim, *conditions):
        return
    before = time.time() - settings.retention_days() * DAY
    of_skills = skill_purging.sweep(owner, library, before)
    of_documents = document_purging.sweep(owner, before) if owner else 0
    if of_skills or of_documents:
        log.line("retention", org=library, skills=of_skills, documents=of_documents)
    writes.swap(row, claim, Sweep(due_at=time.time() + DAY), *conditions)
