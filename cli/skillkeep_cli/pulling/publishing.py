"""What a publish from a pulled folder reads from its lock files, and writes to them."""

from pathlib import Path
from typing import Any

from skillkeep.text.paths import SKILL_FILE
from skillkeep_cli.publishing.source import Source
from skillkeep_cli.pulling.folder import taken_over, unmerged
from skillkeep_cli.pulling.lock import LOCK_FILE, Lock, Pulled, other_name_in
from skillkeep_cli.pulling.puller import merge_advice


class PulledFolders:
    def __init__(self, source: Source) -> None:
        self._source, self._root = source, source.root
        above = [] if source.is_archive else [source.root.parent / LOCK_FILE]
        found = filter(Path.is_file, (*above, *source.find(LOCK_FILE)))
        self._locks = {path.parent: Lock.read(path.parent) for path in found}
        self._skills = {
            folder / name: one
            for folder, lock in self._locks.items()
            for name, one in lock.skills.items()
            if (folder / name).is_relative_to(self._root)
        }

    def renamed(self) -> dict[str, str]:
        """Returns the renames to repeat. Under its SKILL.md's name, one would replace another."""
        return {
            self._source.relative(folder): folder.name
            for folder, one in self._skills.items()
            if one.written_name and one.written_name == _other_name_of(folder)
        }

    def as_options(self, *, force: bool) -> dict[str, Any]:
        if not self._locks:
            return {}
        skills = {
            one.uuid: {
                "revision": one.revision,
                "publishedAt": one.published_at,
                "withdrawn": one.withdrawn,
            }
            for one in self._skills.values()
        }
        collections = [path for lock in self._locks.values() for path in lock.collections]
        unready = {f.name: merge_advice(copies) for f in self._skills if (copies := unmerged(f))}
        return {
            "pulled": {"skills": skills, "collections": collections, "force": force},
            "refuse": {} if force else unready,
        }

    def record(self, skills: list[dict[str, Any]], stored: dict[str, Any]) -> None:
        """Records what was published, which the next publish and the next update start from."""
        accepted = {self._root / one["source"]: one["name"] for one in skills if one["revision"]}
        for parent in self._locks:
            with taken_over(parent):
                lock, before = Lock.read(parent), Lock.read(parent)
                for folder, name in accepted.items():
                    if folder == parent / name and stored.get(name):
                        _record(lock, folder, Pulled.of(stored[name]))
                if lock != before:
                    lock.save(parent)


def _record(lock: Lock, folder: Path, published: Pulled) -> None:
    known = lock.skills.get(folder.name)
    # A copy in another library or organisation does not change what the folder follows.
    if known.uuid == published.uuid if known else lock.collections:
        published.written_name = _other_name_of(folder)
        published.synced = bool(known and known.synced)
        lock.skills[folder.name] = published


def _other_name_of(folder: Path) -> str:
    path = folder / SKILL_FILE
    return other_name_in(path.read_bytes(), folder.name) if path.is_file() else ""
