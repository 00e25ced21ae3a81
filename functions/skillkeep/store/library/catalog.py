"""The skills of a library: an organisation's own, or the operator's shared ones."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, TypeVar

from skillkeep import limits
from skillkeep.errors import not_found
from skillkeep.skills.facts import EvalResult, PublishFacts
from skillkeep.skills.manifest import Frozen, Mode
from skillkeep.skills.summary import SkillSummary
from skillkeep.store.aws import cache, table
from skillkeep.store.aws.table import Key, Record, Rows
from skillkeep.text import paths, uuids

# No organisation's name has an underscore.
SHARED = "_shared"


def root_of(library: str) -> str:
    return "/shared" if library == SHARED else "/skills"


class Revision(Frozen):
    number: int
    digest: str
    sealed: bool
    description: str
    argument_hint: str | None = None
    # What SKILL.md and the list of files take in a prompt, for admission without reading them.
    tokens: int
    published_at: float
    published_by: str
    # Release 1.0 stored none of the rest. The rows of the siblings that its files link to:
    links: list[str] | None = None
    sealed_words: int | None = None
    # The label of the key that published it.
    publisher: str = ""
    note: str = ""
    repository: str = ""
    commit: str = ""
    size: int = 0
    # Whether it has `allow-secrets`, which is all that a local skill has to keep.
    allows_secrets: bool = False
    # Whether its runs are offered the organisation's connectors.
    connectors: bool = False
    # What its author tells callers of the method. Without it, that is the description.
    about: str | None = None
    # Whether a model checks that its answers do not disclose it.
    review: bool = True
    # What its publish said of `run_python`. Its front matter has a say too.
    python: bool | None = None
    # The SHA-256 digest of the archive of its own libraries, if it has any. `size` includes it.
    libraries: str = ""
    # `disable-model-invocation`: only a person is to choose it.
    is_manual: bool = False
    # If its publisher could change only a part of its collection: the paths of that part.
    reach: list[str] | None = None

    @property
    def public_text(self) -> str:
        return self.about or self.description

    @property
    def content(self) -> object:
        """What two revisions have in common if neither would change anything for the other."""
        return (
            (self.sealed, self.digest, self.is_manual),
            self.connectors,
            self.about,
            self.review,
            self.python,
        )


class Skill(Record):
    """The pointer to the current revision. It outlives a removal, to keep mode and numbering."""

    library: str
    name: str
    collection: str
    mode: Mode
    current: Revision
    first_revision: int
    last_revision: int
    # The share of its sealed text that may leave for one organisation.
    allowance: float = limits.ALLOWANCE
    # The repository that it last came from, also if a folder has been published since.
    repository: str = ""
    suspended: bool = False
    # Then only a key with `admin` or `operator` lifts it, and it outlasts a removal.
    suspended_by_admin: bool = False
    removed: bool = False
    # Raised before files of this name are deleted, so that a publisher notices.
    purges: int = 0
    # Raised by a rollback, and by a revision that takes a permission away. A conversation that
    # has not seen this count goes on with the current revision.
    recalls: int = 0
    # The numbers of the revisions that await a release, and of those that never got one.
    drafts: list[int] = []
    closed_drafts: list[int] = []
    # It has only drafts, so it has no path yet, and `current` is just the newest of them.
    is_unreleased: bool = False

    @property
    def is_live(self) -> bool:
        return not (self.removed or self.is_unreleased)

    @property
    def numbers(self) -> range:
        return range(self.first_revision, self.last_revision + 1)

    def is_released(self, number: int) -> bool:
        return number not in self.drafts and number not in self.closed_drafts

    @property
    def path(self) -> str:
        return paths.join(root_of(self.library), self.collection, self.name)

    @property
    def row(self) -> str:
        return uuids.row_hash(self.library, self.name)

    def inner(self, path: str) -> str:
        """Makes an absolute path relative to the skill's folder, which is itself empty."""
        return path[len(self.path) + 1 :]

    def uuid(self, inner_path: str = "") -> str:
        kind = uuids.Kind.SHARED_SKILL if self.library == SHARED else uuids.Kind.OWN_SKILL
        return uuids.compose(kind, self.row, inner_path)


class ListEntry(Record):
    """A copy of a skill's pointer, in name order, for listing."""

    skill: Skill

    @cached_property
    def summary(self) -> SkillSummary:
        skill = self.skill
        summary: SkillSummary = {
            "name": skill.name,
            "description": skill.current.description,
            "mode": skill.mode,
            "revision": skill.current.number,
            "available": not skill.suspended,
            "uuid": skill.uuid(),
            "path": skill.path,
        }
        if hint := skill.current.argument_hint:
            summary["argumentHint"] = hint
        if skill.current.is_manual:
            summary["disableModelInvocation"] = True
        return summary


class McpListEntry(ListEntry):
    """The same with its MCP entry, in rows of their own because entries are large."""

    entry: dict[str, Any] | None = None


class Draft(Frozen):
    author: str
    # The revision that was current when it was made.
    base: int | None
    # For the pointer, once it is released. None keeps the pointer's.
    allowance: float | None = None
    evals: EvalResult | None = None


class Closing(Frozen):
    # A draft is superseded when a later one of the same person is released.
    state: Literal["rejected", "superseded"]
    by: str = ""
    note: str = ""


class PastRevision(Record):
    revision: Revision
    entry: dict[str, Any] | None = None
    # Here and not in the revision, which every listing copies.
    facts: PublishFacts | None = None
    # If it began as a draft.
    draft: Draft | None = None
    closing: Closing | None = None
    # The revision that was current until this one first was. Earlier releases did not store it.
    replaced: int | None = None


L = TypeVar("L", bound=ListEntry)


def skill_row(library: str, row: str) -> Key:
    return f"skill#{library}", row


def named_row(library: str, name: str) -> Key:
    return skill_row(library, uuids.row_hash(library, name))


def revision_row(library: str, row: str, number: int) -> Key:
    return f"revision#{library}", f"{row}#{number:010}"


def list_entry_row(library: str, name: str) -> Key:
    return f"listed#{library}", name


def mcp_entry_row(library: str, name: str) -> Key:
    return f"offered#{library}", name


def queue_row(library: str, name: str) -> Key:
    """Returns the row that lists a skill while it has open drafts."""
    return f"queued#{library}", name


def folder_row(library: str, row: str) -> Key:
    """Returns the row of a collection's count of skills, or of a skill's claim on its path."""
    return f"folder#{library}", row


def change_marker_row(library: str) -> Key:
    """Returns the row that every change to the library rewrites. Listings are cached by it."""
    return f"stamp#{library}", "skills"


def skill_at(rows: Rows, key: Key) -> Skill | None:
    skill = rows.get(key, Skill)
    return skill if skill and skill.is_live else None


def collection_path(rows: Rows, key: Key) -> str | None:
    item = rows.item(key)
    return table.text_in(item, "folder") if item and table.counter_in(item, "skills") else None


def is_skill_folder(rows: Rows, key: Key) -> bool:
    return "claimed" in (rows.item(key) or {})


def is_taken(rows: Rows, key: Key) -> bool:
    """Says whether a skill or a collection has this folder's path."""
    return is_skill_folder(rows, key) or collection_path(rows, key) is not None


def collection_row(library: str, path: str) -> Key:
    return folder_row(library, uuids.row_hash(library, path))


def skills_around(rows: Rows, skill: Skill) -> int:
    """Counts the skills in the skill's collection or below, itself included."""
    row = collection_row(skill.library, paths.parent(skill.path))
    return table.counter_in(rows.item(row), "skills")


def collection_uuid(library: str, path: str) -> str:
    kind = uuids.Kind.SHARED_COLLECTION if library == SHARED else uuids.Kind.OWN_COLLECTION
    return uuids.compose(kind, uuids.row_hash(library, path))


def past_revision(rows: Rows, skill: Skill, number: int) -> PastRevision | None:
    if number not in skill.numbers:
        return None
    return rows.get(revision_row(skill.library, skill.row, number), PastRevision)


def require_revision(rows: Rows, skill: Skill, number: int) -> PastRevision:
    if past := past_revision(rows, skill, number):
        return past
    raise not_found(f"The skill has revisions {skill.first_revision} to {skill.last_revision}.")


def revisions(skill: Skill) -> list[PastRevision]:
    partition, _ = revision_row(skill.library, skill.row, 0)
    found = (table.record_in(i, PastRevision) for i in table.query(partition, prefix=skill.row))
    return [past for past in found if past.revision.number >= skill.first_revision]


def every_skill(library: str) -> Iterator[ListEntry]:
    partition, _ = list_entry_row(library, "")
    return (table.record_in(item, ListEntry) for item in table.query(partition))


def linking_to(skill: Skill) -> list[Skill]:
    others = (listed.skill for listed in every_skill(skill.library))
    siblings = (other for other in others if other.collection == skill.collection)
    return [sibling for sibling in siblings if skill.row in (sibling.current.links or ())]


def in_name_order(
    rows: Rows, library: str, model: type[L], after: str | None, first_page: int | None
) -> Iterator[L]:
    """Yields a library's entries lazily, so that a page costs the same at any size."""
    change_marker = rows.version(change_marker_row(library))
    partition, _ = (mcp_entry_row if model is McpListEntry else list_entry_row)(library, "")
    limit = first_page

    def load() -> tuple[tuple[list[L], str | None], int]:
        items, last = table.query_page(partition, after=after, limit=limit)
        size = sum(3_000 + 3 * len(table.text_in(item, "data")) for item in items)
        return ([table.record_in(item, model) for item in items], last), size

    while change_marker:
        page, after = cache.memory.get((partition, change_marker, after, limit), load)
        yield from page
        if after is None:
            return
        limit = None
