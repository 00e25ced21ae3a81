"""Invitations and a person's own connections, in a browser."""

from playwright.sync_api import expect
from werkzeug import Response

from skillkeep_cli.dev_server.stack import serve_on_loopback, url_of
from support.browsing import press, shows
from support.files import skill
from support.model import Refusal, says
from support.signing_in import Host, query_of

HOSTILE = "<img src=x onerror=alert(1)>"


def test_an_operator_invites_many_and_gives_one_a_new_link(api, console, look):
    api.new_org("acme")
    console.goto("/console/access?org=acme")
    console.get_by_text("Invite people").click()
    console.get_by_role("textbox", name="Their names One on each line").fill(
        f"Lee, Ann\n\n{HOSTILE}\n"
    )
    console.get_by_label("Runs in all").fill("5")
    press(console, "Make the links")
    expect(console.locator("pre", has_text="/oauth/invitation?code=")).to_have_count(2)
    expect(console.get_by_text("5 of 5 runs left")).to_have_count(2)
    look("invitations")
    console.get_by_label("New link for Lee, Ann").click()
    console.get_by_label("Runs in all").first.fill("9")
    press(console, "Make a new link")
    shows(console, "9 of 9 runs left")
    look("invitation-again")
    api.admin("suspend_org", org="acme")
    console.reload()
    expect(console.locator("#keys").get_by_text("Suspended")).to_have_count(3)


def test_an_invited_person_connects_an_agent_and_disconnects_it(api, page, look):
    api.publish(skill("coach", server=True), shared=True)
    acme = api.new_org("acme")
    [ann] = acme.admin("invite", labels=["Ann Lee"], runs=5, expiresDays=14)["invitations"]
    page.goto(ann["link"])
    look("invitation")
    press(page, "Accept and sign in")
    shows(page, "Your trial has 5 requests left.")

    back = f"{url_of(serve_on_loopback(Response('Connected.')))}/back"
    host = Host(api.stack, client_name="Research assistant", redirect_uris=[back])
    page.goto(host.page_path(redirect_uri=back))
    look("consent-invited")
    press(page, "Allow, as Ann Lee of acme")
    shows(page, "Connected.")
    tokens = host.redeem(query_of(page.url)["code"], redirect_uri=back)
    assert host.gets_in(tokens)

    page.goto("/console/access")
    look("own-connections")
    press(page, "Disconnect Research assistant")
    press(page.get_by_role("dialog"), "Disconnect")
    shows(page, "It is disconnected.")
    assert not host.gets_in(tokens)

    press(page, "Sign out")
    shows(page, "You will need a new invitation")
    press(page.get_by_role("dialog"), "Sign out")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    page.goto(ann["link"])
    shows(page, "This link has been used")
    look("invitation-used")


def test_a_trial_counts_down_and_its_end_is_told_on_the_open_page(api, model, page, look):
    api.publish(skill("coach", server=True), shared=True)
    acme = api.new_org("acme")
    [ann] = acme.admin("invite", labels=["Ann Lee"], runs=2)["invitations"]
    page.goto(ann["link"])
    press(page, "Accept and sign in")
    page.get_by_role("link", name="Coach").click()
    model.script(says("One."), Refusal("AccessDeniedException", 403), says("Two."))

    def send(words):
        page.locator("textarea").fill(words)
        press(page, "Send")

    for words, ending in (("First", "One."), ("Second", "Try again")):
        send(words)
        shows(page, ending)
        expect(page.locator("#trial")).to_have_text("Your trial has 1 request left.")
    press(page, "Try again")
    shows(page, "Two.")
    expect(page.locator("#trial")).to_contain_text("Your trial is used up")
    send("Third")
    expect(page.get_by_role("alert")).to_have_text(
        "Your trial is used up. Ask whoever invited you."
    )
    look("trial-used-up")

    acme.admin("revoke_key", keyId=ann["id"])
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("Your access has been revoked.")
