"""Makes a folder of skills follow the server. Its lock file says which skills `sync` wrote."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from skillkeep.skills import hosts
from skillkeep.text.paths import SKILL_FILE
from skillkeep_cli import disk, state
from skillkeep_cli.client import Client, CommandError, pages
from skillkeep_cli.pulling import folder as folders
from skillkeep_cli.pulling.lock import LOCK_FILE, Lock, Pulled, other_name_in
from skillkeep_cli.pulling.puller import merge_advice

Outcome = dict[str, Any]
# After these errors, nothing else would work.
FATAL = ("no_server", "unauthorized")
_WITHOUT_THE_TOOL = (
    "\nIf you lack that tool, run `skillkeep run {name} REQUEST --save .` instead.\n"
)
# Codex ignores `disable-model-invocation`, and reads this.
_MANUAL_FOR_CODEX = {"agents/openai.yaml": b"policy:\n  allow_implicit_invocation: false\n"}
_KEPT = {"status": "kept", "message": "`sync` did not write it, and leaves it alone."}
_REMOVED = {"status": "removed"}


class Offer:
    """What the server has for the key. Each answer serves all the folders."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._stamp = ""
        self._skills: dict[str, Any] | None = None
        self._files: dict[tuple[str, int], Any] = {}

    def stamp(self, known: str) -> str:
        """Returns the server's stamp. The skills come too, unless that is the known one."""
        if not self._stamp:
            self._list(known)
        return self._stamp

    @cached_property
    def skills(self) -> dict[str, Any]:
        if self._skills is None:
            self._list("")
        return self._skills or {}

    def _list(self, since: str) -> None:
        first, *later = pages(self.client.admin, "list_to_sync", since=since or None)
        # The first page's, so that a change between pages is met again next time.
        self._stamp = first["stamp"]
        if self._stamp != since:
            self._skills = {one["name"]: one for page in (first, *later) for one in page["skills"]}

    def files_of(self, listed: Any, revision: int) -> tuple[Any, folders.Download]:
        """Returns a skill as `skill_files` gives it, and what gets each of its files."""
        if listed["mode"] == "server":
            return _stub(listed)
        if (key := (listed["uuid"], revision)) not in self._files:
            self._files[key] = self.client.admin("skill_files", skill=key[0], revision=revision)
        return self._files[key], partial(self._download, revision)

    def _download(self, revision: int, file: dict[str, Any]) -> bytes:
        data = self.client.download(file["uuid"], revision)
        return disk.verified(data, file["sha256"], file["path"])


def _stub(listed: Any) -> tuple[Any, folders.Download]:
    text = hosts.pointer(listed)[1] + _WITHOUT_THE_TOOL.format(name=listed["name"])
    contents = {SKILL_FILE: text.encode()}
    contents |= _MANUAL_FOR_CODEX if listed.get("disableModelInvocation") else {}
    files = [
        {"path": path, "sha256": sha256(data).hexdigest(), "executable": False}
        for path, data in contents.items()
    ]
    return {**listed, "files": files}, lambda file: contents[file["path"]]


def sync(offer: Offer, to: Path, *, is_locked: bool) -> list[Outcome]:
    """Brings the folder up to date, or with `is_locked` to its lock file. Reports each change."""
    if is_locked and not (to / LOCK_FILE).exists():
        raise CommandError("file_error", f"--locked needs {to / LOCK_FILE}, which `sync` writes.")
    to.mkdir(parents=True, exist_ok=True)
    with folders.taken_over(to):
        if is_locked:
            return list(_Folder(offer, to).as_locked())
        memory = state.SyncMemory(offer.client.url, to)
        known = memory.stamp_if(_looks_of(to))
        if (stamp := offer.stamp(known)) == known:
            return []
        outcomes = list(_Folder(offer, to).as_offered())
        if not any("error" in one for one in outcomes):
            memory.keep(stamp, _looks_of(to))
        return outcomes


def _looks_of(folder: Path) -> str:
    """Returns a value that changes with the lock file, and when a skill's folder comes or goes."""
    return sha256(
        repr((disk.digest_of(folder / LOCK_FILE), sorted(os.listdir(folder)))).encode()
    ).hexdigest()


class _Folder:
    def __init__(self, offer: Offer, to: Path) -> None:
        self._offer = offer
        self._to = to
        self._lock = Lock.read(to)
        self._ours = {name: one for name, one in self._lock.skills.items() if one.synced}

    def as_offered(self) -> Iterator[Outcome]:
        offered, skills = self._offer.skills, self._lock.skills
        others = (name for name in offered if name not in self._ours)
        new = [n for n in others if n not in skills and not os.path.lexists(self._to / n)]
        # Claimed first, or a skill that was written just before a kill would pass for the user's.
        skills |= {name: _claim(offered[name]) for name in new}
        if new:
            self._lock.save(self._to)
        before = self._lock.model_copy(deep=True)
        try:
            for name in self._ours.keys() - offered.keys():
                yield from self._trying(name, self._remove)
            for name in offered:
                yield from self._trying(name, self._update)
        finally:
            for name in new:
                if not os.path.lexists(self._to / name):
                    del self._lock.skills[name]
            if self._lock != before:
                self._lock.save(self._to)

    def as_locked(self) -> Iterator[Outcome]:
        for name in self._ours:
            yield from self._trying(name, self._restore)

    def _trying(self, name: str, change: Callable[[Path], Outcome | None]) -> Iterator[Outcome]:
        """One skill that cannot be written stops no other."""
        try:
            outcome = change(disk.inside(self._to, name))
        except (CommandError, OSError) as error:
            code = error.code if isinstance(error, CommandError) else "file_error"
            if code in FATAL:
                raise
            outcome = {"status": "refused", "error": code, "message": str(error)}
        if outcome:
            yield {"name": name, "folder": str(self._to / name), **outcome}

    def _remove(self, folder: Path) -> Outcome:
        known = self._ours[folder.name]
        outcome = _KEPT if _is_replaced(folder) else _REMOVED | _set_aside(folder, known)
        del self._lock.skills[folder.name]
        return outcome

    def _update(self, folder: Path) -> Outcome | None:
        listed, known = self._offer.skills[folder.name], self._lock.skills.get(folder.name)
        if not (known and known.synced) or _is_replaced(folder):
            return _KEPT
        is_stub, exists = listed["mode"] == "server", folder.exists()
        is_same = (known.uuid, known.stub) == (listed["uuid"], is_stub)
        outcome: Outcome = {}
        if not (exists and is_same and known.published_at == listed["publishedAt"]):
            skill, download = self._offer.files_of(listed, listed["revision"])
            # Edits to another skill of the name, or to one that is now sealed, do not carry over.
            outcome = {} if is_same else _set_aside(folder, known)
            base = known.files if folder.exists() else {}
            folders.update(folder, base, skill, download, force=False)
            self._lock.skills[folder.name] = entry = Pulled.of(skill)
            entry.synced, entry.stub = True, is_stub
            if not is_stub and (folder / SKILL_FILE).is_file():
                entry.written_name = other_name_in((folder / SKILL_FILE).read_bytes(), folder.name)
            if not exists or entry.files != known.files:
                outcome |= {"status": "updated" if exists else "added", "revision": entry.revision}
        if unmerged := folders.unmerged(folder):
            return {"status": "conflict", "error": "conflict", "message": merge_advice(unmerged)}
        return outcome

    def _restore(self, folder: Path) -> Outcome | None:
        known, listed = self._ours[folder.name], self._offer.skills.get(folder.name)
        if _is_replaced(folder):
            return _KEPT
        if not known.revision:
            message = "The `sync` that wrote the lock file was cut off. Run it without --locked."
            raise CommandError("conflict", message)
        if not listed or (listed["uuid"], listed["mode"] == "server") != (known.uuid, known.stub):
            remark = _set_aside(folder, known).get("message", "")
            message = f"{folder.name} is no longer offered as it was locked. {remark}".strip()
            return {"status": "removed", "error": "unknown_skill", "message": message}
        if all(disk.digest_of(disk.inside(folder, p)) == d for p, d in known.files.items()):
            return None
        skill, download = self._offer.files_of(listed, known.revision)
        # A server skill always runs as the server has it, so its stub follows that.
        if not known.stub and Pulled.of(skill).files != known.files:
            message = f"Revision {known.revision} of {folder.name} is not what the lock file says."
            raise CommandError("conflict", message)
        remark = _set_aside(folder, Pulled.of(skill))
        folders.update(folder, {}, skill, download, force=False)
        return {"status": "added", "revision": skill["revision"], **remark}


def _is_replaced(folder: Path) -> bool:
    """Says whether the user has put a link or a file in a skill's place."""
    return folder.is_symlink() or folder.is_file()


def _claim(listed: Any) -> Pulled:
    is_stub = listed["mode"] == "server"
    place = {"path": listed["path"], "uuid": listed["uuid"]}
    return Pulled(**place, revision=0, published_at=0, synced=True, stub=is_stub)


def _set_aside(folder: Path, known: Pulled) -> Outcome:
    aside = folders.take_away(folder, known.files) if os.path.lexists(folder) else None
    return {"message": f"Your edited copy is in {aside}."} if aside else {}
