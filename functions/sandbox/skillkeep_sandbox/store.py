"""The files that this environment holds between calls, by their SHA-256 digests.

It is only a cache: Lambda may give the next call another environment, and the worker then sends
the files again.
"""

import base64
import hashlib
import shutil
import tarfile
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any


def path_of(digest: str) -> Path:
    (folder := Path(tempfile.gettempdir(), "store")).mkdir(exist_ok=True)
    return folder / digest


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def lacking(digests: Iterable[str]) -> list[str]:
    return sorted({digest for digest in digests if not path_of(digest).exists()})


def keep_only(digests: Collection[str]) -> None:
    for path in path_of("").iterdir():
        if path.name in digests:
            continue
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def put(piece: dict[str, Any]) -> None:
    """Adds a piece of a file. A file whose pieces do not give its digest stays lacking."""
    part = path_of(f"{piece['digest']}.part")
    with part.open("ab" if piece["offset"] else "wb") as file:
        file.write(base64.b64decode(piece["data"]))
    if piece["isLast"] and digest_of(part) == piece["digest"]:
        part.rename(path_of(piece["digest"]))


def get(digest: str, offset: int, length: int) -> str:
    with path_of(digest).open("rb") as file:
        file.seek(offset)
        return base64.b64encode(file.read(length)).decode()


def unpacked(digest: str) -> Path:
    """Returns an archive as a folder, which takes its place in the store."""
    if (path := path_of(digest)).is_file():
        folder = path_of(f"{digest}.unpacking")
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
        path.unlink()
        folder.rename(path)
    return path
