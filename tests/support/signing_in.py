"""A host and a person's browser, as plain requests."""

import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from bs4 import BeautifulSoup

from support.api import Api
from support.files import zipped
from support.mcp_client import rpc

RETURN = "https://host.example/back"


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class Host:
    def __init__(self, stack, client_id=None, **metadata):
        self.nobody = Api(stack, "")
        self.verifier = secrets.token_urlsafe(32)
        metadata = {
            "client_name": "Helper",
            "redirect_uris": [RETURN],
            "token_endpoint_auth_method": "none",
            **metadata,
        }
        self.registration = {} if client_id else self.register(metadata).json
        self.id = client_id or self.registration.get("client_id")

    def register(self, metadata):
        return self.nobody.request("POST", "/oauth/register", json=metadata)

    def page_path(self, **changes):
        asked = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": RETURN,
            "state": "s1",
            "code_challenge": create_s256_code_challenge(self.verifier),
            "code_challenge_method": "S256",
            "resource": f"{self.nobody.stack.url}/mcp",
            **changes,
        }
        return f"/oauth/authorize?{urlencode({k: v for k, v in asked.items() if v})}"

    def submit(self, form, headers=None, **changes):
        return self.nobody.request("POST", self.page_path(**changes), headers, data=form)

    def code_for(self, key, **changes):
        return query_of(self.submit({"key": key}, **changes).headers["Location"])["code"]

    def post(self, path, headers=None, **form):
        return self.nobody.request("POST", path, headers, data={"client_id": self.id, **form})

    def redeem(self, code, **changes):
        form = {"code": code, "redirect_uri": RETURN, "code_verifier": self.verifier, **changes}
        return self.post("/oauth/token", grant_type="authorization_code", **form).json

    def refresh(self, tokens, **more):
        form = {"refresh_token": tokens["refresh_token"], **more}
        return self.post("/oauth/token", grant_type="refresh_token", **form).json

    def connect(self, key, **changes):
        return self.redeem(self.code_for(key, **changes))

    def rpc(self, tokens, tool, **arguments):
        holder = Api(self.nobody.stack, tokens["access_token"])
        return rpc(holder, "tools/call", {"name": tool, "arguments": arguments})

    def gets_in(self, tokens):
        return {200: True, 401: False}[self.rpc(tokens, "list_skills").status_code]


class Visitor:
    """Someone at the console."""

    def __init__(self, stack, key=None, cookie=""):
        self.nobody, self.cookie, self.org = Api(stack, ""), cookie, "default"
        if key:
            signed_in = self.nobody.request("POST", "/oauth/sign-in", data={"key": key})
            self.cookie = signed_in.headers["Set-Cookie"].partition(";")[0]
            self.org = key.split("_")[1]

    def request(self, method, path, headers=None, **options):
        own = {"Cookie": self.cookie, "Skillkeep-Org": self.org}
        return self.nobody.request(method, path, own | (headers or {}), **options)

    def get(self, screen, **query):
        return self.request("GET", f"/console/{screen}", query_string=query)

    def do(self, action, headers=None, **arguments):
        return self.request("POST", f"/console/do/{action}", headers, json=arguments).json

    def shown(self, action, **arguments):
        return BeautifulSoup(self.do(action, **arguments)["html"], "html.parser")

    def turn(self, skill, request="Hi", conversation=None):
        """The whole conversation, once this turn has ended."""
        conversation = conversation or secrets.token_hex(8)
        started = self.do("start_run", conversation=conversation, skill=skill, request=request)
        assert "result" in started, started
        return self.shown("show_turns", conversation=conversation, wait=20)

    def publish(self, files, wrapper="source/", **options):
        """The text of the report."""
        archive = zipped(files, wrapper).getvalue()
        job = self.do("start_publish", size=len(archive), **options)["result"]
        httpx2.put(job["uploadUrl"], content=archive, trust_env=False, verify=False)
        self.do("commit_job", jobId=job["jobId"])
        self.nobody.settle()
        return self.shown("show_report", jobId=job["jobId"]).text

    @property
    def is_signed_in(self):
        return {200: True, 303: False}[self.get("access").status_code]


def follow(stack, invited, method="GET", cookie=""):
    path = invited["link"].removeprefix(stack.url)
    return Api(stack, "").request(method, path, {"Cookie": cookie})


def accept(stack, invited):
    visitor = Visitor(stack, cookie=follow(stack, invited, "POST").headers["Set-Cookie"])
    visitor.cookie, visitor.org = visitor.cookie.partition(";")[0], invited["org"]
    return visitor


def connect(stack, visitor, invited):
    """An agent's host and its tokens."""
    host = Host(stack)
    allowed = host.submit({"as": invited["id"]}, {"Cookie": visitor.cookie})
    return host, host.redeem(query_of(allowed.location)["code"])
