from collections.abc import Iterator
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, Tool
from skillkeep.inputs import NUMBER, Cursor, Input, bad_cursor, from_cursor, to_cursor
from skillkeep.reading import indexes
from skillkeep.reading.skill_lists import change_marker_rows, visible_skills
from skillkeep.search.skills import SkillIndex, by_name, search
from skillkeep.skills.manifest import Mode
from skillkeep.skills.summary import SkillSummary
from skillkeep.store.aws.table import Key
from skillkeep.store.library import catalog

# A description may have 64 KiB, and a character may take 12 bytes in Lambda's answer.
_PAGE_CHARACTERS = 400_000


class ListSkills(Input):
    query: Annotated[str, Field(description="Free text, up to a whole user request.")] = ""
    mode: Mode | None = None
    limit: Annotated[int, Field(ge=1, le=200), NUMBER] = 50
    cursor: Cursor | None = None


class SkillList(TypedDict):
    skills: list[SkillSummary]
    nextCursor: NotRequired[str]


def list_skills(caller: Caller, asked: ListSkills) -> SkillList:
    if asked.query.strip():
        position = from_cursor("rank", asked.cursor) or "0"
        if not (position.isdecimal() and len(position) < 9):
            raise bad_cursor()
        query, offset, limit = asked.query[:8_000], int(position), asked.limit + 1
        found = search(
            _indexes(caller), query, caller.can_read, mode=asked.mode, offset=offset, limit=limit
        )
        skills, more = _page(iter(found), asked.limit)
        cursor = to_cursor("rank", str(offset + len(skills)))
    else:
        skills, more = _page(_in_name_order(caller, asked), asked.limit)
        cursor = to_cursor("name", skills[-1]["name"] if skills else "")
    return {"skills": skills, "nextCursor": cursor} if more else {"skills": skills}


def _page(summaries: Iterator[SkillSummary], limit: int) -> tuple[list[SkillSummary], bool]:
    page: list[SkillSummary] = []
    size = 0
    for summary in summaries:
        size += len(summary["description"]) + len(summary.get("argumentHint", ""))
        if len(page) == limit or size > _PAGE_CHARACTERS:
            return page, True
        page.append(summary)
    return page, False


def _indexes(caller: Caller) -> list[SkillIndex]:
    own, shared = (indexes.of_library(caller.rows, library) for library in caller.libraries)
    return list(filter(None, (own, indexes.of_pins(caller.rows, caller.org), shared)))


def _in_name_order(caller: Caller, asked: ListSkills) -> Iterator[SkillSummary]:
    after = from_cursor("name", asked.cursor)
    if asked.mode:
        return by_name(_indexes(caller), caller.can_read, asked.mode, after or "")
    return (
        one.summary for one in visible_skills(caller, catalog.ListEntry, after, asked.limit + 1)
    )


def _rows(org: str, asked: ListSkills) -> list[Key]:
    if asked.query.strip() or asked.mode:
        return [*indexes.library_rows(org), *indexes.library_rows(catalog.SHARED)]
    return change_marker_rows(org)


TOOL = Tool(
    list_skills,
    title="List skills",
    description=(
        "Find the skill for a task. Pass the user's request as `query` to get the best matches "
        "first, or nothing to list by name; `nextCursor` continues. Returns each skill's name, "
        "description and mode: read a `local` skill with get_skill, run a `server` skill with "
        "run_skill. Use one with `disableModelInvocation` only if the user names it. If nothing "
        "fits, try other words."
    ),
    scope="read",
    rows=_rows,
    example={"query": "Help me make this goal measurable", "limit": 5},
    in_runs=InRuns(
        needs=("local skills",),
        doing="Reading local skills.",
        description="Find other skills. get_content reads a local one's NAME/SKILL.md.",
        optional_fields=("query",),
    ),
)
handler = tool_handler(TOOL)
