"""What `pull` asks of the server."""

from typing_extensions import TypedDict

from skillkeep.api.admin.skills import SkillState, state_of
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.inputs import Input, RevisionNumber, Text
from skillkeep.reading import ids
from skillkeep.reading.objects import find_skill, open_skill
from skillkeep.store.library import catalog
from skillkeep.store.library.catalog import Skill


class SkillFiles(Input):
    skill: Text
    revision: RevisionNumber | None = None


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
    return {
        **state_of(skill),
        "revision": revision,
        "uuid": skill.uuid(),
        "publishedAt": folder.revision.published_at,
        "files": files,
        "linked": linked,
    }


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
