"""Writes the chosen skills, and records them in the lock file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillkeep.text.paths import SKILL_FILE
from skillkeep_cli import disk
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.pulling import folder as folders
from skillkeep_cli.pulling.choosing import Choice
from skillkeep_cli.pulling.lock import Lock, Pulled, other_name_in


@dataclass
class Puller:
    client: Client
    to: Path
    lock: Lock
    update: bool
    force: bool

    def pull(self, choice: Choice) -> Iterator[dict[str, Any]]:
        """Pulls the skills and reports on each. One that cannot be written stops no other."""
        before = self.lock.model_copy(deep=True)
        try:
            for name, known in before.skills.items():
                is_suspended = self.update and known.uuid in choice.suspended
                if is_suspended and not known.withdrawn:
                    yield self._withdraw(name)
                if name in choice.removed and is_suspended:
                    del self.lock.skills[name]
                elif name in choice.removed:
                    yield self._remove(name)
            for name, skill in choice.skills.items():
                folder = disk.inside(self.to, name)
                try:
                    outcome = self._write(
                        folder, skill, name in choice.named, name in choice.linked
                    )
                except (CommandError, OSError) as error:
                    code = error.code if isinstance(error, CommandError) else "file_error"
                    outcome = {"status": "refused", "error": code, "message": str(error)}
                yield {
                    "name": name,
                    "revision": skill["revision"],
                    "folder": str(folder),
                    **outcome,
                }
            self.lock.collections = sorted({*self.lock.collections, *choice.collections})
        finally:
            if self.lock != before:
                self.lock.save(self.to)

    def _write(self, folder: Path, skill: Any, is_named: bool, is_linked: bool) -> dict[str, Any]:
        known, exists = self.lock.skills.get(folder.name), os.path.lexists(folder)
        is_ours = known is not None and known.uuid == skill["uuid"]
        # --force is for what was asked for, not for a folder that a link happens to name.
        force = self.force and (is_named or (self.update and is_ours))
        # `pull a` and then `pull b` must work, though the first has brought b along.
        update = self.update or bool(is_named and is_ours and known and known.linked)
        is_back = bool(is_ours and known and known.withdrawn and self.update)
        if not (is_named or force or is_back):
            if exists and not is_ours:
                advice = f"To merge the two, run `skillkeep pull {skill['path']} --update`."
                return {"status": "kept", "message": f"That folder is not this skill. {advice}"}
            if is_ours and not (exists and update):
                return {"status": "kept"}
        if exists and not (force or (update and (is_ours or known is None))):
            advice = "--update to keep your edits, or " if is_ours or known is None else ""
            raise CommandError(
                "conflict", f"{folder} exists. Pass {advice}--force to replace its files."
            )
        if exists and not (force if folder.is_symlink() else folder.is_dir()):
            raise CommandError("conflict", f"{folder} is a link or a file. Move it away.")
        pulled = Pulled.of(skill)
        pulled.written_name = known.written_name if known else ""
        pulled.linked = known.linked if known else is_linked
        pulled.synced = bool(known and known.synced)
        status = "unchanged"
        if force or not exists or known != pulled:

            def download(file: dict[str, Any]) -> bytes:
                data = self.client.download(file["uuid"], skill["revision"])
                if file["path"] == SKILL_FILE:
                    pulled.written_name = other_name_in(data, folder.name)
                return disk.verified(data, file["sha256"], file["path"])

            base = known.files if known and exists else {}
            folders.update(folder, base, skill, download, force=force)
            status = "updated" if exists else "pulled"
        pulled.linked &= not is_named
        self.lock.skills[folder.name] = pulled
        if unmerged := folders.unmerged(folder):
            return {"status": "conflict", "error": "conflict", "message": merge_advice(unmerged)}
        return {"status": status}

    def _withdraw(self, name: str) -> dict[str, Any]:
        """Takes a suspended skill away, even if it is edited, so that no agent follows it."""
        folder, known = self.to / name, self.lock.skills[name]
        message = "It is suspended."
        if os.path.lexists(folder):
            known.withdrawn = True
            aside = folders.take_away(folder, known.files)
            if aside:
                message += f" Your edited copy is in {aside}."
        report = {"name": name, "revision": known.revision, "folder": str(folder)}
        return {**report, "status": "removed", "message": message}

    def _remove(self, name: str) -> dict[str, Any]:
        folder, known = disk.inside(self.to, name), self.lock.skills[name]
        edited = (
            disk.digest_of(disk.inside(folder, path)) not in (None, digest)
            for path, digest in known.files.items()
        )
        report = {"name": name, "revision": known.revision, "folder": str(folder)}
        if folder.is_symlink() or any(edited):
            return {**report, "status": "kept", "message": "It was removed there, but edited here."}
        folders.update(folder, known.files, {"files": []}, lambda _file: b"", force=False)
        del self.lock.skills[name]
        return {**report, "status": "removed"}


def merge_advice(copies: list[Path]) -> str:
    return (
        "You and someone else changed the same files. Merge their version into yours, then delete "
        f"it: {', '.join(map(str, copies))}"
    )
