"""Finds the object that an id names. What the key may not see is simply not found."""

from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, not_found, quoted, sealed
from skillkeep.reading import ids, listings
from skillkeep.skills.names import to_name
from skillkeep.store.aws.table import Key
from skillkeep.store.library import catalog, documents, pins
from skillkeep.store.library.catalog import ListEntry, Skill
from skillkeep.store.library.documents import Document
from skillkeep.store.library.files import File, SkillFolder
from skillkeep.text import paths
from skillkeep.text.paths import SKILL_FILE

_NAMES_TO_SUGGEST_FROM = 2_000


@dataclass(frozen=True)
class FileOrFolder:
    path: str
    uuid: str
    # None for a folder.
    file: File | None = None
    # The published skill that the object lies in, if any.
    folder: SkillFolder | None = None

    @property
    def name(self) -> str:
        return paths.name_of(self.path) or "/"


def skill_around(caller: Caller, id_: ids.Id, revision: int | None = None) -> Skill | None:
    for candidate in ids.skill_candidates(caller.org.name, id_):
        skill = caller.skill_at(catalog.skill_row(*candidate), revision)
        if (
            skill
            and caller.can_see(skill.path)
            and id_.fits(skill.collection)
            and paths.is_within(id_.path or skill.path, skill.path)
        ):
            caller.call.log["skill"] = skill.path
            return skill
    return None


def names_folder_of(id_: ids.Id, skill: Skill) -> bool:
    is_named = id_.name_and_path == skill.name and id_.fits(skill.collection)
    return is_named or id_.uuid == skill.uuid() or id_.path == skill.path


def find_skill(caller: Caller, text: str, revision: int | None = None) -> Skill:
    """Returns the skill whose own folder the id names."""
    id_ = ids.parse(text)
    skill = skill_around(caller, id_, revision)
    if skill is None or not caller.can_read(skill.path):
        raise _unknown_skill(caller, id_.name, id_.collection) if id_.name else not_found()
    if not names_folder_of(id_, skill):
        if skill.mode == "server":
            raise sealed()
        raise not_found(f"That is not a skill's own folder. Use {quoted(skill.name)}.")
    return skill


def _unknown_skill(caller: Caller, name: str, collection: str) -> ApiError:
    """Makes the error, with suggestions from all of a small library, or nearby in a large one."""
    wanted = to_name(name)[:64]
    names = set()
    for library in caller.libraries:
        for after in (None, wanted[:3]):
            listed = catalog.in_name_order(caller.rows, library, ListEntry, after, None)
            some = list(islice(listed, _NAMES_TO_SUGGEST_FROM))
            names |= {one.skill.name for one in some if caller.can_read(one.skill.path)}
            if len(some) < _NAMES_TO_SUGGEST_FROM:
                break
    near = get_close_matches(wanted, names) or sorted(n for n in names if wanted and wanted in n)
    advice = f"Did you mean {', '.join(near[:3])}?" if near else "Find one with list_skills."
    where = f" in {quoted(collection)}" if collection else ""
    return ApiError("unknown_skill", f"There is no skill named {quoted(name)}{where}. {advice}")


def require_available(skill: Skill) -> None:
    if skill.suspended:
        raise ApiError("invalid_skill", f"{skill.name} is suspended. Ask its owner to resume it.")


def open_skill(caller: Caller, skill: Skill, number: int | None = None) -> SkillFolder:
    revision = skill.current if number is None else caller.require_revision(skill, number).revision
    if skill.mode == "server":
        raise sealed()
    require_available(skill)
    return SkillFolder(skill, revision)


def locate(caller: Caller, text: str, revision: int | None = None) -> FileOrFolder:
    id_ = ids.parse(text)
    if skill := skill_around(caller, id_, revision):
        found = _inside(open_skill(caller, skill, revision), id_)
    else:
        found = _outside_skills(caller, id_)
    if found is None or not (caller.can_read if found.file else caller.can_see)(found.path):
        raise not_found()
    return found


def _inside(folder: SkillFolder, id_: ids.Id) -> FileOrFolder | None:
    skill = folder.skill
    listing = listings.of_skill(folder)
    if id_.uuid:
        path = listing.paths_by_uuid.get(id_.uuid)
        if path is None:
            return None
    else:
        path = id_.path or skill.path + id_.name_and_path.removeprefix(id_.name)
    inner = skill.inner(path)
    if inner in folder.manifest.files:
        return FileOrFolder(path, skill.uuid(inner), folder.file(inner), folder)
    return FileOrFolder(path, skill.uuid(inner), None, folder) if path in listing.children else None


def _outside_skills(caller: Caller, id_: ids.Id) -> FileOrFolder | None:
    org = caller.org.name
    found = None
    if (row := ids.document_candidate(org, id_)) and (document := caller.rows.get(row, Document)):
        found = FileOrFolder(document.path, documents.uuid_of(org, document.path), document.file)
    elif (candidate := ids.collection_candidate(org, id_)) and id_.path not in ids.ROOTS:
        library, row = candidate
        if path := catalog.collection_path(caller.rows, row) or _pinned_collection(caller, row):
            found = FileOrFolder(path, catalog.collection_uuid(library, path))
    else:
        roots = (FileOrFolder(root, ids.root_uuid(org, root)) for root in ids.ROOTS)
        found = next(
            (root for root in roots if id_.path == root.path or id_.uuid == root.uuid), None
        )
    return found if found and id_.uuid in ("", found.uuid) else None


def _pinned_collection(caller: Caller, row: Key) -> str | None:
    """Finds a collection that has only unreleased skills, on which the organisation is pinned."""
    pinned = pins.entries(caller.rows, caller.org).values()
    above = (folder for one in pinned for folder in paths.ancestors(one.skill.path))
    return next((one for one in above if catalog.collection_row(catalog.SHARED, one) == row), None)


def base_paths(caller: Caller, bases: list[str]) -> list[str]:
    """Resolves the entries to paths, and drops any that names nothing. No entries means `/`."""
    found = []
    for base in bases or ["/"]:
        id_ = ids.parse(base)
        try:
            found.append(id_.path or locate(caller, base).path)
        except ApiError as error:
            if error.status >= 500:
                raise
    return found


def require_within(caller: Caller, path: str, bases: list[str]) -> None:
    logged = dict(caller.call.log)
    allowed = base_paths(caller, bases)
    caller.call.log.update(logged)
    if not paths.is_within_any(path, allowed):
        raise ApiError("outside_base_path", "This lies outside basePathIds. Stay within them.")


def locate_in_skill(
    caller: Caller, text: str, revision: int | None, bases: list[str]
) -> tuple[FileOrFolder, SkillFolder, str]:
    """Returns the object, its skill, and the nearest folder at or above it with a SKILL.md."""
    found = locate(caller, text, revision)
    if found.folder is None:
        raise ApiError(
            "not_in_skill", "This is not inside a skill. Use get_content or directory_tree."
        )
    skill, files = found.folder.skill, found.folder.manifest.files
    enclosing = next(
        path
        for path in (found.path, *paths.ancestors(found.path))
        if paths.join(skill.inner(path), SKILL_FILE) in files
    )
    require_within(caller, enclosing, bases)
    return found, found.folder, enclosing
