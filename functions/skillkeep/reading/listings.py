"""What each folder holds, before anyone's rights are applied."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import cache
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog, documents, pins
from skillkeep.store.library.files import SkillFolder
from skillkeep.text import paths

_NODE_BYTES = 600


class TreeItem(TypedDict):
    uuid: str
    name: str
    type: Literal["folder", "file"]
    size: NotRequired[int]
    items: NotRequired[list["TreeItem"]]


class Node(NamedTuple):
    is_file: bool
    name: str
    path: str
    uuid: str
    size: int = 0
    # In a library's listing: a skill's files, or that they are closed (server or suspended).
    skill: SkillFolder | None = None
    is_closed: bool = False

    def entry(self) -> TreeItem:
        if self.is_file:
            return {"uuid": self.uuid, "name": self.name, "type": "file", "size": self.size}
        return {"uuid": self.uuid, "name": self.name, "type": "folder"}


class Listing(NamedTuple):
    # By the folder's path: folders first, then files, each by name.
    children: dict[str, list[Node]]
    paths_by_uuid: dict[str, str]


def folder_node(path: str, uuid: str) -> Node:
    return Node(False, paths.name_of(path), path, uuid)


def _listing(
    root: str, nodes: Iterable[Node], uuid_of: Callable[[str], str]
) -> tuple[Listing, int]:
    by_path = {node.path: node for node in nodes}
    for folder in {folder for path in by_path for folder in paths.ancestors(path)}:
        if len(folder) > len(root):
            by_path.setdefault(folder, folder_node(folder, uuid_of(folder)))
    children: dict[str, list[Node]] = {root: []}
    for node in sorted(by_path.values()):
        children.setdefault(paths.parent(node.path), []).append(node)
    uuids = {uuid_of(root): root} | {node.uuid: path for path, node in by_path.items()}
    return Listing(children, uuids), _NODE_BYTES * len(by_path)


def of_skill(folder: SkillFolder) -> Listing:
    skill = folder.skill
    root = skill.path

    def build() -> tuple[Listing, int]:
        nodes = (
            Node(True, paths.name_of(inner), f"{root}/{inner}", skill.uuid(inner), file.size)
            for inner, file in folder.manifest.files.items()
        )
        return _listing(root, nodes, lambda path: skill.uuid(skill.inner(path)))

    return cache.memory.get((folder.prefix, root), build)


def is_cached(folder: SkillFolder) -> bool:
    return (folder.prefix, folder.skill.path) in cache.memory


def of_library(rows: Rows, org: Org, library: str) -> Listing:
    pinned = pins.entries(rows, org) if library == catalog.SHARED else {}

    def node(skill: catalog.Skill) -> Node:
        closed = folder_node(skill.path, skill.uuid())._replace(is_closed=True)
        if skill.mode == "server" or skill.suspended:
            return closed
        # Trees need no description, and thousands of them would fill the memory.
        revision = skill.current.model_copy(update={"description": "", "argument_hint": None})
        slim = skill.model_copy(update={"current": revision})
        return closed._replace(skill=SkillFolder(slim, revision), is_closed=False)

    def build() -> tuple[Listing, int]:
        # Of two nodes with one path, the later counts.
        nodes = (node(one.skill) for one in chain(catalog.every_skill(library), pinned.values()))
        root = catalog.root_of(library)
        listing, size = _listing(root, nodes, lambda path: catalog.collection_uuid(library, path))
        return listing, 5 * size

    stamp = pins.stamp(rows, org) if pinned else rows.version(catalog.change_marker_row(library))
    return cache.memory.get(("listing", library, stamp), build)


def of_documents(rows: Rows, org: str) -> Listing:
    def build() -> tuple[Listing, int]:
        nodes = (
            Node(True, paths.name_of(one.path), one.path, one.uuid, one.facts.size)
            if one.facts
            else folder_node(one.path, one.uuid)
            for one in documents.every_document(org)
        )
        return _listing(documents.ROOT, nodes, lambda path: documents.uuid_of(org, path))

    return cache.memory.get(
        ("documents", org, rows.version(documents.change_marker_row(org))), build
    )
