"""Trees, built a level at a time, so that the deepest levels are the ones left out."""

from typing import Annotated, Literal, NamedTuple, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.errors import ignoring
from skillkeep.inputs import NUMBER, from_cursor, to_cursor
from skillkeep.reading import ids, listings
from skillkeep.reading.listings import Listing, Node, TreeItem
from skillkeep.reading.objects import FileOrFolder
from skillkeep.store.library import catalog, documents
from skillkeep.store.library.files import SkillFolder
from skillkeep.text import paths
from skillkeep.threads import side_by_side

Depth = Annotated[int, Field(ge=1, le=8, description="1 is the direct children."), NUMBER]
_SKILLS_AT_ONCE = 64


class TreeRoot(TypedDict):
    uuid: str
    name: str
    type: Literal["folder"]
    path: str
    objectLink: str
    items: list[TreeItem]


class DirectoryTreeAnswer(TypedDict):
    tree: TreeRoot
    truncated: bool
    nextCursor: NotRequired[str]


class _Branch(NamedTuple):
    entry: TreeItem | TreeRoot
    path: str
    skill: SkillFolder | None


def tree(
    caller: Caller,
    start: FileOrFolder,
    depth: int,
    with_files: bool,
    cursor: str | None = None,
    most: int | None = None,
) -> DirectoryTreeAnswer:
    """Returns the tree below a folder. A file's tree starts at its folder."""
    path = paths.parent(start.path) if start.file else start.path
    uuid = _parent_uuid(caller, start) if start.file else start.uuid
    root: TreeRoot = {
        "uuid": uuid,
        "name": paths.name_of(path) or "/",
        "type": "folder",
        "path": path,
        "objectLink": caller.link(uuid),
        "items": [],
    }
    answer: DirectoryTreeAnswer = {"tree": root, "truncated": False}
    walk = _Walk(caller, with_files)
    top = _Branch(root, path, start.folder)
    children = walk.children(top)
    if after := from_cursor("tree", cursor):
        children = [node for node in children if _position(node) > after]
    most = most or limits.TREE_NODES
    if len(children) > most:
        children = children[:most]
        answer["truncated"] = True
        answer["nextCursor"] = to_cursor("tree", _position(children[-1]))

    level = _attach(top, children)
    room = most - len(children)
    for _ in range(depth - 1):
        found = walk.next_level(level, room)
        if found is None:
            answer["truncated"] = True
            break
        room -= sum(len(nodes) for _, nodes in found)
        level = [below for branch, nodes in found for below in _attach(branch, nodes)]
    return answer


def _parent_uuid(caller: Caller, file: FileOrFolder) -> str:
    path = paths.parent(file.path)
    if file.folder:
        return file.folder.skill.uuid(file.folder.skill.inner(path))
    return (ids.root_uuid if path in ids.ROOTS else documents.uuid_of)(caller.org.name, path)


def _position(node: Node) -> str:
    return f"{node.is_file:d}{node.name}"


def _attach(branch: _Branch, nodes: list[Node]) -> list[_Branch]:
    entries = branch.entry["items"] = [node.entry() for node in nodes]
    return [
        _Branch(entry, node.path, node.skill or branch.skill)
        for entry, node in zip(entries, nodes, strict=True)
        if not (node.is_file or node.is_closed)
    ]


class _Walk:
    def __init__(self, caller: Caller, with_files: bool) -> None:
        self.caller = caller
        self.with_files = with_files
        self._listings: dict[str, Listing | None] = {}

    def children(self, branch: _Branch) -> list[Node]:
        caller = self.caller
        if branch.path == "/":
            org = caller.org.name
            nodes = [listings.folder_node(root, ids.root_uuid(org, root)) for root in ids.ROOTS[1:]]
        else:
            listing = self._listing(branch)
            nodes = listing.children.get(branch.path, []) if listing else []
        if not self.with_files:
            nodes = [node for node in nodes if not node.is_file]
        if caller.can_read(branch.path):
            return nodes
        return [n for n in nodes if (caller.can_read if n.is_file else caller.can_see)(n.path)]

    def next_level(
        self, level: list[_Branch], room: int
    ) -> list[tuple[_Branch, list[Node]]] | None:
        """Returns each branch's children, or None as soon as they are over `room` nodes in all."""
        found = []
        for start in range(0, len(level), _SKILLS_AT_ONCE):
            some = level[start : start + _SKILLS_AT_ONCE]
            self._fetch([b.skill for b in some if b.skill and b.path == b.skill.skill.path])
            for branch in some:
                if branch.skill is None or self._listing(branch):
                    found.append((branch, self.children(branch)))
                    room -= len(found[-1][1])
            if room < 0:
                return None
        return found

    def _fetch(self, folders: list[SkillFolder]) -> None:
        def fetch(folder: SkillFolder) -> None:
            listing = None
            with ignoring("invalid_skill"):  # One damaged skill spoils no other.
                listing = listings.of_skill(folder)
            self._listings[folder.prefix] = listing

        for folder in folders:
            if listings.is_cached(folder):
                fetch(folder)
        if missing := [folder for folder in folders if folder.prefix not in self._listings]:
            side_by_side(fetch, missing, threads=16)

    def _listing(self, branch: _Branch) -> Listing | None:
        rows, org = self.caller.rows, self.caller.org.name
        source = branch.skill.prefix if branch.skill else branch.path.split("/")[1]
        if source not in self._listings:
            if branch.skill:
                self._listings[source] = listings.of_skill(branch.skill)
            elif source == "data":
                self._listings[source] = listings.of_documents(rows, org)
            else:
                library = catalog.SHARED if source == "shared" else org
                self._listings[source] = listings.of_library(rows, self.caller.org, library)
        return self._listings[source]
