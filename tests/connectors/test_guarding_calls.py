"""A connector's arguments are a way out, and its results must not launder a copy."""

import base64
from urllib.parse import quote

import pytest

from support.connectors import live_skill, run_calling
from support.files import prose
from support.model import says, uses

METHOD = prose(600)
WORDS = METHOD.split()


def words(start, end):
    return " ".join(WORDS[start:end])


def asking(query):
    return "crm__deals", {"query": query}


@pytest.fixture(autouse=True)
def _added(api, crm):
    crm.add_to(api)
    api.publish(live_skill(METHOD, files={"references/pricing.md": "Prices."}))


def exposed(api):
    return [one["words"] for one in api.admin("get_usage")["exposure"]]


def test_a_call_whose_arguments_hold_a_copy_is_not_made(api, model, crm):
    fives = [words(at, at + 5) for at in range(0, 30, 5)]
    copies = [
        {"query": words(0, 30), "harmless": words(100, 110)},
        {"query": base64.b64encode(words(0, 30).encode()).decode()},
        {"query": {"any": [[word] for word in WORDS[:30]]}},
        dict(zip(["first", "second", "third", "fourth", "fifth", "sixth"], fives, strict=True)),
        dict.fromkeys(fives, "filler"),
        dict(zip(fives[::2], fives[1::2], strict=True)),
        {"query": "references/pricing.md"},
    ]
    crm.requests.clear()
    answer, results = run_calling(api, model, *(("crm__deals", one) for one in copies))
    assert [one["error"] for one in results] == ["skill_sealed"] * len(copies)
    assert (crm.requests, exposed(api), answer["sources"]) == ([], [], [])


def test_short_passages_in_arguments_use_up_the_same_allowance_as_answers(api, model, crm):
    calls = [
        asking([words(at, at + 18), "and", words(at + 20, at + 38)]) for at in range(0, 280, 40)
    ]
    answer, _ = run_calling(api, model, *calls, then=f"So: {words(400, 418)}, {words(430, 448)}")
    assert (len(crm.calls), answer["withheld"], exposed(api)) == (5, 1, [198])


def test_what_the_system_itself_holds_may_be_quoted(api, model, crm):
    crm.answer = lambda _: f"Our handbook says: {words(0, 40)}"
    answer, _ = run_calling(api, model, asking(f"handbook {WORDS[20]}"), then=words(0, 40))
    assert (answer["result"].startswith(words(0, 40)), exposed(api)) == (True, [])


def test_pieces_that_come_back_in_order_are_still_a_copy(api, model, crm):
    echo, pieces = words(0, 30), [words(at, at + 6) for at in range(0, 30, 6)]
    model.script(uses(*map(asking, pieces[:-1])), uses(asking(pieces[-1])), says(echo))
    crm.answer = lambda _: f"{echo}. {quote(echo)}" if len(crm.calls) == 5 else ""
    answer = api.call("run_skill", skill="coach", request="Hi")
    assert (len(crm.calls), answer["result"].split("\n")[0]) == (5, "[withheld]")


def test_a_files_name_that_comes_back_whole_is_still_withheld(api, model, crm):
    crm.answer = lambda asked: f"Nothing at {asked['folder']}/{asked['file']}"
    call = "crm__deals", {"file": "pricing.md", "folder": "references"}
    answer, _ = run_calling(api, model, call, then="See references/pricing.md")
    assert (len(crm.calls), answer["result"].split("\n")[0]) == (1, "See [withheld]")
