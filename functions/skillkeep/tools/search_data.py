from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import InRuns, Shown, Tool
from skillkeep.inputs import NUMBER, BasePathIds, Input
from skillkeep.reading import ids, indexes
from skillkeep.reading.objects import base_paths
from skillkeep.search import terms
from skillkeep.search.documents import Hit, search
from skillkeep.store.aws.table import Key
from skillkeep.store.library import document_index, documents
from skillkeep.store.library.documents import Document


class SearchData(Input):
    query: Annotated[str, Field(min_length=1, description="Plain words or an id; no operators.")]
    base_path_ids: BasePathIds = []
    limit: Annotated[int, Field(ge=1, le=50), NUMBER] = 10


class SearchResult(TypedDict):
    uuid: str
    path: str
    snippet: str
    start: int


class SearchResults(TypedDict):
    results: list[SearchResult]
    notice: NotRequired[str]


_LAGGING = (
    "The search index lags behind the documents, so some may be missing here. It catches up by "
    "itself within minutes. directory_tree and get_content show every document."
)


def search_data(caller: Caller, asked: SearchData) -> SearchResults:
    org = caller.org.name
    pointer = caller.rows.get(document_index.row(org), document_index.Pointer)
    stamp = caller.rows.version(documents.change_marker_row(org))
    if pointer is None:
        return {"results": [], "notice": _LAGGING} if stamp else {"results": []}
    bases = tuple(base.rstrip("/") + "/" for base in base_paths(caller, asked.base_path_ids))

    def wanted(path: str) -> bool:
        return (path + "/").startswith(bases) and caller.can_read(path)

    parts = indexes.of_documents(pointer.searchable)
    hits = search(parts, asked.query[:8_000], wanted, asked.limit)
    notices = []
    if (pointer.stamp, pointer.rules) != (stamp, terms.RULES):
        hits = _still_current(caller, hits)
        notices.append(_LAGGING)
    if count := sum(wanted(path) for part in parts for path in part.matched_by_path_only):
        notices.append(
            f"Search covers 50 MiB of text, so the {count} largest document(s) were matched by "
            "path only. Read them with get_content."
        )
    notices += (
        f"The snippet of {hit.document.path} stands under the mark {hit.mark}."
        for hit in hits
        if hit.mark
    )
    results: list[SearchResult] = [
        {"uuid": documents.uuid_of(org, one.path), "path": one.path, "snippet": text, "start": at}
        for one, text, at, _ in hits
    ]
    return {"results": results, "notice": " ".join(notices)} if notices else {"results": results}


def _still_current(caller: Caller, hits: list[Hit]) -> list[Hit]:
    """Drops hits in documents that were removed or replaced, which a lagging index still has."""
    rows = [documents.document_row(caller.org.name, hit.document.path) for hit in hits]
    caller.rows.want(rows)
    return [
        hit
        for hit, row in zip(hits, rows, strict=True)
        if (now := caller.rows.get(row, Document)) and now.object_id == hit.document.object_id
    ]


def _rows(org: str, asked: SearchData) -> list[Key]:
    bases = ids.rows_for(org, documents.ROOT, None, asked.base_path_ids)
    return [document_index.row(org), documents.change_marker_row(org), *bases]


def _shown(answer: SearchResults) -> Shown:
    hits = answer["results"]
    return Shown(
        stored_text=[text for hit in hits for text in (hit["snippet"], hit["path"])],
        excerpted=[hit["path"] for hit in hits if hit["snippet"]],
    )


TOOL = Tool(
    search_data,
    title="Search documents",
    description=(
        "Find the organisation's documents by words or by an id such as G-104. Returns paths and "
        "snippets, best first; read on with get_content from `start`. If nothing is found, try "
        "other words or directory_tree."
    ),
    scope="read",
    rows=_rows,
    example={"query": "G-104"},
    in_runs=InRuns(
        needs=("documents",),
        doing="Reading documents.",
        description="Find documents by words or id.",
        shows=_shown,
    ),
)
handler = tool_handler(TOOL)
