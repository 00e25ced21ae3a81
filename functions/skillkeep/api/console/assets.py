"""The style sheet, script and icon. Their URLs hold a digest of them all, for caching.

Each request takes a Lambda, of which a new account may run only ten at once. So the style sheet
and the script are each joined from their parts. The script's parts share one scope.
"""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from skillkeep.calls.http import Response
from skillkeep.errors import not_found

PREFIX = "/console/static/"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PARTS = {
    "console.css": ("base.css", "layout.css", "forms.css", "content.css"),
    "console.js": (
        "server.js",
        "forms.js",
        "zip.js",
        "upload.js",
        "sharing.js",
        "console.js",
        "draft.js",
        "run.js",
    ),
    "icon.svg": ("icon.svg",),
}


def _read(part: str) -> str:
    return (Path(__file__).with_name("static") / part).read_text("utf-8")


INLINE_SCRIPT = _read("retry.js")
# As a content security policy names it.
INLINE_SCRIPT_HASH = f"'sha256-{b64encode(sha256(INLINE_SCRIPT.encode()).digest()).decode()}'"


@cache
def _files() -> dict[str, str]:
    return {name: "\n".join(map(_read, parts)) for name, parts in _PARTS.items()}


@cache
def _folder() -> str:
    return PREFIX + sha256("".join(_files().values()).encode()).hexdigest()[:12]


def url(name: str) -> str:
    return f"{_folder()}/{name}"


def serve(path: str) -> Response:
    folder, _, name = path.rpartition("/")
    if name not in _files():
        raise not_found()
    # During a deployment, a page may ask for another release's files.
    caching = "public, max-age=31536000, immutable" if folder == _folder() else "no-store"
    content_type = f"{_TYPES[Path(name).suffix]}; charset=utf-8"
    return Response(200, _files()[name], content_type, {"Cache-Control": caching})
