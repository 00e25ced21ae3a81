import json
import re
import shutil
import tomllib

import pytest

from support.api import every_version, table_items
from support.aws_calls import at_first
from support.files import prose, skill, write_tree

SETTINGS = """
into = "team"
exclude = ["coach/drafts"]
prune = true

[skills.coach]
mode = "server"
quotable = "form.md"
"""


def published(cli, *arguments, status=0):
    return json.loads(cli("publish", *arguments, "--json", status=status).stdout)


@pytest.fixture
def source(tmp_path):
    coach = skill("coach", files={"form.md": "A form.", "drafts/x.md": "x", "hint.md": "A hint."})
    return write_tree(tmp_path, coach | skill("open") | {"skillkeep.toml": SETTINGS})


def test_publishing_one_skill_forgets_nothing_and_prunes_nothing(cli, api, source):
    cli("publish", source)
    report = published(cli, source / "coach")
    assert (report["skills"][0]["status"], report["pruned"]) == ("unchanged", [])
    assert report["settings"] == [str(source / "skillkeep.toml")]
    assert {one["path"]: one["mode"] for one in api.call("list_skills")["skills"]} == {
        "/skills/team/coach": "server",
        "/skills/team/open": "local",
    }


def test_a_flag_wins_and_the_report_names_what_it_changed(cli, source):
    cli("publish", source)
    said = cli("publish", source / "coach", "--quotable", "*.md").stdout
    assert "changed: quotable (changed)" in said
    assert "quotable: hint.md" in said


def test_a_skills_own_settings_file_counts_when_its_parent_is_published(cli, tmp_path):
    write_tree(tmp_path, skill("coach", files={"skillkeep.toml": 'mode = "server"'}))
    assert published(cli, tmp_path)["skills"][0]["mode"] == "server"


def test_a_skill_with_other_sharing_is_refused_with_others_and_shared_alone(cli, api, tmp_path):
    settings = '[skills.a]\nshared = true\nmode = "local"'
    write_tree(tmp_path, skill("a") | {"skillkeep.toml": settings})
    assert "by itself" in cli("publish", tmp_path, status=1).stdout
    cli("publish", tmp_path / "a")
    assert api.call("get_skill", skill="a")["path"] == "/shared/a"


def test_rename_and_exclude_for_one_skill(cli, api, tmp_path):
    settings = 'rename = {a = "b"}\n[skills.b]\nexclude = "x.md"'
    write_tree(tmp_path, skill("a", files={"x.md": ""}) | {"skillkeep.toml": settings})
    cli("publish", tmp_path / "a")
    assert [one["path"] for one in api.admin("skill_files", skill="b")["files"]] == ["SKILL.md"]


def test_a_table_that_names_no_skill_earns_a_warning(cli, tmp_path):
    write_tree(tmp_path, skill("coach") | {"skillkeep.toml": "[skills.caoch]\nexpose = false"})
    assert "Did you mean coach?" in cli("check", tmp_path).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nquoteable = [\n"a",\n]', ':2: "quoteable": unknown key; did you mean `quotable`'),
        ('mode = "local"\n[skills.a]\nmode = "sever"', ':3: "skills.a.mode"'),
        ("[skills.a]\nprune = true", ':2: "skills.a.prune": this key does not belong'),
        ("\ninto = team", ':2: "into = team" is not valid TOML'),
        ('\nquotable = [""]', ':2: "quotable"'),
        (f'note = "{"x" * 201}"', ':1: "note"'),
        ('[rename]\nx = "y"', ':2: "rename.x": no such folder'),
    ],
)
def test_a_malformed_settings_file_names_line_and_key(cli, tmp_path, text, message):
    write_tree(tmp_path, skill("a") | {"skillkeep.toml": text})
    assert f"skillkeep.toml{message}" in cli("check", tmp_path, status=1).stderr


def test_a_settings_file_as_notepad_saves_it(cli, source):
    expected = cli("check", source).stdout
    (source / "skillkeep.toml").write_bytes(SETTINGS.replace("\n", "\r\n").encode("utf-16"))
    assert cli("check", source).stdout == expected


def test_a_dry_run_gives_the_same_report_and_changes_nothing(cli, api, source):
    api.publish(skill("gone") | skill("open", "Older."), into="team")
    api.publish(skill("inner"), into="team/clash")
    write_tree(source, skill("clash"))

    def stored():
        items = [i for i in table_items() if "job" not in i["pk"]["S"] + i["sk"]["S"]]
        return items, [version for version in every_version() if "jobs/" not in str(version)]

    before = stored()
    foreseen = published(cli, source, "--dry-run", status=1)
    assert stored() == before
    assert foreseen == {**published(cli, source, status=1), "dryRun": True}
    assert foreseen["pruned"] == ["gone"]


def test_a_pruned_skill_is_counted_and_comes_back_with_its_revisions(cli, api, source):
    api.publish(skill("gone", "First."), into="team")
    api.publish(skill("gone", "Second."))
    assert "2 published, 1 removed" in cli("publish", source).stdout
    cli("restore-skill", "gone")
    assert "gone" in api.names()
    assert "First." in api.read("/skills/team/gone/SKILL.md", "skill_get_content", revision=1)


def test_a_restored_skill_is_still_suspended(cli, api):
    api.publish(skill("a"))
    for command in ("suspend", "remove", "restore-skill"):
        cli(command, "a")
    assert api.code("get_skill", skill="a") == "invalid_skill"


@pytest.mark.parametrize("since", [{"files": skill("a")}, {"files": skill("b"), "into": "a"}])
def test_restoring_never_displaces_what_came_since(cli, api, since):
    api.publish(skill("a"))
    cli("remove", "a")
    api.publish(**since)
    assert "conflict" in cli("restore-skill", "a", status=1).stderr


def test_diff_shows_the_lines(cli, api):
    api.publish(skill("a", "One.\n", {"x.bin": b"\0\xff"}))
    api.publish(skill("a", "Two.\n", {"y.md": "New."}))
    said = cli("diff", "a").stdout
    assert "-One.\n+Two.\nremoved: x.bin\nadded: y.md" in said
    assert "-Two.\n+One." in cli("diff", "a", 2, 1).stdout


@pytest.mark.parametrize("later", [{"mode": "server"}, {"expose": True}])
def test_diff_of_a_sealed_revision_only_counts(cli, api, later):
    api.publish(skill("a", "One."), mode="server")
    api.publish(skill("a", "Two.", {"secret.md": ""}), **later)
    assert json.loads(cli("diff", "a", "--json").stdout) == {
        **{"path": "/skills/a", "old": 1, "new": 2},
        **{"added": 1, "changed": 1, "removed": 0},
        "options": {"mode": "local"} if "expose" in later else {},
    }


@pytest.mark.parametrize(
    ("id_", "is_found"),
    [("team:a", True), ("firm:team:a", True), ("firm:a", False), ("eam:a", False)],
)
def test_a_collection_and_a_name_are_an_id(api, id_, is_found):
    api.publish(skill("a"), into="firm/team")
    assert api.post("get_skill", skill=id_).status_code == (200 if is_found else 404)


def test_diff_of_a_suspended_skill_names_the_files(cli, api):
    api.publish(skill("a", "One."))
    api.publish(skill("a", "Two."))
    cli("suspend", "a")
    assert "changed: SKILL.md" in cli("diff", "a").stdout


MENU = f"""Ask:

"How do you want to start this week's review?"

1. **Guided**: I ask one question at a time, and explain why it matters
2. **Quick**: paste what you have, and I fill the gaps with my best guess

## Method

{prose(300)}
"""


@pytest.mark.parametrize("what", ["", "coach"])
def test_approving_in_a_skill_hides_no_option_from_above(cli, tmp_path, what):
    write_tree(tmp_path, skill("coach", MENU))
    cli("check", tmp_path / "coach", "--mode", "server", "--approve")
    assert (tmp_path / "coach/skillkeep.toml").exists()
    write_tree(tmp_path, {"skillkeep.toml": 'mode = "server"'})
    assert published(cli, tmp_path / what)["skills"][0]["mode"] == "server"


def test_an_inner_file_adds_to_the_outer_one(cli, api, tmp_path):
    inner = {"skillkeep.toml": 'into = "inner"', "draft.md": ""}
    outer = 'into = "outer"\nnote = "Kept"\nexclude = "draft.md"'
    cli("publish", write_tree(tmp_path, skill("a", files=inner) | {"skillkeep.toml": outer}))
    stored = api.admin("skill_files", skill="inner:a")
    assert [one["path"] for one in stored["files"]] == ["SKILL.md"]
    assert "Kept" in cli("revisions", "a").stdout


def test_an_approved_passage_begins_on_the_line_after_its_quotes(cli, tmp_path):
    cli("check", write_tree(tmp_path, skill("coach", MENU, server=True)), "--approve")
    assert re.search(r"text = '''\n\S", (tmp_path / "skillkeep.toml").read_text())


@pytest.mark.parametrize("what", ["", "coach"])
def test_a_misspelt_table_does_not_hand_out_a_server_skill(cli, api, tmp_path, what):
    write_tree(tmp_path, skill("coach") | {"skillkeep.toml": '[skills.caoch]\nmode = "server"'})
    assert "may mean this one" in cli("publish", tmp_path / what, status=1).stdout
    assert api.names() == []


def test_zipping_a_folder_does_not_hand_out_its_server_skills(cli, api, tmp_path):
    folder = write_tree(tmp_path / "in", skill("coach") | {"skillkeep.toml": 'mode = "server"'})
    zipped = shutil.make_archive(tmp_path / "skills", "zip", folder)
    assert "Publishing the folder" in cli("publish", zipped, status=1).stdout
    assert api.names() == []


def test_approving_keeps_dotted_keys_where_they_belong(cli, tmp_path):
    settings = 'skills.other.allowance = 0.5\nskills.coach.mode = "server"\ninto = "team"'
    write_tree(tmp_path, skill("coach", MENU) | {"skillkeep.toml": settings})
    for body in (MENU, MENU.replace("Quick", "Fast")):
        cli("check", write_tree(tmp_path, skill("coach", body)), "--approve")
    after = tomllib.loads((tmp_path / "skillkeep.toml").read_text())
    assert ["Fast" in one["text"] for one in after["skills"]["coach"].pop("approved")] == [True]
    assert after == tomllib.loads(settings)


def test_approving_leaves_an_inline_table_as_it_is(cli, tmp_path):
    settings = '[skills]\ncoach = {mode = "server"}'
    write_tree(tmp_path, skill("coach", MENU) | {"skillkeep.toml": settings})
    assert ':2: "skills.coach": to approve' in cli("check", tmp_path, "--approve", status=1).stderr
    assert (tmp_path / "skillkeep.toml").read_text() == settings


def test_a_flag_switches_off_what_the_file_switches_on(cli, api, tmp_path):
    api.publish(skill("old"))
    write_tree(tmp_path, skill("new") | {"skillkeep.toml": "prune = true\ndry-run = true"})
    cli("publish", tmp_path, "--no-prune", "--no-dry-run")
    assert api.names() == ["new", "old"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('into =\xa0"team"', "no-break space (U+00A0)"),
        ('\xa0\xa0into = "team"', "no-break space"),
        ("into = “team”", "left double quotation mark"),
        ('into = "team”\nprune = true', "right double quotation mark"),
        ("dry–run = true", "en dash"),
        ("prune = true\u200b", "zero width space"),
    ],
)
def test_a_character_that_only_looks_right_is_named(cli, tmp_path, text, cause):
    write_tree(tmp_path, skill("a") | {"skillkeep.toml": text})
    assert f"The line has a {cause}" in cli("check", tmp_path, status=1).stderr


@pytest.mark.parametrize("change", ["publish", "remove", "add"])
def test_pruning_spares_what_a_colleague_changes_meanwhile(api, aws, change):
    api.publish(skill("theirs") | skill("stale"))

    def colleague():
        if change == "remove":
            api.admin("remove_skill", skill="theirs")
        else:
            api.publish(skill("theirs" if change == "publish" else "added", "Fresh."))

    def is_the_moment(call):
        if change == "add":
            return call.parameters.get("Key", "").startswith("open/")
        return call.operation == "TransactWriteItems" and "removed-skill" in str(call.parameters)

    at_first(aws, is_the_moment, colleague)
    pruned = api.try_publish(skill("mine"), prune=True)["pruned"]
    assert (pruned, api.names()) == {
        "publish": (["stale"], ["mine", "theirs"]),
        "remove": (["stale"], ["mine"]),
        "add": (["stale", "theirs"], ["added", "mine"]),
    }[change]


def test_a_team_does_not_lift_an_administrators_suspension(api):
    team = api.new_key("read", "write")
    team.publish(skill("tool"))
    team.admin("suspend_skill", skill="tool")
    assert team.admin("resume_skill", skill="tool")["available"]
    api.new_key("write", "admin").admin("suspend_skill", skill="tool")
    team.admin("suspend_skill", skill="tool")
    team.publish(skill("tool", "Two."))
    team.admin("rollback_skill", skill="tool", revision=1)
    team.admin("remove_skill", skill="tool")
    team.admin("restore_skill", skill="tool")
    team.client.finish(team.admin("remove_skill", skill="tool", purge=True)["purgeJob"])
    assert "until an administrator" in str(team.publish(skill("tool", "Three.")))
    assert team.code("/admin/resume_skill", skill="tool") == "forbidden"
    assert team.code("get_skill", skill="tool") == "invalid_skill"
    assert api.new_key("write", "operator").admin("resume_skill", skill="tool")["available"]
    team.admin("suspend_skill", skill="tool")
    assert team.admin("resume_skill", skill="tool")["available"]
