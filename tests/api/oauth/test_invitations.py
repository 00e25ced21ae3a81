"""People who sign in by a link, trials, and everyone's own connections."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillkeep import limits
from support.api import Api, table_items
from support.aws_calls import at_first, writing
from support.files import skill
from support.model import Pause, Refusal, get, says, uses
from support.signing_in import Host, Visitor, accept, connect, follow


@pytest.fixture
def acme(api):
    api.publish(skill("coach", server=True), shared=True)
    api.new_org("acme")
    return api.new_key("run", "admin", org="acme", label="Acme IT")


def invite(admin, **asked):
    return admin.admin("invite", **{"labels": ["Ann"], **asked})["invitations"][0]


def agent_of(stack, invited):
    host, tokens = connect(stack, accept(stack, invited), invited)
    return lambda: host.rpc(tokens, "run_skill", skill="coach", request="Hi").json["result"]


def test_a_link_signs_one_person_in_once_and_a_preview_does_not_spend_it(stack, acme):
    invited = invite(acme)
    stored = table_items()
    assert ["Ann" in follow(stack, invited).text for _ in range(2)] == [True, True]
    assert table_items() == stored
    assert invited["link"][-64:] not in str(stored)
    ann = accept(stack, invited)
    assert (ann.is_signed_in, ann.get("usage").status_code) == (True, 403)
    for method in ("GET", "POST"):
        refusal = follow(stack, invited, method)
        assert ("has been used" in refusal.text, "Ask Acme IT." in refusal.text) == (True, True)
        assert "Set-Cookie" not in refusal.headers
    assert follow(stack, invited, cookie=ann.cookie).location == "/console"


def test_of_two_who_accept_at_once_one_gets_in(stack, aws, acme):
    invited, first = invite(acme), []
    at_first(aws, writing("key#"), lambda: first.append(accept(stack, invited)))
    second = follow(stack, invited, "POST")
    assert (first[0].is_signed_in, "Set-Cookie" in second.headers) == (True, False)


def test_a_link_that_has_ended_says_why(api, stack, acme, wait):
    revoked, old, suspended = invite(acme), invite(acme), invite(acme)
    acme.admin("revoke_key", keyId=revoked["id"])
    assert "has been revoked" in follow(stack, revoked, "POST").text
    assert "incomplete" in follow(stack, {"link": old["link"][:-1]}, "POST").text
    assert "Accept" in follow(stack, {"link": old["link"] + ")."}).text
    wait(limits.INVITATION_DAYS * limits.DAY + 1)
    assert "has expired" in follow(stack, old, "POST").text
    api.admin("suspend_org", org="acme")
    assert "cannot be used now" in follow(stack, suspended, "POST").text


def test_another_site_cannot_accept_for_a_person(stack, acme):
    path = invite(acme)["link"].removeprefix(stack.url)
    refusal = Api(stack, "").request("POST", path, {"Sec-Fetch-Site": "cross-site"})
    assert (refusal.status_code, Api(stack, "").request("GET", path).status_code) == (403, 200)


def test_an_invitation_grants_no_more_than_its_maker_has(api, acme):
    narrow = api.new_key("run", "admin", org="acme", paths=["/data/a"], expiresDays=2)
    made, own = invite(narrow), narrow.admin("whoami")["key"]
    assert (made["scopes"], made["paths"]) == (["run"], ["/data/a"])
    assert made["expiresAt"] == made["linkExpiresAt"] == own["expiresAt"]
    wide = invite(acme)["id"]
    assert [
        narrow.code("/admin/invite", paths=["/data"]),
        narrow.code("/admin/invite_again", keyId=wide),
        api.new_key("admin", org="acme").code("/admin/invite"),
        acme.code("/admin/invite", org="default"),
        api.new_org("other").code("/admin/invite_again", keyId=wide),
        acme.code("/admin/invite_again", keyId=acme.key_id),
    ] == ["forbidden"] * 4 + ["not_found"] * 2


def test_an_operator_names_the_organisation(cli, acme):
    assert "Pass --org." in cli("invite", status=1).stderr
    printed = cli("invite", "--org", "acme", "--label", "Ann", "--label", "Bob", "--runs", 3).stdout
    assert printed.count("/oauth/invitation?code=") == 2
    assert cli("key", "list", "--org", "acme").stdout.count("(waiting, 3 run(s) left)") == 2


def test_a_person_who_keeps_coming_back_stays_signed_in(stack, acme, wait):
    ann = accept(stack, invite(acme))
    for _ in range(2):
        wait((limits.INVITED_SESSION_DAYS - 1) * limits.DAY)
        assert ann.is_signed_in
    wait(limits.INVITED_SESSION_DAYS * limits.DAY + 1)
    assert not ann.is_signed_in


def test_a_person_connects_an_agent_with_no_key(stack, acme):
    ann = accept(stack, invited := invite(acme))
    assert "as <bdi>Ann</bdi>" in ann.request("GET", Host(stack).page_path()).text
    host, tokens = connect(stack, ann, invited)
    assert host.gets_in(tokens)
    others = Visitor(stack, acme.key), accept(stack, invite(acme)), Visitor(stack)
    for other, id_ in zip(others, (acme.key_id, invited["id"], invited["id"]), strict=True):
        assert host.submit({"as": id_}, {"Cookie": other.cookie}).status_code == 403
    acme.admin("revoke_key", keyId=invited["id"])
    assert (host.gets_in(tokens), ann.is_signed_in) == (False, False)


def test_access_that_has_ended_says_so_and_can_be_extended(stack, acme, wait):
    ann = accept(stack, invited := invite(acme, expiresDays=2))
    host, tokens = connect(stack, ann, invited)
    wait(3 * limits.DAY)
    page = ann.request("GET", ann.get("skills").location).text
    assert ("Your access expired on" in page, "Ask Acme IT." in page) == (True, True)
    assert acme.code("/admin/invite_again", keyId=invited["id"]) == "conflict"
    acme.admin("invite_again", keyId=invited["id"], expiresDays=0)
    assert (ann.is_signed_in, host.gets_in(host.refresh(tokens))) == (True, True)


def test_only_a_keys_holder_is_told_why_it_ended(api, stack):
    ended = api.new_key("read")
    api.admin("revoke_key", keyId=ended.key_id)
    guess = Api(stack, ended.key[:-64] + "0" * 64)
    told = ["has been revoked" in one.error("list_skills")["message"] for one in (ended, guess)]
    page = Api(stack, "").request("POST", "/oauth/sign-in", data={"key": ended.key})
    assert (told, "This key has been revoked" in page.text) == ([True, False], True)


def test_a_new_link_replaces_the_last(cli, stack, acme):
    first = invite(acme)
    again = {**first, "link": cli("invite", "--again", first["id"]).stdout.strip()}
    assert "newer one" in follow(stack, first, "POST").text
    assert accept(stack, again).is_signed_in


def test_a_trials_cap_holds_when_runs_start_at_once(stack, acme, model):
    run = agent_of(stack, invited := invite(acme, runs=3))
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda _: run(), range(6)))
    refusals = [one["content"][0]["text"] for one in results if one.get("isError")]
    assert (len(model.requests), len(refusals)) == (3, 3)
    assert all("Your trial is used up. Ask Acme IT." in one for one in refusals)
    acme.admin("invite_again", keyId=invited["id"], runs=4)
    assert [bool(run().get("isError")) for _ in range(2)] == [False, True]


def test_a_run_that_fails_is_given_back_to_the_trial(stack, acme, model):
    run = agent_of(stack, invite(acme, runs=1))
    model.script(Refusal("AccessDeniedException", 403), says("Done."))
    assert [bool(run().get("isError")) for _ in range(3)] == [True, False, True]


def test_a_run_that_the_server_lost_is_given_back_too(stack, acme, monkeypatch, wait):
    ann = accept(stack, invite(acme, runs=1))
    monkeypatch.setattr(stack.lambdas, "invoke_in_background", lambda *_: None)
    ann.do("start_run", conversation="c0", skill="coach", request="Hi")
    wait(3_600)
    page = ann.shown("show_turns", conversation="c0")
    assert page.article["data-status"] == "failed"
    assert page.select_one("#trial").text.strip() == "Your trial has 1 request left."


def test_a_run_of_a_disconnected_agent_signs_no_other_connection_out(stack, acme, model):
    ann = accept(stack, invited := invite(acme, runs=2))
    (host, tokens), other = (connect(stack, ann, invited) for _ in range(2))
    model.script([Pause(2), *uses(get("/data/a.md"))], says("Done."))
    going = host.rpc(tokens, "run_skill", skill="coach", request="Hi", wait=0)
    run_id = json.loads(going.json["result"]["content"][0]["text"])["runId"]
    ann.do("end_connection", keyId=tokens["access_token"][4:-65])
    read = other[0].rpc(other[1], "get_run", runId=run_id)
    why = "the sign-in or key that started it had ended"
    assert (read.status_code, why in read.text) == (200, True)
    assert why in ann.request("GET", ann.get("run", runs=run_id).location).text
    assert "1 request left" in ann.get("skills").text


def test_a_link_warns_before_it_signs_another_invited_person_out(stack, acme):
    ann = accept(stack, first := invite(acme))
    [again] = acme.admin("invite_again", keyId=first["id"])["invitations"]
    pages = [follow(stack, one, cookie=ann.cookie) for one in (invite(acme, labels=["Bo"]), again)]
    assert ["would need a new invitation" in page.text for page in pages] == [True, False]


def test_a_trial_is_in_a_backup_and_goes_with_its_organisation(api, stack, acme, move):
    agent_of(stack, invited := invite(acme, runs=1))()
    move()
    [again] = acme.admin("invite_again", keyId=invited["id"])["invitations"]
    assert "used up" in str(agent_of(stack, again)())
    [again] = acme.admin("invite_again", keyId=invited["id"])["invitations"]
    api.client.finish(api.admin("remove_org", org="acme"))
    api.new_org("acme")
    assert (follow(stack, again, "POST").status_code, "trial#" in str(table_items())) == (403, 0)


def test_a_key_sees_and_ends_only_its_own_connections_with_their_last_use(api, stack, wait):
    mine, other, host = api.new_key("read"), api.new_key("read"), Host(stack)
    tokens, others = host.connect(mine.key), host.connect(other.key)
    Visitor(stack, mine.key)
    wait(2 * 3_600)
    tokens = host.refresh(tokens)
    agent, console = mine.admin("list_connections")["connections"]
    assert (agent["label"], console["label"]) == ("Helper", "Console")
    assert agent["lastUsedAt"] > console["lastUsedAt"]
    assert other.code("/admin/end_connection", keyId=agent["id"]) == "not_found"
    mine.admin("end_connection", keyId=agent["id"])
    assert (host.gets_in(tokens), host.gets_in(host.refresh(others))) == (False, True)
