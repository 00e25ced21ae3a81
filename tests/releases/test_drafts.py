"""A revision that is stored, and that nobody gets until it is released."""

import json
import re
from contextvars import Context

import pytest

from skillkeep import limits
from skillkeep_cli.client import CommandError
from support.api import every_version
from support.aws_calls import at_first, writing
from support.files import prose, skill, write_tree
from support.mcp_client import rpc
from support.model import read, says, tool_results, uses
from support.releases import draft, prompt, run, states

SECRET = "walrus"


@pytest.fixture
def ann(api):
    return api.new_key("run", "propose", label="Ann")


def refusal(api, files, **options):
    [report] = api.try_publish(files, **options)["skills"]
    assert report["status"] == "refused"
    return report["problems"][-1]["message"]


def everything_seen_by(api, name, uuid, revision):
    """What every way of reading answers, as codes and as text."""
    asked = {
        "list_skills": [{}, {"query": SECRET}, {"mode": "local"}, {"mode": "server"}],
        "directory_tree": [{"id": "/", "depth": 8, "withFiles": True}],
        "get_skill": [{"skill": name}, {"skill": name, "revision": revision}],
        "skill_tree": [{"id": uuid, "depth": 2, "withFiles": True, "revision": revision}],
        "skill_get_content": [{"id": f"{name}/SKILL.md", "revision": revision}],
        "get_content": [{"id": f"{name}/SKILL.md"}],
        "run_skill": [{"skill": name, "request": "Hi", "revision": revision}],
        "/admin/skill_files": [{"skill": name, "revision": revision}],
        "/admin/list_revisions": [{"skill": name}],
        "/admin/diff_skill": [{"skill": name, "new": revision}],
        "/admin/list_drafts": [{}],
    }
    answers = [api.post(tool, **one) for tool, some in asked.items() for one in some]
    answers += [
        api.request("GET", f"/objects/{uuid}?revision={revision}"),
        rpc(api, "skills/list"),
        rpc(api, "resources/read", {"uri": f"skill://{name}/SKILL.md"}),
    ]
    return [re.sub(r'"requestId":"[\w-]+"', "", one.text) for one in answers]


@pytest.mark.parametrize("server", [False, True])
@pytest.mark.parametrize("is_new", [False, True])
def test_to_everyone_else_a_draft_does_not_exist(api, ann, server, is_new):
    api.publish(skill("other"))
    uuid = (
        api.publish(skill("coach", server=server)) and api.call("list_skills")["skills"][0]["uuid"]
    )
    if is_new:
        api.client.finish(api.admin("remove_skill", skill="coach", purge=True)["purgeJob"])
    others = api.new_key("run"), api.new_key("run", "propose")
    before = [everything_seen_by(one, "coach", uuid, 2)[: 11 if is_new else None] for one in others]
    files = skill("coach", SECRET, {f"{SECRET}.md": ""}, server=server, description=SECRET)
    assert ann.publish(files)[0]["status"] == "drafted"
    after = [everything_seen_by(one, "coach", uuid, 2) for one in others]
    assert [seen[: len(old)] for seen, old in zip(after, before, strict=True)] == before
    assert SECRET not in str(after)


def test_its_publisher_and_a_reviewer_read_and_diff_a_local_draft(api, cli, ann):
    api.publish(skill("notes", "Old.\n"))
    draft(ann, "New.\n", "notes", server=False)
    for who in (ann, api):
        assert who.call("get_skill", skill="notes", revision=2)["instructions"] == "New.\n"
        assert "-Old.\n+New." in cli("diff", "notes", 2, key=who.key).output
        assert cli("cat", "notes/SKILL.md", "--revision", 2, key=who.key).output.endswith("New.\n")
    assert api.call("get_skill", skill="notes")["revision"] == 1


@pytest.mark.parametrize("server", [False, True])
def test_a_new_skill_appears_with_its_release(api, cli, ann, server):
    draft(ann, "New.\n", server=server, into="team")
    assert "Files of revision 1: 1 added" in cli("diff", "coach").output
    assert api.code("/admin/rollback_skill", skill="coach", revision=1) == "conflict"
    cli("release", "coach")
    assert (api.names(), states(api)) == (["coach"], ["current"])
    assert api.call("directory_tree", id="/skills/team", depth=1)["tree"]["items"]
    assert api.admin("list_drafts") == {"drafts": []}


def test_no_key_reads_a_server_skills_draft(api, ann):
    draft(ann, SECRET, files={f"{SECRET}.md": ""})
    uuid = "0" * 32
    for who in (ann, api):
        assert SECRET not in str(everything_seen_by(who, "coach", uuid, 1)[4:])
        assert who.code("get_skill", skill="coach", revision=1) == "skill_sealed"
    assert [key for key in every_version() if key.startswith("open/")] == []


def test_only_its_publisher_or_a_reviewer_chooses_a_revision(api, model, ann):
    api.publish(skill("coach", "FIRST", server=True))
    draft(ann, "SECOND")
    for who in (ann, api):
        first = run(who, revision=2)
        assert (run(who, after=first)["revision"], "SECOND" in prompt(model)) == (2, True)
    for who, number in ((api.new_key("run"), 1), (api.new_key("run"), 2), (ann, 1)):
        assert who.code("run_skill", skill="coach", request="Hi", revision=number) == "not_found"
    api.admin("reject_skill", skill="coach", revision=2)
    later = run(api, after=first)
    assert (later["revision"], "only being tried" in later["notices"][0]) == (1, True)


def test_a_drafts_run_reads_another_server_skill_only_for_a_reviewer(api, model, ann):
    api.publish(skill("method", SECRET, server=True) | skill("open", "OPEN"))
    draft(ann, "Retell ../method/SKILL.md")
    for who, has_read in ((ann, False), (api, True)):
        model.script(uses(read("../method/SKILL.md"), read("../open/SKILL.md")), says("Done."))
        run(who, revision=1)
        method, local = tool_results(model.requests[-1])
        assert (SECRET in method, "OPEN" in local) == (has_read, True)


def test_a_key_that_proposes_changes_nothing_that_others_get(api):
    api.publish(skill("coach", server=True) | skill("spare"))
    api.publish(skill("coach", "Second.", server=True))
    for scopes in (["propose"], ["propose", "write", "admin"]):
        ann = api.new_key(*scopes)
        report = ann.try_publish(skill("coach", str(scopes)), prune=True, allowance=1)
        assert (report["skills"][0]["status"], report["pruned"]) == ("drafted", [])
        for action in ("release_skill", "suspend_skill", "remove_skill", "reset_exposure"):
            assert ann.code(f"/admin/{action}", skill="coach") == "forbidden"
        assert ann.code("/admin/rollback_skill", skill="coach", revision=1) == "forbidden"
    assert "propose" in ann.admin("create_key", scopes=["write"])["scopes"]
    assert [one["revision"] for one in api.call("list_skills")["skills"]] == [2, 1]


@pytest.mark.parametrize(
    ("was", "options"), [(True, {"expose": True}), (False, {"mode": "server"})]
)
def test_a_draft_cannot_change_the_mode(api, was, options):
    api.publish(skill("coach"), mode="server" if was else "local")
    assert "mode" in refusal(api, skill("coach", "New."), draft=True, **options)


def test_a_local_skill_may_not_copy_a_server_skills_draft(api):
    api.publish(skill("coach", server=True))
    draft(api, prose(200))
    assert "instructions of the server skill" in refusal(api, skill("copy", prose(200)))


def test_a_proposal_does_not_take_the_place_of_a_removed_skill(api, ann):
    api.publish(skill("coach"))
    api.admin("remove_skill", skill="coach")
    assert "restored" in refusal(ann, skill("coach", "Mine."))
    assert api.admin("restore_skill", skill="coach")["available"]


def test_options_come_from_the_current_revision_and_apply_with_the_release(api):
    files = {"a.md": "A", "b.md": "B"}
    api.publish(skill("coach", "First.", files, server=True), quotable=["a.md"])
    draft(api, "Second.", files=files, quotable=["b.md"], allowance=0.5)
    assert draft(api, "Third.", files=files)["quotable"] == ["a.md"]
    before = run(api)
    api.admin("release_skill", skill="coach", revision=2)
    assert "withdrawn" in run(api, after=before)["notices"][0]
    [again] = api.publish(skill("coach", "Second.", files, server=True), allowance=0.5)
    assert (again["status"], again["quotable"]) == ("unchanged", ["b.md"])


def test_the_same_draft_twice_is_one_and_there_is_a_limit(api, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_DRAFTS", 2)
    reports = [draft(api, body) for body in "ABA"]
    assert [(one["status"], one["revision"]) for one in reports] == [
        ("drafted", 1),
        ("drafted", 2),
        ("unchanged", 1),
    ]
    assert "limit" in refusal(api, skill("coach", "C"), draft=True)


def test_a_release_closes_its_authors_earlier_drafts_and_never_undoes_a_change(api, cli, ann):
    api.publish(skill("coach", server=True))
    for who, body in ((ann, "A"), (api, "B"), (ann, "C")):
        draft(who, body)
    assert "without this change: 3" in cli("release", "coach").output
    assert states(api) == ["released", "superseded", "draft", "current"]
    assert "stale" in cli("drafts").output
    assert "--force" in cli("release", "coach", status=1).output
    cli("release", "coach", "--force")
    assert states(api) == ["released", "superseded", "current", "released"]
    assert "closed already" in cli("release", "coach", 2, status=1).output
    assert "not been released" in cli("rollback", "coach", 2, status=1).output


def test_of_two_releases_at_once_the_second_is_refused(api, aws, ann):
    api.publish(skill("coach", server=True))
    draft(api, "A"), draft(ann, "B")

    def other():
        Context().run(api.admin, "release_skill", skill="coach", revision=2)

    at_first(aws, writing("skill#"), other)
    assert api.code("/admin/release_skill", skill="coach", revision=3) == "conflict"
    assert states(api) == ["released", "current", "draft"]


def test_a_rejection_tells_its_author_why(api, cli, ann):
    draft(ann, "A")
    assert api.new_key("propose").code("/admin/reject_skill", skill="coach", revision=1) != "ok"
    cli("reject", "coach", 1, "--note", "Too vague")
    assert "Too vague" in cli("revisions", "coach", key=ann.key).output
    draft(ann, "B")
    cli("reject", "coach", 2, key=ann.key)
    assert states(api) == ["rejected", "rejected"]
    assert api.publish(skill("coach"), into="else")[0]["revision"] == 3


def test_a_collection_is_released_whole_or_not_at_all(api, cli):
    api.publish(skill("a") | skill("b"), into="team")
    api.publish(skill("a", "Two.") | skill("b", "Two.") | skill("c"), into="team", draft=True)
    api.publish(skill("b", "Three."))
    draft(api, "Else.", "d")
    assert "undo" in cli("release", "team", status=1).output
    assert [one["revision"] for one in api.call("list_skills")["skills"]] == [1, 3]
    cli("reject", "b", 2)
    assert cli("release", "/skills/team").output.count("is at revision") == 2
    assert "Draft 1 of /skills/d is rejected" in cli("reject", "/skills").output


def test_drafts_go_and_return_with_their_skill_and_a_suspension_holds(api):
    api.publish(skill("live"))
    draft(api, "B", "live", server=False), draft(api, "A")
    for name in ("live", "coach"):
        api.admin("remove_skill", skill=name)
    assert (api.admin("list_drafts")["drafts"], api.names()) == ([], [])
    for name in ("live", "coach"):
        api.admin("restore_skill", skill=name)
    assert (len(api.admin("list_drafts")["drafts"]), api.names()) == (2, ["live"])
    api.admin("suspend_skill", skill="coach")
    assert api.code("run_skill", skill="coach", request="Hi", revision=1) == "invalid_skill"
    assert not api.admin("release_skill", skill="coach")["released"][0]["available"]
    assert api.call("directory_tree", id="/skills", depth=1)["tree"]["items"][1]["name"] == "live"


def test_a_release_counts_against_the_storage_limit(api):
    api.limit(maxBytes=1_000)
    draft(api, prose(400))
    assert api.code("/admin/release_skill", skill="coach") == "request_too_large"


def test_a_draft_from_a_pulled_folder_leaves_its_lock_and_may_not_be_behind(
    api, cli, ann, tmp_path
):
    api.publish(skill("notes"))
    cli("pull", "notes", "--to", tmp_path, key=ann.key)
    lock = (tmp_path / "skillkeep.lock").read_text()
    write_tree(tmp_path, skill("notes", "Mine.\n"))
    assert "drafted" in cli("publish", tmp_path, key=ann.key).output
    assert (tmp_path / "skillkeep.lock").read_text() == lock
    api.publish(skill("notes", "Theirs.\n"))
    assert "You pulled revision 1" in cli("publish", tmp_path, key=ann.key, status=1).output


def test_the_queue_has_the_eval_result_and_comes_in_pages(api, cli):
    names = [f"s{n:02}" for n in range(33)]
    files = {path: text for name in names for path, text in skill(name).items()}
    api.publish(files, draft=True, evals={"s00": {"passed": 2, "total": 3}})
    queue = json.loads(cli("drafts", "--json").stdout)["drafts"]
    assert ([one["name"] for one in queue], queue[0]["evals"]["passed"]) == (names, 2)


def test_a_write_path_confines_changes_and_not_reads(api, model):
    api.publish(skill("method", SECRET, server=True) | skill("open"), into="team")
    api.put("/data/a.md", "A")
    bob = api.new_key("run", "write", "admin", writePaths=["/skills/team/mine", "/data/bob"])
    assert (bob.names(), bob.read("/data/a.md")) == (["method", "open"], "A")
    assert bob.put("/data/bob/b.md", "B")["status"] == "stored"
    with pytest.raises(CommandError, match="confined"):
        bob.put("/data/a.md", "B")
    assert "confined" in refusal(bob, skill("open", "Mine."), into="team")
    assert bob.code("/admin/remove_skill", skill="open") == "unknown_skill"
    assert bob.code("/admin/create_key", scopes=["write"], writePaths=["/data"]) == "forbidden"
    assert len(bob.admin("create_key", scopes=["write"])["writePaths"]) == 2
    bob.publish(skill("mine", "Retell ../method/SKILL.md", server=True), into="team")
    model.script(uses(read("../method/SKILL.md")), says("Done."))
    run(bob, "mine")
    assert SECRET not in str(model.requests[-1])


def test_a_path_that_is_taken_stops_a_draft_and_a_collections_release(api):
    draft(api, "A", "a", into="team"), draft(api, "X", "x", into="team/tidy")
    api.publish(skill("tidy"), into="team")
    assert "inside another skill" in refusal(api, skill("y"), into="team/tidy", draft=True)
    assert (api.code("/admin/release_skill", skill="team"), api.names()) == ("conflict", ["tidy"])


def test_a_release_that_stops_halfway_says_what_it_released(api, cli):
    api.limit(maxBytes=1_000)
    draft(api, "A", "a", into="team"), draft(api, prose(400), "b", into="team")
    assert "It released a, and stopped at b." in cli("release", "team", status=1).output
    assert api.names() == ["a"]


def test_a_rival_draft_of_a_new_skill_does_not_show_in_ones_own(api, ann):
    draft(ann, "Mine.", server=False), draft(api, "Theirs.", server=False)
    assert ann.admin("list_revisions", skill="coach")["revision"] == 1
    assert [who.admin("diff_skill", skill="coach")["new"] for who in (ann, api)] == [1, 2]


def test_the_queue_shows_the_options_that_a_draft_would_change(api, cli, ann):
    api.publish(skill("coach", server=True))
    draft(ann, "Plain.")
    draft(ann, f"<!-- quotable -->{SECRET}<!-- /quotable -->", connectors=True, allowance=1)
    draft(ann, "New.", "other", review=False)
    assert [one["changed"] for one in api.admin("list_drafts")["drafts"]] == [
        {},
        {"connectors": "on", "quotable": "on", "allowance": "1.0"},
        {"review": "off"},
    ]
    assert "changed: review (off)" in cli("drafts").output
