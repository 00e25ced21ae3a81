"""A client that is held on a revision of a shared skill, or has it tailored."""

import asyncio

import pytest

from support.api import every_version, go_cold, table_items
from support.files import prose, skill
from support.mcp_client import GENERATIONS, rpc, verify_every_skill
from support.model import read, says, tool_results, uses
from support.releases import draft, prompt, run

TAILORING = prose(80)


def pin(api, *pins, org="acme"):
    return api.admin("set_org", org=org, pin=pins)


def share(api, name, body, files=None, mode="local", **options):
    files = skill(name, body, files, description=f"Says {body}.")
    return api.publish(files, shared=True, mode=mode, into="sales", **options)[0]


@pytest.mark.parametrize("is_draft", [False, True])
def test_every_way_of_reading_follows_the_pin(api, aws, acme, is_draft):
    if not is_draft:
        share(api, "notes", "walrus", {"old.md": ""})
        share(api, "notes", "otter", {"new.md": ""})
    else:
        share(api, "notes", "walrus", {"old.md": ""}, draft=True)
    pin(api, "notes@1")
    api.settle()
    reads = [
        ("get_skill", {"skill": "notes"}, "walrus"),
        ("get_content", {"id": "notes/SKILL.md"}, "walrus"),
        ("skill_tree", {"id": "notes", "depth": 1, "withFiles": True}, "old.md"),
        ("directory_tree", {"id": "/shared", "depth": 8, "withFiles": True}, "old.md"),
        ("list_skills", {}, "walrus"),
        ("list_skills", {"query": "walrus"}, "walrus"),
        ("list_skills", {"mode": "local"}, "walrus"),
        ("/admin/skill_files", {"skill": "notes"}, "old.md"),
    ]
    for tool, arguments, wanted in reads:
        go_cold()
        seen = acme.post(tool, **arguments).text
        assert (wanted in seen, "otter" in seen or "new.md" in seen) == (True, False), tool
        assert len(aws.during(lambda: acme.post(tool, **arguments))) == 1, tool  # noqa: B023
        assert "walrus" not in api.post(tool, **arguments).text
    assert set(asyncio.run(verify_every_skill(acme, GENERATIONS[1]))["notes"]) == {
        "SKILL.md",
        "old.md",
    }
    calls = aws.during(lambda: rpc(acme, "resources/read", {"uri": "skill://notes/SKILL.md"}))
    assert (len(calls), acme.names()) == (1, ["coach", "notes"])


def test_one_client_tries_a_draft_and_another_stays_behind(api, cli, model, acme):
    early = api.new_org("early")
    draft(api, "SECOND", shared=True)
    pin(api, "sales"), pin(api, "coach@2", org="early")
    assert [run(who)["revision"] for who in (acme, early, api)] == [1, 2, 1]
    assert early.code("run_skill", skill="coach", request="Hi", revision=2) == "not_found"
    api.publish(skill("coach", "THIRD"), shared=True)
    assert "early" in cli("reject", "coach", 2, "--shared").stderr
    assert [run(who)["revision"] for who in (acme, early, api)] == [1, 2, 3]
    assert "acme is pinned on /shared/sales/coach@1, behind 3." in cli("org", "list").output
    assert "pin" not in str(acme.admin("whoami"))


def test_a_changed_pin_reaches_an_open_conversation(api, acme):
    first = run(acme)
    api.publish(skill("coach", "SECOND"), shared=True)
    pin(api, "coach@2")
    second = run(acme, after=first)
    assert (second["revision"], "moved your organisation" in second["notices"][0]) == (2, True)
    api.admin("rollback_skill", skill="coach", shared=True, revision=1)
    third = run(acme, after=second)
    assert (third["revision"], "notices" in third) == (2, False)
    api.admin("set_org", org="acme", unpin=["coach"])
    assert run(acme, after=third)["revision"] == 1


def test_siblings_follow_the_clients_pins(api, model, acme):
    share(api, "part", "OLD", mode="server")
    draft(api, "See ../part/SKILL.md", shared=True)
    pin(api, "/shared/sales", "coach@2")
    share(api, "part", "NEW", mode="server")
    model.script(uses(read("../part/SKILL.md")), says("Done."))
    run(acme)
    assert "OLD" in tool_results(model.requests[-1])[0]


def test_suspension_and_removal_beat_a_pin(api, acme):
    pin(api, "coach")
    which = {"skill": "coach", "shared": True}
    api.admin("suspend_skill", **which)
    assert acme.code("run_skill", skill="coach", request="Hi") == "invalid_skill"
    assert not acme.call("list_skills")["skills"][0]["available"]
    api.admin("remove_skill", **which)
    assert (acme.names(), acme.code("get_skill", skill="coach")) == ([], "unknown_skill")
    api.publish(skill("coach", "OTHER", server=True), shared=True)
    api.admin("resume_skill", **which)
    assert run(acme)["revision"] == 2
    assert api.admin("list_orgs")["orgs"][0]["pins"][0]["state"] == "lapsed"


def test_a_pin_never_changes_the_mode(api, acme):
    share(api, "notes", "walrus")
    pin(api, "notes", "coach")
    share(api, "notes", "sealed", mode="server")
    share(api, "coach", "open", expose=True)
    assert (acme.code("get_skill", skill="notes"), run(acme, "notes")["revision"]) == (
        "skill_sealed",
        1,
    )
    assert "old.md" not in rpc(acme, "skills/list").text
    assert acme.call("get_skill", skill="coach")["revision"] == 2
    assert api.code("/admin/set_org", org="acme", pin=["coach@1"]) == "conflict"


@pytest.mark.parametrize("is_draft", [False, True])
def test_taking_a_permission_away_names_who_keeps_it(api, acme, is_draft):
    pin(api, "coach")
    [said] = api.publish(skill("coach", "SECOND"), shared=True, python=False, draft=is_draft)
    if is_draft:
        said = api.admin("release_skill", skill="coach", shared=True)
    assert "keep it: acme (1)" in str(said)


@pytest.mark.parametrize(
    ("asked", "code"),
    [
        ({"pin": ["coach@9"]}, "not_found"),
        ({"pin": ["coach@x"]}, "invalid_request"),
        ({"pin": ["sales@1"]}, "unknown_skill"),
        ({"pin": ["coach", "coahc"]}, "unknown_skill"),
        ({"unpin": ["coach"]}, "not_found"),
    ],
)
def test_a_faulty_pin_changes_nothing(api, acme, asked, code):
    assert api.code("/admin/set_org", org="acme", **asked) == code
    assert api.admin("list_orgs")["orgs"][0]["pins"] == []


def test_a_pin_gives_nothing_that_is_not_shared(api, acme):
    other = api.new_org("other", shared=[])
    assert "does not get" in pin(api, "coach", org="other")["warnings"][0]
    assert (other.names(), other.names(query="coach")) == ([], [])


def tailor(api, text=TAILORING, name="coach"):
    return api.admin("tailor_skill", skill=name, org="acme", text=text)


def test_tailoring_is_one_clients_outlasts_revisions_and_is_guarded(
    api, cli, model, acme, tmp_path
):
    (tmp_path / "acme.md").write_text(TAILORING, encoding="utf-16")
    cli("tailor", "coach", tmp_path / "acme.md", "--org", "acme")
    api.publish(skill("coach", "SECOND"), shared=True)
    model.script(says(TAILORING))
    assert (run(acme)["withheld"], TAILORING in prompt(model)) == (1, True)
    model.script(says("Done."))
    run(api.new_org("other"))
    assert TAILORING not in prompt(model)
    cli("tailor", "coach", "--org", "acme", "--off")
    run(acme)
    assert TAILORING not in prompt(model)


def test_tailoring_is_out_of_reach_of_the_client_and_its_skills(api, model, acme, logs):
    tailor(api)
    acme.publish(skill("coach", "Read /shared/sales/coach/SKILL.md", server=True))
    run(acme)
    assert acme.code("/admin/tailor_skill", skill="coach", org="acme", off=True) == "forbidden"
    seen = [prompt(model), acme.admin("whoami"), api.admin("list_orgs"), table_items(), logs]
    assert TAILORING[:30] not in str(seen)


def test_a_quotable_passage_of_tailoring_may_be_copied(api, model, acme):
    tailor(api, f"End with: <!-- quotable -->{TAILORING}<!-- /quotable -->")
    model.script(says(TAILORING))
    assert run(acme)["withheld"] == 0


def test_only_a_shared_server_skill_is_tailored(api, acme):
    share(api, "notes", "walrus")
    api.publish(skill("own", server=True))
    codes = [
        api.code("/admin/tailor_skill", skill=n, org="acme", text="A") for n in ("notes", "own")
    ]
    assert codes == ["skill_exposed", "unknown_skill"]
    assert api.code("/admin/tailor_skill", skill="coach", org="acme", text=" ") == "invalid_request"


def rated(acme):
    acme.call("rate_run", runId=run(acme)["runId"], rating="bad", comment="WALRUS", share=True)


def test_a_backup_has_drafts_pins_tailoring_and_feedback(api, model, move, acme):
    draft(api, "SECOND", shared=True), draft(acme, "OWN", "own")
    pin(api, "coach@2"), tailor(api), rated(acme)
    move()
    assert (run(acme)["revision"], TAILORING in prompt(model), acme.names()) == (2, True, ["coach"])
    assert len(api.admin("list_feedback", skill="coach", shared=True)["feedback"]) == 1
    assert [
        len(api.admin("list_drafts", shared=True)["drafts"]),
        len(acme.admin("list_drafts")["drafts"]),
    ] == [1, 1]
    acme.admin("release_skill", skill="own")
    assert acme.names() == ["coach", "own"]


def test_they_go_with_their_organisation(api, model, acme):
    draft(acme, "WALRUS", "walrus")
    pin(api, "coach"), tailor(api, "OLD"), tailor(api), rated(acme)
    api.client.finish(api.admin("remove_org", org="acme"))
    assert [key for key in every_version() if "/acme/" in key] == []
    assert "walrus" not in str(table_items()).lower()
    run(api.new_org("acme"))
    assert (TAILORING in prompt(model), api.admin("list_orgs")["orgs"][0]["pins"]) == (False, [])


def test_a_release_names_the_drafts_that_it_closes_and_who_is_pinned_on_them(api, acme):
    draft(api, "SECOND", shared=True), draft(api, "THIRD", shared=True)
    pin(api, "coach@2")
    assert api.admin("release_skill", skill="coach", shared=True)["warnings"] == [
        "This closes its publisher's earlier drafts of /shared/sales/coach: 2.",
        "Still pinned on coach@2: acme.",
    ]


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_publish_that_ends_a_pin_says_so_and_what_becomes_of_tailoring(api, acme, is_moved):
    pin(api, "coach"), tailor(api)
    if is_moved:
        api.admin("remove_skill", skill="coach", shared=True)
    report = share(api, "coach", "NEW", mode="server" if is_moved else "local", expose=not is_moved)
    assert [one["message"] for one in report["problems"]][-2:] == [
        "The pins of these no longer apply: acme.",
        f"The tailoring for these {'applies again' if is_moved else 'no longer applies'}: acme.",
    ]
    assert share(api, "coach", "NEXT", mode=report["mode"])["problems"] == []


def test_tailoring_with_a_secret_is_refused_like_a_skill(api, cli, acme, tmp_path):
    (tmp_path / "acme.md").write_text(f"Be brief.\nUse ghp_{'a1B2c3D4e' * 4}.\n")
    said = cli("tailor", "coach", tmp_path / "acme.md", "--org", "acme", status=1).output
    assert "acme.md:2: This line has a secret" in said
    assert api.admin("list_orgs")["orgs"][0]["tailored"] == []


def test_a_pulled_copy_of_a_pinned_draft_goes_with_its_skill(api, cli, acme, tmp_path):
    share(api, "notes", "walrus", draft=True)
    pin(api, "notes@1")
    cli("pull", "notes", "--to", tmp_path, key=acme.key)
    api.admin("remove_skill", skill="notes", shared=True)
    cli("pull", "--update", "--to", tmp_path, key=acme.key)
    assert not (tmp_path / "notes").exists()
