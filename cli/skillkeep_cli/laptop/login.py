"""The server that `login` remembers, with its key or tokens, in a file that only the user reads."""

import threading
import time
from pathlib import Path
from typing import Any, Self

import platformdirs
from pydantic import BaseModel, ValidationError

from skillkeep_cli import state
from skillkeep_cli.client import Client, CommandError

# So that a token does not end on its way.
_MARGIN_SECONDS = 120
_renewing = threading.Lock()


class Login(BaseModel):
    url: str
    # A key, or an access token.
    secret: str
    # The rest are for a sign-in through the browser.
    client_id: str = ""
    refresh_token: str = ""
    expires_at: float | None = None

    def with_tokens(self, answer: dict[str, Any]) -> Self:
        tokens = {"secret": answer["access_token"], "refresh_token": answer["refresh_token"]}
        return self.model_copy(update={**tokens, "expires_at": time.time() + answer["expires_in"]})


def usual_file() -> Path:
    return platformdirs.user_config_path("skillkeep", appauthor=False) / "login.json"


def read(file: Path) -> Login | None:
    try:
        return Login.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise CommandError("unauthorized", f"{file} is damaged. Run `skillkeep login`.") from None


def save(file: Path, login: Login) -> None:
    state.make_private_folder(file.parent)
    state.write_privately(file, login.model_dump_json(exclude_defaults=True))


def client_of(file: Path) -> Client | None:
    login = read(file)
    return Client(login.url, lambda: _secret(file, login.url)) if login else None


def _secret(file: Path, url: str) -> str:
    """Reads it anew each time, since another process may have renewed it or signed out.

    Two processes may renew at once: a refresh token can be used again for a while.
    """
    with _renewing:
        login = read(file)
        if login is None or login.url != url:
            raise CommandError("unauthorized", f"You are signed out. Run `skillkeep login {url}`.")
        if login.expires_at and time.time() > login.expires_at - _MARGIN_SECONDS:
            asked = {"grant_type": "refresh_token", "refresh_token": login.refresh_token}
            login = login.with_tokens(
                post(url, "token", data={**asked, "client_id": login.client_id})
            )
            save(file, login)
        return login.secret


def post(url: str, endpoint: str, **request: Any) -> Any:
    """Calls one of the server's OAuth endpoints."""
    try:
        return Client(url, "").without_a_key("POST", f"/oauth/{endpoint}", **request)
    except CommandError as error:
        if error.code != "invalid_grant":
            raise
        message = f"Your sign-in has ended. Run `skillkeep login {url}`."
        raise CommandError("unauthorized", message) from None


def end(login: Login) -> None:
    """Ends a sign-in on its server. A key is not ours to revoke."""
    if login.refresh_token:
        post(login.url, "revoke", data={"token": login.refresh_token, "client_id": login.client_id})
