"""The ways in which a run ends, apart from the model's failures."""

from skillkeep.errors import ApiError
from skillkeep.store.runs.runs import Outcome

# A run that ends in one of these gives what it had written, and can be continued.
PARTIAL = ("truncated", "cancelled")
_NOT_AN_ANSWER = "This answer is not complete."


class RunEndedError(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def can_be_continued(outcome: Outcome | None) -> bool:
    return outcome is not None and outcome.code in ("completed", *PARTIAL)


def outcome_of(error: ApiError) -> Outcome:
    return Outcome(code=error.code, message=error.message)


def truncated(reason: str, cause: str = "", advice: str = "") -> Outcome:
    cause = cause or f"The run used up its budget of {reason}."
    advice = advice or "Ask for less at a time, or try again."
    return Outcome(code="truncated", reason=reason, message=f"{cause} {_NOT_AN_ANSWER} {advice}")


def _by_the_server(cause: str) -> Outcome:
    return truncated("time", cause, "Try again.").model_copy(update={"is_servers_fault": True})


COMPLETED = Outcome(code="completed")
CANCELLED = Outcome(code="cancelled", message=f"The run was cancelled. {_NOT_AN_ANSWER}")
DISCONNECTED = Outcome(
    code="forbidden",
    message="The run was stopped, because the sign-in or key that started it had ended.",
)
NEVER_STARTED = _by_the_server("The run's worker never started.")
SERVER_STOPPED = _by_the_server("The server stopped during the run.")
SHORT_OF_TOKENS = {
    "held_by_runs": truncated(
        "tokens",
        "The run got only a part of its budget, because running runs held the rest of the "
        "organisation's tokens.",
        "Try again when they have ended, in a minute or two.",
    ),
    "spent_today": truncated(
        "tokens",
        "The run got only a part of its budget, which was the last of today's tokens.",
        "Try again after midnight UTC, or ask the operator for more.",
    ),
    "spent_this_month": truncated(
        "tokens",
        "The run got only a part of its budget, which was the last of this month's tokens.",
        "Try again next month, or ask the operator for more.",
    ),
}


def unreviewed(advice: str = "Try again.") -> Outcome:
    message = f"The answer could not be reviewed, so none of it is given. {advice}"
    return Outcome(code="provider_error", message=message)
