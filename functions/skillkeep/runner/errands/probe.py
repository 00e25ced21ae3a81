"""A short run for `skillkeep doctor`, made by the only role that may call the model."""

from typing import NotRequired, TypedDict

from skillkeep import deadline, settings
from skillkeep.runner.abilities.ability import schema_for_a_model
from skillkeep.runner.conversation import review
from skillkeep.runner.conversation.transcript import Exchange, Transcript
from skillkeep.runner.models import failures
from skillkeep.runner.models.failures import ModelError
from skillkeep.runner.models.reply import Reply
from skillkeep.runner.models.streaming import receive
from skillkeep.runner.toolbox import specification
from skillkeep.tools import get_content

_SECONDS = 16


class Probed(TypedDict):
    ok: bool
    calledTool: NotRequired[bool]
    message: NotRequired[str]
    providerMessage: NotRequired[str]


def probe() -> Probed:
    whose = ""
    try:
        with deadline.after(_SECONDS):
            has_called = _calls_a_tool()
            if reviewer := settings.review_model():
                whose = f"The review's model, {reviewer}: "
                if not _gives_a_verdict(reviewer):
                    return {"ok": False, "message": f"{whose}It gave no verdict. Choose another."}
            return {"ok": True, "calledTool": has_called}
    except ModelError as error:
        # This prompt holds nobody's text, so the provider's words give nothing away.
        message = whose + failures.outcome_of(error).message
        return {"ok": False, "message": message, "providerMessage": error.detail[:2_000]}
    except TimeoutError:
        return {"ok": False, "message": whose + failures.NOT_READY.message}


def _calls_a_tool() -> bool:
    """Tries a tool call with a run's output limit and form of result, which some models refuse."""
    schema = schema_for_a_model(get_content.TOOL.input)
    tool = specification(get_content.TOOL.name, "Read a file.", schema)
    transcript = Transcript(settings.model(), "Be brief.", [tool])
    transcript.add_text("user", "Read /data/check.md with your tool, and say the word in it.")
    calls = _reply_to(transcript).tool_calls
    if calls:
        transcript.add_results([Exchange(call, "OK") for call in calls])
        _reply_to(transcript)
    return bool(calls)


def _gives_a_verdict(model: str) -> bool:
    reply = Reply(0)
    receive(review.prompt_for(model, review.Material([], ["Hi."], ["Hello."])), reply)
    return review.verdict_in(reply) is not None


def _reply_to(transcript: Transcript) -> Reply:
    reply = Reply(transcript.tokens)
    receive(transcript.prompt(settings.max_output_tokens()), reply)
    transcript.add_reply(reply)
    return reply
