"""The screens for the queue of drafts, and for a skill's ratings."""

from collections import Counter

from skillkeep.api.console.viewer import Screen, Viewer
from skillkeep.calls.http import Response


def _drafts(viewer: Viewer) -> Response:
    # A key may be the operator's and nothing else.
    is_shared = viewer.query("shared") or ("" if viewer.may("propose") else "true")
    answer = viewer.ask("list_drafts", shared=is_shared, cursor=viewer.query("cursor"))
    found = {"rows": answer["drafts"], **viewer.links_around(answer, shared=is_shared)}
    return viewer.page("drafts.html", found=found, is_shared=is_shared)


def _feedback(viewer: Viewer) -> Response:
    path = viewer.query("id")
    answer = viewer.ask("list_feedback", skill=path, cursor=viewer.query("cursor"))
    ratings = sorted(answer["feedback"], key=lambda one: one["ratedAt"], reverse=True)
    return viewer.page(
        "feedback.html",
        path=answer["path"],
        found={"rows": ratings, **viewer.links_around(answer, id=path)},
        good=Counter(one["revision"] for one in ratings if one["rating"] == "good"),
    )


SCREENS: dict[str, Screen] = {"drafts": _drafts, "feedback": _feedback}
