"""The user's state folder: the dev server's key, where it is running, and what `sync` has seen."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any


def _folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "skillkeep"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a temporary folder outside the system's, where others could leave a skillkeep.toml."""
    _folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_folder()) as name:
        yield Path(name)


def write_privately(path: Path, text: str) -> None:
    """Writes a file atomically, and readable only by the user."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(text)
    os.replace(file.name, path)


def make_private_folder(folder: Path) -> None:
    """Makes a folder. If it is new or empty, other users, git and a publish are kept out."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        folder.chmod(0o700)
        write_privately(folder / ".gitignore", "*\n")


def saved_key() -> str:
    path = _folder() / "key"
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""


def save_key(key: str) -> None:
    write_privately(_folder() / "key", key)


def _announcement(pid: int) -> Path:
    return _folder() / "servers" / f"{pid}.json"


def announce(ready: dict[str, Any], *, is_kept: bool, **folders: Path | None) -> None:
    """Records a running server for other commands: its ready file's facts, and its folders."""
    served = {kind: str(path.resolve()) for kind, path in folders.items() if path}
    facts = {**ready, "isKept": is_kept, "folders": served}
    write_privately(_announcement(os.getpid()), json.dumps(facts))


def withdraw() -> None:
    _announcement(os.getpid()).unlink(missing_ok=True)


def served_folders(url: str) -> dict[str, Path]:
    """Returns the `skills` and `data` folders of the user's dev server at that URL, if any."""
    folders = (running_server(url) or {}).get("folders", {})
    return {kind: Path(path) for kind, path in folders.items()}


def running_server(url: str) -> dict[str, Any] | None:
    """Returns the announcement of the dev server at that URL or, with no URL, of the newest."""
    paths = sorted(_announcement(0).parent.glob("*.json"), key=os.path.getmtime, reverse=True)
    running = (json.loads(path.read_bytes()) for path in paths if _is_alive(int(path.stem)))
    wanted = url.replace("//localhost", "//127.0.0.1")
    return next((server for server in running if wanted in ("", server["url"])), None)


def _is_alive(pid: int) -> bool:
    try:
        # On Windows, any signal would end the process.
        if os.name == "posix":
            os.kill(pid, 0)
    except OSError:
        return False
    return True


class SyncMemory:
    """What `sync` last saw of a server and of a folder. It is no part of a shared lock file."""

    def __init__(self, url: str, folder: Path) -> None:
        name = sha256(os.fsencode(f"{url} {folder.resolve()}")).hexdigest()[:32]
        self._file = _folder() / "synced" / name

    def stamp_if(self, looks: str) -> str:
        """Returns the server's stamp, if the folder still has the looks that it had then."""
        kept = self._file.read_text(encoding="utf-8") if self._file.exists() else ""
        stamp, _, its_looks = kept.partition(" ")
        return stamp if its_looks == looks else ""

    def keep(self, stamp: str, looks: str) -> None:
        write_privately(self._file, f"{stamp} {looks}")
