"""Every change of a run's state, with its condition and the tokens that it moves.

| Change        | From            | To      | The day's and the month's tokens         |
|---------------|-----------------|---------|------------------------------------------|
| admit         | nothing         | queued  | reserves the run's budget                |
| withdraw      | queued          | nothing | returns all of it                        |
| postpone      | queued          | queued  |                                          |
| refuse        | queued          | ended   | returns all of it                        |
| claim         | queued          | running |                                          |
| save_progress | running         | running |                                          |
| end           | running         | ended   | returns what was not used                |
| cancel        | queued          | ended   | returns all of it                        |
| cancel        | running         | running | none yet: it can now only end cancelled  |
| expire        | queued, running | ended   | returns what was not used, as last saved |

Each is conditional on the record that it was decided on, and is decided again if that has changed.
So a run ends once, and no change overwrites another.
"""

import time
from collections.abc import Callable
from typing import Any

from skillkeep.calls.caller import Caller
from skillkeep.runs import outcomes
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import Key
from skillkeep.store.aws.writes import Change, Updated, Write
from skillkeep.store.runs import history, quotas, runs, usage
from skillkeep.store.runs.runs import Outcome, Run, State

# After this long past its deadline, a run's worker is taken for dead.
GRACE_SECONDS = 1.5
# Lambda drops an event that it could not deliver in a minute.
START_SECONDS = 70
# The worker looks for a cancellation every second.
STOPPING_SECONDS = 5


def admit(
    author: Caller,
    row: Key,
    known: Run | None,
    run_for: Callable[[Run | None], tuple[Run, list[Write]] | None],
) -> Updated[Run]:
    """Records the run that `run_for` gives, with the writes to its conversation.

    It asks again if a limit has been reached since, or if the conversation has changed.
    """
    org = author.org

    def decide(old: Run | None) -> Change[Run] | None:
        if (decided := run_for(old)) is None:
            return None
        run, also = decided
        counts = [
            quotas.if_spent_at_most(quotas.count_start(run, 1), org.runs_per_minute - 1),
            *quotas.count_tokens(run, run.max_tokens, within=org),
            usage.count_start(run, 1),
            *quotas.start_in_trial(author.parent),
        ]
        return Change(run, [*author.conditions(), runs.opening(run), *also, *counts])

    return writes.update(row, Run, known, decide)


def withdraw(run: Run, also: list[Write]) -> bool:
    """Undoes an admission. False if a worker has the run after all."""
    undone = [
        *also,
        runs.closing(run),
        quotas.count_start(run, -1),
        *quotas.return_to_trial(run),
        *quotas.count_tokens(run, -run.max_tokens),
        usage.count_start(run, -1),
    ]
    return _move(run, ("queued",), lambda _: Change(None, undone)).changed


def postpone(run: Run, doing: str) -> Run:
    """Keeps a run queued while its model gets ready. Its time begins anew."""

    def postponement(old: Run) -> Change[Run]:
        waited = time.time() - old.created_at
        deadline = old.deadline + waited - old.postponed
        return Change(old.changed(postponed=waited, deadline=deadline, doing=doing))

    return _move(run, ("queued",), postponement).after or run


def refuse(run: Run, outcome: Outcome) -> Run:
    return _move(run, ("queued",), lambda old: _ending(old, outcome, time.time())).after or run


def claim(run: Run, seconds: float) -> Run | None:
    """Marks a run as running. Returns None if another delivery has it, or it is too late."""
    run = expire_if_overdue(run)
    deadline = min(run.deadline, time.time() + seconds - run.review_seconds)
    claimed = _move(
        run, ("queued",), lambda old: Change(old.changed(state="running", deadline=deadline))
    )
    return claimed.after if claimed.changed else None


def save_progress(run: Run, **progress: Any) -> Run:
    return _move(run, ("running",), lambda old: Change(old.changed(**progress))).after or run


def end(run: Run, outcome: Outcome, **progress: Any) -> Run:
    def ending(old: Run) -> Change[Run]:
        return _ending(old.changed(**progress), outcome, time.time())

    return _move(run, ("running",), ending).after or run


def cancel(run: Run) -> Run:
    """Ends a queued run. A running one is only marked, as its worker alone knows what it used."""

    def cancellation(old: Run) -> Change[Run] | None:
        if old.state == "queued":
            return _ending(old, outcomes.CANCELLED, time.time())
        return None if old.is_cancelled else Change(old.changed(is_cancelled=True))

    return _move(run, ("queued", "running"), cancellation).after or run


def given_up_at(run: Run) -> float:
    if run.state == "queued":
        return min(run.deadline, run.created_at + run.postponed + START_SECONDS) + GRACE_SECONDS
    return run.deadline + run.review_seconds + GRACE_SECONDS


def expire_if_overdue(run: Run) -> Run:
    """Ends a run whose worker is taken for dead. Whoever first sees that stores it."""

    def expiry(old: Run) -> Change[Run] | None:
        if time.time() < given_up_at(old):
            return None
        outcome = outcomes.NEVER_STARTED if old.state == "queued" else outcomes.SERVER_STOPPED
        return _ending(old, outcome, given_up_at(old))

    return _move(run, ("queued", "running"), expiry).after or run


def settle(org: str) -> list[Run]:
    """Expires the organisation's overdue runs, and returns those that are still going."""
    return [run for run in map(expire_if_overdue, runs.open_runs(org)) if not run.outcome]


def end_all(org: str) -> None:
    """Ends all the runs before an erasure, so that each is counted with what it has used."""
    for run in settle(org):
        cancel(run)
    stop = time.monotonic() + STOPPING_SECONDS
    going = settle(org)
    while going and time.monotonic() < stop:
        time.sleep(0.2)
        going = settle(org)
    for run in going:
        end(run, outcomes.CANCELLED)


def _move(
    run: Run, states: tuple[State, ...], change_of: Callable[[Run], Change[Run] | None]
) -> Updated[Run]:
    def decide(old: Run | None) -> Change[Run] | None:
        return change_of(old) if old and old.state in states else None

    return writes.update(run.row, Run, run, decide)


def _ending(run: Run, outcome: Outcome, moment: float) -> Change[Run]:
    outcome = outcomes.CANCELLED if run.is_cancelled else outcome
    refund = quotas.count_tokens(run, -run.max_tokens, used=run.usage.charged_tokens)
    ended = run.changed(state="ended", outcome=outcome, ended_at=moment)
    counts = [*refund, usage.count_end(run, outcome)]
    # A person can end their own connection midway, so that failure is not given back.
    if outcome.counted_as not in ("completed", "unauthorized", *outcomes.PARTIAL):
        counts += quotas.return_to_trial(run)
    # Runs that were cancelled at once cost nothing, so they must not lower the share declined.
    if run.declined or outcome.code == "completed":
        counts.append(quotas.count_answer(run))
    return Change(ended, [runs.closing(run), history.adding(ended), *counts])
