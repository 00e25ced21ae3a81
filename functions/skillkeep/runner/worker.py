"""The run worker's Lambda."""

import gc
import time
from concurrent.futures import wait
from contextlib import suppress
from typing import Any

from skillkeep.calls import log, work
from skillkeep.calls.caller import Call, Caller
from skillkeep.errors import ApiError, not_found
from skillkeep.reading import ids
from skillkeep.reading.skill_lists import change_marker_rows
from skillkeep.runner.errands import table as errands
from skillkeep.runner.events import Listener
from skillkeep.runner.session import Ending, Session
from skillkeep.runs import outcomes, states
from skillkeep.runs.admission import runnable_skill
from skillkeep.store.accounts import connectors
from skillkeep.store.accounts.accounts import Credential
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog, documents
from skillkeep.store.library.files import SkillFolder
from skillkeep.store.runs import runs
from skillkeep.store.runs.runs import Outcome, Output, Run
from skillkeep.store.runs.work_folders import Storage
from skillkeep.text import paths
from skillkeep.threads import in_background

SAVE_EVERY_SECONDS = 1.5
# A character may take 12 bytes in Lambda's answer.
_LONGEST_TEXT = 450_000
_REVIEWING = "Reviewing the answer."


def handler(event: dict[str, Any], context: Any, listener: Listener = lambda _event: None) -> Any:
    """Carries out a run or an errand. A listener hears even sealed text, and Lambda passes none."""
    if "task" in event:
        return errands.carry_out(**event)
    queued = Rows().get(runs.run_row(event["org"], event["runId"]), Run)
    run = states.claim(queued, work.seconds_left_in(context)) if queued else None
    if run:
        work.carry_out(_RunWork(run, listener), context)
        # A run's parts refer to each other, as does an error to the frames that it passed. Python
        # looks for such garbage by the number of objects, not their size, and so far too seldom.
        gc.collect()
    return None


class _RunWork:
    kind = "run"

    def __init__(self, run: Run, listener: Listener) -> None:
        self.call = Call(Credential(run.key_id, None), run.base_url)
        self.first_rows = [
            *ids.rows_for(run.org, run.skill.path, run.revision.number),
            catalog.collection_row(run.skill.library, paths.parent(run.skill.path)),
            *change_marker_rows(run.org),
            documents.change_marker_row(run.org),
            *([connectors.row(run.org)] if run.revision.connectors else []),
        ]
        self.row = run.row
        self.seconds = run.deadline - time.time()
        self._run = run
        self._listener = listener
        self._session: Session | None = None
        self._ending: Ending | None = None
        self._outcome = outcomes.truncated("time")
        self._saved_at = 0.0

    def perform(self, caller: Caller) -> None:
        folder = _checked_folder(caller, self._run)
        self._session = Session(self._run, caller, self._listener)
        self._outcome = self._session.perform(folder)

    def heartbeat(self, caller: Caller) -> Exception | None:
        run = self._run = caller.rows.get(self.row, Run) or self._run
        if run.is_cancelled or run.outcome:
            return ApiError("cancelled", outcomes.CANCELLED.message)
        session = self._session
        has_news = session and (session.budget.usage, session.doing) != (run.usage, run.doing)
        if session and has_news and time.monotonic() > self._saved_at + SAVE_EVERY_SECONDS:
            self._run = states.save_progress(
                run, **self._progress(session, session.output_so_far())
            )
            self._saved_at = time.monotonic()
        return None

    def finish(self, error: Exception | None) -> dict[str, Any]:
        outcome, progress, session = self._outcome_after(error), {}, self._session
        if session:
            # A failed write calls this again, and the review is not to be paid for twice.
            self._ending = self._ending or self._conclude(session, outcome)
            outcome, output, manifest = self._ending
            if len(output.text) > _LONGEST_TEXT and outcome is outcomes.COMPLETED:
                outcome = outcomes.truncated("tokens", "The answer is too long to deliver.")
            progress = self._progress(session, output)
            if manifest is not None:
                # Anew for each turn, so that it lasts as long as that turn's run.
                progress["work"] = Storage(self._run.org, self._run.keep_days).save(manifest)
        run = states.end(self._run, outcome, **progress)
        return {**_report(run, run.outcome or outcome), "signal": session and session.trace.signal}

    def _outcome_after(self, error: Exception | None) -> Outcome:
        if isinstance(error, TimeoutError):
            # A repair that runs out of time leaves the first answer.
            is_answered = self._session and self._session.has_an_answer
            return outcomes.COMPLETED if is_answered else outcomes.truncated("time")
        return outcomes.outcome_of(work.as_known(error)) if error else self._outcome

    def _conclude(self, session: Session, outcome: Outcome) -> Ending:
        """Concludes the run. A slow review is shown as progress, which also saves the usage."""
        concluding = in_background(lambda: session.conclude(outcome))
        if not wait([concluding], timeout=work.HEARTBEAT_SECONDS).done:
            progress = self._progress(session, session.output_so_far())
            with suppress(ApiError):
                self._run = states.save_progress(self._run, **progress | {"doing": _REVIEWING})
        return concluding.result()

    def _progress(self, session: Session, output: Output) -> dict[str, Any]:
        bounded = output.model_dump() | {"text": output.text[:_LONGEST_TEXT]}
        return {
            "output": runs.store_json(self._run.org, self._run.keep_days, bounded),
            "withheld": output.withheld,
            "declined": output.declined,
            "usage": session.budget.usage,
            "doing": session.doing,
        }


def _checked_folder(caller: Caller, run: Run) -> SkillFolder:
    """Checks the run's right to its skill again, since other functions can write its record."""
    caller.require("run")
    number = run.revision.number
    skill = runnable_skill(caller, run.skill.path, number if run.is_tried else None)
    past = catalog.past_revision(caller.rows, skill, number)
    if past is None or not caller.knows_of(skill, past):
        raise not_found("The skill has just been removed or changed.")
    return SkillFolder(skill, past.revision, unseal=True)


def _report(run: Run, outcome: Outcome) -> dict[str, Any]:
    tokens = run.usage.input_tokens + run.usage.output_tokens
    is_the_models = outcome.code in ("provider_error", "llm_unavailable", "rate_limited")
    log.count(Runs=1, Tokens=tokens, ProviderErrors=int(is_the_models))
    return {
        "org": run.org,
        "keyId": run.key_id,
        "runId": run.id,
        "skill": run.skill.path,
        "outcome": outcome.code,
        "reason": outcome.reason,
        "declined": run.declined,
        "steps": run.usage.steps,
        "tokens": tokens,
    }
