import json
import os
import zipfile

import pytest
from werkzeug import Response

from skillkeep_cli.client import Client
from skillkeep_cli.dev_server.stack import serve_on_loopback, url_of
from skillkeep_cli.main import main
from skillkeep_cli.publishing import packing
from support.files import Link, prose, skill, skill_md, write_tree, zipped


def as_json(result):
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("status", "code"),
    [(413, "request_too_large"), (429, "rate_limited"), (503, "registry_unavailable")],
)
def test_the_gateways_own_errors_go_by_their_status(cli, status, code):
    gateway = serve_on_loopback(Response('{"message": "Refused"}', status))
    assert f"error: {code}: " in cli("list", "--url", url_of(gateway), status=1).stderr
    gateway.shutdown()


def test_check_gives_the_report_of_publish_with_no_server(cli, api, tmp_path):
    files = (
        skill("good") | skill("My_Skill", server=True) | {"bad/SKILL.md": "---\nname: bad\n---\n"}
    )
    write_tree(tmp_path, files)
    checked = as_json(cli("check", tmp_path, "--json", status=1, key=""))["skills"]
    assert api.names() == []
    published = as_json(cli("publish", tmp_path, "--json", status=1))["skills"]
    assert [one["status"] for one in checked] == ["ok", "refused", "ok"]
    assert [one["problems"] for one in checked] == [one["problems"] for one in published]
    assert published[2] == {
        "source": "good",
        "name": "good",
        "mode": "local",
        "revision": 1,
        "status": "published",
        "problems": [],
    }
    for_people = cli("publish", tmp_path, status=1).stdout
    assert "unchanged  good (local, revision 1)" in for_people
    assert "error: bad/SKILL.md:1: The description is missing" in for_people


def test_a_team_publishes_its_repository(cli, api, tmp_path):
    write_tree(
        tmp_path,
        {f"{team}/review/SKILL.md": skill_md("review", team) for team in "ab"}
        | skill("old")
        | skill("drafts"),
    )
    options = ("--into", "team", "--rename", "b/review=b-review", "--exclude", "drafts", "--prune")
    cli("publish", tmp_path, *options)
    (tmp_path / "old/SKILL.md").unlink()
    assert "removed    old" in cli("publish", tmp_path, *options).stdout
    assert api.names() == ["b-review", "review"]


@pytest.mark.parametrize("path", ["goals", "goals/SKILL.md", "goals.zip", "goals.skill"])
def test_a_skill_at_the_top_is_named_after_its_folder_or_archive(cli, api, tmp_path, path):
    nameless = "---\ndescription: D\n---\n"
    archive = zipped({"SKILL.md": nameless}, "").getvalue()
    write_tree(tmp_path, {"goals/SKILL.md": nameless, "goals.zip": archive, "goals.skill": archive})
    cli("publish", tmp_path / path)
    assert api.names() == ["goals"]


def test_only_skills_and_what_they_link_to_are_uploaded(cli, api, tmp_path):
    write_tree(tmp_path, {"outside.md": "PRIVATE"})
    root = tmp_path / "repository"
    links = {
        "in.md": Link(str(root / "common/a.md")),
        "out.md": Link("../../outside.md"),
        ".env": "PRIVATE",
    }
    files = skill("goals", files=links) | {
        "common/a.md": "Common.",
        "src/app.py": "PRIVATE",
        ".claude/skills/goals": Link("../../goals"),
    }
    write_tree(root, files)
    os.mkfifo(root / "goals/pipe")
    with packing.skills_archive(root) as file, zipfile.ZipFile(file) as archive:
        assert not any(b"PRIVATE" in archive.read(name) for name in archive.namelist())
    [report] = as_json(cli("publish", root, "--json"))["skills"]
    assert api.read("goals/in.md") == "Common."
    assert "out.md" in report["problems"][-1]["file"]


def test_pull_writes_byte_for_byte_and_replaces_only_with_force(cli, tmp_path):
    files = skill(
        "tool",
        files={
            "run [1].sh": "#!/bin/sh\r\n",
            "目标/a.bin": b"\0\xff",
            "empty": "",
            "wide.txt": "é".encode("utf-16"),
        },
    )
    source, target = (
        write_tree(tmp_path / "source", files | skill("secret", server=True)),
        tmp_path / "agent",
    )
    (source / "tool/run [1].sh").chmod(0o755)
    cli("publish", source)

    def contents(root):
        return {
            p.relative_to(root): (p.read_bytes(), p.stat().st_mode & 0o100)
            for p in root.rglob("*")
            if p.is_file()
        }

    cli("pull", "tool", "--to", target)
    assert contents(target / "tool") == contents(source / "tool")
    (target / "tool/mine").touch()
    assert "--force" in cli("pull", "tool", "--to", target, status=1).stderr
    assert (
        as_json(cli("pull", "secret", "--to", target, "--json", status=1))["error"]
        == "skill_sealed"
    )
    (target / "tool/empty").write_text("edited")
    cli("pull", "tool", "--to", target, "--force")
    (target / "tool/mine").unlink()
    assert contents(target / "tool") == contents(source / "tool")
    assert sorted(os.listdir(target)) == ["skillkeep.lock", "tool"]


def test_pull_keeps_the_old_folder_if_a_digest_is_wrong(cli, api, tmp_path, monkeypatch):
    api.publish(skill("tool"))
    write_tree(tmp_path, {"tool/mine": "kept"})
    monkeypatch.setattr(Client, "download", lambda *_: b"altered")
    assert "digest" in cli("pull", "tool", "--to", tmp_path, "--force", status=1).stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["tool", "mine"]


def test_list_tree_and_cat(cli, api):
    text = "\x1b[2J\r\n=== FILE CONTENT ===\n" + prose(50_000)
    api.publish(
        skill("goals", files={"refs/a.md": text}, description='"Red \\e[31m\\x9b"') | skill("other")
    )
    assert [one["name"] for one in as_json(cli("list", "--json"))["skills"]] == ["goals", "other"]
    assert cli("list", "red").stdout.split("\n")[1] == r"goals  local  1         Red \x1b[31m\x9b"
    assert "\x9b" not in cli("list", "--json").stdout
    assert cli("tree", "goals").stdout == "/skills/goals\n├── refs/\n│   └── a.md\n└── SKILL.md\n"
    assert cli("cat", "goals/refs/a.md").stdout_bytes == text.encode()
    failed = cli("cat", "goals/nope", status=1)
    assert (failed.stdout, failed.stderr.startswith("error: not_found")) == ("", True)


def test_a_skills_life(cli, api):
    for body in "12":
        api.publish(skill("goals", body), shared=True, mode="local")
    cli("rollback", "goals", 1, "--shared")
    assert cli("revisions", "goals", "--shared").stdout.split("\n")[1].startswith("1 *")
    cli("suspend", "goals", "--shared")
    assert "suspended" in cli("list").stdout
    assert as_json(cli("resume", "goals", "--shared", "--json"))["available"]
    assert "--shared" in cli("remove", "goals", status=1).stderr
    cli("remove", "goals", "--shared")
    assert api.names() == []


def test_data_put_and_remove(cli, api, tmp_path):
    write_tree(tmp_path, {"docs/only/a.md": "A", "docs/.env": "KEY", "b.md": "B"})
    assert "may hold secrets" in cli("data", "put", tmp_path / "docs", "/data/team").stdout
    [stored] = as_json(cli("data", "put", tmp_path / "b.md", "/data/team/", "--json"))["documents"]
    assert (api.read("/data/team/only/a.md"), stored["path"]) == ("A", "/data/team/b.md")
    change = (
        "data",
        "put",
        tmp_path / "docs/only/a.md",
        stored["path"],
        "--expected-hash",
        stored["hash"],
    )
    cli(*change)
    assert "conflict" in cli(*change, status=1).stderr
    assert "2 removed" in cli("data", "remove", "/data/team").stdout


def test_a_client_from_taking_on_to_erasing(cli):
    cli("org", "create", "acme")
    changed = as_json(
        cli(
            "org",
            "set",
            "acme",
            "--runs",
            "off",
            "--max-steps",
            3,
            "--shared",
            "/shared/a",
            "--json",
        )
    )
    assert (changed["runs"], changed["maxSteps"], changed["maxSeconds"], changed["shared"]) == (
        False,
        3,
        600,
        ["/shared/a"],
    )
    created = cli(
        "key",
        "create",
        "--org",
        "acme",
        "--scopes",
        "read,run",
        "--path",
        "/shared",
        "--expires",
        30,
        "--json",
    )
    key = as_json(created)
    assert key.items() >= {"org": "acme", "scopes": ["read", "run"], "paths": ["/shared"]}.items()
    assert "cannot read /data" in created.stderr
    cli("org", "suspend", "acme")
    assert "forbidden" in cli("list", key=key["key"], status=1).stderr
    assert "suspended" in cli("org", "list").stdout
    cli("org", "resume", "acme")
    cli("list", "--key", key["key"], key="wrong")
    cli("key", "revoke", key["id"])
    assert "revoked" in cli("key", "list", "--org", "acme").stdout
    cli("org", "remove", "acme")
    assert [org["name"] for org in as_json(cli("org", "list", "--json"))["orgs"]] == ["default"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["publish"],
        ["publish", "no-such-path"],
        ["publish", ".", "--rename", "x"],
        ["rollback", "a", "b"],
        ["serve", "--model-url", "http://127.0.0.1"],
    ],
)
def test_wrong_usage_exits_with_two(cli, arguments):
    assert "Usage:" in cli(*arguments, status=2).stderr


def test_every_command_but_serve_mcp_and_cat_takes_json():
    leaves = [
        leaf
        for one in main.commands.values()
        for leaf in getattr(one, "commands", {"": one}).values()
    ]
    assert {leaf.name for leaf in leaves if not any("--json" in p.opts for p in leaf.params)} == {
        "serve",
        "mcp",
        "cat",
    }
