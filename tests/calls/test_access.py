"""Every route, crossed with every kind of caller."""

import json
import time
from typing import NamedTuple

import pytest

from skillkeep.api.admin.server import ACTIONS
from skillkeep.api.mcp import prompts, skills
from skillkeep.store.accounts.accounts import SCOPES
from skillkeep_cli.dev_server import template
from support.api import Api
from support.files import skill
from support.model import says
from support.signing_in import Visitor

SECRET = "walrus"


class Case(NamedTuple):
    # None for a route that needs no key, and "" if any valid key will do.
    scope: str | None
    body: dict | None
    # What another organisation's key gets, and a key confined to other paths.
    foreign: str = "ok"
    confined: str = "ok"


def hidden(scope, code, **body):
    return Case(scope, body, code, code)


def cases(uuid, run_id, job_id, key_id, invited_id, connection_id, crm_url, issuer):
    resource = {"uri": "skill://open/SKILL.md"}
    org = {"org": "spare"}
    crm = {"org": "default", "name": "crm"}
    return {
        "/health": Case(None, None),
        "/openapi.json": Case(None, None),
        "/objects/{uuid}": Case("read", None, "not_found", "not_found"),
        "/tools/list_skills": Case("read", {}),
        "/tools/get_skill": hidden("read", "unknown_skill", skill="open"),
        "/tools/skill_tree": hidden("read", "not_found", id=uuid, depth=1),
        "/tools/skill_get_content": hidden("read", "not_found", id="/skills/open/SKILL.md"),
        "/tools/get_content": hidden("read", "not_found", id="/data/a.md"),
        "/tools/directory_tree": Case("read", {"id": "/", "depth": 8, "withFiles": True}),
        "/tools/search_data": Case("read", {"query": SECRET}),
        "/tools/query_table": hidden(
            "read", "not_found", id="/data/a.csv", sql="SELECT * FROM data"
        ),
        "/tools/start_upload": Case("run", {"name": "a", "size": 1}),
        "/tools/run_skill": hidden("run", "unknown_skill", skill="coach", request="Hi"),
        "/tools/get_run": hidden("run", "not_found", runId=run_id),
        "/tools/cancel_run": hidden("run", "not_found", runId=run_id),
        "/tools/rate_run": hidden("run", "not_found", runId=run_id, rating="good"),
        "/tools/list_conversations": Case("run", {}),
        "/mcp tools/list": Case("", {}),
        "/mcp tools/call": hidden(
            "read", "not_found", name="get_content", arguments={"id": "/data/a.md"}
        ),
        "/mcp skills/list": Case("read", {}),
        "/mcp resources/list": Case("read", {}),
        "/mcp skills/get": hidden("read", "not_found", **resource),
        "/mcp resources/read": hidden("read", "not_found", **resource),
        "/mcp resources/directory/read": hidden("read", "not_found", uri="skill://open"),
        "/mcp prompts/list": Case("read", {}),
        "/mcp prompts/get": hidden("read", "not_found", name="open"),
        "/admin/list_to_sync": Case("read", {}),
        "/admin/list_unused": Case("admin", {"org": "default"}, "forbidden"),
        "/admin/invite": hidden("admin", "forbidden", org="default", paths=["/"]),
        "/admin/invite_again": Case("admin", {"keyId": invited_id}, "not_found", "forbidden"),
        "/admin/list_connections": Case("", {}),
        "/admin/end_connection": hidden("", "not_found", keyId=connection_id),
        "/admin/whoami": Case("", {}),
        "/admin/check_bucket": Case("", {}),
        "/admin/check_sandbox": Case("operator", {}, "forbidden", "forbidden"),
        "/admin/check_model": Case("operator", {}, "forbidden", "forbidden"),
        "/admin/skill_files": hidden("read", "unknown_skill", skill="open"),
        "/admin/list_revisions": hidden("write", "unknown_skill", skill="open"),
        "/admin/rollback_skill": hidden("write", "unknown_skill", skill="open", revision=1),
        "/admin/suspend_skill": hidden("write", "unknown_skill", skill="open"),
        "/admin/resume_skill": hidden("write", "unknown_skill", skill="open"),
        "/admin/reset_exposure": hidden("write", "unknown_skill", skill="coach"),
        "/admin/remove_skill": hidden("write", "unknown_skill", skill="open"),
        "/admin/restore_skill": hidden("write", "unknown_skill", skill="open"),
        "/admin/diff_skill": hidden("write", "unknown_skill", skill="coach"),
        "/admin/list_drafts": Case("write", {}),
        "/admin/reject_skill": hidden("write", "unknown_skill", skill="coach", revision=2),
        "/admin/release_skill": hidden("write", "unknown_skill", skill="coach"),
        "/admin/list_feedback": hidden("write", "unknown_skill", skill="coach"),
        "/admin/tailor_skill": hidden(
            "operator", "forbidden", skill="common", org="default", text=SECRET
        ),
        "/admin/list_documents": hidden("read", "not_found", path="/data/a.csv"),
        "/admin/search_documents": Case("read", {"query": SECRET}),
        "/admin/list_usage": Case(
            "admin",
            {"org": "default", "firstDay": "2020-01-01", "lastDay": "2120-01-01"},
            "forbidden",
        ),
        "/admin/start_publish": Case("write", {"size": 1, "into": "a"}, confined="forbidden"),
        "/admin/start_put_data": Case("write", {"size": 1, "path": "/data"}, confined="forbidden"),
        "/admin/remove_data": Case("write", {"path": "/data/b.md"}, confined="forbidden"),
        "/admin/restore_data": Case("write", {"path": "/data/b.md"}, confined="forbidden"),
        "/admin/reindex_data": Case("write", {"path": "/data"}, confined="forbidden"),
        "/admin/get_job": hidden("", "not_found", jobId=job_id),
        "/admin/commit_job": hidden("", "not_found", jobId=job_id),
        "/admin/get_usage": Case("admin", {"org": "default"}, "forbidden"),
        "/admin/list_runs": Case("admin", {"org": "default"}, "forbidden"),
        "/admin/list_keys": Case("admin", {"org": "default"}, "forbidden"),
        "/admin/create_key": hidden(
            "admin", "forbidden", org="default", scopes=["admin"], paths=["/"]
        ),
        "/admin/set_login": hidden(
            "operator",
            "forbidden",
            org="default",
            issuer=issuer,
            clientId="a",
            domains=["a.example"],
            scopes=["read"],
        ),
        "/admin/remove_login": hidden("operator", "forbidden", org="default"),
        "/admin/revoke_key": Case("admin", {"keyId": key_id}, "not_found"),
        "/admin/add_connector": hidden("admin", "forbidden", **crm, url=crm_url, tools=["deals"]),
        "/admin/list_connectors": Case("admin", {"org": "default"}, "forbidden"),
        "/admin/test_connector": hidden("admin", "forbidden", **crm),
        "/admin/remove_connector": hidden("admin", "forbidden", **crm),
        **{
            f"/admin/{action}": hidden(
                "operator", "forbidden", **({} if action == "list_orgs" else org)
            )
            for action in (
                "list_orgs",
                "create_org",
                "set_org",
                "suspend_org",
                "resume_org",
                "remove_org",
            )
        },
    }


def test_the_matrix_has_every_route():
    routes = {path for function in template.functions() for _, path in function.routes}
    # Signing in and the console take no key, and have tests of their own.
    others = {path for path in routes if path.endswith("{proxy+}")} | {"/", "/console"}
    expected = routes - others - {"/mcp", "/admin/{action}"} | {
        f"/admin/{name}" for name in ACTIONS
    }
    expected |= {
        f"/mcp {method}"
        for method in (*skills.METHODS, *prompts.METHODS, "tools/list", "tools/call")
    }
    assert cases(*[""] * 8).keys() == expected


def ask(caller, route, body, uuid):
    """The outcome's code, and all of the answer."""
    path, _, method = route.format(uuid=uuid).partition(" ")
    if method:
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": body}
    response = caller.request("GET" if body is None else "POST", path, json=body)
    answer = response.json if response.is_json else {}
    if answer.get("jsonrpc") and "error" in answer:
        answer = answer["error"]["data"]
    elif method and answer.get("result", {}).get("isError"):
        answer = json.loads(answer["result"]["content"][0]["text"])
    return answer.get("error", "ok"), response.text


def test_every_route_with_every_kind_of_caller(api, model, crm, provider, monkeypatch):
    model.script(says(SECRET))
    api.publish(
        skill("open", SECRET, {f"{SECRET}.md": ""}, description=SECRET)
        | skill("coach", server=True)
    )
    for body in (SECRET, SECRET * 2):
        api.publish(skill("coach", body), draft=True, note=SECRET)
    api.publish(skill("common", server=True), shared=True)
    api.put_folder({"a.md": SECRET, "a.csv": f"animal\n{SECRET}\n"})
    uuid = api.call("get_skill", skill="open")["uuid"]
    run_id = api.call("run_skill", skill="coach", request="Hi")["runId"]
    job_id = api.admin("start_publish", size=1)["jobId"]
    foreign, suspended = api.new_org("acme"), api.new_org("paused")
    confined = api.new_key("run", "write", "admin", paths=["/skills/op", "/data/a"])
    revoked, expired = api.new_key(*SCOPES), api.new_key(*SCOPES, expiresDays=0.0001)
    for warming in (suspended, revoked, expired):
        warming.call("list_skills")
    api.admin("revoke_key", keyId=revoked.key_id)
    api.admin("suspend_org", org="paused")
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 10)
    forged = Api(api.stack, api.key[:-1] + ("0" if api.key[-1] != "0" else "1"))
    implying = {"read": {"read", "run"}, "admin": {"admin", "operator"}}
    lacking = {s: api.new_key(*set(SCOPES) - implying.get(s, {s})) for s in SCOPES}

    Visitor(api.stack, api.key)
    key_ids = (
        api.new_key("read").key_id,
        api.admin("invite", org="default")["invitations"][0]["id"],
        api.admin("list_connections")["connections"][0]["id"],
    )

    for route, case in cases(uuid, run_id, job_id, *key_ids, crm.url, provider.url).items():
        expected = [
            *((who, "unauthorized") for who in (Api(api.stack, ""), forged, revoked, expired)),
            (suspended, "forbidden"),
            (foreign, case.foreign),
            (confined, case.confined),
            *([(lacking[case.scope], "forbidden")] if case.scope else []),
        ]
        # Before the owner's call and, for what only reads, on the caches that it leaves warm.
        for round_ in range(1 if route.startswith("/admin") else 2):
            for who, code in expected:
                got, text = ask(who, route, case.body, uuid)
                assert (route, who.key_id, got) == (
                    route,
                    who.key_id,
                    "ok" if case.scope is None else code,
                )
                assert SECRET not in text
            if round_ == 0:
                assert (route, ask(api, route, case.body, uuid)[0]) == (route, "ok")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_content", {"id": "coach/SKILL.md"}),
        ("get_skill", {"skill": "coach"}),
        ("run_skill", {"skill": "coach", "request": "x"}),
        ("directory_tree", {"id": "/skills/team", "depth": 1}),
    ],
)
def test_what_a_key_may_not_see_answers_exactly_like_what_does_not_exist(api, tool, arguments):
    confined = api.new_key("run", paths=["/skills/other", "/data"])
    before = confined.error(tool, **arguments)
    api.publish(skill("coach", server=True) | skill("coach-two"), into="team")
    assert confined.error(tool, **arguments) | {"requestId": ""} == before | {"requestId": ""}


def test_a_confined_key_sees_the_way_to_its_paths_and_no_more(api):
    api.publish(skill("twin", files={"refs/a.md": "A", "b.md": "B"}) | skill("other"))
    api.publish(skill("other", "Shared."), shared=True, mode="local")
    confined = api.new_key("read", paths=["/skills/twin/refs", "/shared"])
    tree = json.dumps(confined.call("directory_tree", id="/skills", depth=8, withFiles=True))
    assert ["a.md" in tree, *(name in tree for name in ("b.md", "SKILL.md", "other"))] == [
        True,
        False,
        False,
        False,
    ]
    assert (confined.read("twin/refs/a.md"), confined.code("get_content", id="twin/b.md")) == (
        "A",
        "not_found",
    )
    assert confined.call("get_skill", skill="other")["instructions"] == "Shared."
    assert confined.names() == confined.names(query="helps") == ["other"]
