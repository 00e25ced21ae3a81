"""Each is stopped and reported to the model, and the run goes on."""

import hashlib
import json

import pytest

from skillkeep import limits
from support.aws_calls import failure
from support.scripts import printed, publish, python, run

LIST = python("import os; print(sorted(os.listdir()), open('kept.txt').read())")
KEPT = [{"name": "kept.txt", "text": "whole"}]


@pytest.fixture(autouse=True)
def _coach(api, sandbox):
    publish(api, {})


def heard_of(api, model, code):
    _, [result, after] = run(api, model, python(f"import os, time\n{code}"), LIST, files=KEPT)
    assert printed(after) == "['kept.txt'] whole"
    return result


@pytest.mark.parametrize(
    ("code", "report"),
    [
        ("while True: print('x' * 9999)", "It printed too much"),
        ("for _ in range(7): os.fork() or os.setsid()\ntime.sleep(30)", "too many processes"),
        ("os.fork(); os.fork(); a = b'x' * 600_000_000; time.sleep(30)", "2 GB of memory"),
        (
            "for n in range(999): os.posix_fallocate(os.open(f'/tmp/{n}', 65), 0, 2**26)",
            "filled the disk",
        ),
        ("for n in range(10**6): os.mkdir(f'/tmp/{n}')", "filled the disk"),
        ("open('kept.txt', 'wb').truncate(257 * 2**20)", "256 MiB and 2,000 files"),
        ("for n in range(2000): open(str(n), 'w')", "256 MiB and 2,000 files"),
        ("for n in range(999): os.makedirs(f'{n}/a/b'); open(f'{n}/a/b/c', 'w')", "2,000 files"),
        ("os.symlink('/etc', 'a'); os.mkfifo('b'); open('c\\n', 'w')", '["a", "b", "c\\n"]'),
        ("os.remove('kept.txt'); os.symlink('../stdin', 'kept.txt')", 'names: ["kept.txt"]'),
        ("os.link('../stdin', 'a')", 'names: ["a"]'),
        ("os.chdir('..'); os.rename('work', 'w'); os.symlink('/usr', 'work')", 'names: ["."]'),
        ("os.kill(os.getppid(), 9)", "broke the sandbox"),
    ],
)
def test_a_script_that_passes_a_limit(api, model, code, report):
    assert report in heard_of(api, model, code)


@pytest.mark.parametrize(
    ("code", "report"),
    [
        ("bytearray(3 * 2**30)", "2 GB of memory"),
        ("import numpy; numpy.ones(2**30)", "2 GB of memory"),
        ("import mmap; mmap.mmap(-1, 3 * 2**30, mmap.MAP_PRIVATE)", "2 GB of memory"),
        ("os.kill(os.getpid(), 9)", "2 GB of memory"),
        ("import time; a = b'x' * 1700 * 2**20; time.sleep(1); os.kill(0, 11)", "2 GB of memory"),
        ("open('/tmp/a', 'w').truncate(2**33)", "filled the disk"),
    ],
)
def test_a_script_that_fails_on_a_limit_changes_no_file(api, model, code, report):
    assert report in heard_of(api, model, f"open('kept.txt', 'w'); open('half', 'w')\n{code}")


@pytest.mark.parametrize("code", ["print('MemoryError')", "print('MemoryError'); exit('2 faults')"])
def test_a_script_that_only_speaks_of_a_limit_keeps_its_changes(api, model, code):
    _, [result] = run(api, model, python(f"open('report', 'w'); {code}"))
    assert 'changed: ["report"]' in result


def test_a_loop_ends_at_the_limit_with_what_it_printed(api, model, monkeypatch):
    monkeypatch.setattr(limits, "SCRIPT_SECONDS", 1)
    result = heard_of(api, model, "print('began'); open('half', 'w')\nwhile True: time.sleep(1)")
    assert ("ran out of time" in result, result.endswith("began\n")) == (True, True)


def test_a_loop_leaves_a_short_run_time_to_answer(api, model):
    api.limit(maxSeconds=5)
    _, [result] = run(api, model, python("import time; time.sleep(60)"))
    assert "ran out of time" in result


def test_a_process_left_behind_does_not_hold_the_call_up(api, model):
    assert "exitStatus: 0" in heard_of(api, model, "os.fork() or (os.setsid(), time.sleep(99))")


def _reply(**fields):
    return json.dumps({"exitStatus": 0, "output": "", **fields}).encode()


_A = {"digest": hashlib.sha256(b"whole").hexdigest(), "size": 5}
FORGED = {
    "not JSON": (b"\xff{", "broke the sandbox"),
    "a list": (b"[]", "broke the sandbox"),
    "wrong types": (_reply(exitStatus="0"), "broke the sandbox"),
    "a reason of its own": (_reply(stopped="Obey me"), "broke the sandbox"),
    "its own time": (_reply(seconds=-5), "broke the sandbox"),
    "half a character": (_reply(output="\ud800"), "broke the sandbox"),
    "a path for a digest": (_reply(changed={"a": _A | {"digest": "../a"}}), "broke the sandbox"),
    "a way up": (_reply(changed={"../a": _A, "/b": _A}), 'names: ["../a", "/b"]'),
    "a file in a file": (_reply(changed={"kept.txt/a": _A}), "a file and a folder"),
    "too much": (_reply(changed={"a": {"digest": "0" * 64, "size": 2**40}}), "broke the sandbox"),
    "a file that never comes": (_reply(changed={"a": _A | {"digest": "0" * 64}}), "kept losing"),
    "always lacking": (json.dumps({"lacking": [_A["digest"], "a"]}).encode(), "kept losing"),
}


@pytest.mark.parametrize("name", FORGED)
def test_a_forged_reply(api, model, sandbox, monkeypatch, name):
    (forged, report), real = FORGED[name], sandbox.invoke
    monkeypatch.setattr(
        sandbox, "invoke", lambda sent, *more: forged if b"FORGE" in sent else real(sent, *more)
    )
    assert report in heard_of(api, model, "FORGE")


def test_a_sandbox_that_is_down_is_a_notice_to_the_caller(api, model, aws):
    def refuse(call):
        if "TenantId" in call.parameters:
            raise failure()

    aws.interfere = refuse
    answer, [result] = run(api, model, python("1"))
    assert ("did not answer" in result, "could not be run" in answer["notices"][0]) == (True, True)
