"""How much of the organisation's limits a new run can have."""

import time
from typing import Literal, NamedTuple

from skillkeep import limits, settings
from skillkeep.errors import ApiError, OverLimitError
from skillkeep.runs import states
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import table
from skillkeep.store.aws.table import Rows
from skillkeep.store.runs import quotas
from skillkeep.store.runs.quotas import Period
from skillkeep.text.times import duration

# Most runs end long before their deadline, and give most of their tokens back.
_USUAL_RUN_SECONDS = 30


class Allowance(NamedTuple):
    tokens: int
    short_because: Literal["held_by_runs", "spent_today", "spent_this_month"] | None = None


def require_runs(org: Org) -> None:
    if not (settings.runs_enabled() and org.runs):
        raise ApiError("disabled", "Runs are switched off. Ask the operator to switch them on.")


def allowance(org: Org, rows: Rows, now: float, needed: int) -> Allowance:
    """Returns the tokens that a run starting `now` gets. Raises `rate_limited` if too few."""
    if quotas.spent(rows, quotas.minute_row(org.name, now)) >= org.runs_per_minute:
        raise _reached(f"{org.runs_per_minute:,} runs a minute", 60 - now % 60)
    limited = [
        (period, limit)
        for period in quotas.periods(org.name, now)
        if (limit := period.limit_of(org))
    ]
    ends = []
    if any(
        limit - quotas.spent(rows, period.row) < org.max_tokens
        and quotas.reserved(rows, period.row)
        for period, limit in limited
    ):
        # Some of the runs that hold tokens may be dead.
        ends = [states.given_up_at(run) - time.time() for run in states.settle(org.name)]
        rows = Rows(period.row for period, _ in limited)
    wait = max(min([_USUAL_RUN_SECONDS, *ends]), 0)
    # The month first, since its refusal lasts longer.
    allowed = [_within(period, limit, rows, needed, wait) for period, limit in reversed(limited)]
    return min([Allowance(org.max_tokens), *allowed], key=lambda one: one.tokens)


def require_few_declined(rows: Rows, key_id: str, path: str, now: float) -> None:
    """Refuses a key with many declined runs today, since no review stops every attempt."""
    counts = rows.item(quotas.declined_row(key_id, path, now))
    declined, answered = (table.counter_in(counts, name) for name in ("declined", "answered"))
    if declined >= limits.DECLINED_RUNS and declined > limits.DECLINED_SHARE * answered:
        raise _rate_limited(
            f"Today {declined} of this key's runs of the skill were declined, because they would "
            "have told how it works.",
            limits.DAY - now % limits.DAY,
        )


def too_many_uploads() -> ApiError:
    limit = f"{limits.DAILY_UPLOAD_BYTES // (1024 * limits.MIB)} GiB of uploads a day"
    return _reached(limit, limits.DAY - time.time() % limits.DAY)


def _within(period: Period, limit: int, rows: Rows, needed: int, wait: float) -> Allowance:
    left, held = limit - quotas.spent(rows, period.row), quotas.reserved(rows, period.row)
    if left >= needed:
        spent: Literal["spent_today", "spent_this_month"]
        spent = "spent_today" if period.name == "day" else "spent_this_month"
        return Allowance(left, "held_by_runs" if held else spent)
    if left + held < needed:
        raise _too_little(period, limit, left + held, needed)
    raise _over_the_limit(
        f"Running runs hold {held:,} of the organisation's {limit:,} tokens a {period.name}, and "
        "give back what they do not use.",
        wait,
    )


def _too_little(period: Period, limit: int, left: int, needed: int) -> ApiError:
    whole, seconds = f"{limit:,} tokens a {period.name}", period.ends_at - time.time()
    if left <= 0 and needed <= limit:
        return _reached(whole, seconds)
    cause = (
        f"Too little is left for this skill. With the request it needs about {needed:,} tokens, "
        f"and {max(left, 0):,} are left of the organisation's {whole}."
    )
    if needed <= limit:
        return _over_the_limit(cause, seconds)
    advice = "Waiting will not help. Ask the operator for a higher limit."
    plainly = "Your organisation's limit is too low for this skill. Ask your administrator."
    return OverLimitError("rate_limited", f"{cause} {advice}", plainly, retryAfter=int(seconds) + 1)


def _reached(limit: str, seconds: float) -> ApiError:
    return _over_the_limit(f"The organisation's limit of {limit} is reached.", seconds)


def _over_the_limit(cause: str, seconds: float) -> ApiError:
    error = _rate_limited(cause, seconds)
    plain = _rate_limited("Your organisation has reached its limit for now.", seconds)
    return OverLimitError(error.code, error.message, plain.message, **error.details)


def _rate_limited(cause: str, seconds: float) -> ApiError:
    wait = int(seconds) + 1
    return ApiError("rate_limited", f"{cause} Try again in {duration(wait)}.", retryAfter=wait)
