"""Finds a caller's run, and waits on its record."""

import time
from functools import partial

from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, not_found
from skillkeep.limits import DAY
from skillkeep.runs import states
from skillkeep.store.aws.table import Rows
from skillkeep.store.runs import runs
from skillkeep.store.runs.runs import Run
from skillkeep.threads import within


def kept_until(caller: Caller, run: Run) -> float:
    """Returns when a run expires."""
    # A shorter time counts at once. A longer one cannot bring back what may be gone.
    return min(run.expires_at, run.created_at + caller.org.keep_days * DAY)


def is_readable(caller: Caller, run: Run) -> bool:
    return caller.owns(run) and time.time() <= kept_until(caller, run)


def find_run(caller: Caller, run_id: str) -> Run:
    run = caller.rows.get(runs.run_row(caller.org.name, run_id), Run)
    if run is None or not is_readable(caller, run):
        days = caller.org.keep_days
        kept = "24 hours" if days == 1 else f"{days} days"
        raise not_found(f"A run can be read for {kept}, by whoever started it.")
    return states.expire_if_overdue(run)


def wait_for(caller: Caller, run: Run, seconds: float | None) -> Run:
    """Returns the run when it ends, or as it is when the time is up."""
    call = caller.call
    call.log.update(skill=run.skill.path, runId=run.id)
    stop = call.started + min(call.longest_wait, call.longest_wait if seconds is None else seconds)
    pause = 0.04
    run = states.expire_if_overdue(run)
    while run.outcome is None and (left := stop - time.monotonic()) > 0:
        time.sleep(max(0, min(pause, left, states.given_up_at(run) - time.time())))
        pause = min(pause * 1.6, 1)
        try:
            run = within(min(left, 10) + 1, partial(_read_again, run))
        except (ApiError, TimeoutError):
            break  # The run goes on, and an error would lose its id.
    return run


def cancel(caller: Caller, run: Run) -> Run:
    """Cancels a run, and waits a moment for its worker, so that its usage can be read next."""
    return wait_for(caller, states.cancel(run), states.STOPPING_SECONDS)


def _read_again(run: Run) -> Run:
    now = Rows().get(run.row, Run)
    if now is None:
        raise not_found()
    return states.expire_if_overdue(now)
