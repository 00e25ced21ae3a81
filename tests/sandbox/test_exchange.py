"""Files travel to the sandbox and back by digest, in pieces."""

import base64
import json

import pytest

from skillkeep.limits import DAY, MIB
from skillkeep.store.aws import bucket
from support.api import followed, object_keys
from support.files import prose
from support.scripts import deliver, printed, publish, python, run, script

# 9 MiB, so three pieces.
MAKE = "import random; open('big', 'wb').write(random.Random(1).randbytes(9 * 2**20))"
SAME = "import random; print(open('big', 'rb').read() == random.Random(1).randbytes(9 * 2**20))"
FILES = [{"name": "in/a.txt", "text": "6"}, {"name": "empty", "text": ""}]
TIMES = "import sys; open('out.txt', 'w').write(str(7 * int(open(sys.argv[1]).read())))"


@pytest.fixture(autouse=True)
def _coach(api, sandbox):
    publish(api, {"scripts/times.py": TIMES})


@pytest.fixture
def events(sandbox, monkeypatch):
    """What the sandbox is sent. `events.change` may alter a call or its reply."""

    class Events(list):
        change = staticmethod(lambda event, tenant, ask: ask(event))

        def of(self, task):
            return [event for event in self if event["task"] == task]

    def invoke(payload, tenant, _is_abandoned, real=sandbox.invoke):
        sent.append(event := json.loads(payload))
        reply = sent.change(
            event, tenant, lambda e: json.loads(real(json.dumps(e).encode(), tenant))
        )
        return json.dumps(reply).encode()

    sent = Events()
    monkeypatch.setattr(sandbox, "invoke", invoke)
    return sent


def contents(answer):
    return [followed(file["url"]).text for file in answer["files"]]


def test_a_large_file_goes_both_ways_and_is_stored_once(api, model, events):
    first, _ = run(api, model, python(MAKE), python("import shutil; shutil.copy('big', 'twin')"))
    assert (len(events.of("get")), events.of("put")) == (3, [])
    _, heard = run(api, model, python(SAME), python(SAME), previousRunId=first["runId"])
    assert (list(map(printed, heard)), len(events.of("put"))) == (["True", "True"], 3)
    assert sum(len(bucket.read(key)) > MIB for key in object_keys("work/")) == 1


def test_a_skills_large_data_file_reaches_its_script(api, model):
    reading = "import os; print(os.path.getsize(os.environ['SKILL_DIR'] + '/scripts/model.bin'))"
    publish(api, {"scripts/size.py": reading, "scripts/model.bin": bytes(17 * MIB)})
    assert printed(run(api, model, script("size.py"))[1][0]) == str(17 * MIB)


def test_many_small_files_share_their_calls(api, model, events):
    first, _ = run(api, model, python("for n in range(60): open(f'{n}', 'w').write(f'{n}')"))
    adding = python("import os; print(sum(int(open(n).read()) for n in os.listdir()))")
    assert printed(run(api, model, adding, previousRunId=first["runId"])[1][0]) == "1770"
    assert (len(events.of("get")), len(events.of("put"))) == (1, 1)


@pytest.mark.parametrize(
    "change",
    [
        "open('in/a.txt', 'w').write('9')",
        "was = os.stat(a); open(a, 'w').write('9'); os.utime(a, ns=(0, was.st_mtime_ns))",
        "open('b', 'w').write('9'); os.replace('b', a)",
    ],
)
def test_a_change_that_keeps_a_files_size_is_seen(api, model, change):
    calls = python(f"import os; a = 'in/a.txt'; {change}"), deliver("in/a.txt")
    assert contents(run(api, model, *calls, files=FILES)[0]) == ["9"]


@pytest.mark.parametrize("lost_before", range(1, 5))
def test_the_sandbox_may_forget_everything_at_any_point(api, model, sandbox, events, lost_before):
    def forgetting(event, tenant, ask):
        if len(events) == lost_before:
            sandbox.forget(tenant)
        return ask(event)

    events.change = forgetting
    answer, _ = run(api, model, script("times.py", "in/a.txt"), deliver("out.txt"), files=FILES)
    assert (contents(answer), len(events) >= lost_before) == (["42"], True)


@pytest.mark.parametrize("lost_before", [3, 4])
def test_or_in_the_middle_of_a_file(api, model, sandbox, events, lost_before):
    def forgetting(event, tenant, ask):
        if len(events) == lost_before:
            sandbox.forget(tenant)
        return ask(event)

    events.change = forgetting
    first, _ = run(api, model, python(MAKE))
    assert len(events.of("run")) == 2
    events.clear()
    assert printed(run(api, model, python(SAME), previousRunId=first["runId"])[1][0]) == "True"
    assert len(events.of("put")) == 6


def test_a_sandbox_that_always_forgets_is_given_up_and_the_run_goes_on(api, model, sandbox, events):
    events.change = lambda event, tenant, ask: sandbox.forget(tenant) or ask(event)
    _, [heard] = run(api, model, script("times.py", "in/a.txt"), files=FILES)
    assert ("kept losing" in heard, len(events.of("run"))) == (True, 6)


@pytest.mark.parametrize("task", ["put", "get"])
def test_a_piece_with_the_wrong_digest_is_sent_again(api, model, events, task):
    def damaging(event, _tenant, ask):
        is_hit = event["task"] == task and len(events.of(task)) == 1
        if is_hit and task == "put":
            event = event | {"pieces": [one | {"data": "OQ=="} for one in event["pieces"]]}
        reply = ask(event)
        return {"pieces": [base64.b64encode(b"99").decode()]} if is_hit and task == "get" else reply

    events.change = damaging
    answer, _ = run(api, model, script("times.py", "in/a.txt"), deliver("out.txt"), files=FILES)
    assert (contents(answer), len(events.of(task))) == (["42"], 2)


def test_a_process_that_leaves_its_parent_ends_with_its_call(api, model):
    leaving = "import os, time\nif not os.fork():\n  os.setsid(); os.fork() or time.sleep(99)"
    counting = "import glob; print(len(glob.glob('/proc/[0-9]*')))"
    _, heard = run(api, model, python(counting), python(leaving), python(counting))
    assert printed(heard[2]) == printed(heard[0])


def test_a_file_lasts_as_long_as_its_conversation(api, model, wait):
    api.limit(keepDays=1)
    answer, _ = run(api, model, python("1"), files=FILES[:1])
    copies = []
    for _ in range(3):
        wait(0.7 * DAY)
        answer, _ = run(api, model, python("1"), previousRunId=answer["runId"])
        copies.append(sum(not key.endswith(".json") for key in object_keys("work/")))
    # The bucket keeps an object for two days, and a run lasts for one.
    assert copies == [1, 2, 2]


def test_a_later_turn_remembers_its_code_and_the_end_of_the_output(api, model):
    code = "print('START' + 'x' * 5000 + 'END'.lower())"
    first, _ = run(api, model, python(code), script("times.py", "in/a.txt"), files=FILES)
    run(api, model, python("1"), previousRunId=first["runId"])
    sent = json.dumps(model.requests[-2]["messages"])
    assert (code in sent, "xend" in sent, "times.py" in sent) == (True, True, True)
    assert "STARTx" not in sent


def test_a_scripts_output_is_remembered_only_with_its_revision(api, model):
    publish(
        api, {"scripts/tell.sh": f"echo {(secret := ' '.join(prose(30).split()))}"}, connectors=True
    )
    first, _ = run(api, model, script("tell.sh"))
    publish(api, {"scripts/tell.sh": ""}, connectors=False)
    run(api, model, python("1"), previousRunId=first["runId"])
    assert secret not in json.dumps(model.requests[-1])


def test_what_code_printed_of_a_document_goes_with_the_document(api, model):
    api.put("/data/pay.txt", "THE PAY")
    code = "import os; print(open('pay.txt').read()); os.remove('pay.txt')"
    first, _ = run(api, model, python(code, documents=["/data/pay.txt"]))
    second, _ = run(api, model, python("1"), previousRunId=first["runId"])
    assert "THE PAY" in json.dumps(model.requests[-1])
    api.remove_data("/data/pay.txt")
    run(api, model, python("1"), previousRunId=second["runId"])
    assert "THE PAY" not in json.dumps(model.requests[-1])
