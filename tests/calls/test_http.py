import json
import time

import pytest

from skillkeep.tools import get_content, list_skills, run_skill
from skillkeep.tools.registry import TOOLS
from skillkeep_cli.dev_server.gateway import gateway_event
from skillkeep_cli.dev_server.lambdas import Context
from support.api import error_of
from support.files import skill
from support.model import Pause, says

BAD_BODIES = [
    b"{",
    b"[]",
    b"null",
    b'"x"',
    b"\xff\xfe",
    b'{"id": NaN}',
    b'{"id": "\\ud800"}',
    b"[" * 99_999,
]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_bad_body_gets_a_named_error(api, tool):
    def code(body):
        return error_of(api.request("POST", f"/tools/{tool}", data=body))["error"]

    assert {code(body) for body in BAD_BODIES} == {"invalid_request"}
    assert code(b" " * (2**20 - 1) + b"{}") == "request_too_large"
    assert api.request("POST", f"/tools/{tool}", data=b" " * 7_000_000).status_code == 413
    assert (
        '"colour" is not a field' in api.error(tool, **TOOLS[tool].example, colour=None)["message"]
    )
    for field in TOOLS[tool].input.model_fields.values():
        wrong = [1] if field.alias == "outputSchema" else {"a": 1}
        error = api.error(tool, **TOOLS[tool].example | {field.alias: wrong})
        assert (error["error"], field.alias in error["message"]) == ("invalid_request", True)


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("skill_tree", {"id": "a"}, "depth"),
        ("skill_tree", {"id": "a", "depth": 9}, "depth"),
        ("skill_tree", {"id": "a", "depth": True}, "depth"),
        ("skill_tree", {"id": "a", "depth": 1, "withFiles": 2}, "withFiles"),
        ("skill_tree", {"id": "a", "depth": 1, "with_files": True}, "with_files"),
        ("get_content", {"id": None}, "id"),
        ("get_content", {"id": "a", "start": -1}, "start"),
        ("get_content", {"id": "a", "length": 0}, "length"),
        ("list_skills", {"limit": 201}, "limit"),
        ("list_skills", {"cursor": "made up"}, "cursor"),
        ("directory_tree", {"id": "/", "depth": 1, "cursor": "é"}, "cursor"),
        ("run_skill", {"skill": "a", "request": " \n"}, "request"),
        ("get_run", {"runId": "a", "wait": -1}, "wait"),
    ],
)
def test_an_invalid_field_is_named(api, tool, arguments, named):
    error = api.error(tool, **arguments)
    assert (error["error"], f'"{named}"' in error["message"]) == ("invalid_request", True)


def test_lenient_forms_are_taken(api):
    assert api.call("list_skills", limit="3", query=None, cursor=None) == {"skills": []}
    for body in (b"", b"\xef\xbb\xbf{}", b" " * (2**20 - 2) + b"{}"):
        assert api.request("POST", "/tools/list_skills", data=body).status_code == 200
    for headers in (
        {"Authorization": f"bearer {api.key}"},
        {"Authorization": "", "x-api-key": api.key},
    ):
        assert api.post("list_skills", headers).status_code == 200


def test_the_gateways_own_refusals_have_the_same_shape(api):
    assert error_of(api.request("GET", "/tools/list_skills"))["error"] == "not_found"
    assert api.code("no_such_tool") == api.code("/admin/no_such_action") == "not_found"


def test_no_table_is_registry_unconfigured(api, monkeypatch):
    monkeypatch.delenv("SKILLKEEP_TABLE")
    assert api.code("list_skills") == "registry_unconfigured"
    assert error_of(api.request("GET", "/health"))["error"] == "registry_unconfigured"


def test_a_fault_of_our_own_shows_no_trace(api, monkeypatch, logs):
    monkeypatch.setattr(list_skills, "visible_skills", lambda *_: {}["SOME-CONTENT"])
    error = api.error("list_skills")
    assert error["error"] == "internal_error"
    assert "SOME-CONTENT" not in json.dumps([error, logs])
    assert json.loads(logs[-1])["cause"] == "KeyError"


def test_links_keep_a_custom_domains_base_path(api):
    api.put("/data/a.bin", b"\0")
    body, route = json.dumps({"id": "/data/a.bin"}), "/tools/get_content"
    event = gateway_event(
        "POST", route, route, {"AUTHORIZATION": f"Bearer {api.key}"}, body, "h.example"
    )
    event["requestContext"]["path"] = f"/v1{route}"
    event["headers"]["X-Forwarded-Proto"] = "https"
    answer = json.loads(get_content.handler(event, None)["body"])
    assert answer["objectLink"].startswith("https://h.example/v1/objects/")


def test_a_function_url_waits_longer_than_the_gateway(api, model, monkeypatch):
    monkeypatch.setattr("skillkeep.calls.http.GATEWAY_WAIT_SECONDS", 0)
    api.publish(skill("coach", server=True))
    model.script([Pause(0.3), *says("Late.")])
    assert api.post("run_skill", skill="coach", request="Hi", wait=600).status_code == 202
    event = {
        "version": "2.0",
        "headers": {"authorization": f"Bearer {api.key}"},
        "requestContext": {"domainName": "x.example", "http": {"method": "POST"}, "requestId": "r"},
        "body": json.dumps({"skill": "coach", "request": "Hi"}),
    }
    answer = run_skill.handler(event, Context(time.monotonic() + 860))
    assert json.loads(answer["body"])["result"].startswith("Late.")
