from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, TextPage, Tool
from skillkeep.inputs import Id
from skillkeep.reading import ids
from skillkeep.reading.objects import locate
from skillkeep.reading.pages import PAGING_ADVICE, PageInput, shown_in_page, text_page


class GetContent(PageInput):
    id: Id


def get_content(caller: Caller, asked: GetContent) -> TextPage:
    return text_page(caller, locate(caller, asked.id), asked)


TOOL = Tool(
    get_content,
    title="Read a file",
    description=(
        f"Read a document (PDF, Office and HTML too) or any other file. {PAGING_ADVICE} A "
        "`notice` there says what the text leaves out; ~~this~~ is struck out. On "
        "`not_found` use search_data or directory_tree; `no_content` means a folder or a binary "
        "file; on `skill_sealed` use run_skill."
    ),
    scope="read",
    rows=lambda org, asked: ids.rows_for(org, asked.id),
    errors=("not_found", "no_content", "skill_sealed", "invalid_skill"),
    example={"id": "/data/goals/G-104.md"},
    in_runs=InRuns(
        needs=("documents", "local skills"),
        doing="Reading documents.",
        description="Read a document, PDF and Office too, by path.",
        optional_fields=("start",),
        shows=shown_in_page,
    ),
)
handler = tool_handler(TOOL)
