from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, TextPage, Tool
from skillkeep.inputs import BasePathIds, Id, RevisionNumber
from skillkeep.reading import ids
from skillkeep.reading.objects import locate_in_skill
from skillkeep.reading.pages import PAGING_ADVICE, PageInput, shown_in_page, text_page


class SkillGetContent(PageInput):
    id: Id
    base_path_ids: BasePathIds = []
    revision: RevisionNumber | None = None


def skill_get_content(caller: Caller, asked: SkillGetContent) -> TextPage:
    found, _, _ = locate_in_skill(caller, asked.id, asked.revision, asked.base_path_ids)
    return text_page(caller, found, asked)


TOOL = Tool(
    skill_get_content,
    title="Read a skill's file",
    description=(
        f"Read a file of a local skill. {PAGING_ADVICE} On `not_found` or `outside_base_path` "
        "look with skill_tree; on `not_in_skill` use get_content; `no_content` means a folder or "
        "a binary file; on `skill_sealed` use run_skill."
    ),
    scope="read",
    rows=lambda org, asked: ids.rows_for(org, asked.id, asked.revision, asked.base_path_ids),
    errors=(
        *("not_found", "no_content", "not_in_skill"),
        *("outside_base_path", "skill_sealed", "invalid_skill"),
    ),
    example={"id": "weekly-update/references/style.md"},
    in_runs=InRuns(
        doing="Reading local skills.",
        shows=shown_in_page,
    ),
)
handler = tool_handler(TOOL)
