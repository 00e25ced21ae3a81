"""The ratings of a skill's runs, for its owner."""

from collections.abc import Iterator
from typing import NotRequired

from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.api.admin.skills import OneSkill, managed
from skillkeep.calls.caller import Caller
from skillkeep.inputs import Cursor, from_cursor, to_cursor
from skillkeep.store.accounts import accounts
from skillkeep.store.library.catalog import SHARED, Skill
from skillkeep.store.runs import feedback
from skillkeep.store.runs.feedback import Feedback, Rating
from skillkeep.text.times import iso_time

# Escaping may make it six times as large in Lambda's answer.
_PAGE_BYTES = 500 * limits.KIB
# What an organisation's query counts, so that a page also ends in time.
_QUERY_BYTES = 2 * limits.KIB


class ListFeedback(OneSkill):
    cursor: Cursor | None = None


class Turn(TypedDict):
    request: str
    answer: str


class FeedbackShown(TypedDict):
    org: str
    runId: str
    revision: int
    rating: Rating
    comment: str
    ratedAt: str
    # Only if it was shared.
    conversation: NotRequired[list[Turn]]


class FeedbackList(TypedDict):
    path: str
    feedback: list[FeedbackShown]
    nextCursor: NotRequired[str]


def list_feedback(caller: Caller, asked: ListFeedback) -> FeedbackList:
    """Lists the ratings of a skill's runs. A comment or a conversation is other people's text."""
    skill = managed(caller, asked, removed_too=True)
    answer: FeedbackList = {"path": skill.path, "feedback": []}
    size = 0
    for org, one in _from(skill, from_cursor("feedback", asked.cursor) or ""):
        size += len(one.model_dump_json().encode()) if one else _QUERY_BYTES
        answer["feedback"] += [_shown(org, one)] if one else []
        if size > _PAGE_BYTES:
            position = f"{org} {one.run_id if one else ''}"
            return {**answer, "nextCursor": to_cursor("feedback", position)}
    return answer


def _from(skill: Skill, position: str) -> Iterator[tuple[str, Feedback | None]]:
    """Yields each organisation's name with None, and then with each of its ratings."""
    first, _, after = position.partition(" ")
    is_shared = skill.library == SHARED
    orgs = [o.name for o in accounts.list_orgs() if not o.erasing] if is_shared else [skill.library]
    for org in (name for name in orgs if name >= first):
        if org != first:
            yield org, None
        yield from ((org, one) for one in feedback.on(skill, org, after if org == first else ""))


def _shown(org: str, one: Feedback) -> FeedbackShown:
    shown: FeedbackShown = {
        "org": org,
        "runId": one.run_id,
        "revision": one.revision,
        "rating": one.rating,
        "comment": one.comment,
        "ratedAt": iso_time(one.rated_at),
    }
    if said := one.conversation:
        pairs = zip(said[::2], said[1::2], strict=True)
        shown["conversation"] = [{"request": asked, "answer": told} for asked, told in pairs]
    return shown
