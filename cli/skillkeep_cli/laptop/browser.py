"""Signs in through the browser, as an OAuth client that listens on this machine (RFC 8252)."""

import base64
import platform
import secrets
import threading
import webbrowser
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from skillkeep.store.accounts.accounts import FOR_THE_COMMAND_LINE
from skillkeep_cli import output
from skillkeep_cli.client import CommandError
from skillkeep_cli.laptop.login import Login, post

_WAIT_SECONDS = 600
_NAME = "Skillkeep's command line"


def sign_in(url: str) -> Login:
    verifier, state = secrets.token_urlsafe(48), secrets.token_urlsafe(16)
    answers: SimpleQueue[dict[str, str]] = SimpleQueue()
    with ThreadingHTTPServer(("127.0.0.1", 0), _handler(state, answers)) as listener:
        callback = f"http://127.0.0.1:{listener.server_port}/callback"
        described = {"client_name": f"{_NAME} on {platform.node()}", "redirect_uris": [callback]}
        client = post(url, "register", json={**described, "token_endpoint_auth_method": "none"})
        both = {"client_id": client["client_id"], "redirect_uri": callback}
        challenge = base64.urlsafe_b64encode(sha256(verifier.encode()).digest()).rstrip(b"=")
        asked = {"response_type": "code", "state": state, "resource": url + FOR_THE_COMMAND_LINE}
        asked |= {"code_challenge": challenge.decode(), "code_challenge_method": "S256"}
        page = f"{url}/oauth/authorize?{urlencode(asked | both)}"
        output.note(f"Sign in at this address, in a browser on this machine:\n{page}")
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        # A browser in the terminal returns only when it is closed.
        threading.Thread(target=webbrowser.open, args=(page,), daemon=True).start()
        try:
            answer = answers.get(timeout=_WAIT_SECONDS)
        except Empty:
            raise CommandError(
                "unauthorized", "Nobody signed in. Try again, or pass --key."
            ) from None
        finally:
            listener.shutdown()
    if "code" not in answer or answer.get("iss") != url:
        raise CommandError("unauthorized", "The sign-in was not allowed.")
    proof = {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": verifier}
    login = Login(url=url, secret="", client_id=client["client_id"])
    return login.with_tokens(post(url, "token", data=proof | both))


def _handler(state: str, answers: SimpleQueue[dict[str, str]]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            if query.get("state") != state:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(b"You can close this tab, and go back to the terminal.")
            return answers.put(query)

        def log_message(self, *_: Any) -> None:
            """Prints nothing, since the address holds the code."""

    return Handler
