"""Small JSON documents from other servers. Redirects are never followed."""

import json
from typing import Any

import urllib3
from urllib3.util import parse_url

from skillkeep import addresses, limits
from skillkeep.threads import within

_SECONDS = 5
_BYTES = 256 * limits.KIB


class FetchError(Exception):
    """Its message goes on from the URL, and quotes nothing that the server sent."""


def json_at(
    url: str,
    *,
    only_public: bool = False,
    headers: dict[str, str] | None = None,
    body: str | None = None,
) -> dict[str, Any]:
    """With a body, it posts."""
    try:
        found = json.loads(within(_SECONDS, lambda: _read(url, only_public, headers or {}, body)))
    except addresses.NotPublicError:
        raise FetchError("is not on the public internet") from None
    except (OSError, urllib3.exceptions.HTTPError):
        raise FetchError("could not be reached") from None
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise FetchError("did not answer with a JSON object")
    return found


def _read(url: str, only_public: bool, headers: dict[str, str], body: str | None) -> bytes:
    parts = parse_url(url)
    host = (parts.host or "").strip("[]")
    address = addresses.resolve_public(host)[0] if only_public else host
    pool = (
        urllib3.HTTPSConnectionPool(address, parts.port, server_hostname=host)
        if parts.scheme == "https"
        else urllib3.HTTPConnectionPool(address, parts.port)
    )
    with pool:
        answer = pool.urlopen(
            "GET" if body is None else "POST",
            parts.request_uri,
            body,
            {"Host": parts.netloc or "", "Accept": "application/json", **headers},
            retries=False,
            redirect=False,
            timeout=_SECONDS,
            preload_content=False,
        )
        with answer:
            if answer.status != 200:
                raise FetchError(f"answered with the status {answer.status}")
            data = answer.read(_BYTES + 1)
    if len(data) > _BYTES:
        raise FetchError("answered with too much")
    return data
