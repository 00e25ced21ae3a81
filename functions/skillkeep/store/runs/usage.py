"""What organisations have used, by day, skill and key. The counts outlive their organisation."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import table, writes
from skillkeep.store.aws.table import Item, Key
from skillkeep.store.aws.writes import Write
from skillkeep.store.runs.quotas import day_of
from skillkeep.store.runs.runs import Outcome, Run, Tariff, Tokens

# The counts of all removed organisations. No organisation's name has an underscore.
REMOVED = "_removed"
# No path has a control character, and this one sorts before all that a path can have.
_AND = "\x1f"
_OUTCOME = "outcome_"
_LATEST = 1_000


class Line(NamedTuple):
    # Where to go on after it.
    position: str
    org: str
    # The day on which the organisation was removed, if it was.
    removed: str
    day: str
    path: str
    # Empty in what release 1.0 counted.
    key_id: str
    key_label: str
    counts: Counter[str]
    outcomes: Counter[str]
    # The tokens of `counts` in parts, except those that earlier releases counted.
    by_tariff: dict[Tariff, Counter[str]]


def _row(key_id: str, day: str, path: str) -> Key:
    return f"usage#{accounts.org_of(key_id)}", f"{day}#{path}{_AND}{key_id}"


def after_skill(day: str, path: str) -> str:
    """Returns the position after all keys' lines of a day and skill."""
    return f"{day}#{path}{_AND}~"


def _count(run: Run, amounts: dict[str, int]) -> Write:
    row = _row(run.key_id, day_of(run.created_at), run.skill.path)
    return writes.count(row, amounts, keyLabel=run.key_label)


def count_start(run: Run, amount: int) -> Write:
    return _count(run, {"runs": amount, "conversations": 0 if run.earlier else amount})


def _amounts(tokens: Tokens) -> dict[str, int]:
    return {
        "inputTokens": tokens.input_tokens,
        "outputTokens": tokens.output_tokens,
        "cacheReadTokens": tokens.cache_read_tokens,
        "cacheWriteTokens": tokens.cache_write_tokens,
        "estimatedTokens": tokens.estimated_tokens,
    }


def count_end(run: Run, outcome: Outcome) -> Write:
    tokens = _amounts(run.usage)
    for tariff, part in run.usage.by_tariff:
        name = _AND.join(map(str, tariff))
        tokens |= {f"{name}{_AND}{kind}": n for kind, n in _amounts(part).items() if n}
    return _count(run, {_OUTCOME + outcome.counted_as: 1, "declined": int(run.declined), **tokens})


def count_fetches(key_id: str, day: str, path: str, amount: int) -> None:
    """Counts fetches if the key still exists. The log is late, and an erasure may come first."""
    key_exists = writes.check(accounts.key_row(key_id)).only_if("attribute_exists(pk)")
    writes.attempt(writes.count(_row(key_id, day, path), {"fetches": amount}), key_exists)


def keeping(org: Org) -> Iterator[list[Write]]:
    """Yields for each line of an erased organisation the writes that move it among the removed."""
    removed = day_of(org.removed_at or time.time())
    for item in table.query(f"usage#{org.name}"):
        line = _line(item, org.name)
        parts = (f"{line.day}#{line.path}", line.key_id, org.name, removed, org.identity)
        kept = writes.count(
            (f"usage#{REMOVED}", _AND.join(parts)), _numbers_in(item), keyLabel=line.key_label
        )
        # Only while it is there, so that two erasures cannot both add it.
        taken = writes.delete(table.key_of(item)).only_if("attribute_exists(pk)")
        yield [kept, taken]


def lines_after(owner: str, position: str) -> Iterator[Line]:
    """Yields the lines of an organisation, or of REMOVED, after a position or a day."""
    return (_line(item, owner) for item in table.query(f"usage#{owner}", after=position))


def latest(org: str) -> list[Line]:
    """Returns as many of the newest lines as one read gives."""
    items, _ = table.query_page(f"usage#{org}", limit=_LATEST, is_reversed=True)
    return [_line(item, org) for item in items]


def _numbers_in(item: Item) -> dict[str, int]:
    return {name: int(one["N"]) for name, one in item.items() if "N" in one and name != "format"}


def _line(item: Item, owner: str) -> Line:
    position = table.key_of(item)[1]
    where, key_id, org, removed, *_ = *position.split(_AND), "", "", ""
    day, _, path = where.partition("#")
    numbers, by_tariff = _numbers_in(item), defaultdict[Tariff, Counter[str]](Counter)
    for name in [name for name in numbers if _AND in name]:
        model, host, prompt_over, kind = name.rsplit(_AND, 3)
        by_tariff[Tariff(model, host, int(prompt_over))][kind] = numbers.pop(name)
    outcomes = {
        n.removeprefix(_OUTCOME): numbers.pop(n) for n in sorted(numbers) if n.startswith(_OUTCOME)
    }
    label = table.text_in(item, "keyLabel") if "keyLabel" in item else ""
    return Line(
        position,
        org or owner,
        removed,
        day,
        path,
        key_id,
        label,
        Counter(numbers),
        Counter(outcomes),
        by_tariff,
    )
