"""The short links to a run's files."""

import pytest

from skillkeep import limits
from support.api import Api, followed
from support.files import skill
from support.mcp_client import rpc
from support.model import says, uses


@pytest.fixture
def person(api, model):
    api.publish(skill("coach", server=True), shared=True)
    api.new_org("acme")
    files = [("deliver_file", {"path": f"{name}.md", "text": f"# {name}"}) for name in "ab"]
    model.script(uses(*files), says("Done."))
    return api.new_key("run", org="acme")


@pytest.fixture
def answer(person):
    return person.call("run_skill", skill="coach", request="Hi")


def status_of(api, link):
    return Api(api.stack, "").request("GET", link.removeprefix(api.stack.url)).status_code


def test_a_short_link_leads_to_its_own_file(api, answer):
    links = [file["url"] for file in answer["files"]]
    assert [followed(link).text for link in links] == ["# a", "# b"]
    assert len(links[0].removeprefix(api.stack.url)) < 70


def test_over_mcp_a_text_names_each_file_with_its_link(person):
    call = {"name": "run_skill", "arguments": {"skill": "coach", "request": "Hi"}}
    content = rpc(person, "tools/call", call).json["result"]["content"]
    texts = [block["text"] for block in content if block.get("text", "").startswith("File ")]
    named = dict(text.split(": ") for text in texts)
    assert {name: followed(link).text for name, link in named.items()} == {
        'File "a.md"': "# a",
        'File "b.md"': "# b",
    }


def test_a_link_with_any_character_changed_leads_nowhere(api, answer):
    start, _, token = answer["files"][0]["url"].rpartition("/")
    changed = [token[:at] + "AB"[token[at] == "A"] + token[at + 1 :] for at in range(len(token))]
    wrong = [f"{start}/{one}" for one in (*changed, token[:-1], token + "A", "%00")]
    wrong.append(f"{start.replace('acme', 'default')}/{token}")
    assert {status_of(api, link) for link in wrong} == {404}


@pytest.mark.parametrize(
    "end",
    [
        lambda api, person: api.admin("revoke_key", keyId=person.key_id),
        lambda api, _: api.admin("suspend_org", org="acme"),
        lambda api, _: api.client.finish(api.admin("remove_org", org="acme")),
    ],
    ids=["key", "suspension", "organisation"],
)
def test_a_link_ends_with_its_key_and_organisation(api, person, answer, end):
    link = answer["files"][0]["url"]
    assert status_of(api, link) == 302
    end(api, person)
    assert status_of(api, link) == 404


def test_a_link_lasts_a_day_and_get_run_gives_a_fresh_one(api, person, wait):
    api.admin("set_org", org="acme", keepDays=2)
    answer = person.call("run_skill", skill="coach", request="Hi")
    wait(1.5 * limits.DAY)
    fresh = person.call("get_run", runId=answer["runId"])["files"][0]["url"]
    assert [status_of(api, answer["files"][0]["url"]), status_of(api, fresh)] == [404, 302]
    wait(0.6 * limits.DAY)
    assert status_of(api, fresh) == 404
