import unicodedata
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, Tool
from skillkeep.errors import ApiError, quoted
from skillkeep.inputs import Id, Input
from skillkeep.reading import ids
from skillkeep.reading.objects import locate
from skillkeep.reading.tables import tables_of
from skillkeep.tables.database import Sheet, identifier
from skillkeep.tables.query import QueryError, select


class QueryTable(Input):
    id: Id
    sql: Annotated[str, Field(min_length=1, max_length=20_000)]
    sheet: Annotated[str, Field(max_length=200, description="By default the first.")] = ""


class TableColumn(TypedDict):
    name: str
    type: str


class TableRows(TypedDict):
    columns: list[str]
    rows: list[list[str | int | float | None]]
    truncated: bool
    tableColumns: list[TableColumn]
    sheets: list[str]
    notice: NotRequired[str]


def query_table(caller: Caller, asked: QueryTable) -> TableRows:
    found = locate(caller, asked.id)
    tables = tables_of(caller, found)
    sheet = _chosen(tables.sheets, asked.sheet)
    names = [one.name for one in tables.sheets if one.name]
    try:
        selected = select(tables.file.name, sheet.table, unicodedata.normalize("NFC", asked.sql))
    except QueryError as error:
        columns = ", ".join(f"{identifier(name)} {type_}" for name, type_ in sheet.columns.items())
        message = f'"sql" failed: {error} The table `data` has the columns {columns}.'
        raise ApiError("invalid_request", message + _listed(names) * (len(names) > 1)) from None
    answer: TableRows = {
        "columns": selected.columns,
        "rows": selected.rows,
        "truncated": selected.truncated,
        "tableColumns": [{"name": name, "type": type_} for name, type_ in sheet.columns.items()],
        "sheets": names,
    }
    assert found.file
    is_one_of_several = not asked.sheet and sum(bool(one.columns) for one in tables.sheets) > 1
    notes = [f"This is the sheet {quoted(sheet.name)}."] * is_one_of_several
    if notice := " ".join(filter(None, [*notes, sheet.notice, *found.file.facts.notes])):
        answer["notice"] = notice
    return answer


def _chosen(sheets: list[Sheet], name: str) -> Sheet:
    if name:
        fitting = [one for one in sheets if one.name == name] or [
            one for one in sheets if _folded(one.name) == _folded(name)
        ]
    else:
        fitting = [one for one in sheets if one.columns] or sheets
    if not fitting:
        names = _listed([one.name for one in sheets if one.name])
        raise ApiError("invalid_request", f'"sheet" names no sheet of this file.{names}')
    if not fitting[0].columns:
        raise ApiError("invalid_request", f"This is no table. {fitting[0].notice}")
    return fitting[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _listed(names: list[str]) -> str:
    return f" The sheets are {', '.join(map(quoted, names))}." if names else " Leave it out."


TOOL = Tool(
    query_table,
    title="Query a spreadsheet",
    description=(
        "Count, sum, filter or sort a CSV, TSV, Excel or ODS file exactly, without reading every "
        "row: one SQLite SELECT over the table `data`. Begin with `SELECT * FROM data LIMIT 3` to "
        "see `tableColumns` and `sheets`. Put column names in double quotes; dates are ISO text. "
        "Returns at most 200 rows, and `truncated` if there are more. Heed `notice`: it names rows "
        "that are left out and columns that stay text. `invalid_request` lists the columns; on "
        "`not_found` use search_data or directory_tree; on `skill_sealed` use run_skill."
    ),
    scope="read",
    rows=lambda org, asked: ids.rows_for(org, asked.id),
    errors=("not_found", "no_content", "skill_sealed", "invalid_skill"),
    example={"id": "/data/tickets.csv", "sql": "SELECT team, sum(tickets) FROM data GROUP BY 1"},
    in_runs=InRuns(
        needs=("tables",),
        doing="Querying a table.",
        description="Run a SQLite SELECT on a CSV or Excel document, as table `data`.",
        optional_fields=("sheet",),
        # It shows no stored text, since SQL can make any text.
        source_of=lambda caller, asked: locate(caller, asked.id).path,
    ),
)
handler = tool_handler(TOOL)
