"""The rows that follow from a library's skills and documents: listings, folders and counts.

Every change keeps them in step. A backup makes them anew, because it reads no two rows at the
same moment.
"""

from collections import Counter
from collections.abc import Iterator

from skillkeep.store.accounts import storage
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import Item, Record
from skillkeep.store.aws.writes import Write
from skillkeep.store.library import catalog, documents, revisions
from skillkeep.store.library.catalog import Skill
from skillkeep.store.library.documents import Document
from skillkeep.store.library.revisions import McpEntry
from skillkeep.text import paths


class ClashError(Exception):
    """One path would be both a folder and a skill or document."""


def items(library: str, skills: list[tuple[Skill, McpEntry]], stored: list[Document]) -> list[Item]:
    live = [(skill, entry) for skill, entry in skills if skill.is_live]
    made = [*_of_skills(library, live), *_of_documents(library, stored)]
    made += (write for skill, _ in skills for write in revisions.queued(skill))
    if skills:
        made.append(writes.put(catalog.change_marker_row(library), Record()))
    size = sum(skill.current.size for skill, _ in live) + sum(one.size for one in stored)
    if size and library != catalog.SHARED:
        made.append(writes.put(storage.row(library), Record(), stored=size))
    return [write.action["Item"] for write in made]


def _of_skills(library: str, live: list[tuple[Skill, McpEntry]]) -> Iterator[Write]:
    counts = Counter(folder for skill, _ in live for folder in paths.ancestors(skill.path))
    for skill, entry in live:
        if skill.path in counts:
            raise ClashError
        yield from revisions.listings(skill, entry)
        yield writes.put(catalog.collection_row(library, skill.path), Record(), claimed=True)
    for folder, count in counts.items():
        row = catalog.collection_row(library, folder)
        yield writes.put(row, Record(), folder=folder, skills=count)


def _of_documents(org: str, stored: list[Document]) -> Iterator[Write]:
    files = {one.path for one in stored if one.facts}
    folders = {folder for one in stored for folder in paths.ancestors(one.path)[:-1]}
    if files & folders:
        raise ClashError
    for path in folders - {one.path for one in stored}:
        yield writes.put(documents.document_row(org, path), Document(org=org, path=path))
    if stored:
        yield writes.put(documents.count_row(org), Record(), files=len(files))
        yield writes.put(documents.change_marker_row(org), Record())
