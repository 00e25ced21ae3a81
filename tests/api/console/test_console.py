"""The console's rights and sessions, and what it does with other people's text."""

import re

import pytest
from bs4 import BeautifulSoup

from skillkeep import limits
from skillkeep.api.console import assets
from skillkeep.api.console.server import ACTIONS
from skillkeep.api.console.server import handler as console
from skillkeep.api.console.viewer import PAGE_SIZE
from skillkeep.api.oauth.server import handler as sign_in
from skillkeep_cli.dev_server.gateway import gateway_event
from support.api import table_items
from support.files import skill
from support.model import get, says, tool_results, uses
from support.signing_in import Visitor

SECRET = "walrus"


def soup(response):
    assert response.status_code == 200, response.text
    return BeautifulSoup(response.text, "html.parser")


@pytest.mark.parametrize(
    ("scope", "sections"),
    [
        ("read", ["Skills", "Documents", "Access"]),
        ("run", ["Skills", "Conversations", "Documents", "Access"]),
        ("write", ["Skills", "Drafts", "Documents", "Access"]),
        ("admin", ["Access", "Usage"]),
        ("operator", ["Drafts", "Access", "Usage", "Organisations"]),
    ],
)
def test_it_shows_only_what_the_scopes_allow(api, scope, sections):
    visitor = Visitor(api.stack, api.new_key(scope).key)
    home = visitor.request("GET", visitor.request("GET", "/console").location)
    assert [link.text for link in soup(home).select("header nav a")] == sections
    shown = "".join(str(soup(visitor.get(name.lower()))) for name in sections)
    assert ("data-upload" in shown, "create_key" in shown) == (
        scope == "write",
        "Usage" in sections,
    )
    for hidden in {"Conversations", "Usage", "Organisations"} - set(sections):
        assert visitor.get(hidden.lower()).status_code == 403


def test_no_form_works_without_its_scope_or_a_session(api):
    reader, nobody = Visitor(api.stack, api.new_key("read").key), Visitor(api.stack)
    codes = {name: reader.do(name, jobId="x")["error"] for name in ACTIONS}
    assert {name for name, code in codes.items() if code != "forbidden"} == {
        "end_connection",
        "commit_job",
        "get_job",
        "show_report",
    }
    assert {nobody.do(name)["error"] for name in ACTIONS} == {"unauthorized"}


@pytest.mark.parametrize("who", ["another organisation", "a confined key"])
def test_no_screen_shows_what_the_api_would_not(api, model, visitor, who):
    model.script(says(SECRET))
    api.publish(skill("open", SECRET, description=SECRET) | skill("coach", server=True))
    api.put("/data/a.md", SECRET)
    run = visitor.turn("coach", SECRET, "c0").article["data-run"]
    uuid = api.call("get_skill", skill="open")["uuid"]
    other = (
        api.new_org("acme")
        if who.startswith("another")
        else api.new_key("run", "write", paths=["/skills/coach"])
    )
    stranger = Visitor(api.stack, other.key)
    screens = [
        *(("skills", {}), ("skill", {"id": "/skills/open"}), ("changes", {"id": "/skills/open"})),
        *(
            ("file", {"id": "/data/a.md"}),
            ("documents", {"q": "walru"}),
            ("download", {"id": uuid}),
        ),
        *(("run", {"skill": "coach", "runs": run}), ("conversations", {})),
        ("run", {"skill": "coach", "conversation": "c0"}),
    ]
    api.settle()
    assert [name for name, query in screens if SECRET in stranger.get(name, **query).text] == []
    assert sum(SECRET in visitor.get(name, **query).text for name, query in screens) >= 5


def test_no_screen_shows_a_private_skills_text_or_file_names(api, visitor):
    for revision in "12":
        api.publish(skill("coach", f"{SECRET} {revision}", {f"{SECRET}.md": revision}, server=True))
    shown = [
        visitor.get(screen, id="/skills/coach") for screen in ("skill", "changes", "documents")
    ]
    shown.append(visitor.get("file", id="/skills/coach/SKILL.md"))
    assert [(page.status_code, SECRET in page.text) for page in shown] == [(200, False)] * 2 + [
        (403, False)
    ] * 2


def test_looking_at_a_skill_is_not_counted_as_its_use(api, visitor):
    api.publish(skill("open"))
    assert "Do it well." in visitor.get("skill", id="open").text
    assert api.admin("get_usage")["fetches"] == []


def test_markdown_has_no_raw_html_images_or_links_that_run(api, visitor):
    api.put(
        "/data/plans/a.md",
        "<script>alert(1)</script> <img src=x onerror=alert(1)>\n\n"
        "![chart](https://other.example/i.png) [a](javascript:alert(1)) [b](//other.example) "
        "[c](data:image/png;base64,AA) [d](/console/../oauth) [e](../b%20c.md) <https://a.example>\n\n"
        "| n |\n|--:|\n| 1 |\n",
    )
    prose = soup(visitor.get("file", id="/data/plans/a.md")).select_one(".prose")
    assert prose.select("script, img, [style]") == []
    assert ("<script>alert(1)</script>" in prose.text, "[Image: chart]" in prose.text) == (
        True,
        True,
    )
    assert [link["href"] for link in prose.select("[href]")] == [
        "/console/file?id=/oauth",
        "/console/file?id=/data/b%20c.md",
        "https://a.example",
    ]


def test_every_page_has_a_strict_policy(api, host, visitor):
    pages = [
        visitor.get("skills"),
        visitor.get("nowhere"),
        host.nobody.request("GET", host.page_path()),
    ]
    for page in pages:
        policy = dict(
            one.split(" ", 1) for one in page.headers["Content-Security-Policy"].split("; ")
        )
        assert {policy[name] for name in ("default-src", "frame-ancestors", "base-uri")} == {
            "'none'"
        }
        assert {policy[f"{name}-src"] for name in ("style", "img")} == {"'self'"}
        assert policy["script-src"] == f"'self' {assets.INLINE_SCRIPT_HASH}"


def test_on_aws_the_session_cookie_is_out_of_reach(api):
    event = gateway_event(
        "POST", "/oauth/{proxy+}", "/oauth/sign-in", {}, f"key={api.key}", "h.example"
    )
    event["headers"]["X-Forwarded-Proto"] = "https"
    name, *flags = sign_in(event, None)["headers"]["Set-Cookie"].split("; ")
    assert name.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=Lax", "Path=/"} <= set(flags)


def test_a_session_is_found_among_cookies_that_come_in_separate_lines(api, visitor):
    host = api.stack.url.removeprefix("http://")
    event = gateway_event(
        "GET", "/console/{proxy+}", "/console/skills", {"cookie": "a=b"}, "", host
    )
    event["multiValueHeaders"] = {"cookie": [visitor.cookie, "a=b"]}
    assert console(event, None)["statusCode"] == 200


def test_a_run_that_starts_here_is_given_links_to_the_servers_root(api, model, visitor):
    api.publish(skill("coach", server=True))
    api.put("/data/a.bin", b"\0")
    model.script(uses(get("/data/a.bin")), says("Done."))
    visitor.turn("coach")
    assert f"{api.stack.url}/objects/" in tool_results(model.requests[-1])[0]


@pytest.mark.parametrize("wanted", ["https://other.example", "//other.example", "/console\r\nA: b"])
def test_a_sign_in_leads_only_into_the_console(api, wanted):
    answer = api.request(
        "POST", "/oauth/sign-in", query_string={"next": wanted}, data={"key": api.key}
    )
    assert answer.location == "/console"


def test_signing_out_ends_that_session_alone(api, visitor):
    elsewhere = Visitor(api.stack, api.key)
    visitor.request("POST", "/oauth/sign-out")
    assert (visitor.is_signed_in, elsewhere.is_signed_in) == (False, True)


def test_a_session_lasts_twelve_hours(visitor, wait):
    wait(limits.SESSION_SECONDS + 1)
    assert not visitor.is_signed_in


def test_a_revoked_session_does_not_come_back_with_the_next_sign_in(api, visitor):
    api.admin("revoke_key", keyId=api.admin("list_keys")["keys"][-1]["id"])
    assert (Visitor(api.stack, api.key).is_signed_in, visitor.is_signed_in) == (True, False)


def test_a_key_that_is_made_in_a_session_outlasts_it(api, visitor):
    visitor.do("create_key", scopes=["read"])
    assert api.admin("list_keys")["keys"][-1]["expiresAt"] is None


def test_a_page_left_open_changes_nothing_in_another_organisation(api):
    visitor = Visitor(api.stack, api.new_org("acme").key)
    stored, visitor.org = table_items(), "default"
    assert (visitor.do("create_key", scopes=["read"])["error"], table_items()) == (
        "conflict",
        stored,
    )


def test_long_lists_are_paged(api, visitor):
    names = [f"n{number:03}" for number in range(PAGE_SIZE + 2)]
    api.publish({path: text for name in names for path, text in skill(name).items()})
    api.put_folder(dict.fromkeys(names, "Helps."))
    for name in names:
        api.admin("create_org", org=name)
    for start in ("skills", "skills?q=helps", "documents", "organisations?q=n0"):
        first = soup(visitor.request("GET", f"/console/{start}"))
        last = soup(visitor.request("GET", first.select_one("[rel=next]")["href"]))
        found = [
            a.text
            for page in (first, last)
            for a in page.find_all("a", string=re.compile(r"^n\d+$"))
        ]
        assert (sorted(found), last.select("[rel=next]")) == (names, [])


@pytest.mark.parametrize(
    "path",
    [
        "skills?cursor=x",
        "skills?mode=x",
        "skill",
        "file?id=/data/none",
        "file?id=/data/a.md&start=x",
        "documents?id=%00",
        "changes?id=open&revision=9",
        "organisation?org=none",
        "usage?org=none",
        "run?conversation=%23",
        "conversations?cursor=x",
        "delivery?run=x&name=y",
        "static/a/..%2Fpages.py",
    ],
)
def test_a_mangled_address_gets_a_refusal(api, visitor, path):
    assert visitor.request("GET", f"/console/{path}").status_code in (400, 404)


def test_an_answers_link_to_a_delivered_file_downloads_it(api, model, visitor):
    api.publish(skill("coach", server=True))
    delivery = ("deliver_file", {"path": "out/Q3 plan.md", "text": "Plan"})
    model.script(
        uses(delivery), says("[Plan](./out/Q3%20plan.md), from [this](/data/Q3%20plan.md).")
    )
    turn = visitor.turn("coach")
    assert [link["href"] for link in turn.select(".prose a")] == [
        turn.select_one("a.file")["href"],
        "/console/file?id=/data/Q3%20plan.md",
    ]


def test_an_upload_says_whether_other_organisations_get_it(visitor):
    shared = visitor.publish(skill("coach", "One."), shared=True, mode="server")
    own = visitor.publish(skill("coach", "Two.") | skill("other"), mode="server")
    warning = "A shared skill has this name too"
    assert ("server skill, shared, revision 1" in shared, warning in shared) == (True, False)
    assert (", shared" in own, own.count(warning)) == (False, 1)


def test_a_lone_skill_file_has_no_folder_whose_name_could_differ(visitor):
    [text] = skill("coach").values()
    reports = [visitor.publish({"SKILL.md": text}, wrapper) for wrapper in ("", "other/")]
    assert ["differs from the folder" in report for report in reports] == [False, True]


def test_the_form_for_a_clients_key_does_not_offer_the_whole_server(api, visitor):
    api.admin("create_org", org="acme")
    forms = [soup(visitor.get("access", org=org)) for org in ("", "acme")]
    assert [len(form.select("[value=operator]")) for form in forms] == [1, 0]


def test_only_a_browser_is_led_from_the_root_to_the_console(api):
    answers = [api.request("GET", "/", {"Accept": kind}) for kind in ("text/html,*/*", "*/*")]
    assert [(one.status_code, one.location) for one in answers] == [(303, "/console"), (404, None)]


def test_a_documents_text_is_shown_as_it_is_stored(api, visitor):
    api.put("/data/a.html", "<p>3. One</p><p>7. a*b*c</p><table><tr><td>x<td>y<tr><td>1<td>2")
    page = soup(visitor.get("file", id="/data/a.html"))
    assert page.select_one("#file pre").text == api.read("/data/a.html")


def test_markdown_keeps_the_numbers_of_its_clauses(api, visitor):
    api.put("/data/a.md", "3. A\n7. B\n\n   1. C\n   1. D\n12. E\n")
    items = soup(visitor.get("file", id="/data/a.md")).select(".prose li")
    assert [item.get("value") for item in items] == ["3", "7", "1", None, "12"]


def test_earlier_versions_are_listed_only_within_the_keys_paths(api):
    api.put_folder({"mine/a.md": "A", f"{SECRET}.md": "B"})
    api.remove_data("/data")
    writer = Visitor(api.stack, api.new_key("write", paths=["/data/mine"]).key)
    assert [name.text for name in soup(writer.get("earlier")).select("tbody th")] == ["mine"]
    assert Visitor(api.stack, api.new_key("read").key).get("earlier").status_code == 403


def test_the_form_for_a_key_says_when_it_will_end_at_the_latest(api):
    visitor = Visitor(api.stack, api.new_key("admin", expiresDays=5).key)
    form = str(soup(visitor.get("access")).select_one("[data-do=create_key]"))
    assert ("Never" in form, "ends with your own key" in form) == (False, True)
    assert "as the key that made it does" in visitor.do("create_key", scopes=["admin"])["html"]
