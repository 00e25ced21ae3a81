"""Keeps the local stack in step with the folders that it serves."""

import hashlib
import threading
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

import watchfiles

from skillkeep.skills.clutter import is_clutter
from skillkeep.skills.names import to_name
from skillkeep_cli import output, publish_report
from skillkeep_cli.client import Client, CommandError, no_progress
from skillkeep_cli.commands import data
from skillkeep_cli.local.state_file import StateFile
from skillkeep_cli.packing import data_archive, skills_archive
from skillkeep_cli.source import Source


@dataclass
class _Load:
    """A folder's last load. It is a note in the state file, so its fields are a stored format."""

    digest: str = ""
    # The names of its skills, or the paths of its documents.
    present: list[str] = field(default_factory=list)
    has_scripts: bool = False


class Folders:
    """It removes only what it loaded itself, not what someone published to the running stack."""

    def __init__(
        self, client: Client, skills: Path | None, documents: Path | None, mode: str | None
    ) -> None:
        self._client = client
        self._mode = mode
        self._loaders: list[tuple[Path, Callable[[Path], None]]] = [
            (path.resolve(), load)
            for path, load in ((skills, self._load_skills), (documents, self._load_documents))
            if path
        ]
        self._roots = {"skills": skills, "documents": documents}
        self._last = {kind: _Load() for kind in self._roots}
        self._state: StateFile | None = None
        self._notes: dict[str, str] = {}
        self._loading = threading.Lock()

    @property
    def have_scripts(self) -> bool:
        return self._last["skills"].has_scripts

    def remember_in(self, state: StateFile, org_identity: str) -> None:
        """So a restart undoes no rollback or removal, and notices what left a folder meanwhile."""
        self._state = state
        for kind, root in self._roots.items():
            if root:
                self._notes[kind] = f"{kind} {org_identity} {root.resolve().as_uri()}"
                self._last[kind] = _Load(**state.note(self._notes[kind]) or {})

    def _finished(self, kind: str, present: set[str], *, has_scripts: bool = False) -> None:
        last = self._last[kind]
        last.present, last.has_scripts = sorted(present), has_scripts
        if self._state:
            self._state.save_note(self._notes[kind], asdict(last))

    def load(self, changed: list[Path] | None = None) -> None:
        with self._loading:
            for root, load in self._loaders:
                if changed is None or any(path.is_relative_to(root) for path in changed):
                    try:
                        load(root)
                    except (CommandError, OSError, zipfile.BadZipFile) as error:
                        output.note(f"Could not load {root}: {error}")

    def watch(self, stop: threading.Event) -> threading.Thread:
        def is_relevant(_change: watchfiles.Change, path: str) -> bool:
            roots = (root for root, _ in self._loaders if Path(path).is_relative_to(root))
            return any(not is_clutter(Path(path).relative_to(root).as_posix()) for root in roots)

        def follow() -> None:
            if roots := [root for root, _ in self._loaders]:
                for changes in watchfiles.watch(*roots, watch_filter=is_relevant, stop_event=stop):
                    self.load([Path(path) for _, path in changes])

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        return thread

    def _names_if_changed(
        self, kind: str, archive: IO[bytes], options: object = None
    ) -> list[str] | None:
        """Otherwise a log file in the folder would set off one load after another."""
        archive.seek(0)
        digest = hashlib.sha256(archive.read() + repr(options).encode()).hexdigest()
        if self._last[kind].digest == digest:
            return None
        self._last[kind].digest = digest
        return zipfile.ZipFile(archive).namelist()

    def _load_skills(self, root: Path) -> None:
        report: dict[str, Any] = {"skills": []}
        options = Source(root).with_settings({"mode": self._mode, "sourceName": root.stem})
        with skills_archive(root) as archive:
            if (names := self._names_if_changed("skills", archive, options)) is None:
                return
            if names:
                report = self._client.upload("start_publish", archive, no_progress, **options)
                output.note("\n".join(publish_report.report_lines(report, only_notable=True)))
            else:
                output.note(f"There is no SKILL.md in {root} yet.")
        before = set(self._last["skills"].present)
        present: set[str] = set()
        for skill in report["skills"]:
            # A skill that has just been broken keeps its last good revision.
            known_as = {skill["name"], to_name(skill["source"].rpartition("/")[2])}
            present |= known_as & before if skill["status"] == "refused" else {skill["name"]}
        for name in before - present:
            with suppress(CommandError):
                self._client.admin("remove_skill", skill=name)
        has_scripts = any("scripts" in skill for skill in report["skills"])
        self._finished("skills", present, has_scripts=has_scripts)

    def _load_documents(self, root: Path) -> None:
        report: dict[str, Any] = {"documents": []}
        with data_archive(root) as archive:
            if (names := self._names_if_changed("documents", archive)) is None:
                return
            if names:
                report = self._client.upload("start_put_data", archive, no_progress, path="/data")
                output.note("\n".join(data.report_lines(report, only_notable=True)))
        present = {document["path"] for document in report["documents"]}
        for path in set(self._last["documents"].present) - present:
            with suppress(CommandError):
                self._client.finish(self._client.admin("remove_data", path=path))
        self._finished("documents", present)
