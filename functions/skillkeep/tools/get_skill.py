from itertools import islice
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, Shown, Tool
from skillkeep.inputs import Input, RevisionNumber, Text
from skillkeep.reading import ids
from skillkeep.reading.objects import find_skill, open_skill
from skillkeep.reading.pages import read_page
from skillkeep.skills.manifest import Mode
from skillkeep.text.paths import SKILL_FILE

_CHARACTERS = 100_000
_FILES = 200


class GetSkill(Input):
    skill: Annotated[Text, Field(description="The skill's name, path or UUID.")]
    revision: RevisionNumber | None = None


class SkillFile(TypedDict):
    path: str
    size: int


class SkillDetail(TypedDict):
    name: str
    description: str
    mode: Mode
    revision: int
    uuid: str
    path: str
    frontmatter: dict[str, Any]
    instructions: str
    truncated: bool
    nextStart: NotRequired[int]
    files: list[SkillFile]
    fileCount: int


def get_skill(caller: Caller, asked: GetSkill) -> SkillDetail:
    skill = find_skill(caller, asked.skill, asked.revision)
    folder = open_skill(caller, skill, asked.revision)
    manifest, file = folder.manifest, folder.file(SKILL_FILE)
    instructions = read_page(file, manifest.body_start, _CHARACTERS - manifest.body_start)
    end = manifest.body_start + len(instructions)
    detail: SkillDetail = {
        "name": skill.name,
        "description": folder.revision.description,
        "mode": skill.mode,
        "revision": folder.revision.number,
        "uuid": skill.uuid(),
        "path": skill.path,
        "frontmatter": manifest.frontmatter,
        "instructions": instructions,
        "truncated": end < file.characters,
        "files": [{"path": p, "size": f.size} for p, f in islice(manifest.files.items(), _FILES)],
        "fileCount": len(manifest.files),
    }
    if detail["truncated"]:
        detail["nextStart"] = end
    caller.call.log["fetched"] = skill.path  # `usage` is counted from this.
    return detail


TOOL = Tool(
    get_skill,
    title="Get a skill's instructions",
    description=(
        "Load a local skill in order to follow it. Returns its instructions and its files, which "
        "skill_get_content reads as `NAME/PATH`. If `truncated`, read on in `NAME/SKILL.md` from "
        "`nextStart`. On `skill_sealed` use run_skill; on `unknown_skill` use a suggested name or "
        "list_skills; on `invalid_skill` tell the user."
    ),
    scope="read",
    rows=lambda org, asked: ids.rows_for(org, asked.skill, asked.revision),
    errors=("unknown_skill", "not_found", "skill_sealed", "invalid_skill"),
    example={"skill": "weekly-update"},
    in_runs=InRuns(
        doing="Reading local skills.",
        shows=lambda skill: Shown(f"{skill['path']}/{SKILL_FILE}", is_read_whole=True),
    ),
)
handler = tool_handler(TOOL)
