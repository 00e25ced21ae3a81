"""The screens for folders and files: the organisation's documents, and a local skill's files."""

from typing import NamedTuple

from skillkeep.api import objects
from skillkeep.api.console import browser, pages
from skillkeep.api.console.markdown import rendered
from skillkeep.api.console.viewer import PAGE_SIZE, Screen, Viewer
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Response
from skillkeep.calls.tool import Action
from skillkeep.inputs import Id, Input, RevisionNumber
from skillkeep.reading import ids
from skillkeep.reading.objects import locate
from skillkeep.reading.pages import Start, read_page
from skillkeep.reading.trees import DirectoryTreeAnswer, tree
from skillkeep.skills.manifest import StoredFile
from skillkeep.text import file_names, paths
from skillkeep.tools import directory_tree

_CHARACTERS = 100_000
# Other text only looks like Markdown, whose rules would change its numbers, lines and signs.
_MARKDOWN = ("md", "markdown")


class ShowFile(Input):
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


def _show_file(caller: Caller, asked: ShowFile) -> FilePage:
    """Returns what get_content gives, as fields."""
    found = locate(caller, asked.id, asked.revision)
    page = FilePage(found.path, found.uuid, found.folder.skill.path if found.folder else None)
    if (file := found.file) is None or file.facts.text is None:
        return page._replace(facts=file.facts if file else None)
    text = read_page(file, asked.start, _CHARACTERS)
    end = asked.start + len(text)
    return page._replace(
        facts=file.facts, text=text, next_start=end if end < file.characters else None
    )


def _show_folder(caller: Caller, asked: directory_tree.DirectoryTree) -> DirectoryTreeAnswer:
    """Returns what directory_tree gives, in shorter pages."""
    return tree(caller, locate(caller, asked.id), 1, True, asked.cursor, most=PAGE_SIZE)


SHOW_FILE = Action(
    _show_file, "read", rows=lambda org, asked: ids.rows_for(org, asked.id, asked.revision)
)
_SHOW_FOLDER = Action(_show_folder, "read", rows=directory_tree.TOOL.rows)


def _trail(path: str) -> list[tuple[str, str]]:
    """Returns the folders above a path, each as a name and a link."""
    root, *above = [one for one in sorted(paths.ancestors(path), key=len) if one != "/"] or [""]
    top = ("Documents", "/console/documents") if root == "/data" else ("Skills", "/console/skills")
    inner = [(paths.name_of(one), pages.link("/console/documents", id=one)) for one in above]
    return [top, *inner] if root else []


def _may_change(viewer: Viewer, path: str) -> bool:
    return viewer.may("write") and paths.is_within(path, "/data") and viewer.me.may_change(path)


def _documents(viewer: Viewer) -> Response:
    path, query = viewer.query("id", "/data"), viewer.query("q")
    hits = folder = None
    if query:
        hits = viewer.ask("search_data", query=query, basePathIds=[path], limit=PAGE_SIZE)
    elif viewer.may("read") and (path != "/data" or viewer.me.can_see(path)):
        answer = viewer.ask(_SHOW_FOLDER, id=path, depth=1, cursor=viewer.query("cursor"))
        path = answer["tree"]["path"]
        folder = {"rows": answer["tree"]["items"], **viewer.links_around(answer, id=path)}
    return viewer.page(
        "documents.html",
        path=path,
        trail=_trail(path),
        hits=hits,
        folder=folder,
        may_change=_may_change(viewer, path),
    )


def _file(viewer: Viewer) -> Response:
    file = viewer.ask(SHOW_FILE, id=viewer.query("id"), start=viewer.query("start"))
    if file.facts is None:
        return browser.redirect(pages.link("/console/documents", id=file.path))
    name = paths.name_of(file.path)
    is_markdown = file.text and file_names.extension_of(name) in _MARKDOWN
    return viewer.page(
        "file.html",
        file=file,
        name=name,
        extension=file_names.extension_of(name),
        folder=paths.parent(file.path),
        trail=_trail(file.path),
        html=is_markdown and rendered(file.text, paths.parent(file.path)),
        may_change=_may_change(viewer, file.path),
    )


def _download(viewer: Viewer) -> Response:
    found = viewer.ask(objects.ACTION, uuid=viewer.query("id"))
    return browser.redirect(found if isinstance(found, str) else "/console/documents")


SCREENS: dict[str, Screen] = {"documents": _documents, "file": _file, "download": _download}
