"""What the model is offered of the sandbox, and what it is told of it."""

import json

import pytest

from support.files import prose, skill, write_tree
from support.model import offered_tools
from support.scripts import publish

pytestmark = pytest.mark.usefixtures("sandbox")


def told(api, model):
    api.call("run_skill", skill="coach", request="Hi")
    tools = (tool["toolSpec"] for tool in model.requests[-1]["toolConfig"]["tools"])
    return {tool["name"]: tool["description"] for tool in tools}


@pytest.mark.parametrize(
    ("more", "options", "has_it"),
    [
        ("", {}, True),
        ("  python: false\n", {}, False),
        ("", {"python": False}, False),
        ("  python: false\n", {"python": True}, False),
        ("  python: true\n", {"python": False}, False),
    ],
)
def test_a_server_skill_has_run_python_unless_it_is_taken_away(api, model, more, options, has_it):
    publish(api, {}, more=more, **options)
    assert ("run_python" in told(api, model)) == has_it


def test_no_python_is_kept_by_the_next_revision_and_follows_a_rollback(api, cli, model, tmp_path):
    for body, flags, has_it in [("A", ["--no-python"], 0), ("B", [], 0), ("B", ["--python"], 1)]:
        cli("publish", write_tree(tmp_path, skill("coach", body, server=True)), *flags)
        assert ("run_python" in told(api, model)) == has_it
    cli("rollback", "coach", 1)
    api.call("run_skill", skill="coach", request="Hi")
    assert "run_python" not in offered_tools(model.requests[-1])


def test_modules_and_tests_are_not_offered_and_what_cannot_run_is_explained(api, model):
    files = {
        "scripts/main.py": "import helper\nprint(helper.f())",
        "scripts/helper.py": "def f():\n    return 1",
        "scripts/test_main.py": "assert True",
        "scripts/fetch.py": "import urllib.request",
        "loose.py": "print(1)",
    }
    publish(api, files)
    description = told(api, model)["run_script"]
    assert ("helper" in description, "test_main" in description) == (False, False)
    assert "scripts/fetch.py (it uses the network)" in description
    assert "loose.py (not declared by its author)" in description


def test_a_program_that_the_machine_lacks_is_named(api, cli, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MISSING_PROGRAMS", "pandoc")
    publish(api, {})
    assert "It lacks: pandoc." in told(api, model)["run_python"]
    assert "apt-get install pandoc" in cli("doctor", status=None).output


def advice(cli, folder, *given, **files):
    write_tree(folder, skill("coach", *given, server=True, **files))
    return " ".join(json.loads(cli("check", folder, "--json").stdout)["skills"][0]["advice"])


def test_check_proposes_scripts_and_only_the_requirements_that_the_skill_names(cli, tmp_path):
    body, files = "Run `pip install pymupdf`.\n", {"scripts/a.py": "import fitz, guessed\nfitz.x()"}
    assert "scripts: scripts/**" in advice(cli, tmp_path, body, files)
    said = advice(cli, tmp_path, body, files, more="  scripts: scripts/**\n")
    assert said.endswith("requirements.txt: pymupdf")


def test_check_proposes_what_a_script_asks_for_and_the_skills_namesake(cli, tmp_path):
    files = {"a.py": "import coach, odd\nprint('Run: pip install other-name pandas')"}
    said = advice(cli, tmp_path, "Do it.\n", files, more="  scripts: a.py\n")
    assert said.endswith("requirements.txt: coach other-name")


def test_check_says_which_code_samples_the_guard_would_stop(cli, tmp_path):
    sample = f"```python\n{prose(60)}\n```\n"
    body = f"<!-- quotable -->\n{sample}<!-- /quotable -->\n\n```python\n{prose(60, 1)}\n```\n"
    assert "1 code sample(s)" in advice(cli, tmp_path, body)


def test_check_warns_of_a_process_pool(cli, tmp_path):
    files = {"a.py": "import multiprocessing\nmultiprocessing.Pool()"}
    write_tree(tmp_path, skill("coach", files=files, server=True))
    assert "/dev/shm" in cli("check", tmp_path, "--scripts", "a.py").output
