"""The loop. It knows no ability and no limit."""

from dataclasses import dataclass, replace
from functools import partial

from skillkeep.calls.caller import Call, authenticate
from skillkeep.runner.budget import Budget
from skillkeep.runner.conversation import prompts
from skillkeep.runner.conversation.draft import Draft
from skillkeep.runner.conversation.shaping import Shape
from skillkeep.runner.conversation.transcript import Transcript
from skillkeep.runner.events import Listener, ModelCalled, StepStarted
from skillkeep.runner.models import failures, retries
from skillkeep.runner.models.failures import ModelError
from skillkeep.runner.models.reply import Reply
from skillkeep.runner.toolbox import Toolbox


@dataclass(frozen=True)
class Loop:
    call: Call
    transcript: Transcript
    toolbox: Toolbox
    budget: Budget
    draft: Draft
    shape: Shape
    tell: Listener

    def run(self) -> None:
        """Returns when the draft is finished. Any other end is an exception."""
        transcript, budget = self.transcript, self.budget
        while True:
            reply = self._step()
            transcript.add_reply(reply)
            if reply.waits_for_tools:
                budget.require_a_step(transcript.tokens)
                room = budget.room_for_reading(transcript.tokens)
                transcript.add_results(self.toolbox.use_all(reply.tool_calls, room))
            else:
                request = self.draft.next_request(reply, budget.allows_a_step(transcript.tokens))
                if not request and (request := self.shape.objection_to(self.draft.answer)):
                    budget.require_a_step(transcript.tokens)
                    self.draft.discard_answer()
                if not request:
                    return
                transcript.add_note(request)
            authenticate(self.call)  # A revoked key or a suspension ends the run.

    def ask_once_more(self, request: str, most_output: int) -> Reply:
        """Makes one more step, without tools, which adds nothing to the draft."""
        authenticate(self.call)
        self.transcript.add_note(request)
        return replace(self, draft=Draft())._step(most_output)

    def _step(self, answer_tokens: int | None = None) -> Reply:
        """Calls the model. With `answer_tokens`, it is only to answer, at no greater length."""
        step = self.budget.next_step(self.transcript.tokens)
        # A model that is to go on mid-word must not hear that it should answer now.
        if not self.draft.is_cut_off:
            self.transcript.add_note(prompts.what_is_left(step))
        prompt = self.transcript.prompt(min(step.most_output, answer_tokens or step.most_output))
        must_answer = step.is_last or answer_tokens or self.draft.is_cut_off
        prompt = prompt._replace(
            tool_choice="none" if must_answer else "auto",
            forms=self.toolbox.forms(),
            due=self.toolbox.due,
            answer_schema=None if answer_tokens or self.draft.is_cut_off else self.shape.schema,
        )
        signal, text = None, ""
        self.tell(StepStarted(step.number, prompt))
        try:
            most_output = partial(self.budget.most_output, self.transcript.tokens)
            reply = retries.ask(prompt, most_output, self._begin_reply)
            signal, text = reply.stop_reason, reply.text
            return reply
        except ModelError as error:
            signal, text = error.name, error.detail
            raise
        finally:
            self.tell(ModelCalled(self.budget.usage_of_steps, failures.known(signal), text))

    def _begin_reply(self) -> Reply:
        reply = Reply(self.transcript.tokens)
        self.budget.charge(reply)
        self.draft.add(reply)
        return reply
