from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, Tool
from skillkeep.inputs import BasePathIds, Cursor, Flag, Id, Input
from skillkeep.reading import ids
from skillkeep.reading.objects import locate, require_within
from skillkeep.reading.skill_lists import change_marker_rows
from skillkeep.reading.trees import Depth, DirectoryTreeAnswer, tree
from skillkeep.store.aws.table import Key
from skillkeep.store.library import documents
from skillkeep.text import paths


class DirectoryTree(Input):
    id: Id
    depth: Depth
    with_files: Flag = False
    base_path_ids: BasePathIds = []
    cursor: Cursor | None = None


def directory_tree(caller: Caller, asked: DirectoryTree) -> DirectoryTreeAnswer:
    start = locate(caller, asked.id)
    # A file's tree shows its neighbours, so its folder must be within bounds too.
    shown = paths.parent(start.path) if start.file else start.path
    require_within(caller, shown, asked.base_path_ids)
    return tree(caller, start, asked.depth, asked.with_files, asked.cursor)


def _rows(org: str, asked: DirectoryTree) -> list[Key]:
    found = ids.rows_for(org, asked.id, None, asked.base_path_ids)
    return [*found, *change_marker_rows(org), documents.change_marker_row(org)]


TOOL = Tool(
    directory_tree,
    title="Browse folders",
    description=(
        "See what a folder holds: `/data` has the organisation's documents, `/skills` and "
        "`/shared` its skills. Set `withFiles` to see files. Returns the tree from `id` down; if "
        "`truncated`, pass `nextCursor` or start deeper. On `not_found` start from `/`; on "
        "`skill_sealed` use run_skill."
    ),
    scope="read",
    rows=_rows,
    errors=("not_found", "outside_base_path", "skill_sealed", "invalid_skill"),
    example={"id": "/data", "depth": 2, "withFiles": True},
    in_runs=InRuns(
        needs=("documents", "local skills"),
        doing="Reading documents.",
        description="List a folder.",
        optional_fields=("withFiles",),
    ),
)
handler = tool_handler(TOOL)
