"""The screens for skills: the list, one skill, and what a revision changed."""

import difflib
from contextlib import suppress
from itertools import islice
from typing import Any

from skillkeep.api.admin.skills import OneSkill, is_shared, managed
from skillkeep.api.console import files
from skillkeep.api.console.markdown import rendered
from skillkeep.api.console.viewer import PAGE_SIZE, Screen, Viewer
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Response
from skillkeep.calls.tool import Action
from skillkeep.errors import ApiError
from skillkeep.reading.objects import find_skill
from skillkeep.skills import choices
from skillkeep.skills.summary import SkillSummary
from skillkeep.store.library.catalog import ListEntry
from skillkeep.tools import get_skill

_FILES_COMPARED = 20
# difflib's time grows with the square of the lines.
_LINES_COMPARED = 3_000
_LINES_SHOWN = 400


def _summary(caller: Caller, asked: get_skill.GetSkill) -> SkillSummary:
    """Returns what list_skills says of the skill."""
    skill = find_skill(caller, asked.skill, asked.revision)
    if asked.revision:
        skill = skill.changed(current=caller.require_revision(skill, asked.revision).revision)
    return ListEntry(skill=skill).summary


SUMMARY = Action(_summary, "read", rows=get_skill.TOOL.rows)


def _abilities(caller: Caller, asked: OneSkill) -> dict[str, Any] | None:
    """Tells its publishers what a server skill's runs may do. Files' names are sealed."""
    skill = managed(caller, asked, for_proposers=True)
    facts = caller.require_revision(skill, skill.current.number).facts
    if skill.mode == "local" or facts is None:
        return None
    scripts = len(facts.matched.get("scripts", ()))
    in_force = choices.in_force(facts.given, facts.declared)
    return {"scripts": scripts, "quotes": bool(facts.passages), "options": in_force}


_ABILITIES = Action(_abilities, "propose", is_shared)


def _listed(viewer: Viewer, mode: str) -> dict[str, Any]:
    query = viewer.query("q")
    asked = {"query": query, "mode": mode, "cursor": viewer.query("cursor"), "limit": PAGE_SIZE}
    answer = viewer.ask("list_skills", **asked) if viewer.may("read") else {"skills": []}
    return {"rows": answer["skills"], **viewer.links_around(answer, q=query, mode=mode)}


def _skills(viewer: Viewer) -> Response:
    template = "staff_skills.html" if viewer.is_staff else "skills.html"
    return viewer.page(template, found=_listed(viewer, viewer.query("mode")))


def _skill(viewer: Viewer) -> Response:
    skill = viewer.ask(SUMMARY, skill=viewer.query("id"))
    detail = None
    if skill["mode"] == "local" and skill["available"]:
        detail = viewer.ask("get_skill", skill=skill["path"])
        del viewer.request.call.log["fetched"]  # Usage counts what agents fetch.
    history = viewer.ask_if_allowed("list_revisions", skill=skill["path"])
    revisions = history and history["revisions"]
    return viewer.page(
        "skill.html",
        skill=skill,
        detail=detail,
        abilities=history and viewer.ask(_ABILITIES, skill=skill["path"]),
        instructions=detail and rendered(detail["instructions"], skill["path"]),
        revisions=revisions and viewer.slice_of(revisions[::-1], id=skill["path"]),
        oldest=revisions and revisions[0]["revision"],
        may_change=revisions and not viewer.me.key.only_proposes,
    )


def _changes(viewer: Viewer) -> Response:
    diff = viewer.ask("diff_skill", skill=viewer.query("id"), new=viewer.query("revision"))
    compared = {
        file["path"]: _changed_lines(viewer, diff, file)
        for file in diff.get("files", [])[:_FILES_COMPARED]
    }
    return viewer.page("changes.html", diff=diff, compared=compared)


def _changed_lines(viewer: Viewer, diff: Any, file: Any) -> list[str] | None:
    """Returns a file's diff, or None if a side is not text, is too long, or may not be read."""

    def lines(revision: int, is_absent: bool) -> list[str] | None:
        if is_absent:
            return []
        with suppress(ApiError):
            page = viewer.ask(files.SHOW_FILE, id=file["uuid"], revision=revision)
            if page.text is not None and page.next_start is None:
                found: list[str] = page.text.splitlines()
                return found if len(found) <= _LINES_COMPARED else None
        return None

    old = lines(diff["old"], file["change"] == "added")
    new = lines(diff["new"], file["change"] == "removed")
    if old is None or new is None:
        return None
    shown = list(islice(difflib.unified_diff(old, new, lineterm=""), 2, _LINES_SHOWN + 3))
    return [*shown[:_LINES_SHOWN], "@@ More changes follow."] if shown[_LINES_SHOWN:] else shown


SCREENS: dict[str, Screen] = {"skills": _skills, "skill": _skill, "changes": _changes}
