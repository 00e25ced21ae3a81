import asyncio
import base64
import json

import pytest

from skillkeep.api.mcp import skills as mcp_skills
from skillkeep.tools.registry import TOOLS
from support.api import split_page
from support.files import skill, skill_md
from support.mcp_client import GENERATIONS, META, connected, rpc, verify_every_skill
from support.model import says

AWKWARD = {
    "plain/SKILL.md": skill_md(
        "plain", more="updated: 2026-05-06\nbeta: yes\nv: 1e3\ntags: [a, 1]\n"
    ),
    "plain/refs/a b#?%41 目标.md": "\ufeffText\r\n",
    "plain/logo.png": b"\x89\0\xff",
    "plain/latin.txt": "ü".encode("cp1252"),
    "plain/empty": "",
    "colon/SKILL.md": skill_md(
        "colon", description="Goals: weekly", more="null: 1\n'a b': \"\\u2028\"\n"
    ),
    "long/SKILL.md": skill_md("long", description="x" * 2_000),
    "spaced/SKILL.md": skill_md("Spaced Name"),
    "german/SKILL.md": skill_md("prüfung"),
    "chinese/SKILL.md": skill_md("目标"),
    "digits/SKILL.md": skill_md("123"),
    "wide/skill.md": skill_md("wide").encode("utf-16"),
    "late/SKILL.md": "\n" + skill_md("late"),
    "windows/SKILL.md": "\ufeff" + skill_md("windows").replace("\n", "\r\n"),
    "bare/SKILL.md": "---\ndescription: D\n---",
    **skill("secret", "SECRET", {"SECRET.md": "SECRET"}, server=True),
}


def failure_of(response):
    return response.status_code, response.json["error"]["code"]


@pytest.mark.parametrize("generation", GENERATIONS)
def test_the_official_client_uses_the_tools(api, model, generation):
    api.publish(skill("open", 'A "quoted"\nline') | skill("coach", server=True))
    model.script(says("The answer."))

    async def use():
        async with connected(api, generation) as client:
            assert client.protocol_version == generation
            tools = (await client.list_tools()).tools
            assert [(t.name, t.title, t.description.split("\n\nThe skills")[0]) for t in tools] == [
                (t.name, t.title, t.description) for t in TOOLS.values()
            ]
            assert [t.name for t in tools if not t.annotations.read_only_hint] == [
                "start_upload",
                "cancel_run",
                "rate_run",
            ]
            listed = await client.call_tool("list_skills")
            assert json.loads(listed.content[0].text) == api.call("list_skills")
            page = await client.call_tool("get_content", {"id": "open/SKILL.md"})
            assert split_page(page.content[0].text)[1].endswith('A "quoted"\nline')
            run = await client.call_tool("run_skill", {"skill": "coach", "request": "Hi"})
            assert run.content[0].text == run.structured_content["result"]
            assert run.content[0].text.startswith("The answer.\n\n[skill: coach")
            assert run.structured_content["runId"] in run.content[1].text
            sealed = await client.call_tool("get_skill", {"skill": "coach"})
            assert (sealed.is_error, json.loads(sealed.content[0].text)["error"]) == (
                True,
                "skill_sealed",
            )

    asyncio.run(use())


@pytest.mark.parametrize("generation", GENERATIONS)
def test_the_verifying_client_accepts_every_skill_however_it_was_written(
    api, monkeypatch, generation
):
    monkeypatch.setattr(mcp_skills, "_PAGE", 5)
    count = len(api.publish(AWKWARD))
    api.publish(skill("plain", "Hidden.") | skill("common"), shared=True, mode="local")
    files = asyncio.run(verify_every_skill(api, generation))
    assert len(files) == count + 1
    for path in ("SKILL.md", "refs/a b#?%41 目标.md", "logo.png", "latin.txt", "empty"):
        written = AWKWARD[f"plain/{path}"]
        assert files["plain"][path] == (written if isinstance(written, bytes) else written.encode())
    assert files["windows"]["SKILL.md"] == AWKWARD["windows/SKILL.md"].encode()
    assert files["colon"]["SKILL.md"].endswith(b"---\nDo it well.\n")
    assert (list(files["secret"]), b"run_skill" in files["secret"]["SKILL.md"]) == (
        ["SKILL.md"],
        True,
    )
    assert "SECRET" not in repr(files)


def test_a_skill_too_large_for_hosts_points_to_the_tools(api):
    [report] = api.publish(skill("large", files={"a.bin": bytes(4 * 2**20 + 1)}))
    assert "too large for MCP" in report["problems"][0]["message"]
    assert b"get_skill" in asyncio.run(verify_every_skill(api, GENERATIONS[0]))["large"]["SKILL.md"]


def test_the_largest_file_fits_lambdas_answer_however_it_escapes(api):
    data = b'"' * 4 * 2**20
    api.publish(skill("large", files={"a.txt": data}))
    [content] = rpc(api, "resources/read", {"uri": "skill://large/a.txt"}).json["result"][
        "contents"
    ]
    assert base64.b64decode(content["blob"]) == data


def test_resources_reach_nothing_that_the_tools_would_not(api):
    api.publish(skill("open") | skill("paused") | skill("secret", files={"a.md": "x"}))
    api.publish(skill("secret", files={"a.md": "x"}), mode="server")
    api.admin("suspend_skill", skill="paused")
    for uri in (
        "skill://secret/a.md",
        "skill://open/../secret/a.md",
        "skill://open/%2e%2e/secret/a.md",
        "skill://paused/SKILL.md",
        "file:///etc/passwd",
        "skill://open",
    ):
        assert failure_of(rpc(api, "resources/read", {"uri": uri})) == (200, -32002)
        assert failure_of(rpc(api, "resources/read", {"uri": uri}, modern=True)) == (200, -32602)
    for outsider in (api.new_key("read", paths=["/data"]), api.new_org("acme")):
        assert rpc(outsider, "skills/list").json["result"] == {"skills": []}
        assert failure_of(rpc(outsider, "skills/get", {"uri": "skill://open/SKILL.md"})) == (
            200,
            -32602,
        )
    assert [r["name"] for r in rpc(api, "resources/list").json["result"]["resources"]] == [
        "open",
        "secret",
    ]


def test_a_key_is_shown_only_the_tools_that_it_may_call(api):
    def shown(*scopes):
        return {
            tool["name"] for tool in rpc(api.new_key(*scopes), "tools/list").json["result"]["tools"]
        }

    assert (shown("run"), shown("read"), shown("write")) == (
        set(TOOLS),
        TOOLS.keys()
        - {"start_upload", "run_skill", "get_run", "cancel_run", "rate_run"}
        - {"list_conversations"},
        set(),
    )


def test_the_transport_keeps_no_state_and_refuses_strangers(api):
    notified = api.request(
        "POST", "/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"}
    )
    assert (notified.status_code, notified.text) == (202, "")
    assert [api.request(method, "/mcp").status_code for method in ("GET", "DELETE")] == [405, 405]
    assert rpc(api, "ping", headers={"Origin": api.stack.url}).json == {
        "jsonrpc": "2.0",
        "id": 7,
        "result": {},
    }
    assert rpc(api, "ping", headers={"Origin": "http://page.example"}).status_code == 403
    rebound = {"Origin": "http://page.example", "Host": "page.example"}
    assert rpc(api, "ping", headers=rebound).status_code == 403
    assert failure_of(api.request("POST", "/mcp", data="{")) == (400, -32700)
    for body in (
        [],
        {},
        {"jsonrpc": "2.0", "id": None, "method": "ping"},
        {"jsonrpc": "2.0", "id": 1, "method": 1},
    ):
        assert failure_of(api.request("POST", "/mcp", json=body)) == (400, -32600)


def test_each_generation_has_its_own_refusals(api):
    assert (
        rpc(api, "initialize", {"protocolVersion": "1999"}).json["result"]["protocolVersion"]
        == "2025-11-25"
    )
    assert failure_of(rpc(api, "nothing")) == (200, -32601)
    assert failure_of(rpc(api, "nothing", modern=True)) == (404, -32601)
    assert failure_of(rpc(api, "tools/call", {"name": "nothing"})) == (200, -32602)
    call = {"name": "list_skills"}
    for wrong in ("Mcp-Method", "Mcp-Name", "MCP-Protocol-Version"):
        assert failure_of(rpc(api, "tools/call", call, modern=True, headers={wrong: "x"})) == (
            400,
            -32020,
        )
    encoded = {"Mcp-Name": f"=?base64?{base64.b64encode(b'list_skills').decode()}?="}
    assert (
        rpc(api, "tools/call", call, modern=True, headers=encoded).json["result"]["resultType"]
        == "complete"
    )
    future = {"_meta": {f"{META}protocolVersion": "2099", f"{META}clientCapabilities": {}}}
    refusal = rpc(api, "tools/list", future, modern=True, headers={"MCP-Protocol-Version": "2099"})
    assert (failure_of(refusal), "2026-07-28" in refusal.json["error"]["data"]["supported"]) == (
        (400, -32022),
        True,
    )
    listed = rpc(api, "skills/list", modern=True).json["result"]
    assert (listed["ttlMs"], listed["cacheScope"]) == (0, "private")


def _lists(api, **arguments):
    return rpc(api, "tools/call", {"name": "list_skills", "arguments": arguments}).json["result"]


def test_arguments_that_a_host_adds_are_ignored(api):
    assert _lists(api, toolCallId="1", sessionId="2", chatInput="3", limit=1)["isError"] is False


@pytest.mark.parametrize("typo", ["limt", "Query", "next_cursor"])
def test_an_argument_close_to_a_real_one_is_still_refused(api, typo):
    assert "is not a field" in _lists(api, **{typo: "1"})["content"][0]["text"]
