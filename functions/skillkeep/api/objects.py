"""`GET /objects/{uuid}`: a folder's tree, or a redirect to a file's exact bytes."""

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Request, Response, invoke_in_time, json_response, lambda_handler
from skillkeep.calls.tool import Action
from skillkeep.errors import not_found
from skillkeep.inputs import Cursor, Input, RevisionNumber
from skillkeep.reading import ids
from skillkeep.reading.objects import locate
from skillkeep.reading.trees import DirectoryTreeAnswer, tree
from skillkeep.text.uuids import UUID


class GetObject(Input):
    uuid: str
    revision: RevisionNumber | None = None
    cursor: Cursor | None = None


def get_object(caller: Caller, asked: GetObject) -> str | DirectoryTreeAnswer:
    if not UUID.fullmatch(asked.uuid):
        raise not_found()
    found = locate(caller, asked.uuid, asked.revision)
    if found.file:
        return found.file.link(found.name)
    return tree(caller, found, 1, True, asked.cursor)


ACTION = Action(
    get_object, "read", rows=lambda org, asked: ids.rows_for(org, asked.uuid, asked.revision)
)


def _respond(request: Request) -> Response:
    answer = invoke_in_time(ACTION, request.call, request.query | request.path_parameters)
    if isinstance(answer, str):
        return json_response({"location": answer}, 302, Location=answer)
    return json_response(answer)


handler = lambda_handler("objects", _respond)
