"""The read tools, with the caller's own rights."""

from functools import partial
from itertools import islice
from typing import Any

from pydantic_core import to_json

from skillkeep.calls.caller import Caller, authenticate
from skillkeep.calls.tool import InRuns, TextPage, Tool, invoke
from skillkeep.errors import ApiError
from skillkeep.reading import tables
from skillkeep.reading.skill_lists import visible_skills
from skillkeep.runner.abilities import looking
from skillkeep.runner.abilities.ability import (
    Ability,
    Arguments,
    Result,
    RunContext,
    one_of,
    schema_for_a_model,
)
from skillkeep.runner.models.reply import SHORT_TEXT, Form
from skillkeep.store.library.catalog import ListEntry
from skillkeep.store.runs.runs import FilePart
from skillkeep.tables import grid
from skillkeep.tools import get_content, query_table, search_data, skill_get_content
from skillkeep.tools.registry import TOOLS

# A library this large is not searched to its end for a local skill.
_SKILLS_LOOKED_AT = 1_000
# All that get_skill gives.
_WHOLE_SKILL_FILE = 100_000


def abilities(context: RunContext) -> list[Ability]:
    there = {
        "documents": bool(context.documents),
        "tables": bool(context.documents) and tables.can_read_any(context.caller),
        "local skills": _has_local_skills(context.caller),
    }
    return [
        Ability(
            name=tool.name,
            description=in_runs.description,
            input=schema_for_a_model(tool.input, in_runs.optional_fields),
            doing=in_runs.doing,
            is_offered=any(there[need] for need in in_runs.needs),
            use=partial(_use, context.caller, tool, in_runs),
            recall=partial(_recall, tool),
            forms=partial(_forms, context, tool.name),
        )
        for tool in TOOLS.values()
        if (in_runs := tool.in_runs)
    ]


def _forms(context: RunContext, tool: str) -> list[Form] | None:
    """Returns a read tool's forms. A model that has every document's path needs no search."""
    documents = context.all_documents
    if tool == query_table.TOOL.name:  # It takes a look at the table to know its columns.
        read = {reference.part.id for reference in context.memory.references}
        read |= {file.source for file in context.work.files.values() if file.source}
        seen = (path for path in context.memory.sources if path in read)
        return one_of("id", filter(grid.is_table, seen), sql=SHORT_TEXT)
    if not documents:
        return [{"query": SHORT_TEXT}] if tool == search_data.TOOL.name else None
    return one_of("id", documents) if tool == get_content.TOOL.name else []


def _has_local_skills(caller: Caller) -> bool:
    some = islice(visible_skills(caller, ListEntry, None, 200), _SKILLS_LOOKED_AT)
    return any(
        number == _SKILLS_LOOKED_AT or (one.skill.mode == "local" and not one.skill.suspended)
        for number, one in enumerate(some, 1)
    )


def _use(
    caller: Caller, tool: Tool[Any, Any], in_runs: InRuns[Any], arguments: Arguments | None
) -> Result:
    try:
        answer = invoke(tool, caller.call, arguments)
    except ApiError as refusal:
        if refusal.code == "no_content":
            refusal.message = looking.advised_refusal(refusal.message)
        raise
    shown = in_runs.shows(answer)
    if in_runs.source_of:
        source = in_runs.source_of(authenticate(caller.call), tool.parse(arguments))
        shown = shown._replace(source=source)
    part = None
    if isinstance(answer, TextPage):
        asked = tool.parse(arguments)
        part = FilePart(id=answer.path, start=asked.start, length=asked.length)
    elif shown.source and shown.is_read_whole:
        part = FilePart(id=shown.source, start=0, length=_WHOLE_SKILL_FILE)
    if isinstance(answer, TextPage):
        text = looking.advised_page(answer.path, answer.for_a_run())
    else:
        text = to_json(answer).decode()
    return Result(
        text,
        sealed=(),
        exempt=shown.stored_text,
        source=shown.source,
        more_sources=shown.excerpted,
        part=part,
    )


def _recall(tool: Tool[Any, Any], part: FilePart) -> Arguments | None:
    reader = get_content if part.id.startswith("/data/") else skill_get_content
    return part.model_dump() if part.id.startswith("/") and tool is reader.TOOL else None
