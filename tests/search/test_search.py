import os

import boto3
import pytest

from skillkeep import limits
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import document_index
from skillkeep.threads import side_by_side
from support.api import go_cold, object_keys, split_page
from support.files import prose, skill
from support.pdfs import drawn_pdf, text_at


def test_documents_and_skills_are_found_by_the_same_rules(api):
    texts = {
        "Reisekostenabrechnung": "Reise\u00adkosten\u00adabrechnung",
        "Lodz": "Łódź",
        "วันลา": "พนักงานสามารถขอวันลาพักร้อนได้",
        "AB-1234": "AB1234",
    }
    named = dict(zip("wxyz", texts.values(), strict=True))
    api.put_folder(named)
    api.publish({k: v for n, text in named.items() for k, v in skill(n, description=text).items()})
    for name, query in zip(named, texts, strict=True):
        assert (api.found(query), api.names(query=query)) == ([f"/data/{name}"], [name])


def test_search_finds_ids_german_and_chinese(api):
    api.put_folder(
        {
            "goals/G-104.md": "Happier customers.",
            "goals/G-1040.md": "Option G costs 104 euros.",
            "notes.md": f"{prose(900)}\nSee G-104 for the plan. G-104 again.",
            "de.md": "Die Prüfung der Kündigungsfrist in der Straße.",
            "zh.md": "我们今年的目标是降低客户流失率",
        }
    )
    assert (
        api.found("G-104")
        == api.found("what about g-104?")
        == ["/data/goals/G-104.md", "/data/notes.md"]
    )
    for query in ("Prüfung", "PRUEFUNG", "prufung", "Pru\u0308fung", "Kündigung", "strasse"):
        assert api.found(query) == ["/data/de.md"]
    for query in ("目标", "客户流失", "率", "降"):
        assert api.found(query) == ["/data/zh.md"]
    assert api.found("customer") == ["/data/goals/G-104.md"]


@pytest.mark.parametrize(
    ("query", "match"),
    [("G-104", "G-104"), ("pruefung", "Prüfung"), ("目标", "目标"), ("planned", "plans")],
)
def test_start_is_at_or_just_before_the_match(api, query, match):
    text = f"{'😀 ß ﬁ ' * 700}{prose(400)} 的{match} {prose(400, 1)}"
    api.put("/data/a.md", text)
    [hit] = api.call("search_data", query=query)["results"]
    assert 0 <= text.index(match) - hit["start"] <= 60
    assert match in hit["snippet"]
    assert split_page(api.call("get_content", id=hit["uuid"], start=hit["start"]))[1].startswith(
        hit["snippet"]
    )


@pytest.mark.parametrize(
    "query",
    [
        '"walrus',
        "walrus*",
        "NEAR(walrus x)",
        "-walrus",
        "x NOT walrus",
        "text: walrus",
        "^walrus')--",
        "walrus\0",
    ],
)
def test_a_query_stays_text(api, query):
    api.put("/data/a.md", "a walrus")
    api.publish(skill("sea", description="About the walrus"))
    assert (api.found(query), api.names(query=query)) == (["/data/a.md"], ["sea"])
    assert (api.found('*"()'), api.names(query='*"()')) == ([], [])


def test_search_loses_none_of_several_writes_at_once(api):
    def put_and_find(n):
        api.put(f"/data/{n}.md", f"walrus number{n}")
        return api.found(f"number{n}")

    assert side_by_side(put_and_find, range(8)) == [[f"/data/{n}.md"] for n in range(8)]
    assert (len(api.found("walrus")), len(api.found("walrus", limit=3))) == (8, 3)
    api.settle()
    pointer = Rows().get(document_index.row("default"), document_index.Pointer)
    assert pointer.keys <= set(object_keys("index/"))


def test_search_shows_only_what_the_key_and_the_base_paths_allow(api):
    api.put_folder(
        {f"hr/{n}.md": "walrus walrus" for n in range(12)} | {"h/a.md": f"walrus {prose(50)}"}
    )
    folder = api.call("directory_tree", id="/data/h", depth=1)["tree"]["uuid"]
    assert api.new_key("read", paths=["/data/h"]).found("walrus") == ["/data/h/a.md"]
    assert (
        api.found("walrus", basePathIds=[folder])
        == api.found("walrus", basePathIds=["/data/h"])
        == ["/data/h/a.md"]
    )
    assert api.found("walrus", basePathIds=["nothing"]) == api.new_org("acme").found("walrus") == []


def test_search_says_when_some_documents_are_matched_by_path_only(api, monkeypatch):
    monkeypatch.setattr(limits, "SEARCHED_TEXT_BYTES", 20)
    api.put_folder({"small.md": "walrus", "big/large.md": "walrus " * 2 + "x"})
    assert (api.found("walrus"), api.found("large")) == (["/data/small.md"], ["/data/big/large.md"])
    assert "path only" in api.call("search_data", query="walrus")["notice"]
    assert "notice" not in api.new_key("read", paths=["/data/small.md"]).call(
        "search_data", query="walrus"
    )
    api.remove_data("/data/small.md")
    assert api.found("walrus") == ["/data/big/large.md"]


def test_a_lost_index_is_rebuilt_by_the_next_write(api):
    api.put("/data/a.md", "walrus")
    boto3.client("s3").delete_object(
        Bucket=os.environ["SKILLKEEP_BUCKET"], Key=object_keys("index/")[0]
    )
    go_cold()
    assert api.code("search_data", query="walrus") == "registry_unavailable"
    api.put("/data/b.md", "other")
    assert api.found("walrus") == ["/data/a.md"]


def test_the_catalogue_is_ranked_from_the_users_own_words(api):
    descriptions = {
        "churn": 'Keeps subscribers. Use when someone says "people keep cancelling".',
        "pricing": "Sets prices and plans. For keeping subscribers, see churn.",
        "pricing-page-copy": "Writes pricing pages: pricing tables and pricing questions.",
        "kuendigung": "Prüft eine Kündigung.",
        "review": "用于代码审查和测试",
    }
    api.publish(
        {
            k: v
            for name, text in descriptions.items()
            for k, v in skill(name, description=text).items()
        }
    )
    requests = {
        "I don't know what to do, people keep cancelling our product": "churn",
        "Pricing": "pricing",
        "Bitte meine Kuendigung prüfen": "kuendigung",
        "帮我审查": "review",
        "subscr": "churn",
        "keeping subscribers": "churn",
    }
    assert {request: api.names(query=request)[0] for request in requests} == requests
    api.admin("remove_skill", skill="churn")
    assert api.names(query="cancelling") == []


def test_a_mode_is_listed_by_name_across_libraries_in_pages(api):
    api.publish(skill("a", server=True) | skill("b") | skill("d", server=True))
    api.publish(skill("b", server=True) | skill("c", server=True), shared=True)
    first = api.call("list_skills", mode="server", limit=2)
    rest = api.names(mode="server", cursor=first["nextCursor"])
    assert ([one["name"] for one in first["skills"]], rest) == (["a", "c"], ["d"])
    assert api.new_key("read", paths=["/shared"]).names(mode="server") == ["b", "c"]


def test_a_repeated_search_is_answered_by_the_rights_of_each_key(api):
    api.put_folder({"a/one.md": "walrus", "b/two.md": "walrus"})
    confined = api.new_key("read", paths=["/data/b"])
    assert [len(who.found("walrus")) for who in (api, confined, api)] == [2, 1, 2]


def test_a_snippet_from_a_marked_page_carries_its_mark(api):
    filler = "".join(text_at(50, 780 - 12 * n, "Some words of a page " * 4) for n in range(50))
    form = filler + text_at(73, 100, "Insured") + "60 99 9 9 re S"
    api.put("/data/a.pdf", drawn_pdf(form, filler + text_at(73, 100, "Signed")))
    assert api.call("search_data", query="insured")["notice"] == (
        "The snippet of /data/a.pdf stands under the mark [Page 1: has drawn boxes, not read]."
    )
    assert "notice" not in api.call("search_data", query="signed")
