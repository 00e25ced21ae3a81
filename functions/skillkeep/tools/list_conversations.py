import re
import time
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import Tool
from skillkeep.inputs import Cursor, Input, bad_cursor, from_cursor, to_cursor
from skillkeep.runs import outcomes, states
from skillkeep.runs.answers import EndedStatus, status_of
from skillkeep.runs.conversations import readable_runs
from skillkeep.runs.waiting import kept_until
from skillkeep.store.runs import conversations
from skillkeep.store.runs.conversations import Conversation
from skillkeep.store.runs.runs import Run
from skillkeep.text.times import iso_time

_PAGE = 20


class ListConversations(Input):
    cursor: Cursor | None = None


class ConversationSummary(TypedDict):
    skill: str
    firstWords: str
    lastRunId: str
    lastRunAt: str
    status: EndedStatus | Literal["running"]
    expiresAt: str
    # The last run or, if that failed, the one before it.
    previousRunId: NotRequired[str]


class ConversationList(TypedDict):
    conversations: list[ConversationSummary]
    nextCursor: NotRequired[str]


def list_conversations(caller: Caller, asked: ListConversations) -> ConversationList:
    after = from_cursor("conversation", asked.cursor)
    if after and not re.fullmatch(conversations.POSITION, after):
        raise bad_cursor()
    oldest = time.time() - caller.org.keep_days * limits.DAY
    stored = conversations.newest_first(caller.org.name, caller.run_owner, after, _PAGE + 1)
    recent = [one for one in stored if one.last_run_at >= oldest]
    page = recent[:_PAGE]
    last_runs = readable_runs(caller, [one.run_ids[-1] for one in page])
    found = [
        _summary(caller, one, last) for one in page if (last := last_runs.get(one.run_ids[-1]))
    ]
    if len(recent) <= _PAGE:
        return {"conversations": found}
    return {"conversations": found, "nextCursor": to_cursor("conversation", page[-1].position)}


def _summary(caller: Caller, conversation: Conversation, last: Run) -> ConversationSummary:
    # This function cannot write, so it leaves it to others to store that a worker is dead.
    is_overdue = time.time() >= states.given_up_at(last)
    outcome = last.outcome or (outcomes.SERVER_STOPPED if is_overdue else None)
    summary: ConversationSummary = {
        "skill": last.skill.name,
        "firstWords": conversation.first_words,
        "lastRunId": last.id,
        "lastRunAt": iso_time(last.created_at),
        "status": status_of(outcome) if outcome else "running",
        "expiresAt": iso_time(kept_until(caller, last)),
    }
    has_failed = outcome and not outcomes.can_be_continued(outcome)
    if answered := conversation.run_ids[: -1 if has_failed else None]:
        summary["previousRunId"] = answered[-1]
    return summary


TOOL = Tool(
    list_conversations,
    title="List conversations",
    description=(
        "List the user's own conversations with server skills, newest first, when they want to go "
        "back to one; `nextCursor` continues. Returns each one's `skill`, `firstWords`, last run "
        "and expiry. get_run reads `lastRunId`, and run_skill goes on with `previousRunId`."
    ),
    scope="run",
)
handler = tool_handler(TOOL)
