"""A person signs in through their organisation's OpenID Connect provider."""

import time

import pytest
from joserfc import jwk, jws, jwt
from pydantic_core import from_json

from skillkeep import limits
from skillkeep.store.accounts import providers
from support.api import table_items
from support.aws_calls import at_first, writing
from support.connectors import stored_tokens
from support.signing_in import Visitor, query_of


@pytest.fixture
def login(api, provider):
    asked = provider.login_for(api.stack)
    return asked | api.admin("set_login", **asked)


def leave(host, provider, email="ann@acme.example", path=None, **at_the_provider):
    """Returns the callback's path, and the browser's cookie."""
    sent = host.nobody.request("POST", path or host.page_path(), data={"email": email})
    cookie = {"Cookie": sent.headers["Set-Cookie"].partition(";")[0]}
    return provider.sign_in(sent.location, **(at_the_provider or {"sub": "ann"})), cookie


def go_round(host, provider, **options):
    return host.nobody.request("GET", *leave(host, provider, **options))


def connect(host, provider):
    return host.redeem(query_of(go_round(host, provider).location)["code"])


def test_a_verified_person_connects_a_host(api, cli, host, provider, monkeypatch):
    asked = provider.login_for(api.stack)
    monkeypatch.setenv("SECRET", asked["secret"])
    said = cli(
        *(
            "org",
            "login",
            "default",
            "--issuer",
            provider.url + "/",
            "--client-id",
            asked["clientId"],
        ),
        *("--secret-env", "SECRET", "--domain", "@Acme.example", "--scopes", "read,run,write"),
    )
    assert f"{api.stack.url}/oauth/callback/default" in said.stdout
    tokens = connect(host, provider)
    assert (host.gets_in(tokens), tokens["scope"]) == (True, "read run")
    _, parent, connection = api.admin("list_keys")["keys"]
    assert (parent["kind"], connection["parent"]) == ("login", parent["id"])
    assert connection["label"] == "ann@acme.example, in Helper"


def test_each_person_has_a_console_of_their_own_with_the_logins_rights(api, host, provider):
    api.admin("set_login", **provider.login_for(api.stack, scopes=["write"], paths=["/data/a"]))
    provider.has("bob", "bob@acme.example", email_verified="true")
    for user in ("ann", "bob", "ann"):
        back = go_round(host, provider, path="/oauth/sign-in?next=/console/documents", sub=user)
    visitor = Visitor(api.stack, cookie=back.headers["Set-Cookie"].partition(";")[0])
    uploads = [visitor.do("start_put_data", path=p, size=1) for p in ("/data/a", "/data/b")]
    assert (back.location, [one.get("error") for one in uploads]) == (
        "/console/documents",
        [None, "forbidden"],
    )
    assert [key["kind"] for key in api.admin("list_keys")["keys"]].count("connection") == 2


@pytest.mark.parametrize(
    ("email", "claims"),
    [
        ("eve@acme.example", {}),
        ("eve@acme.example", {"email_verified": False}),
        ("eve@acme.example", {"email_verified": "false"}),
        ("eve@other.example", {"email_verified": True}),
        ("eve@acme.example.other.example", {"email_verified": True}),
        ("eve@sub.acme.example", {"email_verified": True}),
        ("acme.example", {"email_verified": True}),
    ],
)
def test_only_verified_addresses_in_the_domains_get_in(host, provider, login, email, claims):
    provider.has("eve", email, **claims)
    stored, answer = table_items(), go_round(host, provider, sub="eve")
    assert (answer.status_code, table_items()) == (403, stored)


def test_entras_claim_lets_a_person_in_and_its_absence_is_named(host, provider, login):
    provider.has("eve", "eve@acme.example")
    assert "xms_edov" in go_round(host, provider, sub="eve").text
    with_own_signature(provider, xms_edov="1")
    assert "code" in query_of(go_round(host, provider, sub="eve").location)


def with_own_signature(provider, *, is_published=True, **changes):
    key = jwk.ECKey.generate_key(auto_kid=True)

    def sign_again(tokens):
        claims = from_json(jws.extract_compact(tokens["id_token"].encode()).payload) | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return tokens | {"id_token": jwt.encode({"alg": "ES256", "kid": key.kid}, claims, key)}

    provider.changes["/token/"] = sign_again
    if is_published:
        provider.changes["/.well-known/jwks.json"] = lambda _: {
            "keys": [key.as_dict(private=False)]
        }


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, 303),
        ({"email": None, "email_verified": None}, 303),
        ({"email": None, "email_verified": None, "sub": "another"}, 502),
        ({"is_published": False}, 502),
        ({"aud": "another-client"}, 502),
        ({"iss": "https://other.example"}, 502),
        ({"nonce": "another"}, 502),
        ({"exp": int(time.time()) - 600}, 502),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else None,
)
def test_the_id_token_is_checked(host, provider, login, change, status):
    with_own_signature(provider, **change)
    assert go_round(host, provider).status_code == status


def test_only_the_browser_that_began_a_sign_in_can_finish_it(host, provider, login):
    path, _ = leave(host, provider)
    _, another = leave(host, provider)
    assert [host.nobody.request("GET", path, h).status_code for h in ({}, another)] == [400, 400]


def test_an_answer_for_one_organisation_does_not_count_for_another(host, provider, login):
    path, cookie = leave(host, provider)
    assert (
        host.nobody.request("GET", path.replace("/default?", "/acme?"), cookie).status_code == 400
    )


def test_a_refusal_by_the_provider_leaves_the_person_on_the_page(host, provider, login):
    path, cookie = leave(host, provider)
    answer = host.nobody.request("GET", path.replace("code=", "error=access_denied&x="), cookie)
    assert (answer.status_code, "did not let you in" in answer.text) == (403, True)
    assert "Connect <bdi>Helper</bdi>" in answer.text


def test_an_unknown_address_stays_in_its_field(host, login):
    answer = host.submit({"email": "ann@acme.exmple"})
    assert (answer.status_code, 'value="ann@acme.exmple"' in answer.text) == (404, True)
    assert "signs in with this address. Check it, or use a key." in answer.text


@pytest.mark.parametrize("how", ["off", "changed", "revoked"])
def test_connections_end_with_their_login(api, cli, host, provider, login, how):
    tokens, away = connect(host, provider), leave(host, provider)
    if how == "off":
        cli("org", "login", "default", "--off")
    elif how == "changed":
        api.admin("set_login", **provider.login_for(api.stack, domains=["other.example"]))
    else:
        cli("key", "revoke", login["keyId"])
    assert (host.gets_in(tokens), host.nobody.request("GET", *away).location) == (False, None)


def test_the_provider_must_vouch_again_after_thirty_days(host, provider, login, wait):
    tokens = connect(host, provider)
    wait((limits.CONNECTION_DAYS - 1) * limits.DAY)
    tokens = host.refresh(tokens)
    wait(2 * limits.DAY)
    assert host.refresh(tokens)["error"] == "invalid_grant"


def test_a_domain_belongs_to_one_organisation(api, provider, login):
    api.admin("create_org", org="rival")
    assert api.code("/admin/set_login", **provider.login_for(api.stack, "rival")) == "conflict"


@pytest.mark.parametrize(
    "change",
    [
        {"issuer": "https://other.example"},
        {"token_endpoint": "http://other.example/t"},
        {"jwks_uri": None},
    ],
    ids=str,
)
def test_a_provider_that_describes_itself_wrongly_is_not_set(api, provider, change):
    provider.changes["/.well-known/openid-configuration"] = lambda found: found | change
    assert "The issuer" in api.error("/admin/set_login", **provider.login_for(api.stack))["message"]


@pytest.mark.parametrize(
    "change",
    [{"issuer": "http://other.example"}, {"scopes": ["operator"]}, {"domains": ["*"]}],
    ids=str,
)
def test_a_bad_login_is_refused(api, provider, change):
    error = api.error("/admin/set_login", **provider.login_for(api.stack, **change))
    assert (error["error"], error["message"][1:6]) == ("invalid_request", next(iter(change))[:5])


def test_the_secret_is_only_in_parameter_store(api, host, provider, logs):
    asked = provider.login_for(api.stack)
    answer = api.admin("set_login", **asked)
    connect(host, provider)
    assert asked["secret"] not in f"{answer} {table_items()} {logs}"
    assert [(one["Type"], asked["secret"] in one["Value"]) for one in stored_tokens()] == [
        ("SecureString", True)
    ]


def test_a_lost_secret_is_named_as_the_cause(host, provider, login):
    providers.delete_secret("default")
    assert "needs its secret again" in go_round(host, provider).text


@pytest.mark.parametrize("action", ["remove_login", "remove_org"])
def test_the_secret_and_the_domain_go_with_the_login(api, host, provider, action):
    api.admin("create_org", org="acme")
    api.admin("set_login", **provider.login_for(api.stack, "acme"))
    api.admin(action, org="acme")
    api.settle()
    assert (stored_tokens(), host.submit({"email": "ann@acme.example"}).status_code) == ([], 404)


def test_no_login_is_stored_for_an_organisation_that_is_being_erased(api, aws, provider):
    api.admin("create_org", org="acme")
    at_first(aws, writing("orgs"), lambda: api.client.finish(api.admin("remove_org", org="acme")))
    assert api.code("/admin/set_login", **provider.login_for(api.stack, "acme")) == "forbidden"
    assert (stored_tokens(), "acme.example" in str(table_items())) == ([], False)


def test_no_secret_is_left_by_an_erasure_just_before_it_is_written(api, aws, provider):
    api.admin("create_org", org="acme")
    at_first(
        aws,
        lambda call: call.operation == "PutParameter",
        lambda: api.client.finish(api.admin("remove_org", org="acme")),
    )
    api.admin("set_login", **provider.login_for(api.stack, "acme"))
    assert stored_tokens() == []


def test_an_operator_who_is_revoked_meanwhile_sets_no_login(api, aws, provider):
    operator = api.new_key("operator", "run")
    at_first(aws, writing("orgs"), lambda: api.admin("revoke_key", keyId=operator.key_id))
    assert operator.code("/admin/set_login", **provider.login_for(api.stack)) == "unauthorized"
    assert (stored_tokens(), "acme.example" in str(table_items())) == ([], False)


@pytest.mark.parametrize(
    ("claims", "status"), [({}, 403), ({"hd": "other.example"}, 403), ({"hd": "acme.example"}, 303)]
)
def test_google_lets_in_only_accounts_that_the_organisation_manages(
    host, provider, login, monkeypatch, claims, status
):
    monkeypatch.setattr("skillkeep.api.oauth.provider._GOOGLE", provider.url)
    with_own_signature(provider, **claims)
    assert go_round(host, provider).status_code == status


def test_setting_a_login_again_keeps_its_secret_and_its_paths(api, cli, host, provider):
    asked = provider.login_for(api.stack, paths=["/data"])
    api.admin("set_login", **asked)
    again = ("org", "login", "default", "--issuer", provider.url, "--scopes", "read,run")
    again += ("--domain", "acme.example", "--client-id")
    for _ in range(2):
        assert "within /data" in cli(*again, asked["clientId"]).stdout
    assert host.gets_in(connect(host, provider))
    assert ("is deleted" in cli(*again, "another").stderr, stored_tokens()) == (True, [])
