"""The screen for skills that were removed, and can still be brought back."""

from typing import NamedTuple

from skillkeep.api.console.viewer import Screen, Viewer
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Response
from skillkeep.calls.tool import Action
from skillkeep.inputs import Input
from skillkeep.store.library import catalog, removals, revisions
from skillkeep.text.times import iso_time


class RemovedSkill(NamedTuple):
    since: str
    skill: catalog.Skill


def _list_removed(caller: Caller, _asked: Input) -> list[RemovedSkill]:
    """Lists the removed skills that the caller may restore, newest first."""
    libraries = [caller.org.name, *[catalog.SHARED] * caller.key.has("operator")]
    removed = [one for library in libraries for one in removals.skills(library)]
    caller.rows.want(catalog.named_row(one.library, one.name) for one in removed)
    found = []
    for one in sorted(removed, key=lambda one: -one.removed_at):
        skill = caller.rows.get(catalog.named_row(one.library, one.name), catalog.Skill)
        # Its name may have been published, and removed, again since.
        if not (skill and skill.removed and skill.last_revision == one.last_revision):
            continue
        if caller.may_release(skill) and not revisions.is_purged(skill):
            found.append(RemovedSkill(iso_time(one.removed_at), skill))
    return found


_LIST_REMOVED = Action(_list_removed, "any")


def _removed(viewer: Viewer) -> Response:
    return viewer.page("removed.html", found=viewer.slice_of(viewer.ask(_LIST_REMOVED)))


SCREENS: dict[str, Screen] = {"removed": _removed}
