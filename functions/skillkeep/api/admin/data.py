"""An organisation's documents. The operator may name any organisation."""

from typing import NotRequired

from typing_extensions import TypedDict

from skillkeep.api.admin.jobs import JobStatus, Size, Upload, await_upload, start_job
from skillkeep.api.admin.orgs import InOrg, administered
from skillkeep.calls.caller import Caller
from skillkeep.documents.options import DataPath, PutDataOptions
from skillkeep.errors import not_found
from skillkeep.inputs import Cursor, Flag, from_cursor, to_cursor
from skillkeep.store.library import documents
from skillkeep.text import paths
from skillkeep.tools.search_data import SearchData, SearchResults, search_data

# Each has a link, which lasts five minutes.
_PAGE = 100


class StartPutData(PutDataOptions, InOrg):
    size: Size


class RemoveData(InOrg):
    path: DataPath
    purge: Flag = False


class RestoreData(InOrg):
    path: DataPath


class ReindexData(InOrg):
    path: DataPath = documents.ROOT


class ListDocuments(InOrg):
    path: DataPath
    cursor: Cursor | None = None


class SearchDocuments(SearchData, InOrg):
    pass


class DocumentToGet(TypedDict):
    path: str
    sha256: str
    url: str


class DocumentsToGet(TypedDict):
    documents: list[DocumentToGet]
    nextCursor: NotRequired[str]


def acting_in(caller: Caller, asked: InOrg) -> Caller:
    """Returns the caller in the organisation that it names."""
    return caller.acting_in(administered(caller, asked.org))


def start_put_data(caller: Caller, asked: StartPutData) -> Upload:
    """Begins an upload of documents."""
    caller.require_path(asked.path)
    options = asked.model_dump(by_alias=True, exclude={"size", "org"})
    return await_upload(acting_in(caller, asked), "put_data", options, asked.size)


def remove_data(caller: Caller, asked: RemoveData) -> JobStatus:
    """Starts a job that removes a document or a folder."""
    caller.require_path(asked.path)
    options = {"path": asked.path, "purge": asked.purge}
    return start_job(acting_in(caller, asked), "remove_data", options)


def restore_data(caller: Caller, asked: RestoreData) -> JobStatus:
    """Starts a job that brings back what was replaced or removed."""
    caller.require_path(asked.path)
    return start_job(acting_in(caller, asked), "restore_data", {"path": asked.path})


def reindex_data(caller: Caller, asked: ReindexData) -> JobStatus:
    """Starts a job that renews the text of documents."""
    caller.require_path(asked.path)
    return start_job(acting_in(caller, asked), "reindex_data", {"path": asked.path})


def list_documents(caller: Caller, asked: ListDocuments) -> DocumentsToGet:
    """Lists documents with their checksums and download links, for `data get`."""
    reader = acting_in(caller, asked)
    after = from_cursor("documents", asked.cursor) or ""
    found = documents.at(reader.org.name, asked.path) if reader.can_see(asked.path) else []
    if not found and asked.path != documents.ROOT:
        raise not_found()
    files = sorted(
        (
            (one.path, one.file)
            for one in found
            if one.file and one.path > after and reader.can_read(one.path)
        ),
        key=lambda pair: pair[0],
    )
    if reader.org.name != caller.org.name:
        reader.audit("get_data", path=asked.path)
    page: DocumentsToGet = {
        "documents": [
            {"path": path, "sha256": file.facts.sha256, "url": file.link(paths.name_of(path))}
            for path, file in files[:_PAGE]
        ]
    }
    if files[_PAGE:]:
        page["nextCursor"] = to_cursor("documents", files[_PAGE - 1][0])
    return page


def search_documents(caller: Caller, asked: SearchDocuments) -> SearchResults:
    """Searches an organisation's documents."""
    reader = acting_in(caller, asked)
    if reader.org.name != caller.org.name:
        reader.audit("search_data")
    return search_data(reader, asked)
