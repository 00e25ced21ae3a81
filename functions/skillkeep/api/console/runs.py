"""The screen on which a person runs a server skill. The URL lists the conversation's runs."""

from typing import Any

from skillkeep import limits, settings
from skillkeep.api.console import browser, pages, skills
from skillkeep.api.console.markdown import rendered_answer
from skillkeep.api.console.viewer import Screen, Viewer
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Response
from skillkeep.calls.tool import Action
from skillkeep.errors import ApiError, not_found
from skillkeep.runs import admission, answers, outcomes
from skillkeep.runs.waiting import find_run, wait_for
from skillkeep.store.runs.runs import Output
from skillkeep.tools import get_run, run_skill

_TURNS_SHOWN = 30


def _show_turn(caller: Caller, asked: get_run.GetRun) -> dict[str, Any]:
    """Returns what get_run gives, with the request, and with the run's own error as a field."""
    run = wait_for(caller, find_run(caller, asked.run_id), asked.wait)
    # The page polls, and shows nothing of the output until the run has ended.
    output = run.read_output() if run.outcome else Output()
    # The page sends its own Idempotency-Key, and a new one each time, so it needs no word on that.
    shown, problem = run.model_copy(update={"has_idempotency_key": False}), None
    try:
        answer: dict[str, Any] = dict(
            answers.answer_with(shown, output, caller.call.base_url, with_trace=True)
        )
    except ApiError as error:
        answer, problem = error.details, pages.in_plain_words(error)
    ended_as = run.outcome and run.outcome.code
    downloads = {
        file.name: pages.link("/console/delivery", run=run.id, name=file.name)
        for file in output.files
    }
    return {
        **answer,
        "downloads": downloads,
        "status": answers.status_of(run.outcome) if run.outcome else "running",
        "request": run.conversation.read()[-1],
        "attached": run.attached,
        "html": ended_as and rendered_answer(output.text, downloads),
        "problem": problem,
        "can_be_continued": ended_as in ("completed", *outcomes.PARTIAL),
    }


def _start_run(caller: Caller, asked: run_skill.RunSkill) -> dict[str, str]:
    """Starts a run and returns only its id, so one that fails at once is a turn like any other."""
    return {"runId": admission.start(caller, asked).id}


START_RUN = Action(_start_run, "run", rows=run_skill.TOOL.rows)
SHOW_TURN = Action(_show_turn, "run", rows=get_run.TOOL.rows, waits=True)


def _run(viewer: Viewer) -> Response:
    viewer.me.require("run")
    if not viewer.query("skill"):
        return viewer.page("run_choice.html", found=skills.listed(viewer, "server"))
    wanted = [one for one in viewer.query("runs").split(",") if one][-_TURNS_SHOWN:]
    turns = [
        turn for one in wanted if (turn := viewer.ask_if_allowed(SHOW_TURN, runId=one, wait=0))
    ]
    return viewer.page(
        "run.html",
        skill=viewer.ask(
            skills.SUMMARY, skill=viewer.query("skill"), revision=viewer.query("revision")
        ),
        turns=turns,
        has_lost_turns=len(turns) < len(wanted),
        can_run=settings.runs_enabled() and viewer.me.org.runs and settings.model(),
        most_bytes=limits.WORK_BYTES,
        most_file_bytes=limits.FILE_BYTES,
    )


def _delivery(viewer: Viewer) -> Response:
    """Redirects to a new link to a run's file. A link lasts an hour, and a page may last longer."""
    turn = viewer.ask(SHOW_TURN, runId=viewer.query("run"), wait=0)
    for file in turn.get("files", []):
        if file["name"] == viewer.query("name"):
            return browser.redirect(file["url"])
    raise not_found()


SCREENS: dict[str, Screen] = {"run": _run, "delivery": _delivery}
