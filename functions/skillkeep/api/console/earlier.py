"""The screen for documents that were replaced or removed, and can still be brought back."""

from typing import NamedTuple

from skillkeep.api.admin.data import acting_in
from skillkeep.api.admin.orgs import InOrg, names_another_org
from skillkeep.api.console.viewer import Screen, Viewer
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Response
from skillkeep.calls.tool import Action
from skillkeep.documents.options import DataPath
from skillkeep.store.library import documents, removals
from skillkeep.text import paths
from skillkeep.text.times import iso_time


class ListEarlier(InOrg):
    path: DataPath


class Earlier(NamedTuple):
    path: str
    what: str
    since: str


def _list_earlier(caller: Caller, asked: ListEarlier) -> list[Earlier]:
    """Lists what can be brought back, newest first. A folder that was removed is one entry."""
    caller = acting_in(caller, asked)
    current = {one.path: one for one in documents.at(caller.org.name, asked.path)}
    found: dict[str, Earlier] = {}
    for version in removals.restorable(caller.org.name, asked.path):
        now = current.get(version.path)
        if not caller.may_change(version.path) or (now and now.md5 in ("", version.md5)):
            continue
        missing = [
            folder
            for folder in paths.ancestors(version.path)[:-1]
            if folder not in current
            and paths.is_within(folder, asked.path)
            and caller.may_change(folder)
        ]
        path = missing[-1] if missing else version.path
        what = "Replaced" if now else "Folder removed" if missing else "Removed"
        found.setdefault(path, Earlier(path, what, iso_time(version.removed_at)))
    return list(found.values())


_LIST_EARLIER = Action(_list_earlier, "write", names_another_org)


def _earlier(viewer: Viewer) -> Response:
    path, org = viewer.query("id", documents.ROOT), viewer.client
    found = viewer.slice_of(viewer.ask(_LIST_EARLIER, path=path, org=org), id=path, org=org)
    return viewer.page("earlier.html", org=org, path=path, found=found)


SCREENS: dict[str, Screen] = {"earlier": _earlier}
