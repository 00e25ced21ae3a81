"""The screens for conversations. The server has all of their state, and a URL only names one."""

from typing import Annotated, Any

from pydantic import Field

from skillkeep import limits
from skillkeep.api.console import browser, pages, run_words, skills
from skillkeep.api.console.markdown import rendered_answer
from skillkeep.api.console.viewer import Screen, Viewer, is_admin
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Response
from skillkeep.calls.tool import Action
from skillkeep.errors import ApiError, OverLimitError, not_found
from skillkeep.inputs import Input
from skillkeep.runs import admission, answers, conversations, outcomes
from skillkeep.runs.answers import RunId, Wait
from skillkeep.runs.waiting import find_run, wait_for
from skillkeep.store.library.catalog import ListEntry
from skillkeep.store.runs.runs import Output, Run
from skillkeep.threads import side_by_side
from skillkeep.tools import get_run, run_skill

_LIST = "/console/conversations"
ConversationId = Annotated[str, Field(pattern=r"^[0-9a-f-]{1,36}$")]


class InConversation(Input):
    # A page names a new conversation itself, so that a reload finds it even before any answer.
    conversation: ConversationId
    # The last run that the page shows.
    seen: RunId | None = None


class StartRun(run_skill.RunSkill, InConversation):
    pass


class ShowTurns(InConversation):
    wait: Wait = 0


def _start_run(caller: Caller, asked: StartRun) -> dict[str, str]:
    """Adds a turn at the conversation's end, also if the page has not seen that yet."""
    place = conversations.end_of(caller, asked.conversation)
    last = find_run(caller, place.earlier[-1]) if place.earlier else None
    if last and last.id != asked.seen and last.conversation.read()[-1] == asked.request:
        return {"runId": last.id}  # It is sent again, because the first answer was lost.
    if last and last.outcome is None:
        raise ApiError("conflict", run_words.STILL_GOING)
    # A request that failed gives way to this one, which gets its files.
    failed = last if last and not outcomes.can_be_continued(last.outcome) else None
    previous = last.id if last and not failed else None
    return _start(caller, asked.model_copy(update={"previous_run_id": previous}), place, failed)


def _repeat_run(caller: Caller, asked: InConversation) -> dict[str, str]:
    """Runs the last turn again in its place, with its request and its files."""
    place = conversations.end_of(caller, asked.conversation)
    if not place.earlier:
        raise not_found()
    last = find_run(caller, place.earlier[-1])
    if last.id != asked.seen or last.outcome is None or last.outcome.code == "completed":
        return {"runId": last.id}
    again = admission.RunRequest.model_construct(
        skill=last.skill.path,
        request=last.conversation.read()[-1],
        output_schema=last.output_schema and last.output_schema.read(),
    )
    return _start(caller, again, place, last)


def _start(
    caller: Caller,
    asked: admission.RunRequest,
    place: conversations.Place,
    repeated: Run | None,
) -> dict[str, str]:
    """Returns only the run's id, so one that fails at once is a turn like any other."""
    earlier = place.earlier[:-1] if repeated else place.earlier
    place = place._replace(earlier=earlier, if_taken=ApiError("conflict", run_words.STILL_GOING))
    try:
        return {"runId": admission.start(caller, asked, place, repeated).id}
    except OverLimitError as error:
        raise error if is_admin(caller) else ApiError(error.code, error.plainly) from None


def _obstacle(caller: Caller, last: Run) -> str:
    """Says why a conversation cannot go on, if it cannot."""
    try:
        draft = admission.draft_being_tried(caller, last.id)
        skill = admission.runnable_skill(caller, last.skill.path, draft)
    except ApiError as error:
        if error.code in ("registry_unavailable", "internal_error"):
            raise
        return run_words.OBSTACLES.get(error.code, run_words.SKILL_GONE)
    return "" if admission.is_run_of(skill, last) else run_words.SKILL_GONE


def _show_turns(caller: Caller, asked: ShowTurns) -> dict[str, Any]:
    """Returns the turns from the one that was `seen`, or all if that is not among them."""
    run_ids = conversations.end_of(caller, asked.conversation).earlier
    since = asked.seen if asked.seen in run_ids else None
    wanted = run_ids[run_ids.index(since) :] if since else run_ids
    kept = conversations.readable_runs(caller, wanted)
    if not wanted or wanted[-1] not in kept:
        return {"since": None, "turns": [], "last": None}
    last = kept[wanted[-1]] = wait_for(caller, kept[wanted[-1]], asked.wait)
    # The last run has the text of every turn, also of those whose own runs have expired.
    texts = [*last.conversation.read(), ""]
    said = list(zip(texts[::2], texts[1::2], strict=True))[-len(wanted) if since else 0 :]
    found = [*[None] * (len(said) - len(wanted)), *map(kept.get, wanted)]

    def turn(number: int) -> dict[str, Any]:
        (request, text), run = said[number], found[number]
        shown = _answer(caller, run) if run else {"html": rendered_answer(text, {})}
        return {"request": request, **shown}

    return {"since": since, "turns": side_by_side(turn, range(len(said))), "last": last}


def _answer(caller: Caller, run: Run) -> dict[str, Any]:
    """Returns what get_run gives, with the run's own error as a field."""
    # The page polls, and shows nothing of the output until the run has ended.
    output = run.read_output() if run.outcome else Output()
    # "Try again" needs no new Idempotency-Key, so the message needs no word on that.
    shown, problem = run.model_copy(update={"has_idempotency_key": False}), None
    try:
        answer: dict[str, Any] = dict(answers.answer_with(shown, output, caller, with_trace=True))
    except ApiError as error:
        answer, problem = error.details, run_words.ending(run, error, is_admin(caller))
    downloads = {
        file.name: pages.link("/console/delivery", run=run.id, name=file.name)
        for file in output.files
    }
    return {
        **answer,
        "downloads": downloads,
        "status": answers.status_of(run.outcome) if run.outcome else "running",
        "attached": run.attached,
        "html": rendered_answer(output.text, downloads),
        "problem": problem,
        "steps": list(map(run_words.step, output.trace)),
        "can_be_continued": outcomes.can_be_continued(run.outcome),
    }


def _find_run(caller: Caller, asked: get_run.GetRun) -> Run:
    return find_run(caller, asked.run_id)


_SHOW_TURNS = Action(_show_turns, "run", waits=True)
_FIND_RUN = Action(_find_run, "run", rows=get_run.TOOL.rows)
ACTIONS: tuple[Action[Any, Any], ...] = (
    Action(_start_run, "run", rows=run_skill.TOOL.rows),
    Action(_repeat_run, "run"),
    _SHOW_TURNS,
)


def _conversations(viewer: Viewer) -> Response:
    answer = viewer.ask("list_conversations", cursor=viewer.query("cursor"))
    found = {"rows": answer["conversations"], **viewer.links_around(answer)}
    return viewer.page("conversations.html", found=found)


def _run(viewer: Viewer) -> Response:
    me = viewer.me
    me.require("run")
    gone = browser.redirect(pages.link(_LIST, gone=1))
    # Any of its runs leads to a conversation. Links of earlier releases list several.
    if run_id := viewer.query("runs").rpartition(",")[2]:
        if run := viewer.ask_if_allowed(_FIND_RUN, runId=run_id):
            return browser.redirect(pages.link("/console/run", conversation=run.conversation_id))
        return gone
    id_ = viewer.query("conversation") or conversations.new_id()
    result = viewer.ask(_SHOW_TURNS, conversation=id_)
    if last := result["last"]:
        # As the run had it, since the skill may have been taken away.
        skill = ListEntry(skill=last.skill.changed(current=last.revision)).summary
        draft = str(admission.draft_being_tried(me, last.id) or "")
        obstacle = _obstacle(me, last)
    elif viewer.query("skill"):
        draft = viewer.query("revision")
        skill = viewer.ask(skills.SUMMARY, skill=viewer.query("skill"), revision=draft)
        obstacle = run_words.obstacle_to_a_first_run(me, skill)
    else:
        return gone if viewer.query("conversation") else browser.redirect("/console/skills")
    return viewer.page(
        "run.html",
        conversation=id_,
        skill=skill,
        draft=draft,
        result=result,
        obstacle=obstacle,
        most_bytes=limits.WORK_BYTES,
        most_file_bytes=limits.FILE_BYTES,
    )


def _delivery(viewer: Viewer) -> Response:
    """Redirects to a new link to a run's file, since a page may last longer than a link."""
    run = viewer.ask(_FIND_RUN, runId=viewer.query("run"))
    for file in _answer(viewer.me, run).get("files", []):
        if file["name"] == viewer.query("name"):
            return browser.redirect(file["url"])
    raise not_found()


SCREENS: dict[str, Screen] = {"conversations": _conversations, "run": _run, "delivery": _delivery}
