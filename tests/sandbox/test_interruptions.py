"""A deadline or a cancel can end a run anywhere inside an ability."""

import ast
import subprocess
import time
import traceback
import uuid

import pytest

from skillkeep import deadline
from skillkeep.calls import work
from skillkeep.store.aws import bucket
from skillkeep_cli.dev_server.sandbox import Sandbox
from support.api import object_keys
from support.files import ROOT, prose, skill
from support.model import get, offered_tools, read, says, uses
from support.scripts import BOTH, printed, publish, python, run, script
from support.serving import eventually

METHOD = " ".join(prose(60).split())
START = METHOD[:40]
# Each ability that takes the model's words is given sealed text, and then text that passes.
CALLS = {
    "deliver_file": [("deliver_file", {"path": "a.md", "text": text}) for text in (METHOD, "Hi")],
    "run_script": [script("keep.sh", stdin=METHOD), script("keep.sh", documents=["/data/a.csv"])],
    "run_python": [python(f"open('a', 'w').write({text!r})") for text in (METHOD, "Hi")],
    "crm__deals": [("crm__deals", {"query": text}) for text in (METHOD, "Hi")],
    "read_work_file": [("read_work_file", {"path": "in.html"})],
    "write_work_file": [("write_work_file", {"path": "a", "text": t}) for t in (METHOD, "Hi")],
    "edit_work_file": [
        ("edit_work_file", {"path": "in.html", "old": "Mine", "new": new}) for new in (METHOD, "Hi")
    ],
    "view_file": [("view_file", {"path": "in.html"})],
    "read_skill_file": [read("notes.md")],
    "get_content": [get("/data/a.csv")],
    "search_data": [("search_data", {"query": "north"})],
    "query_table": [("query_table", {"id": "/data/a.csv", "sql": "select 1"})],
    "directory_tree": [("directory_tree", {"id": "/data"})],
    "list_skills": [("list_skills", {})],
    "get_skill": [("get_skill", {"skill": "open"})],
    "skill_get_content": [("skill_get_content", {"id": "open/SKILL.md"})],
}


@pytest.fixture
def _coach(api, sandbox, crm):
    crm.add_to(api)
    api.put("/data/a.csv", "region,sales\nnorth,1\n")
    api.publish(skill("open"))
    files = {"scripts/keep.sh": "cat > kept", "notes.md": "Notes"}
    publish(api, files, METHOD, more=f"{BOTH}  connectors: 'true'\n")


def start(api):
    files = [{"name": "in.html", "text": "<p>Mine</p>"}]
    return api.post("run_skill", skill="coach", request="Hi", files=files, wait=0).json["runId"]


def stored_work():
    return str(list(map(bucket.read, object_keys("work/"))))


@pytest.fixture
def interrupt(api, monkeypatch):
    """Ends each run at a line of the runner where no earlier one was ended. Gives those lines."""
    monkeypatch.setattr("skillkeep.calls.work.HEARTBEAT_SECONDS", 0.05)
    check, watch, places, of_runs = deadline.Deadline.check, work._watch, {}, []

    def watching(run, ending, limit):
        of_runs.append(limit)
        return watch(run, ending, limit)

    monkeypatch.setattr(work, "_watch", watching)

    def end(how):
        if how == "cancel":
            api.call("cancel_run", runId=api.admin("list_runs")["runs"][0]["runId"])
        else:
            of_runs[-1].stop(TimeoutError())
        while of_runs[-1].seconds_left():
            time.sleep(0.01)

    def arm(how):
        def interrupting(limit):
            frames = [one for one in traceback.extract_stack() if "/runner/" in one.filename]
            if any(one.name in ("_screened", "_make") for one in frames):
                place = frames[-1].filename, frames[-1].lineno
                # Once in a run, however many threads it has.
                if place not in places.values() and places.setdefault(of_runs[-1], place) is place:
                    end(how)
            check(limit)

        monkeypatch.setattr(deadline.Deadline, "check", interrupting)
        return places

    return arm


@pytest.mark.usefixtures("_coach")
def test_every_ability_is_interrupted_here(api, model):
    start(api)
    api.settle()
    assert offered_tools(model.requests[0]) <= set(CALLS)


@pytest.mark.usefixtures("_coach")
@pytest.mark.parametrize(("how", "code"), [("deadline", "truncated"), ("cancel", "cancelled")])
@pytest.mark.parametrize("ability", CALLS)
def test_an_interrupted_ability_leaves_no_sealed_text(
    api, model, crm, interrupt, ability, how, code
):
    places, ends = interrupt(how), []
    while len(ends) == len(places):
        model.script(uses(*CALLS[ability]), says("Done."))
        run_id = start(api)
        api.settle()
        answer = api.post("get_run", runId=run_id, wait=0).json
        ends.append(answer.get("error") or answer["status"])
        assert START not in f"{answer} {stored_work()} {crm.calls}"
    assert places
    assert ends == [*[code] * len(places), "completed"]


@pytest.mark.usefixtures("_coach")
def test_sealed_text_is_not_kept_as_the_name_of_a_folder(api, model):
    path = "/".join(["-".join(METHOD.split()[:25]), "a.md"])
    calls = ("deliver_file", {"path": path, "text": "Hi"}), python("import os; print(os.listdir())")
    assert printed(run(api, model, *calls)[1][1]) == "[]"


@pytest.mark.parametrize("has_bubblewrap", [True, False])
def test_a_cancel_ends_a_script_and_counts_its_seconds(api, model, stack, sandbox, has_bubblewrap):
    def is_running():
        return not subprocess.run(["pgrep", "-f", mark], capture_output=True).returncode

    stack.set_sandbox(sandbox if has_bubblewrap else Sandbox(None))
    mark = uuid.uuid4().hex
    publish(api, {"scripts/wait.py": "import time\ntime.sleep(60)"})
    model.script(uses(script("wait.py", mark)))
    run_id = start(api)
    eventually(is_running)
    api.call("cancel_run", runId=run_id)
    api.settle()
    ended = api.post("get_run", runId=run_id).json
    assert (ended["error"], ended["usage"]["scriptSeconds"] > 0) == ("cancelled", True)
    eventually(lambda: not is_running(), seconds=30)


def test_only_the_guard_makes_checked_text():
    makers = [
        path.name
        for path in (ROOT / "functions").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).split("[")[0] == "Checked"
    ]
    assert makers == ["guard.py"]
