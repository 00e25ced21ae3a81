"""Clients whose id is the URL of their metadata."""

import gzip
import json
import threading

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from skillkeep.api.oauth import clients
from support.signing_in import RETURN, Host


@pytest.fixture
def site(certificate):
    @Request.application
    def respond(request):
        server.asked.append(request.path)
        return server.answer

    server = make_server("127.0.0.1", 0, respond, ssl_context=(certificate, certificate))
    server.id, server.asked = f"https://crm.test:{server.port}/client.json", []
    server.document = {"client_id": server.id, "client_name": "Editor", "redirect_uris": [RETURN]}
    server.answer = Response(json.dumps(server.document))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()


def page_for(stack, client_id):
    host = Host(stack, client_id)
    return host.nobody.request("GET", host.page_path())


def test_a_client_connects_without_registering(api, site, resolver):
    resolver += [["127.0.0.1"]]
    page = page_for(api.stack, site.id).text
    assert "<bdi>Editor</bdi>" in page
    assert f"published by <strong>crm.test:{site.port}</strong>" in page
    host = Host(api.stack, site.id)
    assert host.gets_in(host.refresh(host.connect(api.key)))
    assert site.asked == ["/client.json"]


@pytest.mark.parametrize(
    ("document", "returns_to"),
    [
        ("mcp-oauth-client-metadata", "https://claude.ai/api/mcp/auth_callback"),
        ("claude-code-client-metadata", "http://localhost:4711/callback"),
    ],
)
def test_claudes_hosts_sign_in_with_no_fetch(api, monkeypatch, document, returns_to):
    monkeypatch.setattr(clients, "json_at", pytest.fail)
    host = Host(api.stack, f"https://claude.ai/oauth/{document}")
    code = host.code_for(api.key, redirect_uri=returns_to)
    assert host.gets_in(host.redeem(code, redirect_uri=returns_to))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"client_id": "https://crm.test/other.json"}, "names another client_id"),
        ({"redirect_uris": ["https://other.example/"]}, "Redirect URI is not supported"),
        ({"redirect_uris": ["javascript:x"]}, "no valid redirect_uris"),
        ({"padding": "x" * 300_000}, "too much"),
        (Response("<html>"), "JSON object"),
        (Response(gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"}), "compresses"),
        (Response(status=302, headers={"Location": "/moved.json"}), "status 302"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_refused_with_its_cause(stack, site, resolver, answer, cause):
    resolver += [["127.0.0.1"]]
    site.answer = (
        Response(json.dumps(site.document | answer)) if isinstance(answer, dict) else answer
    )
    page = page_for(stack, site.id)
    assert (page.status_code, cause in page.text, site.asked) == (400, True, ["/client.json"])


def test_a_name_with_a_private_address_is_not_fetched(stack, site, resolver):
    resolver += [["127.0.0.1", "::ffff:127.0.0.1"]]
    assert ("not on the public internet" in page_for(stack, site.id).text, site.asked) == (True, [])


def test_a_certificate_for_another_name_is_refused(stack, site):
    page = page_for(stack, site.id.replace("crm.test", "127.0.0.1"))
    assert ("could not be reached" in page.text, site.asked) == (True, [])
