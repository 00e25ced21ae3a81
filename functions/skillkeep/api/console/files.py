"""The screens for folders and files: the organisation's documents, and a local skill's files."""

from typing import Any, NamedTuple

from skillkeep.api.admin.data import acting_in
from skillkeep.api.admin.orgs import InOrg, names_another_org
from skillkeep.api.console import browser, pages
from skillkeep.api.console.markdown import rendered
from skillkeep.api.console.viewer import PAGE_SIZE, Screen, Viewer
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Response
from skillkeep.calls.tool import Action
from skillkeep.documents.pdf import marks
from skillkeep.errors import ignoring, not_found
from skillkeep.inputs import Cursor, Id, RevisionNumber
from skillkeep.reading import ids
from skillkeep.reading.objects import FileOrFolder, locate
from skillkeep.reading.pages import Start, read_page
from skillkeep.reading.trees import tree
from skillkeep.skills.manifest import StoredFile
from skillkeep.store.aws.table import Key
from skillkeep.text import file_names, paths

_CHARACTERS = 100_000
# Other text only looks like Markdown, whose rules would change its numbers, lines and signs.
_MARKDOWN = ("md", "markdown")
_OF_SCANS = [
    marks.NOTES[one].partition("{")[0] for one in (marks.NO_TEXT, marks.PICTURE, marks.SCAN)
]


class ShowFolder(InOrg):
    id: Id
    cursor: Cursor | None = None


class ShowFile(InOrg):
    id: Id
    start: Start = 0
    revision: RevisionNumber | None = None


class FilePage(NamedTuple):
    path: str
    uuid: str
    # The path of the skill that it lies in.
    skill: str | None
    # None for a folder.
    facts: StoredFile | None = None
    text: str | None = None
    next_start: int | None = None


def _find(
    caller: Caller, asked: ShowFile | ShowFolder, revision: int | None = None
) -> tuple[Caller, FileOrFolder]:
    """Finds the object and its reader. Of a client an operator gets documents only, with a log."""
    reader = acting_in(caller, asked)
    found = locate(reader, asked.id, revision)
    if reader is not caller:
        if not paths.is_within(found.path, "/data"):
            raise not_found()
        reader.audit("get_data", path=found.path)
    return reader, found


def _show_file(caller: Caller, asked: ShowFile) -> FilePage:
    """Returns what get_content gives, as fields."""
    _, found = _find(caller, asked, asked.revision)
    page = FilePage(found.path, found.uuid, found.folder.skill.path if found.folder else None)
    if (file := found.file) is None or file.facts.text is None:
        return page._replace(facts=file.facts if file else None)
    text = read_page(file, asked.start, _CHARACTERS)
    end = asked.start + len(text)
    return page._replace(
        facts=file.facts, text=text, next_start=end if end < file.characters else None
    )


def _show_folder(caller: Caller, asked: ShowFolder) -> dict[str, Any]:
    """Returns what directory_tree gives in shorter pages, and warnings by the files' names."""
    reader, found = _find(caller, asked)
    answer = tree(reader, found, 1, True, asked.cursor, most=PAGE_SIZE)
    files = [item for item in answer["tree"]["items"] if item["type"] == "file"]
    warnings = {}
    if not found.folder:
        reader.rows.want(row for one in files for row in ids.rows_for(reader.org.name, one["uuid"]))
        for one in files:
            with ignoring("not_found"):  # It has just been removed.
                file = locate(reader, one["uuid"]).file
                warnings[one["name"]] = file and _warning(file.facts)
    return {**answer, "warnings": warnings}


def _warning(facts: StoredFile) -> str:
    is_scan = any(sign in note for note in (facts.why_no_text, *facts.notes) for sign in _OF_SCANS)
    if facts.text is None:
        return "Scan with no text" if is_scan else "No text"
    return "May be a scan" if is_scan else ""


def _link_to_file(caller: Caller, asked: ShowFile) -> str | None:
    _, found = _find(caller, asked)
    return found.file.link(found.name) if found.file else None


def _rows(own: str, asked: ShowFile) -> list[Key]:
    return [] if names_another_org(own, asked) else [*ids.rows_for(own, asked.id, asked.revision)]


SHOW_FILE = Action(_show_file, "read", names_another_org, _rows)
_LINK_TO_FILE = Action(_link_to_file, "read", names_another_org, _rows)
_SHOW_FOLDER = Action(_show_folder, "read", names_another_org)


def _trail(path: str, org: str) -> list[tuple[str, str]]:
    """Returns the folders above a path, each as a name and a link."""
    root, *above = [one for one in sorted(paths.ancestors(path), key=len) if one != "/"] or [""]
    documents = ("Documents", pages.link("/console/documents", org=org))
    top = documents if root == "/data" else ("Skills", "/console/skills")
    inner = [
        (paths.name_of(one), pages.link("/console/documents", id=one, org=org)) for one in above
    ]
    return [top, *inner] if root else []


def _may_change(viewer: Viewer, path: str) -> bool:
    may_write = bool(viewer.client) or viewer.may("write")
    return may_write and paths.is_within(path, "/data") and viewer.me.may_change(path)


def _documents(viewer: Viewer) -> Response:
    path, query, org = viewer.query("id", "/data"), viewer.query("q"), viewer.client
    hits = folder = None
    if query:
        asked = {"query": query, "basePathIds": [path], "limit": PAGE_SIZE}
        hits = viewer.ask("search_documents", org=org, **asked)
    elif org or (viewer.may("read") and (path != "/data" or viewer.me.can_see(path))):
        answer = viewer.ask(_SHOW_FOLDER, id=path, cursor=viewer.query("cursor"), org=org)
        path = answer["tree"]["path"]
        links = viewer.links_around(answer, id=path, org=org)
        folder = {"rows": answer["tree"]["items"], "warnings": answer["warnings"], **links}
    return viewer.page(
        "documents.html",
        org=org,
        path=path,
        trail=_trail(path, org),
        hits=hits,
        folder=folder,
        may_change=_may_change(viewer, path),
    )


def _file(viewer: Viewer) -> Response:
    org = viewer.client
    file = viewer.ask(SHOW_FILE, id=viewer.query("id"), start=viewer.query("start"), org=org)
    if file.facts is None:
        return browser.redirect(pages.link("/console/documents", id=file.path, org=org))
    name = paths.name_of(file.path)
    is_markdown = file.text and file_names.extension_of(name) in _MARKDOWN
    return viewer.page(
        "file.html",
        org=org,
        file=file,
        name=name,
        extension=file_names.extension_of(name),
        folder=paths.parent(file.path),
        trail=_trail(file.path, org),
        html=is_markdown and rendered(file.text, paths.parent(file.path), org),
        may_change=_may_change(viewer, file.path),
    )


def _download(viewer: Viewer) -> Response:
    link = viewer.ask(_LINK_TO_FILE, id=viewer.query("id"), org=viewer.client)
    return browser.redirect(link or pages.link("/console/documents", org=viewer.client))


SCREENS: dict[str, Screen] = {"documents": _documents, "file": _file, "download": _download}
