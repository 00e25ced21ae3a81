"""What a conversation's page says of a run, to someone who knows no tools and no tokens."""

from typing import Any

from skillkeep import settings
from skillkeep.api.console import pages
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.skills.summary import SkillSummary
from skillkeep.store.runs.runs import Run, TracedCall, TracedStep

STILL_GOING = "The last answer is still on its way. Wait for it or stop it, and then send this."
SKILL_GONE = (
    "This skill is no longer available to you. You can still read this conversation, but it "
    "cannot go on."
)
# By the code of the error that a run would be refused with.
OBSTACLES = {
    "invalid_skill": "This skill is suspended, so it cannot run for now. Ask its owner.",
    "disabled": "Skills cannot run here, because runs are switched off or no model is set. Tell "
    "whoever operates this server.",
}
_ALLOWANCE = "This answer is not complete, because your organisation has reached its limit"
_SHORT_OF_TOKENS = {
    "held_by_runs": f"{_ALLOWANCE} for the moment. Try again in a minute or two.",
    "spent_today": f"{_ALLOWANCE} for today. Try again tomorrow, or ask your administrator.",
    "spent_this_month": f"{_ALLOWANCE} for this month. Ask your administrator.",
}
_TOO_MUCH = "This was too much work for one answer, so it is not complete. Ask for less at a time."
_TOO_SLOW = "The time ran out, so this answer is not complete. Try again, or ask for less."
_CALLS = {
    "get_content": "Read",
    "search_data": "Searched the documents",
    "query_table": "Looked up figures in",
    "directory_tree": "Looked through the folders",
    "list_skills": "Looked for another skill",
    **dict.fromkeys(("get_skill", "skill_tree", "skill_get_content"), "Read another skill"),
    "read_skill_file": "Read a part of the skill",
    "read_work_file": "Read a file",
    "view_file": "Looked at a file",
    "write_work_file": "Wrote a file",
    "edit_work_file": "Changed a file",
    "deliver_file": "Prepared a file for you",
    "run_script": "Ran one of the skill's scripts",
    "run_python": "Ran its own code",
}
# These read on into their target, and need an object without one.
_OBJECTS = {"get_content": "a document", "query_table": "a table"}
_FAILURES = {
    **dict.fromkeys(("not_found", "unknown_skill"), "Not found"),
    "no_content": "Could not be read",
    "request_too_large": "Too large",
    "skill_sealed": "Not allowed",
}


def obstacle_to_a_first_run(caller: Caller, skill: SkillSummary) -> str:
    if not (settings.runs_enabled() and caller.org.runs and settings.model()):
        return OBSTACLES["disabled"]
    return "" if skill["available"] else OBSTACLES["invalid_skill"]


def ending(run: Run, error: ApiError, is_for_an_admin: bool) -> str:
    """Words the error in which a run ended. Only an admin can act on its budgets."""
    outcome = run.outcome
    if is_for_an_admin or not outcome or outcome.counted_as != "truncated":
        return pages.in_plain_words(error)
    if outcome.reason == "tokens" and run.short_of_tokens:
        return _SHORT_OF_TOKENS[run.short_of_tokens]
    return _TOO_SLOW if outcome.reason == "time" else _TOO_MUCH


def step(traced: TracedStep) -> dict[str, Any]:
    return {**traced, "calls": list(map(_call, traced["calls"]))}


def _call(call: TracedCall) -> dict[str, str]:
    tool, target, status = call["tool"], call.get("target", ""), call["status"]
    other = "Read live data" if target.startswith("/live/") else "Used a tool"
    return {
        "did": _CALLS.get(tool, other),
        "target": target.removeprefix("/data/").removeprefix("/live/") or _OBJECTS.get(tool, ""),
        "failure": "" if status == "ok" else _FAILURES.get(status, "Did not work"),
    }
