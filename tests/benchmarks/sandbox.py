"""What a call of the sandbox costs as its files grow. By the clock, since others do the work."""

import os
import statistics
import time
import timeit
from functools import partial
from unittest import mock

import httpx2

from benchmarks.bench import row
from skillkeep.limits import MIB
from skillkeep.runner.files import exchange
from support.model import says, uses
from support.scripts import publish, python

_EMPTY = {"code": "pass", "interpreter": "python", "args": [], "stdin": ""}


def costs(bench):
    bench.turn_scripts_on()
    _calls()
    _workers_memory(bench)


def _calls():
    row("work folder", "first call, which sends it", "a later call, median of 25")
    for count, size in ((0, 0), (5, 10), (10, 10), (20, 10), (2_000, 0.1)):
        files = {f"{n}": exchange.in_memory(os.urandom(int(size * MIB))) for n in range(count)}
        call = partial(exchange.run, _EMPTY, exchange.Mounts(files), f"t{count}", print, lambda: 30)
        first = timeit.timeit(call, number=1)
        later = statistics.median(timeit.repeat(call, number=1, repeat=25))
        row(f"{count:,} files, {count * size:.0f} MiB", f"{first:.2f} s", f"{1000 * later:.0f} ms")


def _workers_memory(bench):
    """The worker, in a process of its own, sends the folder and gets every file back changed."""
    row("work folder", "the run", "the worker's peak memory")
    for count in (0, 5, 20):
        api = bench.empty()
        publish(api, {})
        files = [_uploaded(api, f"{n}.bin", os.urandom(10 * MIB)) for n in range(count)]
        changing = "import os\nfor name in os.listdir(): open(name, 'ab').write(b'.')"
        bench.model.script(uses(python(changing)), says("Done."))
        with mock.patch.object(bench.stack.lambdas, "invoke_in_background") as delivery:
            started = api.post("run_skill", skill="coach", request="Hi", files=files, wait=0).json
        began = time.monotonic()
        measured = bench.probe("skillkeep.runner.worker", [delivery.call_args.args[1]])
        seconds = time.monotonic() - began
        [call] = api.call("get_run", runId=started["runId"], trace=True)["trace"][0]["calls"]
        assert call["status"] == "ok"
        row(f"{10 * count} MiB", f"{seconds:.1f} s", f"{measured['megabytes']} MB")


def _uploaded(api, name, data):
    started = api.call("start_upload", name=name, size=len(data))
    httpx2.put(started["url"], content=data, timeout=60).raise_for_status()
    return {"uploadId": started["uploadId"]}
