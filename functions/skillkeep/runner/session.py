"""One run's parts, wired together. It is the only way out for the model's words."""

from contextlib import suppress
from typing import NamedTuple

from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.runner.abilities import scripts
from skillkeep.runner.abilities.ability import RunContext
from skillkeep.runner.budget import Budget
from skillkeep.runner.conversation import repair, shaping
from skillkeep.runner.conversation.draft import Draft
from skillkeep.runner.conversation.memory import Memory
from skillkeep.runner.conversation.notes import without_notes
from skillkeep.runner.conversation.opening import open_transcript, top_of_data
from skillkeep.runner.conversation.review import Review
from skillkeep.runner.events import CopiesFound, Event, Listener, Trace
from skillkeep.runner.files.deliveries import Deliveries
from skillkeep.runner.files.inspection import Inspector
from skillkeep.runner.files.mounts import Screening
from skillkeep.runner.files.programs import Programs
from skillkeep.runner.files.work_folder import WorkFolder
from skillkeep.runner.guard.guard import Guard, Verdict
from skillkeep.runner.loop import Loop
from skillkeep.runner.models import failures
from skillkeep.runner.models.failures import ModelError
from skillkeep.runner.toolbox import Toolbox
from skillkeep.runs import outcomes
from skillkeep.store.library.files import SkillFolder
from skillkeep.store.runs.runs import Outcome, Output, Run
from skillkeep.store.runs.work_folders import Manifest
from skillkeep.text import tokens

_CALL_AS_TEXT = "The model wrote a tool call as text. No such call was made, so it has no result."
_NO_SCRIPT = "None of the skill's scripts was run for this answer."
_DECLINED = "The rest of this skill's method is confidential. You can ask for the work itself."
# A caller can store a document for each word, and have the model spell with its reads. As with
# words, fewer than this many are let go.
_READS_THAT_CAN_SPELL = 8


class Ending(NamedTuple):
    outcome: Outcome
    output: Output
    # The work folder that a later turn gets. None if the run failed, and so has no later turn.
    work: Manifest | None = None


class Session:
    def __init__(self, run: Run, caller: Caller, listener: Listener) -> None:
        self._run = run
        self._caller = caller
        self._listener = listener
        self._guard = Guard(caller.org)
        self._draft = Draft()
        self._conversation: list[str] = run.conversation.read()
        self._memory = Memory(run.read_earlier(), turn=len(self._conversation) // 2)
        # The finished answer, and how many passages a repair has reworded in it.
        self._answer: tuple[str, int] | None = None
        self._work = WorkFolder(run, caller)
        self._deliveries = Deliveries(run, self._guard, self._tell)
        self.budget = Budget(run.max_tokens, run.max_steps, run.model)
        self.trace = Trace()
        self._shape = shaping.Shape(run.output_schema.read() if run.output_schema else None)
        requests = [*self._conversation[::2], *filter(None, [self._shape.text])]
        self._review = Review(run, requests, self.budget, self._tell)
        self._work_at_first = self._work.manifest
        self._public_text = ""

    @property
    def has_an_answer(self) -> bool:
        return self._answer is not None

    @property
    def doing(self) -> str:
        """Returns what the caller is told of the run's progress."""
        if self.trace.doing:
            return self.trace.doing
        reply = self._draft.last
        is_writing = reply and reply.characters
        return "The model is writing." if is_writing else "The model is reading."

    def perform(self, folder: SkillFolder) -> Outcome:
        self._public_text = folder.revision.public_text
        programs = Programs(self.budget)
        inspector = Inspector(folder, self._work, self._guard, programs)
        context = RunContext(
            self._caller,
            folder,
            top_of_data(self._caller),
            self._run.attached,
            self._guard,
            self._review,
            self._work,
            self._deliveries,
            programs,
            inspector,
            Screening(self._work, inspector, self._guard),
            self.budget,
            self._memory,
        )
        toolbox = Toolbox(context, self._tell)
        transcript = open_transcript(self._run.model, context, self._conversation, toolbox)
        self._draft = Draft([ability.name for ability in toolbox.offered])
        if self._shape.text:
            self._guard.exempt(self._shape.text)
            transcript.add_note(self._shape.instruction)
        call = self._caller.call
        loop = Loop(call, transcript, toolbox, self.budget, self._draft, self._shape, self._tell)
        try:
            loop.run()
        except outcomes.RunEndedError as ended:
            return ended.outcome
        except ModelError as error:
            return self._outcome_of(error)
        self._answer = self._draft.answer, 0
        if self._draft.has_a_call_as_text:
            self._memory.add_notice(_CALL_AS_TEXT)
        if scripts.declared(folder) and not self.trace.has_used("run_script"):
            self._memory.add_notice(_NO_SCRIPT)
        with suppress(ModelError, outcomes.RunEndedError):  # The first answer stands.
            self._repair(loop, self._guard.foresee(self._draft.answer))
        return outcomes.COMPLETED

    def _repair(self, loop: Loop, first: Verdict) -> None:
        if not repair.is_repairable(first):
            return
        request = repair.request_for(first)
        # It must be able to write the whole answer again.
        needed = loop.transcript.tokens + tokens.estimate(request + first.written)
        if self.budget.allows_a_step(needed):
            self._tell(CopiesFound(is_repair_asked=True, verdict=first))
            reply = loop.ask_once_more(request, repair.most_output(first, self._draft.last))
            text = without_notes(reply.text).strip()
            is_whole = text and repair.is_whole(reply, first)
            if is_whole and not (
                self._guard.foresee(text).copies or self._shape.objection_to(text)
            ):
                self._answer = text, len(first.copies)

    def _outcome_of(self, error: ModelError) -> Outcome:
        if self._draft.is_cut_off:
            return failures.CUT_OFF
        outcome = failures.outcome_of(error)
        is_first_call = self.budget.usage.steps == 1
        return failures.TOO_LARGE if outcome is failures.CONTEXT_FULL and is_first_call else outcome

    def _tell(self, event: Event) -> None:
        self.trace.hear(event)
        self._listener(event)

    def output_so_far(self) -> Output:
        """Returns the output without the model's words or files, which are not yet reviewed."""
        if not (self._review.is_needed and self._many_reads()):
            return self._what_it_did()
        earlier = self._memory.earlier
        unsaid = {"sources": earlier.sources, "references": earlier.references}
        trace = self.trace.steps_without_targets
        return self._what_it_did().model_copy(update={**unsaid, "trace": trace})

    def _what_it_did(self) -> Output:
        return Output(
            sources=self._memory.sources,
            references=self._memory.references,
            sent_characters=self._memory.sent_characters,
            notices=self._memory.notices,
            trace=self.trace.steps,
        )

    def _many_reads(self) -> str:
        paths = list(self._memory.read_in_this_turn)
        return "\n".join(["Files read:", *paths]) if len(paths) >= _READS_THAT_CAN_SPELL else ""

    def conclude(self, outcome: Outcome) -> Ending:
        """Passes all that is to leave through the guard and the review."""
        if outcome.code not in ("completed", *outcomes.PARTIAL):
            return Ending(outcome, self.output_so_far())
        written, reworded = self._draft.all_so_far, 0
        if self._answer and outcome.code == "completed":
            written, reworded = self._answer
        # Taken first: a loop that has run out of time may still add to them.
        files, work, done = self._deliveries.files, self._work.manifest, self._what_it_did()
        try:
            answer = self._guard.foresee(written).guarded
            if self._review.discloses([self._many_reads(), *self._guard.passed, answer]):
                text = f"{self._public_text}\n\n{_DECLINED}"
                declined = {"text": text, "declined": True, "notices": []}
                output = self.output_so_far().model_copy(update=declined)
                return Ending(outcomes.COMPLETED, output, self._work_at_first)
            verdict = self._guard.release(written)
            if outcome.code == "completed" and self._shape.is_spoilt(verdict.guarded, self._guard):
                return Ending(shaping.SPOILT, self.output_so_far())
        except outcomes.RunEndedError as ended:
            return Ending(ended.outcome, self.output_so_far())
        except ApiError as error:  # The exposure could not be counted, so nothing may leave.
            return Ending(outcomes.outcome_of(error), self.output_so_far())
        if verdict.copies:
            self._tell(CopiesFound(is_repair_asked=False, verdict=verdict))
        leaving = {
            "text": verdict.guarded,
            "withheld": len(verdict.copies),
            "reworded": reworded,
            "files": files,
            "notices": [*done.notices, *self._deliveries.notices],
            "withheld_files": self._deliveries.withheld,
        }
        return Ending(outcome, done.model_copy(update=leaving), work)
