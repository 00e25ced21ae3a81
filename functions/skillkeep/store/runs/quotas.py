"""The counters that hold an organisation to its limits."""

import calendar
import time
from typing import Literal, NamedTuple

from skillkeep.errors import ApiError
from skillkeep.limits import DAY
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import ApiKey, Org
from skillkeep.store.aws import table, writes
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.aws.writes import Write
from skillkeep.store.runs.runs import Run


class Period(NamedTuple):
    """A day or a month in UTC, with its count of an organisation's tokens."""

    name: Literal["day", "month"]
    row: Key
    ends_at: float

    def limit_of(self, org: Org) -> int | None:
        return org.tokens_per_day if self.name == "day" else org.tokens_per_month


def day_of(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def minute_row(org: str, moment: float) -> Key:
    return f"quota#{org}", f"minute#{int(moment // 60)}"


def periods(org: str, moment: float) -> list[Period]:
    year, month, *_ = time.gmtime(moment)
    next_month = calendar.timegm((year + month // 12, month % 12 + 1, 1, 0, 0, 0))
    return [
        Period("day", (f"quota#{org}", f"day#{day_of(moment)}"), moment - moment % DAY + DAY),
        Period("month", (f"quota#{org}", f"month#{year}-{month:02}"), next_month),
    ]


def declined_row(key_id: str, path: str, moment: float) -> Key:
    """Returns the row of a key's answered and declined runs that day. Connections share it."""
    key_id = accounts.parent_of(key_id) or key_id
    return f"quota#{accounts.org_of(key_id)}", f"declined#{day_of(moment)}#{key_id}#{path}"


def trial_row(person: str) -> Key:
    """Returns the row that counts an invited person's runs."""
    return f"quota#{accounts.org_of(person)}", f"trial#{person}"


def trial_runs_left(rows: Rows, key: ApiKey) -> int | None:
    if key.invitation is None or key.invitation.runs is None:
        return None
    return max(key.invitation.runs - spent(rows, trial_row(key.id)), 0)


def start_in_trial(person: ApiKey) -> list[Write]:
    """Returns the write that counts an invited person's run, which fails past a trial's limit."""
    if person.invitation is None:
        return []
    count, most = writes.count(trial_row(person.id), {"spent": 1}), person.invitation.runs
    used_up = ApiError("forbidden", f"Your trial is used up. {person.advice}")
    return [if_spent_at_most(count, most - 1, used_up) if most else count]


def return_to_trial(run: Run) -> list[Write]:
    person = accounts.parent_of(run.key_id) if run.is_of_invited else None
    return [writes.count(trial_row(person), {"spent": -1})] if person else []


def rows_at(org: str, moment: float) -> list[Key]:
    return [minute_row(org, moment), *(period.row for period in periods(org, moment))]


def spent(rows: Rows, key: Key) -> int:
    return table.counter_in(rows.item(key), "spent")


def reserved(rows: Rows, key: Key) -> int:
    """Returns the part of a period's spent tokens that runs in progress may give back."""
    return table.counter_in(rows.item(key), "reserved")


def count_start(run: Run, amount: int) -> Write:
    row = minute_row(run.org, run.created_at)
    return writes.count(row, {"spent": amount}, expires=run.created_at + DAY)


def count_answer(run: Run) -> Write:
    amounts = {"answered": 1, "declined": int(run.declined)}
    row = declined_row(run.key_id, run.skill.path, run.created_at)
    return writes.count(row, amounts, expires=run.created_at + 2 * DAY)


def count_tokens(run: Run, reserved: int, used: int = 0, within: Org | None = None) -> list[Write]:
    """Returns the writes that count tokens. With `within`, they fail past its limits."""
    amounts, counts = {"spent": reserved + used, "reserved": reserved}, []
    for period in periods(run.org, run.created_at):
        if period.name == "day" or run.counts_for_month:
            count = writes.count(period.row, amounts, expires=period.ends_at + DAY)
            limit = period.limit_of(within) if within else None
            counts.append(if_spent_at_most(count, limit - reserved) if limit else count)
    return counts


def if_spent_at_most(write: Write, most: int, otherwise: ApiError | None = None) -> Write:
    condition = "attribute_not_exists(spent) OR spent <= :most"
    return write.only_if(condition, otherwise=otherwise, most=most)
