"""Conversations in a browser, as a client's employee has them."""

import json
import os
import re
import threading

import pytest
from playwright.sync_api import expect

from skillkeep.limits import DAY
from skillkeep.store.aws.clients import client
from support.api import table_items
from support.aws_calls import at_first, writing
from support.browsing import press
from support.files import prose, skill
from support.model import Pause, Refusal, get, says, uses
from support.signing_in import Visitor

HOSTILE = "<img src=x onerror=alert(1)>"
FAILS = Refusal("AccessDeniedException", 403)
NOTES = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"Quarterly walruses"}
READS_NOTES = uses(("read_work_file", {"path": "notes.txt"}))
JARGON = re.compile(r"token|revision|get_content|not_found|scripted|budget|/shared", re.I)


@pytest.fixture
def ann(api):
    about = "Turns a goal into one that can be measured, and says what is missing."
    api.publish(skill("structure-goal", server=True, description=about), shared=True)
    api.admin("create_org", org="acme", shared=["/shared"])
    return api.new_key("run", org="acme", label="Ann")


@pytest.fixture
def staff(ann, page):
    page.goto(ann.stack.gateway.entrance(ann.key))
    page.get_by_role("link", name="Structure goal").click()
    return page


def go_to(page, section):
    page.get_by_label("Sections").get_by_role("link", name=section).click()


def send(page, words):
    page.locator("textarea").fill(words)
    press(page, "Send")


def has_said(page, *requests):
    expect(page.locator(".said")).to_contain_text(list(requests))
    expect(page.locator(".said")).to_have_count(len(requests))


def has_answers(page, *answers):
    expect(page.locator(".turn .prose")).to_have_text(list(answers))


def is_going(page):
    expect(page.get_by_role("button", name="Stop")).to_be_visible()


def has_no_jargon(page):
    assert JARGON.findall(page.locator("main").text_content()) == []


def test_staff_see_one_list_of_titles_and_find_their_conversations_again(
    api, ann, model, staff, look
):
    api.publish(
        skill("weekly-update", description="Writes a weekly update."), shared=True, mode="local"
    )
    api.put("/data/goals/G-104.md", "Improve satisfaction.", org="acme")
    model.script(
        uses(get("/data/goals/G-104.md"), get("/data/none.md")),
        says("By when?"),
        FAILS,
        says("Done."),
    )
    look("staff-start")
    send(staff, "Make goal G-104 measurable, so that the board can see whether we reach it.")
    staff.get_by_text("How it worked").click()
    expect(staff.locator(".turn ol li")).to_have_text(
        [re.compile(r"Read goals/G-104.md\s+Read a document\s+Not found"), "Worked on the answer"]
    )
    has_no_jargon(staff)
    look("staff-answer")
    staff.get_by_role("link", name="New conversation").click()
    send(staff, HOSTILE)
    expect(staff.get_by_role("button", name="Try again")).to_be_visible()
    go_to(staff, "Skills")
    expect(staff.locator(".cards h2")).to_have_text(["Structure goal", "Weekly update"])
    has_no_jargon(staff)
    look("staff-skills")
    staff.get_by_role("link", name="Weekly update").click()
    has_no_jargon(staff)
    look("staff-local-skill")
    press(staff, "Sign out")
    expect(staff.get_by_text("Whoever has this key shares its conversations")).to_be_visible()
    look("staff-sign-in")
    staff.get_by_label("Key").fill(ann.key)
    press(staff, "Sign in")
    go_to(staff, "Conversations")
    expect(staff.locator("tbody th")).to_contain_text([f"{HOSTILE} Failed", "Make goal G-104"])
    has_no_jargon(staff)
    look("staff-conversations")
    staff.get_by_role("link", name="Make goal G-104").click()
    send(staff, "June.")
    has_answers(staff, "By when?", "Done.")


def test_an_admin_sees_tokens_and_the_model_and_an_author_does_not(api):
    api.publish(skill("coach", server=True))
    keys = (api.new_key("run", scope).key for scope in ("admin", "write"))
    shown = [Visitor(api.stack, key).turn("coach").text for key in keys]
    assert [("tokens" in text, "Revision 1" in text) for text in shown] == [(1, 1), (0, 1)]


def test_an_old_link_and_a_second_tab_go_on_at_the_end(model, staff):
    model.script(says("A"), says("B"), says("C"))
    send(staff, "One")
    has_answers(staff, "A")
    first = staff.locator(".turn").get_attribute("data-run")
    other = staff.context.new_page()
    other.goto(staff.url)
    send(other, "Two")
    has_answers(other, "A", "B")
    send(staff, "Three")
    has_answers(staff, "A", "B", "C")
    assert re.search("One.*Two.*Three", str(model.requests[-1]["messages"]))
    other.evaluate("dispatchEvent(new Event('focus'))")
    has_answers(other, "A", "B", "C")
    other.goto(f"/console/run?skill=structure-goal&runs={first}")
    has_answers(other, "A", "B", "C")
    expect(other.get_by_text("Three")).to_be_in_viewport()
    go_to(other, "Conversations")
    expect(other.locator("tbody tr")).to_have_count(1)


@pytest.mark.parametrize("ending", ["failure", "stop", "deadline"])
@pytest.mark.parametrize("earlier", [[], ["First."]])
def test_try_again_repeats_the_request_with_its_file(api, model, staff, look, ending, earlier):
    if earlier:
        model.script(says("First."))
        send(staff, "Hello")
        has_answers(staff, "First.")
    if ending == "deadline":
        api.admin("set_org", org="acme", maxSeconds=2)
    model.script(FAILS if ending == "failure" else [Pause(60), *says("Late.")])
    staff.get_by_label("Attach files").set_input_files(NOTES)
    send(staff, "Sum up my notes.")
    has_said(staff, *["Hello"] * len(earlier), "Sum up")
    staff.reload()
    if ending == "stop":
        press(staff, "Stop")
    expect(staff.get_by_role("button", name="Try again")).to_be_visible()
    staff.reload()
    has_no_jargon(staff)
    look(f"staff-{ending}")
    api.admin("set_org", org="acme", maxSeconds=60)
    model.script(READS_NOTES, says("Summed."))
    press(staff, "Try again")
    has_answers(staff, *earlier, "Summed.")
    has_said(staff, *["Hello"] * len(earlier), "Sum up my notes.Attached: notes.txt")
    told = str(model.requests[-1]["messages"])
    assert ("Quarterly walruses" in told, told.count("Sum up"), told.count("First.")) == (
        True,
        1,
        len(earlier),
    )
    go_to(staff, "Conversations")
    expect(staff.locator("tbody tr")).to_have_count(1)


def test_a_request_that_is_reworded_after_a_failure_keeps_the_file(model, staff):
    model.script(FAILS, READS_NOTES, says("Summed."))
    staff.get_by_label("Attach files").set_input_files(NOTES)
    send(staff, "Sum up my notes.")
    expect(staff.get_by_role("button", name="Try again")).to_be_visible()
    staff.get_by_label("Attach files").set_input_files(NOTES | {"name": "more.txt"})
    send(staff, "Shorten them.")
    has_answers(staff, "Summed.")
    has_said(staff, "Shorten them.Attached: notes.txtAttached: more.txt")
    told = str(model.requests[-1]["messages"])
    assert ("Quarterly walruses" in told, "Sum up" in told) == (True, False)


def test_a_page_that_was_offline_picks_the_run_up(model, staff, look):
    model.script([Pause(60), *says("A")], says("B"))
    send(staff, "One")
    is_going(staff)
    staff.context.set_offline(True)
    expect(staff.get_by_text("The connection is lost")).to_be_visible()
    look("staff-offline")
    model.release()
    staff.wait_for_timeout(7_000)
    staff.context.set_offline(False)
    has_answers(staff, "A")
    expect(staff.get_by_text("The connection is lost")).to_have_count(0)
    send(staff, "Two")
    has_answers(staff, "A", "B")


def test_a_reload_while_it_is_being_sent_starts_one_run(aws, model, staff):
    arrived, reloaded = threading.Event(), threading.Event()
    at_first(aws, writing("run#"), lambda: (arrived.set(), reloaded.wait(20)))
    staff.get_by_label("Attach files").set_input_files(NOTES)
    send(staff, "One")
    while not arrived.is_set():
        staff.wait_for_timeout(50)
    staff.reload()
    expect(staff.locator("textarea")).to_have_value("One")
    expect(staff.get_by_label("Chosen files")).to_contain_text("notes.txt")
    reloaded.set()
    has_answers(staff, "Done.")
    expect(staff.locator("textarea")).to_have_value("")
    expect(staff.locator("#chosen li")).to_have_count(0)
    assert len(model.requests) == 1


def test_a_request_whose_answer_was_lost_is_not_run_twice(ann, model, staff):
    staff.route("**/do/start_run", lambda route: (route.fetch(), route.abort()), times=1)
    send(staff, "One")
    has_answers(staff, "Done.")
    expect(staff.get_by_role("alert")).to_have_count(0)
    conversation = staff.url.rpartition("=")[2]
    Visitor(ann.stack, ann.key).turn("structure-goal", "One", conversation)
    assert len(model.requests) == 1


def test_on_a_phone_stop_is_in_view_and_send_says_why_it_waits(model, staff, look):
    staff.set_viewport_size({"width": 390, "height": 660})
    model.script([Pause(60), *says("A")], says("B"))
    send(staff, "A long request, with much to say. " * 40)
    expect(staff.get_by_role("button", name="Stop")).to_be_in_viewport(ratio=1)
    send(staff, "And this")
    expect(staff.get_by_text("still on its way")).to_be_visible()
    look("staff-running")
    model.release()
    expect(staff.get_by_text("still on its way")).to_have_count(0)
    press(staff, "Send")
    has_answers(staff, "A", "B")


def test_a_chosen_file_can_be_removed_and_is_not_lost_in_silence(model, staff, look):
    staff.get_by_label("Attach files").set_input_files([NOTES, NOTES | {"name": HOSTILE}])
    staff.get_by_label("Attach files").set_input_files(NOTES | {"name": "plan.txt"})
    look("staff-files")
    press(staff, f"Remove {HOSTILE}")
    staff.reload()
    send(staff, "Look")
    expect(staff.get_by_role("alert")).to_contain_text("notes.txt was not sent")
    look("staff-files-again")
    staff.get_by_label("Attach files").set_input_files(NOTES)
    press(staff, "Remove plan.txt")
    press(staff, "Send")
    expect(staff.locator(".said bdi")).to_have_text(["Attached: notes.txt"])


def test_a_skill_that_is_taken_away_leaves_its_answers(api, model, staff, look):
    model.script(uses(("deliver_file", {"path": "plan.md", "text": "Plan"})), says("Here."))
    send(staff, "One")
    has_answers(staff, "Here.")
    api.admin("set_org", org="acme", shared=[])
    go_to(staff, "Conversations")
    staff.get_by_role("link", name="One").click()
    has_answers(staff, "Here.")
    expect(staff.get_by_text("no longer available to you")).to_be_visible()
    expect(staff.locator("textarea")).to_be_hidden()
    look("staff-taken-away")
    with staff.expect_download() as download:
        staff.locator("a.file").click()
    assert download.value.path().read_text() == "Plan"


def test_a_limit_is_told_to_staff_without_its_figures(api, model, staff, look):
    api.admin("set_org", org="acme", maxSteps=1)
    model.script(uses(get("/data/none")))
    send(staff, "One")
    expect(staff.get_by_text("too much work for one answer")).to_be_visible()
    for limit, words in (
        ({"tokensPerDay": 10}, "limit is too low for this skill"),
        ({"maxTokens": 1_000}, "This is too long"),
    ):
        api.admin("set_org", org="acme", **limit)
        send(staff, "Two")
        expect(staff.get_by_role("alert")).to_contain_text(words)
        expect(staff.locator("textarea")).to_have_value("Two")
        has_no_jargon(staff)
    look("staff-limit")


def test_every_turn_is_shown_also_after_its_run_has_expired(api, ann, model, wait):
    api.admin("set_org", org="acme", runsPerMinute=1_000)
    model.script(*(says(f"A{number}") for number in range(33)))
    for number in range(32):
        if number in (0, 2):
            wait(20 * DAY)
            visitor = Visitor(api.stack, ann.key)
        shown = visitor.turn("structure-goal", f"Q{number}", "c0")
    assert len(shown.select(".turn footer")) == 32
    wait(11 * DAY)
    shown = Visitor(api.stack, ann.key).turn("structure-goal", "Q32", "c0")
    assert [one.text.strip() for one in shown.select(".said, .prose")] == [
        words for number in range(33) for words in (f"You: Q{number}", f"A{number}")
    ]
    assert len(shown.select(".turn footer")) == 31
    wait(31 * DAY)
    visitor = Visitor(api.stack, ann.key)
    page = visitor.request("GET", visitor.get("run", conversation="c0").location)
    assert "That conversation has expired" in page.text


def test_a_first_turn_is_repeated_on_a_new_revision_and_a_later_one_is_not(api, ann, model):
    visitor = Visitor(api.stack, ann.key)
    for body, expected in (("SECOND", "SECOND"), ("THIRD", "SECOND")):
        model.script(FAILS, says("Done."))
        failed = visitor.turn("structure-goal", body.lower(), "c0").select(".turn")[-1]
        api.publish(skill("structure-goal", body, server=True), shared=True)
        again = [visitor.do("repeat_run", conversation="c0", seen=failed["data-run"]) for _ in "ab"]
        visitor.do("show_turns", conversation="c0", wait=20)
        assert (again[0], expected in str(model.requests[-1]["system"])) == (again[1], True)


def test_the_guard_holds_for_a_repeated_turn_and_for_one_shown_as_text(api, ann, model, wait):
    sealed = prose(400)
    api.publish(skill("structure-goal", sealed, server=True), shared=True)
    visitor = Visitor(api.stack, ann.key)
    model.script(FAILS, says(sealed))
    failed = visitor.turn("structure-goal", "One", "c0").article["data-run"]
    visitor.do("repeat_run", conversation="c0", seen=failed)
    pages = [visitor.shown("show_turns", conversation="c0", wait=20)]
    for request in ("Two", "Three"):
        wait(20 * DAY)
        pages.append(Visitor(api.stack, ann.key).turn("structure-goal", request, "c0"))
    assert ("held back" in pages[0].text, "only the text" in pages[-1].text) == (True, True)
    assert sealed[100:200] not in str(pages)


def test_another_persons_conversation_is_not_reached_by_its_name(api, ann, model):
    model.script(FAILS, says("Done."))
    failed = Visitor(api.stack, ann.key).turn("structure-goal", "WALRUS", "c0").article["data-run"]
    bob = Visitor(api.stack, api.new_key("run", org="acme").key)
    for name in ("c0", failed):
        assert bob.do("repeat_run", conversation=name, seen=failed)["error"] == "not_found"
        assert "WALRUS" not in bob.turn("structure-goal", "Hi", name).text
    assert "WALRUS" in Visitor(api.stack, ann.key).get("run", conversation="c0").text


def test_a_run_that_an_earlier_release_stored_opens_and_goes_on(ann, model):
    model.script(says("A"), says("B"), says("C"))
    visitor = Visitor(ann.stack, ann.key)
    for request in ("One", "Two"):
        run_id = visitor.turn("structure-goal", request, "c0").select(".turn")[-1]["data-run"]
    table = {"TableName": os.environ["SKILLKEEP_TABLE"]}
    for item in table_items():
        if item["pk"]["S"] == "conversation#acme":
            client("dynamodb").delete_item(Key={k: item[k] for k in ("pk", "sk")}, **table)
        elif item["pk"]["S"] == "run#acme":
            run = json.loads(item["data"]["S"])
            old = {k: run[k] for k in run.keys() - {"owner", "conversation_id", "first_work"}}
            client("dynamodb").put_item(Item=item | {"data": {"S": json.dumps(old)}}, **table)
    address = visitor.get("run", skill="structure-goal", runs=f"gone,{run_id}").location
    shown = visitor.turn("structure-goal", "Three", address.rpartition("=")[2])
    assert [one.text.strip() for one in shown.select(".prose")] == ["A", "B", "C"]


def test_two_tabs_that_send_at_once_start_one_run(api, ann, aws, model):
    one, other = Visitor(api.stack, ann.key), Visitor(api.stack, ann.key)
    at_first(aws, writing("run#"), lambda: other.turn("structure-goal", "B", "c0"))
    refused = one.do("start_run", conversation="c0", skill="structure-goal", request="A")
    assert (refused["error"], len(model.requests)) == ("conflict", 1)
