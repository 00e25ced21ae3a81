"""The command line's HTTP client."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import httpx2
from pydantic.alias_generators import to_camel

from skillkeep import hints

Progress = Callable[[str, int, int], None]
_POLL_FAILURES = 5
_POLL_PAUSE_SECONDS = 0.5
# The gateway's own errors have no code, so they go by their status.
_GATEWAY_ERRORS = {
    413: (
        "request_too_large",
        "The request is over 6 MB as it was sent. Send large files with start_upload.",
    ),
    429: ("rate_limited", "Too many requests. Try again in a second."),
    **dict.fromkeys(
        range(500, 505),
        ("registry_unavailable", "The server did not answer. Try again in a few seconds."),
    ),
}


class CommandError(Exception):
    """Ends a command with exit code 1. `body` has the shape of the API's errors."""

    def __init__(self, code: str, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.body = {**details, "error": code, "message": message}


def no_progress(_stage: str, _done: int, _total: int) -> None:
    """Shows nothing."""


class Client:
    def __init__(self, url: str, key: str | Callable[[], str]) -> None:
        self.url = url.rstrip("/")
        self._key = key
        with self._reaching():
            is_local = httpx2.URL(self.url).host in ("127.0.0.1", "localhost")
        # Loading the certificates is slow, and a proxy must not get loopback traffic.
        is_plain = is_local and self.url.startswith("http:")
        self._http = httpx2.Client(timeout=60, trust_env=not is_local, verify=not is_plain)

    @classmethod
    def with_a_key(cls, url: str, key: str) -> "Client":
        if not (key and key.isascii() and key.isprintable()):
            advice = f"Run `skillkeep login {url}`, set SKILLKEEP_KEY, or pass --key."
            raise CommandError("unauthorized", f"No usable key. {advice}")
        return cls(url, key)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            message = f"Cannot reach {self.url}: {error}. Check SKILLKEEP_URL, or start the server."
            raise CommandError("no_server", message) from None

    def _send(
        self, method: str, route: str, headers: dict[str, str], **options: Any
    ) -> httpx2.Response:
        key = self._key if isinstance(self._key, str) else self._key()
        headers = {**headers, "Authorization": f"Bearer {key}"}
        with self._reaching():
            return self._http.request(method, self.url + route, headers=headers, **options)

    def _request(self, method: str, route: str, **options: Any) -> httpx2.Response:
        if (response := self._send(method, route, {}, **options)).is_error:
            raise _error_in(response)
        return response

    def without_a_key(self, method: str, route: str, **options: Any) -> Any:
        with self._reaching():
            response = self._http.request(method, self.url + route, **options)
        if response.is_error:
            raise _error_in(response)
        return _json(response)

    def mcp(self, message: bytes, headers: dict[str, str]) -> Any:
        """Returns the answer to a JSON-RPC message, or None for a notification."""
        headers = {**headers, "Content-Type": "application/json"}
        if (response := self._send("POST", "/mcp", headers, content=message)).status_code == 202:
            return None
        with suppress(ValueError, TypeError):
            if "jsonrpc" in (answer := response.json()):
                return answer
        raise _error_in(response)

    def tool_text(self, name: str, **arguments: Any) -> str:
        return self._request("POST", f"/tools/{name}", json=arguments).text

    def tool(self, name: str, /, **arguments: Any) -> Any:
        return _json(self._request("POST", f"/tools/{name}", json=arguments))

    def admin(self, action: str, **arguments: Any) -> Any:
        """Calls an admin action, and waits its turn while the organisation has too many jobs."""
        # So that a command can pass its options on under the names that click gives them.
        arguments = {to_camel(name): value for name, value in arguments.items()}
        while True:
            try:
                return _json(self._request("POST", f"/admin/{action}", json=arguments))
            except CommandError as error:
                if error.code != "rate_limited" or "retryAfter" not in error.body:
                    raise
                time.sleep(error.body["retryAfter"])

    def all_pages(self, action: str, **arguments: Any) -> Any:
        """Calls an admin action for every page, and joins the pages' lists into one answer."""
        answer, *later = pages(self.admin, action, **arguments)
        for page in later:
            for name, value in page.items():
                answer[name] = answer[name] + value if isinstance(value, list) else value
        return answer

    def poll(self, route: str, **arguments: Any) -> Any:
        """Asks after a job or a run, and outlasts a few failures of the asking itself."""
        for _ in range(_POLL_FAILURES - 1):
            try:
                return _json(self._request("POST", route, json=arguments))
            except CommandError as error:
                # The work's own error carries its id.
                passing = error.code in ("no_server", "registry_unavailable", "rate_limited")
                if error.body.keys() & {"jobId", "runId"} or not passing:
                    raise
                time.sleep(_POLL_PAUSE_SECONDS)
        return _json(self._request("POST", route, json=arguments))

    def health(self) -> Any:
        return _json(self._request("GET", "/health"))

    def knock(self, method: str, url: str) -> httpx2.Response:
        """Sends a request without the key, and returns the response whatever its status."""
        with self._reaching():
            return self._http.request(method, url)

    def download(self, uuid: str, revision: int) -> bytes:
        redirect = self._request("GET", f"/objects/{uuid}", params={"revision": revision})
        return self.fetch(redirect.headers["Location"]).content

    def fetch(self, link: str) -> httpx2.Response:
        """Follows a signed link. The key is not sent, since it leads to S3."""
        with self._reaching():
            response = self._http.get(link, follow_redirects=True)
        if response.is_error and link.startswith(f"{self.url}/files/") and not response.history:
            raise _error_in(response)
        if response.is_error:
            raise CommandError("registry_unavailable", f"S3 answered {response.status_code}.")
        return response

    def put(self, link: str, file: IO[bytes], progress: Progress = no_progress) -> None:
        size = file.seek(0, os.SEEK_END)
        file.seek(0)

        def chunks() -> Iterator[bytes]:
            while chunk := file.read(1 << 20):
                yield chunk
                progress("Uploading", file.tell(), size)

        with self._reaching():
            sent = self._http.put(link, content=chunks(), headers={"Content-Length": str(size)})
        if sent.is_error:
            message = f"S3 answered the upload with {sent.status_code}. Repeat the command."
            raise CommandError("registry_unavailable", message)

    def upload(self, action: str, archive: IO[bytes], progress: Progress, **options: Any) -> Any:
        """Uploads, commits and waits. Returns the job's report."""
        job = self.admin(action, size=archive.seek(0, os.SEEK_END), **options)
        self.put(job["uploadUrl"], archive, progress)
        return self.finish(self.admin("commit_job", jobId=job["jobId"]), progress)

    def run_job(self, action: str, progress: Progress = no_progress, **arguments: Any) -> Any:
        """Starts a job that has no upload, and waits. Returns the job's report."""
        return self.finish(self.admin(action, **arguments), progress)

    def finish(self, job: Any, progress: Progress = no_progress) -> Any:
        pause = 0.03
        while job["state"] != "done":
            progress("Storing", job["done"], job["total"])
            time.sleep(pause)
            pause = min(pause * 1.3, 1)
            job = self.poll("/admin/get_job", jobId=job["jobId"])
        return _json(self.fetch(job["reportUrl"]))


def pages(ask: Callable[..., Any], name: str, /, **arguments: Any) -> Iterator[Any]:
    """Yields each page of a `Client.tool` or `Client.admin` call, fetching it only when wanted."""
    while True:
        page = ask(name, **arguments)
        cursor = page.pop("nextCursor", None)
        yield page
        if not cursor:
            return
        arguments["cursor"] = cursor


def _not_skillkeep(response: httpx2.Response) -> CommandError:
    message = f"The answer (status {response.status_code}) is not Skillkeep's. Check SKILLKEEP_URL."
    return CommandError("no_server", message)


def with_advice(found: dict[str, Any]) -> dict[str, Any]:
    """Words the hint of an error, or of a problem in a report, for the command line."""
    has_hint = found.keys() >= {"message", "hint"}
    return found | {"message": hints.worded(found, "command_line")} if has_hint else found


def _json(response: httpx2.Response) -> Any:
    try:
        return response.json(object_hook=with_advice)
    except ValueError:
        raise _not_skillkeep(response) from None


def _error_in(response: httpx2.Response) -> CommandError:
    match body := _json(response):
        case {"error": str(code), "message": str(message)}:
            return CommandError(code, message, **body)
        case {"error": str(code)}:  # As OAuth has it.
            return CommandError(code, str(body.get("error_description", code)))
        case {"message": str()} if response.status_code in _GATEWAY_ERRORS:
            return CommandError(*_GATEWAY_ERRORS[response.status_code])
    return _not_skillkeep(response)
