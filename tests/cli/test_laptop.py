"""`login`, `sync`, and the bridge that agents start."""

import json
import shutil
import stat
import subprocess
import sys
import webbrowser
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner

from skillkeep import limits
from skillkeep_cli.main import main
from skillkeep_cli.pulling import folder as folders
from support.files import skill, write_tree


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    (home / ".claude").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


def laptop(*arguments, status=0):
    result = CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def skills(api, home):
    """Claude Code's skills, on a laptop that is signed in."""
    api.publish(skill("notes", files={"a.md": "One.\n"}) | skill("coach", "SECRET", server=True))
    laptop("login", api.stack.url, "--key", api.new_key("run").key)
    return home / ".claude/skills"


@pytest.fixture
def browser(api, monkeypatch):
    def sign_in(page):
        httpx2.post(page, data={"key": api.key}, follow_redirects=True, trust_env=False)

    monkeypatch.setattr(webbrowser, "open", sign_in)


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock")
    return {str(file.relative_to(folder)): file.read_text() for file in files}


def test_a_browser_sign_in_is_private_renews_itself_and_ends(api, home, browser, wait):
    api.publish(skill("notes"))
    assert "Signed in to default" in laptop("login", f"{api.stack.url}/console/")
    [file] = home.rglob("login.json")
    assert [stat.S_IMODE(one.stat().st_mode) for one in (file, file.parent)] == [0o600, 0o700]
    wait(2 * limits.DAY)
    assert "notes" in laptop("list")
    assert "scope" in laptop("remove", "notes", status=1)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    laptop("logout")
    _key, connection = api.admin("list_keys")["keys"]
    assert (file.exists(), connection["active"]) == (False, False)


def test_a_wrong_key_is_not_remembered(api, home):
    laptop("login", api.stack.url, "--key", api.key[:-4] + "0000", status=1)
    assert list(home.rglob("login.json")) == []


def test_a_remembered_key_goes_to_no_other_server(api, skills):
    assert "No usable key" in laptop("list", "--url", api.stack.url + "/other", status=1)


def test_sync_copies_local_skills_and_points_to_server_skills(skills, home):
    (home / ".gemini").mkdir()
    laptop("sync")
    found = contents(skills)
    assert (found["notes/a.md"], found) == ("One.\n", contents(home / ".gemini/skills"))
    assert all(part in found["coach/SKILL.md"] for part in ("Helps with coach.", "`run_skill`"))
    assert ("SECRET" in str(found), (home / ".codex").exists()) == (False, False)


def test_a_pointer_cannot_be_published_over_its_skill(cli, skills):
    laptop("sync")
    assert "only points to a skill" in cli("publish", skills / "coach", status=1).output


def test_a_skill_that_only_people_choose_stays_so(api, skills, home):
    api.publish(skill("pay", more="disable-model-invocation: true\n", server=True))
    laptop("sync", "--agent", "codex")
    found = contents(home / ".codex/skills/pay")
    assert "disable-model-invocation: true" in found["SKILL.md"]
    assert "allow_implicit_invocation: false" in found["agents/openai.yaml"]


def test_sync_with_nothing_to_do_makes_one_aws_call(api, aws, skills, home):
    api.publish({p: t for number in range(30) for p, t in skill(f"s{number}").items()})
    (home / ".gemini").mkdir()
    laptop("sync")
    api.settle()
    assert len(aws.during(lambda: laptop("sync"))) == 1
    shutil.rmtree(skills / "notes")
    assert "added     notes" in laptop("sync")


def test_sync_follows_changes_and_keeps_edits(api, skills):
    laptop("sync")
    (skills / "notes/mine.md").write_text("Mine.")
    api.publish(skill("notes", files={"a.md": "Two.\n"}))
    api.admin("suspend_skill", skill="coach")
    laptop("sync")
    found = contents(skills)
    assert (found["notes/a.md"], found["notes/mine.md"]) == ("Two.\n", "Mine.")
    assert not (skills / "coach").exists()


@pytest.mark.parametrize("action", ["remove_skill", "suspend_skill"])
def test_what_is_taken_away_is_set_aside_if_it_was_edited(api, skills, action):
    laptop("sync")
    (skills / "notes/a.md").write_text("Mine.")
    api.admin(action, skill="notes")
    aside = Path(laptop("sync").partition("edited copy is in ")[2].strip().removesuffix("."))
    assert (aside / "a.md").read_text() == "Mine."
    assert [file.parent.name for file in skills.rglob("SKILL.md")] == ["coach"]


def test_a_skill_that_is_sealed_later_leaves_only_its_pointer(api, skills):
    laptop("sync")
    api.publish(skill("notes", "NOW SEALED", server=True))
    laptop("sync")
    assert list(contents(skills / "notes")) == ["SKILL.md"]
    assert "NOW SEALED" not in str(contents(skills))


def test_sync_never_touches_a_skill_that_it_did_not_write(api, skills):
    mine = skill("notes", "My own.") | skill("other")
    write_tree(skills, mine)
    assert "leaves it alone" in laptop("sync")
    api.admin("remove_skill", skill="notes")
    api.admin("remove_skill", skill="coach")
    laptop("sync")
    assert contents(skills) == mine


@pytest.mark.parametrize("options", [(), ("--locked",)])
def test_a_link_to_the_users_own_skill_stays(api, skills, tmp_path, options):
    laptop("sync")
    shutil.rmtree(skills / "notes")
    (skills / "notes").symlink_to(write_tree(tmp_path / "own", skill("notes", "Mine.")) / "notes")
    laptop("sync", *options)
    api.admin("remove_skill", skill="notes")
    laptop("sync", *options)
    assert "Mine." in (skills / "notes/SKILL.md").read_text()


def test_one_agents_damaged_lock_file_hides_no_others_changes(api, skills, home):
    (home / ".codex").mkdir()
    (home / ".gemini").mkdir()
    laptop("sync")
    (skills / "notes/a.md").write_text("Mine.")
    (home / ".codex/skills/skillkeep.lock").write_text("<<<<<<< HEAD")
    api.admin("suspend_skill", skill="notes")
    said = laptop("sync", status=1)
    assert ("edited copy is in" in said, ".codex/skills is up to date" in said) == (True, False)
    assert not (home / ".gemini/skills/notes").exists()


def test_an_interrupted_sync_leaves_each_skill_whole(api, skills, monkeypatch):
    laptop("sync")
    before, update = contents(skills), folders.update
    api.publish(skill("notes", "New.", files={"a.md": "Two.\n", "b.md": "B"}) | skill("zeal"))

    def cut_off(folder, base, listed, download, **options):
        files = iter([download])
        return update(folder, base, listed, lambda file: next(files, interrupt)(file), **options)

    def interrupt(_file):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(folders, "update", cut_off)
        assert CliRunner().invoke(main, ["sync"]).exit_code
    assert contents(skills) == before
    laptop("sync")
    assert {"notes/b.md", "zeal/SKILL.md"} <= contents(skills).keys()


def test_the_lock_file_of_a_killed_sync_does_not_pass_for_complete(skills, monkeypatch):
    lock, left = skills / "skillkeep.lock", []
    with monkeypatch.context() as patch:
        patch.setattr(folders, "update", lambda *_, **__: left.append(lock.read_bytes()))
        laptop("sync")
    lock.write_bytes(left[0])
    assert "was cut off" in laptop("sync", "--locked", status=1)
    laptop("sync")
    assert "up to date" in laptop("sync", "--locked")


def test_a_repository_gets_exactly_its_locked_revisions(api, skills, tmp_path, monkeypatch):
    (tmp_path / "repo/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo/.git")
    laptop("sync", "--project")
    folder = tmp_path / "repo/.claude/skills"
    locked = contents(folder)
    shutil.rmtree(folder / "notes")
    api.publish(skill("notes", files={"a.md": "Two.\n"}) | skill("zeal"))
    laptop("sync", "--project", "--locked")
    assert (contents(folder), skills.exists()) == (locked, False)


def test_connecting_keeps_an_agents_other_settings_and_writes_no_key(skills, home):
    before = {"theme": "dark", "mcpServers": {"crm": {"url": "https://crm.example/mcp"}}}
    file = write_tree(home, {".cursor/mcp.json": json.dumps(before)}) / ".cursor/mcp.json"
    laptop("sync", "--agent", "cursor", "--connect")
    after = json.loads(file.read_text())
    server = after["mcpServers"].pop("skillkeep")
    assert (after, "skk_" in file.read_text()) == (before, False)

    asked = [{"method": "notifications/initialized"}, {"id": 1, "method": "tools/list"}]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **one}) + "\n" for one in asked)
    command = [server["command"], *server["args"]]
    assert command[0] == sys.executable
    done = subprocess.run(command, input=lines, capture_output=True, text=True, env={})
    assert "Helps with coach." in str(json.loads(done.stdout)["result"])


def test_connecting_gemini_leaves_the_variables_in_its_settings(skills, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    crm = {"command": "crm", "env": {"TOKEN": "$CRM_TOKEN"}}
    write_tree(home, {".gemini/settings.json": json.dumps({"mcpServers": {"crm": crm}})})
    laptop("sync", "--agent", "gemini", "--connect")
    servers = json.loads((home / ".gemini/settings.json").read_text())["mcpServers"]
    assert (servers["crm"], list(servers)) == (crm, ["crm", "skillkeep"])


@pytest.mark.parametrize("data", [b"// Mine\n{}", "{}".encode("utf-16")])
def test_settings_that_are_not_plain_are_left_as_they_are(skills, home, data):
    (home / ".cursor").mkdir()
    (home / ".cursor/mcp.json").write_bytes(data)
    assert "not plain JSON" in laptop("sync", "--agent", "cursor", "--connect", status=1)
    assert (home / ".cursor/mcp.json").read_bytes() == data
