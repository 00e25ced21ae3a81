from typing_extensions import TypedDict

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, Tool
from skillkeep.inputs import BasePathIds, Flag, Id, Input, RevisionNumber
from skillkeep.reading import ids
from skillkeep.reading.objects import locate_in_skill
from skillkeep.reading.trees import Depth, TreeRoot, tree
from skillkeep.text import paths


class SkillTree(Input):
    id: Id
    depth: Depth
    with_files: Flag = True
    base_path_ids: BasePathIds = []
    revision: RevisionNumber | None = None


class SkillTreeRoot(TreeRoot):
    skillFolderUuid: str
    skillFolderName: str
    revision: int


class SkillTreeAnswer(TypedDict):
    tree: SkillTreeRoot
    truncated: bool


def skill_tree(caller: Caller, asked: SkillTree) -> SkillTreeAnswer:
    start, folder, enclosing = locate_in_skill(
        caller, asked.id, asked.revision, asked.base_path_ids
    )
    found = tree(caller, start, asked.depth, asked.with_files)
    root: SkillTreeRoot = {
        **found["tree"],
        "skillFolderUuid": folder.skill.uuid(folder.skill.inner(enclosing)),
        "skillFolderName": paths.name_of(enclosing),
        "revision": folder.revision.number,
    }
    return {"tree": root, "truncated": found["truncated"]}


TOOL = Tool(
    skill_tree,
    title="Browse a skill's files",
    description=(
        "Look at a local skill's folders and files before reading any, then read only what you "
        "need with skill_get_content. Returns the tree from `id` down; if `truncated`, start "
        "deeper. On `skill_sealed` use run_skill; on `not_in_skill` use directory_tree; on "
        "`not_found` or `outside_base_path` correct the id."
    ),
    scope="read",
    rows=lambda org, asked: ids.rows_for(org, asked.id, asked.revision, asked.base_path_ids),
    errors=("not_found", "not_in_skill", "outside_base_path", "skill_sealed", "invalid_skill"),
    example={"id": "weekly-update", "depth": 2},
    in_runs=InRuns(doing="Reading local skills."),
)
handler = tool_handler(TOOL)
