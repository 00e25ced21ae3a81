"""What `pull` and `sync` ask of the server."""

from typing import NotRequired

from typing_extensions import TypedDict

from skillkeep.api.admin.skills import SkillState, state_of
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.inputs import Cursor, Input, RevisionNumber, Text, from_cursor, to_cursor
from skillkeep.reading import ids
from skillkeep.reading.objects import find_skill, open_skill
from skillkeep.reading.skill_lists import stamp, visible_skills
from skillkeep.skills.summary import SkillSummary
from skillkeep.store.library import catalog
from skillkeep.store.library.catalog import ListEntry, Skill

_PAGE = 1_000
# A character may take 12 bytes in Lambda's answer.
_PAGE_CHARACTERS = 350_000


class ListToSync(Input):
    # The `stamp` of an earlier answer.
    since: Text | None = None
    cursor: Cursor | None = None


class SkillToSync(SkillSummary):
    publishedAt: float


class SkillsToSync(TypedDict):
    stamp: str
    skills: list[SkillToSync]
    nextCursor: NotRequired[str]


class SkillFiles(Input):
    skill: Text
    revision: RevisionNumber | None = None
    # The revision that the caller has. Asking for it again does not count as a fetch.
    held: RevisionNumber | None = None


class FileToPull(TypedDict):
    path: str
    uuid: str
    sha256: str
    executable: bool


class FilesToPull(SkillState):
    uuid: str
    publishedAt: float
    files: list[FileToPull]
    # The paths of the siblings that it links to.
    linked: list[str]


def skill_files(caller: Caller, asked: SkillFiles) -> FilesToPull:
    """Lists a skill's files. It reads as any agent does, so it shows nothing of a server skill."""
    _require_not_removed(caller, asked.skill)
    skill = find_skill(caller, asked.skill, asked.revision)
    if skill.suspended and skill.mode == "local":
        message = f"{skill.name} is suspended. Ask its owner to resume it."
        raise ApiError("invalid_skill", message, suspended=skill.uuid())
    folder = open_skill(caller, skill, asked.revision)
    files: list[FileToPull] = [
        {"path": path, "uuid": skill.uuid(path), "sha256": f.sha256, "executable": f.executable}
        for path, f in folder.manifest.files.items()
    ]
    rows = [catalog.skill_row(skill.library, row) for row in folder.revision.links or ()]
    caller.rows.want(rows)
    linked = [
        one.path
        for row in rows
        if (one := caller.skill_at(row))
        and one.collection == skill.collection
        and caller.can_read(one.path)
    ]
    revision = folder.revision.number
    if revision != asked.held:
        caller.call.log["fetched"] = skill.path
    return {
        **state_of(skill),
        "revision": revision,
        "uuid": skill.uuid(),
        "publishedAt": folder.revision.published_at,
        "files": files,
        "linked": linked,
    }


def list_to_sync(caller: Caller, asked: ListToSync) -> SkillsToSync:
    """Lists the skills that the key can use now, or none if nothing has changed `since`."""
    answer: SkillsToSync = {"stamp": stamp(caller), "skills": []}
    if asked.since == answer["stamp"]:
        return answer
    size, last = 0, ""
    for listed in visible_skills(caller, ListEntry, from_cursor("name", asked.cursor), _PAGE + 1):
        if len(answer["skills"]) == _PAGE or size > _PAGE_CHARACTERS:
            return {**answer, "nextCursor": to_cursor("name", last)}
        skill, last = listed.skill, listed.skill.name
        if caller.may_use(skill):
            answer["skills"].append({**listed.summary, "publishedAt": skill.current.published_at})
            size += len(skill.current.description) + len(skill.current.argument_hint or "")
    return answer


def _require_not_removed(caller: Caller, text: str) -> None:
    """Raises if the skill was removed, which `pull --update` must tell from an unknown skill."""
    id_ = ids.parse(text)
    for candidate in ids.skill_candidates(caller.org.name, id_) if id_.uuid else ():
        skill = caller.rows.get(catalog.skill_row(*candidate), Skill)
        # A server skill cannot be pulled again, so the folder may hold the only copy.
        if not (skill and skill.removed and skill.mode == "local"):
            continue
        is_pinned = skill.library == catalog.SHARED and skill.name in caller.org.pins
        if (is_pinned or not skill.is_unreleased) and caller.can_read(skill.path):
            suspension = {"suspended": skill.uuid()} if skill.suspended else {}
            raise ApiError("not_found", "The skill has been removed.", removed=True, **suspension)
