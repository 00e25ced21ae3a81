"""Where a skill's libraries come from."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from skillkeep import settings

_SECTIONS = ("global", "install", ":env:")
# Some indexes take their token as a part of the path.
_PLAIN_PATH = re.compile(r"(/[a-z+_.-]{0,15}\d?)*")


def variables(*, for_the_operator: bool) -> dict[str, str]:
    """Returns uv's environment variables for the index. Only the operator may use a private one."""

    def usable(urls: str) -> list[str]:
        return [url for url in urls.split() if for_the_operator or _is_public(url)]

    if chosen := usable(settings.package_index()):
        return {"UV_DEFAULT_INDEX": chosen[0]}
    pips = _settings_of_pip()
    found = {
        "UV_DEFAULT_INDEX": " ".join(usable(pips.get("index-url", ""))),
        "UV_INDEX": " ".join(usable(pips.get("extra-index-url", ""))),
        # pip skips a folder that is not there, and uv does not.
        "UV_FIND_LINKS": ",".join(
            one for one in usable(pips.get("find-links", "")) if "://" in one or Path(one).exists()
        ),
        "UV_INDEX_STRATEGY": "unsafe-best-match",  # As pip chooses among several.
        "UV_INSECURE_HOST": " ".join(pips.get("trusted-host", "").split()),
        "UV_OFFLINE": "1" * (pips.get("no-index", "").lower() in ("1", "true", "yes", "on")),
        "UV_HTTP_TIMEOUT": pips.get("timeout", pips.get("default-timeout", "")).partition(".")[0],
        "SSL_CERT_FILE": pips.get("cert", ""),
        "ALL_PROXY": pips.get("proxy", ""),
        "NETRC": os.environ.get("NETRC", os.path.expanduser("~/.netrc")) * for_the_operator,
    }
    return {name: value for name, value in found.items() if value}


def _is_public(url: str) -> bool:
    parts = urlsplit(url)
    has_secret = "@" in parts.netloc or parts.query or not _PLAIN_PATH.fullmatch(parts.path)
    return parts.scheme in ("http", "https") and not has_secret


def _settings_of_pip() -> dict[str, str]:
    """Asks pip, since uv reads none of its settings. On Lambda there are none."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    listed = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    lines = [line.partition("=") for line in listed.splitlines()]
    return {
        key.removeprefix(f"{section}."): ast.literal_eval(value)
        for section in _SECTIONS
        for key, _, value in lines
        if key.startswith(f"{section}.")
    }
