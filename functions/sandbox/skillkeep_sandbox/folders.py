"""Lays a call's files out, and finds what the script did to them.

Files are moved out of the store and back, so one that does not change is never read or copied.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from skillkeep_sandbox import store

WORK_BYTES = 256 * 1024 * 1024
WORK_FILES = 2_000
_MOST_ENTRIES = 10_000


class TooMuchError(Exception):
    pass


class Folders:
    def __init__(self, top: Path, skill: Mapping[str, str], work: Mapping[str, str]) -> None:
        self.skill, self.work = top / "skill", top / "work"
        self._work_names = work.keys()
        self._digests = {self.skill / name: digest for name, digest in skill.items()}
        self._digests |= {self.work / name: digest for name, digest in work.items()}
        self.skill.mkdir()
        self.work.mkdir()
        # In the past, since a write within one tick of the clock would leave the time as it is.
        earlier = time.time() - 2
        first_places: dict[str, Path] = {}
        for path, digest in self._digests.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if (first := first_places.setdefault(digest, path)) is path:
                store.path_of(digest).rename(path)
            else:
                shutil.copyfile(first, path)
            path.chmod(0o644)
            os.utime(path, (earlier, earlier))
        self._read_only = [self.skill, *self.skill.rglob("*")]
        for path in self._read_only:
            path.chmod(0o555)
        self._stamps = {path: _stamp(path) for path in self._digests}

    def take_changes(self) -> dict[str, Any]:
        """Moves the work folder's new content to the store, and describes it."""
        sizes: dict[Path, int] = {}
        left_out: list[str] = []
        for path, facts in _entries(self.work):
            if stat.S_ISREG(facts.st_mode) and facts.st_nlink == 1 and os.access(path, os.R_OK):
                sizes[path] = facts.st_size
            else:
                left_out.append(self._name_of(path))
        if len(sizes) > WORK_FILES or sum(sizes.values()) > WORK_BYTES:
            raise TooMuchError
        changed = {}
        for path, size in sizes.items():
            if self._is_untouched(path):
                continue
            if (digest := store.digest_of(path)) != self._digests.get(path):
                changed[self._name_of(path)] = {"digest": digest, "size": size}
            path.parent.chmod(0o755)
            path.rename(store.path_of(digest))
        # A file that has become a link, or lies behind one, stays as it was.
        lost = self._work_names - set(map(self._name_of, sizes))
        behind = tuple(f"{name}/" if name != "." else "" for name in left_out)
        return {
            "changed": changed,
            "removed": sorted(name for name in lost if not f"{name}/".startswith(behind)),
            "leftOut": left_out[:WORK_FILES],
        }

    def put_back(self) -> None:
        """Returns the untouched files to the store. The worker sends any other again."""
        untouched = list(filter(self._is_untouched, self._digests))
        for path in self._read_only:
            with suppress(OSError):
                path.chmod(0o755)
        for path in untouched:
            with suppress(OSError):
                path.rename(store.path_of(self._digests[path]))

    def _is_untouched(self, path: Path) -> bool:
        return path in self._stamps and self._stamps[path] == _stamp(path)

    def _name_of(self, path: Path) -> str:
        return os.fsencode(path.relative_to(self.work)).decode(errors="replace")


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        facts = path.lstat()
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _entries(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yields all entries but the folders that can be entered. It follows no link."""
    waiting, seen = [folder] if os.path.lexists(folder) else [], 0
    while waiting:
        path = waiting.pop()
        if (seen := seen + 1) > _MOST_ENTRIES:
            raise TooMuchError
        try:
            facts = path.lstat()
        except OSError:  # Its path is too long.
            raise TooMuchError from None
        if stat.S_ISDIR(facts.st_mode) and os.access(path, os.R_OK | os.X_OK):
            waiting += sorted(path.iterdir(), reverse=True)
        else:
            yield path, facts
