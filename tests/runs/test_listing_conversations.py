"""`list_conversations`, and whose a conversation is."""

import json
import time

import pytest

from skillkeep.limits import DAY
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import Rows
from skillkeep.store.runs import conversations
from skillkeep.store.runs.runs import Run, run_row
from skillkeep.text.times import iso_time
from support.api import table_items
from support.aws_calls import at_first, failure, writing
from support.files import prose, skill
from support.model import Pause, Refusal, says, uses
from support.signing_in import Host, Visitor, accept, connect, query_of

FAILS = Refusal("AccessDeniedException", 403)
DELIVERS = uses(("deliver_file", {"path": "a.md", "text": "Plan"}))


@pytest.fixture(autouse=True)
def _coach(api):
    api.publish(skill("coach", server=True))


def run(api, request="Hi", after=None, **more):
    return api.post("run_skill", skill="coach", request=request, previousRunId=after, **more).json[
        "runId"
    ]


def listed(api, *fields):
    found = api.call("list_conversations")["conversations"]
    return [tuple(one.get(field) for field in fields) for one in found]


def stored_rows():
    return [item for item in table_items() if item["pk"]["S"].startswith("conversation#")]


class Agent:
    def __init__(self, host, tokens):
        self.host, self.tokens = host, tokens

    def call(self, tool, **arguments):
        result = self.host.rpc(self.tokens, tool, **arguments).json["result"]
        return result.get("structuredContent") or json.loads(result["content"][0]["text"])

    def run(self, request, **more):
        return self.call("run_skill", skill="coach", request=request, **more)

    @property
    def sees(self):
        return [one["firstWords"] for one in self.call("list_conversations")["conversations"]]


def test_each_is_listed_once_by_its_last_run(api):
    first = run(api, "  One,\n first ")
    second = run(api, "Two")
    third = run(api, "More", first)
    assert listed(api, "skill", "firstWords", "lastRunId", "previousRunId", "status") == [
        ("coach", "One, first", third, third, "completed"),
        ("coach", "Two", second, second, "completed"),
    ]
    at, until = listed(api, "lastRunAt", "expiresAt")[0]
    assert iso_time(time.time() - 60) < at <= iso_time(time.time())
    assert iso_time(time.time() + 30 * DAY - 60) < until <= iso_time(time.time() + 30 * DAY)
    assert len(stored_rows()) == 4


@pytest.mark.parametrize("request_", ["word " * 50_000, "語" * 500, "a " + "語" * 500])
def test_first_words_are_short(api, request_):
    run(api, request_)
    ((words,),) = listed(api, "firstWords")
    assert (90 < len(words) <= 100, words[-1], request_.startswith(words[:-1])) == (True, "…", True)


def test_a_failed_turn_gives_way_and_an_answered_one_does_not(api, model):
    model.script(says("A"), FAILS, says("B"), says("C"))
    first = run(api, "One")
    failed = run(api, "Two", first)
    assert listed(api, "lastRunId", "previousRunId", "status") == [(failed, first, "failed")]
    second = run(api, "Two", first)
    assert listed(api, "lastRunId") == [(second,)]
    fork = run(api, "Or else", first)
    assert listed(api, "firstWords", "lastRunId") == [("One", fork), ("One", second)]


def test_two_replies_at_once_are_both_listed(api, aws):
    first, others = run(api), []
    at_first(aws, writing("conversation#"), lambda: others.append(run(api, "B", first)))
    mine = run(api, "A", first)
    assert sorted(listed(api, "lastRunId")) == sorted([(mine,), (others[0],)])


def test_a_run_that_is_going_cancelled_or_dead_is_listed_as_that(api, model, monkeypatch, wait):
    model.script([Pause(60), *says("Late.")])
    going = run(api, wait=0)
    assert listed(api, "status") == [("running",)]
    api.call("cancel_run", runId=going)
    assert listed(api, "status", "previousRunId") == [("cancelled", going)]
    monkeypatch.setattr(api.stack.lambdas, "invoke_in_background", lambda *_: None)
    run(api, after=going, wait=0)
    wait(3_600)
    assert listed(api, "status") == [("failed",)]


def test_a_run_that_could_not_be_started_leaves_the_list_as_it_was(api, aws):
    first = run(api)
    before = stored_rows()

    def no_worker(call):
        if call.service == "lambda":
            raise failure()

    aws.interfere = no_worker
    for after in (None, first):
        refused = api.code("run_skill", skill="coach", request="Hi", previousRunId=after)
        assert (refused, stored_rows()) == ("registry_unavailable", before)


def test_a_repeated_request_is_one_conversation(api):
    for _ in range(2):
        api.post("run_skill", {"Idempotency-Key": "k"}, skill="coach", request="Hi")
    assert len(listed(api)) == 1


def test_it_lasts_as_long_as_its_last_run(api, wait):
    first = run(api, "Goes on")
    run(api, "Ends")
    wait(20 * DAY)
    run(api, after=first)
    wait(11 * DAY)
    assert listed(api, "firstWords") == [("Goes on",)]
    assert sum(int(row["expires"]["N"]) > time.time() for row in stored_rows()) == 2
    api.limit(keepDays=7)
    assert api.call("list_conversations") == {"conversations": []}


def test_no_answer_reaches_the_list_or_its_rows(api, model):
    sealed = prose(400)
    api.publish(skill("coach", sealed, server=True))
    model.script(says(f"WALRUS {sealed}"))
    run(api, after=run(api))
    shown = str([api.call("list_conversations"), stored_rows()])
    assert ("WALRUS" in shown, sealed[:30] in shown) == (False, False)


def test_it_goes_with_its_organisation(api):
    acme = api.new_org("acme")
    acme.publish(skill("coach", server=True))
    run(acme)
    api.client.finish(api.admin("remove_org", org="acme"))
    assert stored_rows() == []


def test_a_backup_has_it_as_of_its_last_ended_run(api, move, monkeypatch):
    first = run(api, "Kept")
    with monkeypatch.context() as patch:
        patch.setattr(api.stack.lambdas, "invoke_in_background", lambda *_: None)
        run(api, after=first, wait=0)
        run(api, "Only begun", wait=0)
    move()
    assert (listed(api, "firstWords", "lastRunId"), len(stored_rows())) == ([("Kept", first)], 2)
    second = run(api, after=first)
    assert listed(api, "lastRunId") == [(second,)]


def add_copies(api, run_id, amount, first=1):
    """Stores more conversations than a test could wait for, each with a run of its own."""
    model = Rows().get(run_row("default", run_id), Run)
    (head,) = conversations.newest_first("default", api.key_id, None, 1)
    puts = []
    for number in range(first, first + amount):
        copy = model.changed(id=f"{number:x}", created_at=model.created_at - number)
        whole = head.changed(id=copy.id).ending_in([], copy)
        puts += [writes.put(copy.row, copy), *conversations.replacing(None, whole)]
    writes.put_items([put.action["Item"] for put in puts])


def test_a_page_costs_the_same_among_two_thousand(api, aws):
    first, costs = run(api), []

    def note(answer):
        found = answer.get("Items") or next(iter(answer["Responses"].values()))
        costs[-1].append(answer.get("ScannedCount", 0) + len(found))

    for more in (20, 1_979):
        add_copies(api, first, more, more)
        costs.append([])
        aws.interfere = lambda call: setattr(call, "afterwards", note)
        page = api.call("list_conversations")
        aws.interfere = None
    assert (costs[0], len(costs[0]), len(page["conversations"])) == (costs[1], 3, 20)


def test_pages_follow_each_other(api):
    add_copies(api, run(api), 39)
    first = api.call("list_conversations")
    second = api.call("list_conversations", cursor=first["nextCursor"])
    found = [one["lastRunId"] for page in (first, second) for one in page["conversations"]]
    assert (len(set(found)), "nextCursor" in second) == (40, False)
    other = api.new_key("run")
    assert other.call("list_conversations", cursor=first["nextCursor"]) == {"conversations": []}
    for cursor in ("x", "Y29udmVyc2F0aW9uOng="):
        assert api.code("list_conversations", cursor=cursor) == "invalid_request"


def test_with_a_key_each_connection_has_its_own_and_the_console_has_one(api):
    host = Host(api.stack)
    one, other = (Agent(host, host.connect(api.key)) for _ in range(2))
    run_id = one.run("By one")["runId"]
    run(api, "By key")
    Visitor(api.stack, api.key).turn("coach", "By console")
    assert (one.sees, other.sees, listed(api, "firstWords")) == (["By one"], [], [("By key",)])
    assert host.rpc(other.tokens, "get_run", runId=run_id).json["result"]["isError"]
    assert api.code("get_run", runId=run_id) == "not_found"
    console = next(key for key in api.admin("list_keys")["keys"] if "Console" in key["label"])
    api.admin("revoke_key", keyId=console["id"])
    page = Visitor(api.stack, api.key).get("conversations").text
    assert [words in page for words in ("By console", "By key", "By one")] == [True, False, False]


def through_provider(host, provider, user, path):
    sent = host.nobody.request("POST", path, data={"email": f"{user}@acme.example"})
    cookie = {"Cookie": sent.headers["Set-Cookie"].partition(";")[0]}
    return host.nobody.request("GET", provider.sign_in(sent.location, sub=user), cookie)


def test_a_work_account_finds_its_own_from_any_connection(api, model, provider):
    api.admin("set_login", **provider.login_for(api.stack))
    provider.has("bob", "bob@acme.example", email_verified=True)
    host = Host(api.stack)

    def connect(user):
        back = through_provider(host, provider, user, host.page_path())
        return Agent(host, host.redeem(query_of(back.location)["code"]))

    model.script(DELIVERS, says("Here."), says("More."))
    began = connect("ann").run("Ann's")
    # That ends each of her connections.
    api.admin("set_login", **provider.login_for(api.stack))
    ann, bob = connect("ann"), connect("bob")
    assert (ann.sees, bob.sees) == (["Ann's"], [])
    assert host.rpc(bob.tokens, "get_run", runId=began["runId"]).json["result"]["isError"]

    links = [one["files"][0]["url"] for one in (began, ann.call("get_run", runId=began["runId"]))]

    def statuses():
        paths = (link.removeprefix(api.stack.url) for link in links)
        return [host.nobody.request("GET", path).status_code for path in paths]

    assert statuses() == [404, 302]
    ann.run("Go on", previousRunId=began["runId"])
    back = through_provider(host, provider, "ann", "/oauth/sign-in")
    console = Visitor(api.stack, cookie=back.headers["Set-Cookie"].partition(";")[0])
    page = console.request("GET", console.get("run", runs=began["runId"]).location)
    assert "More." in page.text
    api.admin("revoke_key", keyId=ann.tokens["access_token"][4:].rpartition("_")[0])
    assert statuses() == [404, 404]


def test_all_of_an_invited_persons_connections_share_theirs(api):
    ann, bob = api.admin("invite", org="default", labels=["Ann", "Bob"])["invitations"]
    console = accept(api.stack, ann)
    agents = [Agent(*connect(api.stack, console, ann)) for _ in range(2)]
    console.turn("coach", "At the console")
    agents[1].run("Go on", previousRunId=agents[0].run("By an agent")["runId"])
    assert [agent.sees for agent in agents] == [["By an agent", "At the console"]] * 2
    [again] = api.admin("invite_again", keyId=ann["id"])["invitations"]
    pages = [accept(api.stack, one).get("conversations").text for one in (again, bob)]
    assert ["By an agent" in page for page in pages] == [True, False]


def test_a_new_organisation_keeps_runs_for_thirty_days(api):
    assert api.admin("create_org", org="acme")["keepDays"] == 30
