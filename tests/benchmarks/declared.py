"""What a run costs the worker if its skill declares much text."""

import random
from statistics import median
from unittest import mock

from benchmarks.bench import row
from skillkeep.store.aws import bucket
from support.files import prose, skill
from support.model import says

WORKER = "skillkeep.runner.worker"


def _table(size):
    """No two rows are alike, so that nothing makes the index smaller."""
    chance, words, rows = random.Random(0), prose(5_000).split(), []
    while size > 0:
        cells = len(rows), *chance.choices(words, k=3), chance.randrange(10**6) / 100
        rows.append(",".join(map(str, cells)))
        size -= len(rows[-1]) + 1
    return "\n".join(rows[:-1])


def _publish(bench, megabytes, quotable=()):
    api, count = bench.empty(), -(-megabytes // 50)
    table = _table(megabytes * 10**6)
    size = -(-len(table) // count)
    files = {f"data/{n}.csv": table[n * size : (n + 1) * size] for n in range(count)}
    more = "  scripts: data/*\n"
    coach = skill("coach", prose(300), files | {"notes.md": "Notes"}, server=True, more=more)
    api.publish(coach, quotable=list(quotable))
    api.limit(runsPerMinute=10_000, tokensPerDay=10**10, maxSeconds=840)
    # The name of a sealed file makes the guard look for it in all quotable text.
    bench.model.script(says(f"{prose(300, 1)}\n{table[:100]}\nnotes.md"))
    return api


def _runs(bench, api, count):
    with mock.patch.object(bench.stack.lambdas, "invoke_in_background") as delivery:
        started = [api.post("run_skill", skill="coach", request="Hi", wait=0) for _ in range(count)]
    measured = bench.probe(WORKER, [call.args[1] for call in delivery.call_args_list])
    for response in started:
        assert api.call("get_run", runId=response.json["runId"])["status"] == "completed"
    return measured


def text(bench):
    for megabytes, quotable in ((16, []), (16, ["data/*"]), (128, [])):
        api = _publish(bench, megabytes, quotable)
        first, later = _runs(bench, api, 1), _runs(bench, api, 6)
        [key] = bucket.write_times("guard/")
        row(
            f"{megabytes} MB declared, {'quotable' if quotable else 'sealed'}",
            f"first run: {first['cold']:.1f} s, {first['megabytes']} MB",
            f"later, in a new process: {later['cold']:.2f} s, {later['megabytes']} MB",
            f"warm: {median(later['warm']):.2f} s",
            f"index: {len(bucket.read(key)) / 10**6:.0f} MB",
        )
    bench.model.reset()


def many_runs(bench):
    levels = _runs(bench, _publish(bench, 16), 100)["levels"]
    row(
        "16 MB declared, one process", *(f"after {n}: {levels[n - 1]} MB" for n in (1, 10, 50, 100))
    )
    bench.model.reset()
