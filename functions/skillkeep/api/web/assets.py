"""The style sheet, scripts and icon. Their URLs hold a digest of them all, for caching."""

from functools import cache
from hashlib import sha256
from pathlib import Path

from skillkeep.calls.http import Response
from skillkeep.errors import not_found

PREFIX = "/console/static/"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def _files() -> dict[str, str]:
    found = sorted(Path(__file__).with_name("static").iterdir())
    return {path.name: path.read_text("utf-8") for path in found if path.suffix in _TYPES}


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
