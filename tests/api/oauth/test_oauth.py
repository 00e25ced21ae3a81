"""A host connects with OAuth, and its person signs in with a key."""

import asyncio
import base64
import json

import httpx2
import pytest
from mcp.client.auth import OAuthClientProvider
from mcp.client.client import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from skillkeep import limits
from skillkeep_cli.dev_server.stack import serve_on_loopback, url_of
from support.api import Api, table_items
from support.aws_calls import at_first, writing
from support.files import skill
from support.mcp_client import rpc
from support.model import says
from support.signing_in import RETURN, Host, Visitor, query_of


class Memory:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


class KeyRefusedError(Exception):
    pass


def without_the_challenge(app):
    def strip(environ, start):
        return app(environ, lambda s, hs: start(s, [h for h in hs if h[0] != "WWW-Authenticate"]))

    return strip


@pytest.mark.parametrize("gateway_keeps_the_header", [True, False])
def test_the_official_client_needs_only_the_url(api, model, wait, gateway_keeps_the_header):
    api.publish(skill("coach", server=True))
    model.script(says("Aim higher."))
    person, memory, returns = api.new_key("run"), Memory(), []
    proxy = serve_on_loopback(without_the_challenge(api.stack.gateway))
    url = f"{api.stack.url if gateway_keeps_the_header else url_of(proxy)}/mcp"

    async def sign_in(page):
        answer = httpx2.post(page, data={"key": person.key}, trust_env=False, verify=False)
        if answer.status_code != 303:
            raise KeyRefusedError
        returns.append(query_of(answer.headers["Location"]))

    async def come_back():
        return AuthorizationCodeResult(**returns[-1])

    async def run():
        metadata = OAuthClientMetadata(client_name="Helper", redirect_uris=[RETURN])
        auth = OAuthClientProvider(url, metadata, memory, sign_in, come_back)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            result = await client.call_tool("run_skill", {"skill": "coach", "request": "Hi"})
        return result.content[0].text

    assert asyncio.run(run()).startswith("Aim higher.")
    first = memory.tokens
    wait(limits.TOKEN_SECONDS + 1)
    assert asyncio.run(run()).startswith("Aim higher.")
    assert (len(returns), memory.tokens.refresh_token == first.refresh_token) == (1, False)
    api.admin("revoke_key", keyId=person.key_id)
    with pytest.RaisesGroup(KeyRefusedError, flatten_subgroups=True, allow_unwrapped=True):
        asyncio.run(run())
    proxy.shutdown()


def test_a_401_from_mcp_leads_to_both_metadata_documents(stack):
    nobody = Api(stack, "")
    challenge = rpc(nobody, "tools/list").headers["WWW-Authenticate"]
    path = challenge.partition(f'resource_metadata="{stack.url}')[2].rstrip('"')
    resource = nobody.request("GET", path).json
    assert (resource["resource"], resource["authorization_servers"]) == (
        f"{stack.url}/mcp",
        [stack.url],
    )
    assert nobody.request("GET", "/.well-known/oauth-protected-resource").json == resource
    server = nobody.request("GET", "/.well-known/oauth-authorization-server").json
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (stack.url, ["S256"])


def test_a_client_that_never_signs_in_stores_nothing(stack):
    host = Host(stack)
    assert host.nobody.request("GET", host.page_path()).status_code == 200
    assert table_items() == []


@pytest.mark.parametrize(
    "uri",
    [
        "javascript:alert(1)",
        "data:text/html,x",
        "http://host.example/back",
        "https://host.example/back#x",
        "https://host.example@other.example/",
        "https://host.example\\.other.example/",
        "https://host.example/\r\nSet-Cookie:a",
        "https://[/",
        "https:///back",
        "/back",
        "https://host.example/" + "a" * 2_000,
    ],
    ids=lambda uri: uri[:30],
)
def test_an_unsafe_redirect_cannot_be_registered(host, uri):
    answer = host.register({"redirect_uris": [uri]})
    assert (answer.status_code, answer.json["error"]) == (400, "invalid_redirect_uri")


@pytest.mark.parametrize("body", [[], "x", {"redirect_uris": [RETURN], "client_name": 3}])
def test_a_malformed_registration_is_refused(host, body):
    assert host.register(body).json["error"] == "invalid_client_metadata"


@pytest.mark.parametrize(
    ("registered", "asked"),
    [
        ("http://127.0.0.1:1111/cb", "http://127.0.0.1:2222/cb"),
        ("http://localhost/cb", "http://localhost:2222/cb"),
        ("cursor://an.app/cb", "cursor://an.app/cb"),
    ],
)
def test_a_program_on_the_persons_machine_can_be_returned_to(api, registered, asked):
    host = Host(api.stack, redirect_uris=[registered])
    location = host.submit({"key": api.key}, redirect_uri=asked).headers["Location"]
    assert location.startswith(f"{asked}?code=")


def test_the_page_names_the_client_where_it_returns_and_what_it_may_do(stack):
    host = Host(stack, client_name="<b>Acme\u202e</b>")
    pages = [host.nobody.request("GET", host.page_path(scope=s)).text for s in ("read", "run")]
    assert "Connect <bdi>&lt;b&gt;Acme &lt;/b&gt;</bdi>" in pages[0]
    assert "<strong>host.example</strong>" in pages[0]
    assert ["run server skills" in page for page in pages] == [False, True]


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": "https://other.example/back"},
        {"redirect_uri": RETURN + "/deeper"},
        {"resource": "https://other.example/mcp"},
        {"code_challenge": None, "code_challenge_method": None},
        {"code_challenge_method": "plain"},
        {"code_challenge_method": None},
        {"response_type": "token"},
        {"client_id": "ünknown"},
    ],
    ids=str,
)
def test_a_bad_request_for_authorization_is_shown_and_goes_nowhere(api, host, change):
    stored, answer = table_items(), host.submit({"key": api.key}, **change)
    assert (answer.status_code, answer.location, table_items()) == (400, None, stored)
    assert "cannot be accepted" in answer.text


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_a_form_from_another_site_is_refused(api, host, headers):
    visitor = Visitor(api.stack, api.key)
    stored = table_items()
    answers = [
        host.submit({"key": api.key}, headers),
        visitor.request("POST", "/oauth/sign-in", headers, data={"key": api.key}),
        visitor.request("POST", "/oauth/sign-out", headers),
        visitor.request("POST", "/console/do/create_org", headers, json={"org": "acme"}),
    ]
    assert ([answer.status_code for answer in answers], table_items()) == ([403] * 4, stored)


def test_declining_tells_the_host(stack, host):
    told = query_of(host.submit({"decline": "yes"}).headers["Location"])
    assert (told["error"], told["state"], told["iss"]) == ("access_denied", "s1", stack.url)


def test_a_key_is_taken_as_people_paste_it(api, host):
    assert host.gets_in(host.connect(f" {api.key}\n"))


def test_a_token_is_no_key_to_sign_in_with(api, host):
    answer = host.submit({"key": host.connect(api.key)["access_token"]})
    assert (answer.status_code, "This key does not work" in answer.text) == (403, True)


@pytest.mark.parametrize(
    ("scopes", "asked", "granted"),
    [
        (["run", "write", "admin"], "read run write admin", "read run"),
        (["run"], "read", "read"),
        (["read"], "run", "read"),
        (["run"], "a-hosts-own", "read run"),
    ],
)
def test_a_token_has_no_more_than_was_asked_for_and_its_key_has(api, host, scopes, asked, granted):
    tokens = host.refresh(host.connect(api.new_key(*scopes).key, scope=asked), scope="read run")
    listed = rpc(Api(api.stack, tokens["access_token"]), "tools/list").text
    assert (tokens["scope"], '"run_skill"' in listed) == (granted, "run" in granted)


def test_a_key_that_can_neither_read_nor_run_connects_nothing(api, host):
    assert host.submit({"key": api.new_key("write").key}).status_code == 403


def test_a_token_is_confined_like_its_key(api, host):
    api.publish(skill("given") | skill("kept-back"))
    tokens = host.connect(api.new_key("read", paths=["/skills/given"]).key)
    listed = host.rpc(tokens, "list_skills").text
    assert ("given" in listed, "kept-back" in listed) == (True, False)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": "v" * 43}, "invalid_grant"),
        ({"code_verifier": ""}, "invalid_request"),
        ({"redirect_uri": "https://other.example/back"}, "invalid_grant"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ],
)
def test_a_code_is_redeemed_only_as_it_was_asked_for(api, host, change, error):
    assert host.redeem(host.code_for(api.key), **change)["error"] == error


def test_another_client_can_use_neither_a_code_nor_a_refresh_token(api, host):
    other = Host(api.stack)
    assert host.redeem(host.code_for(api.key), client_id=other.id)["error"] == "invalid_grant"
    assert other.refresh(host.connect(api.key))["error"] == "invalid_grant"


def test_a_code_is_no_refresh_token_which_would_need_no_verifier(api, host):
    assert host.refresh({"refresh_token": host.code_for(api.key)})["error"] == "invalid_grant"


def test_a_code_lasts_five_minutes(api, host, wait):
    code = host.code_for(api.key)
    wait(limits.CODE_SECONDS + 1)
    assert host.redeem(code)["error"] == "invalid_grant"


def test_a_reused_code_is_refused_and_ends_the_connection(api, host):
    tokens = host.redeem(code := host.code_for(api.key))
    assert (host.redeem(code)["error"], host.gets_in(tokens)) == ("invalid_grant", False)


def test_two_processes_that_share_a_refresh_token_both_go_on(api, host, wait):
    first = host.connect(api.key)
    one = host.refresh(first)
    wait(limits.REFRESH_GRACE_SECONDS - 60)
    other = host.refresh(first)
    wait(2 * limits.DAY)
    assert [host.gets_in(host.refresh(tokens)) for tokens in (one, other)] == [True, True]


def test_a_refresh_token_that_is_reused_after_its_grace_counts_as_theft(api, host, wait):
    first = host.connect(api.key)
    host.refresh(first)
    wait(limits.REFRESH_GRACE_SECONDS - 60)
    latest = host.refresh(first)
    wait(120)
    assert (host.refresh(first)["error"], host.gets_in(latest)) == ("invalid_grant", False)


def test_a_get_with_no_token_asks_for_a_sign_in(api):
    refusal = Api(api.stack, "").request("GET", "/mcp")
    assert (refusal.status_code, "WWW-Authenticate" in refusal.headers) == (401, True)


def test_an_agents_token_opens_only_mcp(api, host):
    holder = Api(api.stack, host.connect(api.key)["access_token"])
    assert [holder.code("list_skills"), holder.code("/admin/whoami")] == ["unauthorized"] * 2


def test_a_revoked_console_connection_stays_revoked_when_its_key_signs_in_again(api):
    before = Visitor(api.stack, api.key)
    _key, connection = api.admin("list_keys")["keys"]
    api.admin("revoke_key", keyId=connection["id"])
    assert (Visitor(api.stack, api.key).is_signed_in, before.is_signed_in) == (True, False)
    assert [one["active"] for one in api.admin("list_keys")["keys"]] == [True, False, True]


def test_a_guessed_refresh_token_ends_nothing(api, host):
    tokens = host.connect(api.key)
    guess = {"refresh_token": tokens["refresh_token"][:-64] + "0" * 64}
    host.post("/oauth/revoke", token=guess["refresh_token"])
    assert (host.refresh(guess)["error"], host.gets_in(tokens)) == ("invalid_grant", True)


def test_two_refreshes_at_once_both_get_in(api, aws, host):
    first, won = host.connect(api.key), []
    at_first(aws, writing(""), lambda: won.append(host.refresh(first)))
    assert (host.gets_in(host.refresh(first)), host.gets_in(won[0])) == (True, True)


def test_a_token_lasts_an_hour_even_through_a_refresh(api, host, wait):
    tokens = host.connect(api.key)
    wait(limits.TOKEN_SECONDS - 30)
    host.refresh(tokens)
    assert host.gets_in(tokens)
    wait(31)
    assert not host.gets_in(tokens)


def test_a_connection_ends_after_thirty_idle_days_and_its_row_expires(api, cli, host, wait):
    tokens = host.connect(api.key)
    assert "when idle" in cli("key", "list").stdout
    wait(limits.CONNECTION_DAYS * limits.DAY + 1)
    assert host.refresh(tokens)["error"] == "invalid_grant"
    assert "ended" in cli("key", "list").stdout
    assert len([item for item in table_items() if "expires" in item]) == 1


def test_a_token_counts_only_at_the_mcp_url_that_it_was_made_for(api, host):
    tokens = host.connect(api.key)
    holder = Api(api.stack, tokens["access_token"])
    elsewhere = {"Host": api.stack.url.replace("http://127.0.0.1", "localhost")}
    cookie = Visitor(api.stack, api.key).cookie.partition("=")
    assert holder.code("list_skills") == holder.code("/admin/whoami") == "unauthorized"
    assert rpc(holder, "tools/list", headers=elsewhere).status_code == 401
    assert host.refresh(tokens, headers=elsewhere)["error"] == "invalid_grant"
    assert not Visitor(api.stack, cookie=f"{cookie[0]}={holder.key}").is_signed_in
    assert not host.gets_in({"access_token": cookie[2]})


@pytest.mark.parametrize("which", ["access_token", "refresh_token"])
def test_a_host_can_revoke_its_connection(api, host, which):
    tokens = host.connect(api.key)
    assert host.post("/oauth/revoke", token=tokens[which]).status_code == 200
    assert (host.gets_in(tokens), host.refresh(tokens)["error"]) == (False, "invalid_grant")


def test_a_client_with_a_secret_must_show_it(api):
    host = Host(api.stack, token_endpoint_auth_method="client_secret_post")
    code, secret = host.code_for(api.key), host.registration["client_secret"]
    assert (
        host.redeem(code)["error"]
        == host.redeem(code, client_secret="x")["error"]
        == "invalid_client"
    )
    tokens = host.redeem(code, client_secret=secret)
    basic = base64.b64encode(f"{host.id}:{secret}".encode()).decode()
    assert host.gets_in(host.refresh(tokens, headers={"Authorization": f"Basic {basic}"}))


def test_a_token_dies_with_its_key(api, host):
    person = api.new_key("run")
    tokens = host.connect(person.key)
    api.admin("revoke_key", keyId=person.key_id)
    assert (host.gets_in(tokens), host.refresh(tokens)["error"]) == (False, "invalid_grant")
    assert [key["revoked"] for key in api.admin("list_keys")["keys"]] == [False, True, True]


def test_a_token_expires_with_its_key(api, host, wait):
    tokens = host.connect(api.new_key("run", expiresDays=0.001).key)
    wait(90)
    assert not host.gets_in(tokens)


@pytest.mark.parametrize("step", ["authorize", "redeem", "session", "run"])
def test_a_key_revoked_meanwhile_gets_nothing_stored(api, aws, host, step):
    api.publish(skill("coach", server=True))
    person = api.new_key("run")
    code, tokens = host.code_for(person.key), host.connect(person.key)
    at_first(aws, writing(""), lambda: api.admin("revoke_key", keyId=person.key_id))
    is_refused = {
        "authorize": lambda: host.submit({"key": person.key}).status_code == 401,
        "redeem": lambda: host.redeem(code).get("error") == "invalid_grant",
        "session": lambda: (
            host.nobody.request("POST", "/oauth/sign-in", data={"key": person.key}).status_code
            == 401
        ),
        "run": lambda: (
            host.rpc(tokens, "run_skill", skill="coach", request="Hi").status_code == 401
        ),
    }[step]
    assert is_refused()


def test_runs_belong_to_the_connection(api, host):
    api.publish(skill("coach", server=True))
    mine, other = host.connect(api.key), host.connect(api.key)
    ran = host.rpc(mine, "run_skill", skill="coach", request="Hi").json["result"]
    run_id = ran["structuredContent"]["runId"]
    seen = [
        host.rpc(t, "get_run", runId=run_id).json["result"] for t in (host.refresh(mine), other)
    ]
    assert seen[0]["structuredContent"]["status"] == "completed"
    assert json.loads(seen[1]["content"][0]["text"])["error"] == "not_found"
    assert api.code("get_run", runId=run_id) == "not_found"


def test_key_list_shows_connections_and_key_revoke_ends_one(api, cli, host):
    person = api.new_key("run", label="Ann")
    first, second = host.connect(person.key), host.connect(person.key)
    rows = [row for row in cli("key", "list").stdout.splitlines() if "connection" in row]
    assert [row.endswith("Ann, in Helper") for row in rows] == [True, True]
    cli("key", "revoke", rows[0].split()[0])
    assert (host.gets_in(first), host.gets_in(second), person.code("list_skills")) == (
        False,
        True,
        "ok",
    )


def test_a_repeated_read_with_a_token_is_one_round_trip(api, aws, host):
    api.publish(skill("open"))
    tokens = host.connect(api.key)
    answers = [host.rpc(tokens, "get_skill", skill="open")]
    calls = aws.during(lambda: answers.append(host.rpc(tokens, "get_skill", skill="open")))
    assert "Do it well." in answers[-1].text
    assert [call.operation for call in calls] == ["BatchGetItem"]


def test_no_code_token_or_key_is_stored_or_logged(api, host, logs):
    tokens = host.redeem(code := host.code_for(api.key))
    host.gets_in(tokens)
    kept = f"{table_items()} {logs}"
    secrets = (api.key, code, tokens["access_token"], tokens["refresh_token"])
    assert ([text[-64:] in kept for text in secrets], "oauth:token" in kept) == ([False] * 4, True)


def test_doctor_says_whether_the_gateway_keeps_the_header(api, cli):
    proxy = serve_on_loopback(without_the_challenge(api.stack.gateway))
    assert "has its WWW-Authenticate header" in cli("doctor").stdout
    assert "drops the WWW-Authenticate header" in cli("doctor", "--url", url_of(proxy)).stdout
    proxy.shutdown()


def test_a_connection_of_a_key_with_no_label_has_the_clients_name_as_it_is(api):
    Host(api.stack, client_name="claude.ai").connect(api.key)
    assert api.admin("list_keys")["keys"][-1]["label"] == "claude.ai"
