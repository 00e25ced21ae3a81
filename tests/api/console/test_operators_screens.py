"""The screens of whoever sends the invoices, looks after clients and manages skills."""

import csv
import io
import json
import time

import pytest
from playwright.sync_api import expect

from support.browsing import press, shows
from support.files import ROOT, skill, skill_md
from support.model import Refusal, says
from support.pdfs import drawn_pdf

SCRIPTS = {"scripts/sum.py": "print(1)\n", "template.md": "Dear reader\n"}


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def file(name, content):
    return {"name": name, "mimeType": "text/plain", "buffer": content.encode()}


def download(page, name):
    with page.expect_download() as started:
        follow(page, name)
    return started.value.path().read_text("utf-8-sig")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def cells(page, table):
    rows = page.locator(f"{table} tbody tr").all()
    return [[text.strip() for text in row.locator("th, td").all_text_contents()] for row in rows]


@pytest.fixture
def acme(api):
    api.publish(skill("coach", server=True) | skill("audit", server=True), shared=True)
    return api.new_org("acme")


def run(api, name="coach"):
    return api.post("run_skill", skill=name, request="Our secret plan").json


def test_a_months_figures_on_the_screen_are_the_csvs(api, acme, cli, model, console, look):
    zenith, gone = api.new_org("zenith"), api.new_org("gone")
    model.script(says("Done.", inputTokens=310_000, outputTokens=4_000))
    for who, name in ((acme, "coach"), (acme, "audit"), (acme, "coach"), (gone, "coach")):
        run(who, name)
    model.script(says("Done.", inputTokens=52_000, cacheReadInputTokens=9_000))
    run(zenith)
    model.script(Refusal("AccessDeniedException", 403))
    run(zenith)
    cli("org", "remove", "gone")
    cli("org", "suspend", "zenith")
    follow(console, "Usage")
    look("usage-of-all")

    def figures(lines):
        def total(*names):
            return f"{sum(int(line[name]) for line in lines for name in names):,}"

        cost = sum(float(line["estimatedCost"]) for line in lines)
        counts = map(total, ("conversations", "runs", "failed", "fetches"))
        return [*counts, total("inputTokens", "outputTokens"), f"${cost:,.2f}"]

    text = download(console, "Download the month as CSV")
    assert (
        text
        == cli(
            "usage", "--all-orgs", "--month", time.strftime("%Y-%m", time.gmtime()), "--csv"
        ).stdout
    )
    lines = rows_of(text)
    assert console.locator(".totals dd").all_text_contents() == figures(lines)[1:]
    assert figures(lines)[1:3] == ["6", "1"]
    for table, column in (("#by-org", "org"), ("#by-skill", "path")):
        assert {name: rest for name, *rest in cells(console, table)} == {
            name.lstrip("/"): figures([line for line in lines if line[column] == name])
            for name in {line[column] for line in lines}
        }

    console.get_by_role("link", name="gone (removed").click()
    shows(console, "Only its usage is kept")
    assert console.locator(".totals dd").first.text_content() == "1"
    look("usage-of-removed")
    console.locator("[rel=prev]").click()
    shows(console, "Nothing was used in")
    console.locator("[rel=next]").click()
    expect(console.locator("#by-skill")).to_be_visible()
    expect(console.locator("[rel=next]")).to_have_count(0)


def test_a_cost_that_lacks_a_part_says_so(acme, model, console, look, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_REVIEW_MODEL", "us.maker.unheard-of")
    model.script(says("Done.", inputTokens=100_000))
    run(acme)
    console.goto("/console/usage?org=acme")
    expect(console.locator(".totals dd").last).to_have_text("over $0.22")
    shows(console, "The cost leaves out 2 tokens")
    assert [row[-1] for row in cells(console, "#by-model")] == ["$0.22", "no price"]
    assert "secret plan" not in console.content()
    look("usage-of-a-client")


def test_a_clients_admin_gets_no_cost_and_labels_stay_text(acme, page, look):
    label = '=HYPERLINK("x"), <b>Zoë</b>'
    run(acme.new_key("run", label=label))
    page.goto(acme.stack.gateway.entrance(acme.key))
    follow(page, "Usage")
    assert cells(page, "#by-key")[0][0] == label
    look("usage-for-a-client")
    text = download(page, "CSV by sign-in or key")
    assert rows_of(text)[0]["keyLabel"] == f"'{label}"
    assert not any(word in (text + page.content()).lower() for word in ("cost", "price", "$"))


@pytest.mark.parametrize("query", ["month=2026-13", "month=0001-01", "month=9999-12", "csv=org,x"])
def test_a_bad_month_or_grouping_is_not_found(console, query):
    assert console.goto(f"/console/usage?{query}").status == 404


def test_an_operator_looks_after_a_suspended_clients_documents(api, acme, page, look, logs):
    api.put("/data/plans/goal.md", "The operator's own.")
    acme.put_folder({"plans/index.md": "See [the goal](goal.md).", "plans/goal.md": "Grow."})
    api.admin("suspend_org", org="acme")
    page.goto(api.stack.gateway.entrance(api.new_key("operator").key))
    follow(page, "Organisations")
    follow(page, "acme")

    def is_in_acme(name):
        expect(page.locator("#whose")).to_contain_text("working in acme")
        look(f"client-{name}")

    is_in_acme("settings")
    follow(page, "Keys and connectors")
    is_in_acme("keys")
    shows(page, "none of its keys work")
    follow(page, "Its documents")
    page.get_by_text("Upload documents").click()
    page.get_by_label("Files").set_input_files(file("new.md", "Walnuts."))
    press(page, "Upload")
    expect(page.locator("#documents")).to_contain_text("new.md")
    is_in_acme("documents")
    page.get_by_role("searchbox").fill("goal")
    press(page, "Search")
    follow(page, "plans/index.md")
    follow(page, "the goal")
    assert download(page, "Download") == "Grow."
    page.get_by_text("Replace", exact=True).click()
    page.get_by_label("The new version").set_input_files(file("goal.md", "Shrink."))
    press(page, "Upload")
    expect(page.locator(".prose")).to_have_text("Shrink.")
    is_in_acme("file")
    press(page, "Remove")
    press(page.get_by_role("dialog"), "Remove")
    shows(page, "The document was removed.")
    follow(page, "Earlier versions")
    is_in_acme("earlier")
    press(page, "Restore plans/goal.md")
    expect(page.locator(".prose")).to_have_text("Shrink.")

    api.admin("resume_org", org="acme")
    assert [acme.read(f"/data/{name}") for name in ("new.md", "plans/goal.md")] == [
        "Walnuts.",
        "Shrink.",
    ]
    assert (api.read("/data/plans/goal.md"), api.found("walnuts")) == ("The operator's own.", [])
    assert any('"get_data"' in line and "/data/plans/goal.md" in line for line in logs)


def test_naming_a_client_opens_only_its_documents_and_only_to_an_operator(api, acme, console):
    acme.publish(skill("own", "Their method."))
    acme.put("/data/a.md", "Theirs.")
    run_id = run(acme)["runId"]
    for screen in (
        "file?id=/skills/own/SKILL.md",
        "documents?id=/skills",
        "download?id=own/SKILL.md",
    ):
        assert console.goto(f"/console/{screen}&org=acme").status == 404
    console.goto(f"/console/run?org=acme&skill=/shared/coach&runs={run_id}")
    console.wait_for_load_state("networkidle")
    assert "secret plan" not in console.content()
    expect(console.get_by_text("working in acme")).to_have_count(0)

    console.goto(api.stack.gateway.entrance(api.new_org("zenith").key))
    for screen in ("documents", "file", "download", "earlier", "usage"):
        assert console.goto(f"/console/{screen}?org=acme&id=/data/a.md").status == 403


def test_a_size_is_typed_in_megabytes_and_a_collections_skill_is_ticked(api, console, look):
    api.publish(
        skill("coach", server=True) | skill("audit", server=True), shared=True, into="sales"
    )
    acme = api.new_org("acme", shared=["/shared/sales"])
    console.goto("/console/organisation?org=acme")
    console.get_by_label("Megabytes").fill("1.1")
    press(console, "Save limits")
    shows(console, "The limits are saved.")
    expect(console.get_by_label("Megabytes")).to_have_value("1.1")
    console.get_by_label("sales/coach").check()
    press(console, "Save shared skills")
    shows(console, "The shared skills are saved.")
    look("collection")
    assert (acme.names(), api.admin("list_orgs")["orgs"][0]["maxBytes"]) == (["coach"], 1_100_000)


def test_scans_are_marked_and_a_folders_name_may_end_in_a_space(api, console, look):
    part = (ROOT / "tests/documents/samples/part-scan.pdf").read_bytes()
    api.put_folder(
        {"Q1 /scan.pdf": drawn_pdf("0 0 500 700 re f"), "Q1 /part.pdf": part, "Q1 /a.md": "Text."}
    )
    follow(console, "Documents")
    follow(console, "Q1")
    console.get_by_text("Upload documents").click()
    console.get_by_label("Files").set_input_files(file("b.md", "More."))
    press(console, "Upload")
    expect(console.locator("#documents tbody th")).to_have_text(
        ["a.md", "b.md", "part.pdf May be a scan", "scan.pdf Scan with no text"]
    )
    look("scans")


def test_a_removed_skill_is_restored_from_a_list(api, acme, console, look):
    api.publish(skill("plan") | skill("purged") | skill("again"))
    for name in ("plan", "again", "/shared/coach"):
        api.admin("remove_skill", skill=name)
    api.client.finish(api.admin("remove_skill", skill="purged", purge=True)["purgeJob"])
    api.publish(skill("again", "Anew."))
    follow(console, "Removed skills")
    expect(console.locator("tbody .hint")).to_have_text(["/shared/coach", "/skills/plan"])
    look("removed")
    press(console, "Restore /skills/plan")
    expect(console.locator("tbody .hint")).to_have_text(["/shared/coach"])
    assert "plan" in api.names()
    console.goto(api.stack.gateway.entrance(acme.key))
    follow(console, "Removed skills")
    shows(console, "Nothing to restore")


@pytest.mark.parametrize("as_draft", [False, True])
def test_lost_options_are_named_against_the_revision_that_was_live(
    api, cli, console, look, as_draft
):
    files = skill("coach", server=True, files=SCRIPTS)
    api.publish(files, scripts=["scripts/*.py"], quotable=["template.md"], connectors=True)
    api.publish(skill("coach", "Another way.", server=True), keep={})
    if as_draft:
        api.publish(files, keep={}, draft=True)
    api.admin("rollback_skill", skill="coach", revision=1)
    console.goto("/console/skill?id=coach")
    expect(console.locator("#abilities strong")).to_have_text(
        ["yes, with 1 file", "yes", "yes", "yes", "no"]
    )
    assert "sum.py" not in console.content()
    look("abilities")
    lost = [
        "Text that answers may quote: switched off",
        "Scripts that runs may start: switched off",
        "The organisation's connectors: switched off",
    ]
    if as_draft:
        follow(console, "Drafts")
        expect(console.locator(".options li")).to_have_text(lost)
        look("draft-options")
        api.admin("release_skill", skill="coach", force=True)
    else:
        api.publish(files, keep={})
    console.goto("/console/changes?id=coach&revision=3")
    shows(console, "From revision 1 to 3")
    shows(console, "0 files changed, 0 added and 0 removed")
    expect(console.locator(".options li")).to_have_text(lost)
    look("changed-options")
    assert "Options: quotable (off), scripts (off)" in cli("diff", "coach").stdout


def test_a_change_of_kind_is_asked_for_and_can_be_undone(api, console, look):
    api.publish(skill("plan"))

    def publish(kind):
        console.get_by_label("A zip file").set_input_files(file("SKILL.md", skill_md("plan")))
        console.get_by_role("radio", name=kind).check()
        press(console, "Publish")

    publish("Server skills.")
    shows(console, "If you mean that, tick the box")
    look("sealing")
    assert api.names(mode="local") == ["plan"]
    console.get_by_label("Let a local skill become").check()
    press(console, "Publish")
    shows(console, "1 skill published")
    assert api.names(mode="server") == ["plan"]
    console.get_by_label("Let a server skill become").check()
    publish("Local skills.")
    press(console.get_by_role("dialog"), "Publish")
    shows(console, "local skill, revision 3")
    assert "Do it well" in json.dumps(api.call("get_skill", skill="plan"))
