"""Keeps the dev server in step with the folders that it serves."""

import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import watchfiles

from skillkeep.errors import ApiError, ignoring
from skillkeep.skills.archive import Archive
from skillkeep.skills.clutter import is_clutter
from skillkeep.skills.names import to_name
from skillkeep.text import paths
from skillkeep_cli import output
from skillkeep_cli.client import Client, CommandError, no_progress
from skillkeep_cli.commands import data
from skillkeep_cli.dev_server.state_file import StateFile
from skillkeep_cli.publishing.packing import data_archive, skills_archive
from skillkeep_cli.publishing.report import report_lines
from skillkeep_cli.publishing.source import Source

# Any other failure ends the load, so the next one tries again.
_GONE = ("not_found", "unknown_skill")


@dataclass
class _Load:
    """A folder's last load. It is a note in the state file, so its fields are a stored format."""

    # Empty until the load has finished.
    digest: str = ""
    # The names of its skills, or the paths of its documents.
    present: list[str] = field(default_factory=list)
    has_scripts: bool = False
    # By path, the SHA-256 of each document that is known to have been stored.
    hashes: dict[str, str] = field(default_factory=dict)


class Folders:
    """Loads the served folders. It removes only what it loaded, not what someone published."""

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
        self._tried: dict[str, str] = {}

    @property
    def have_scripts(self) -> bool:
        return self._last["skills"].has_scripts

    def remember_in(self, state: StateFile, org_identity: str) -> None:
        """Keeps each folder's last load in the state file.

        So a restart undoes no rollback or removal, and notices what left a folder meanwhile.
        """
        self._state = state
        for kind, root in self._roots.items():
            if root:
                prefix = f"{kind} {org_identity} "
                self._notes[kind] = prefix + root.resolve().as_uri()
                _take_over_if_moved(state, prefix, root.resolve())
                self._last[kind] = _Load(**state.note(self._notes[kind]) or {})

    def _remember(self, kind: str, **changes: Any) -> None:
        self._last[kind] = replace(self._last[kind], **changes)
        if self._state:
            self._state.save_note(self._notes[kind], asdict(self._last[kind]))

    def load(self, changed: list[Path] | None = None) -> None:
        with self._loading:
            for root, load in self._loaders:
                if changed is None or any(path.is_relative_to(root) for path in changed):
                    try:
                        load(root)
                    except (ApiError, CommandError, OSError, zipfile.BadZipFile) as error:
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

    def _digest_if_changed(
        self, kind: str, archive: IO[bytes], options: object = None
    ) -> str | None:
        """Returns the digest if it is new. Else a log file there would set off endless loads."""
        archive.seek(0)
        digest = sha256(archive.read() + repr(options).encode()).hexdigest()
        is_known = digest in (self._last[kind].digest, self._tried.get(kind))
        self._tried[kind] = digest
        return None if is_known else digest

    def _load_skills(self, root: Path) -> None:
        options = Source(root).with_settings({"mode": self._mode, "sourceName": root.stem})
        before = set(self._last["skills"].present)
        with skills_archive(root) as archive:
            digest = self._digest_if_changed("skills", archive, options)
            if digest is None:
                return

            def publish(**more: Any) -> Any:
                return self._client.upload("start_publish", archive, no_progress, **options | more)

            skills = []
            if zipfile.ZipFile(archive).namelist():
                if self._state:
                    # Noted first, since the server may be killed with only some of them stored.
                    coming = _names_in(publish(dryRun=True)["skills"], before)
                    self._remember("skills", digest="", present=sorted(before | coming))
                report = publish()
                skills = report["skills"]
                output.note("\n".join(report_lines(report, only_notable=True)))
            else:
                output.note(f"There is no SKILL.md in {root} yet.")
        present = _names_in(skills, before)
        for name in before - present:
            with ignoring(*_GONE):
                self._client.admin("remove_skill", skill=name)
        has_scripts = any("scripts" in skill for skill in skills)
        self._remember("skills", digest=digest, present=sorted(present), has_scripts=has_scripts)

    def _load_documents(self, root: Path) -> None:
        """Sends only the files that have changed, so it undoes nobody's put over the others."""
        last = self._last["documents"]
        with data_archive(root) as packed:
            digest = self._digest_if_changed("documents", packed)
            if digest is None:
                return
            archive = Archive(packed)
            files = {f"/data/{name}": entry for name, entry in archive.files.items()}
            hashes = {path: sha256(archive.read(one)).hexdigest() for path, one in files.items()}
            # First, since a file may have become a folder, or a folder a file.
            self._remove_documents(set(last.present) - files.keys(), last.hashes)
            loaded = dict(hashes.items() & last.hashes.items())
            # Noted first, since the server may be killed with only some of them stored.
            self._remember("documents", digest="", present=sorted(files), hashes=loaded)
            changed = ((path, archive.read(files[path])) for path in files if path not in loaded)
            report = self._put(changed) if files.keys() - loaded.keys() else {"documents": []}
        report["problems"] = [problem.as_json() for problem in archive.problems]
        if report["documents"] or report["problems"]:
            output.note("\n".join(data.report_lines(report, only_notable=True)))
        refused = {one["path"] for one in report["documents"] if one["status"] == "refused"}
        stored = {path: hashes[path] for path in hashes if path not in refused}
        self._remember("documents", digest=digest, hashes=stored)

    def _put(self, files: Iterable[tuple[str, bytes]]) -> Any:
        with tempfile.TemporaryFile() as packed:
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
                for path, content in files:
                    # The server takes off the folder that holds everything, here `data`.
                    archive.writestr(path.removeprefix("/"), content)
            return self._client.upload("start_put_data", packed, no_progress, path="/data")

    def _remove_documents(self, gone: set[str], hashes: dict[str, str]) -> None:
        """Removes documents and the folders left empty. One that someone has put over stays."""
        if not gone:
            return
        listed = self._client.all_pages("list_documents", path="/data")["documents"]
        stored = {one["path"]: one["sha256"] for one in listed}
        ours = {path for path in gone & stored.keys() if hashes.get(path) in (None, stored[path])}
        staying = {one for path in stored.keys() - ours for one in (path, *paths.ancestors(path))}
        doomed = {one for path in gone for one in (path, *paths.ancestors(path)[:-1])} - staying
        for path in sorted(one for one in doomed if paths.parent(one) not in doomed):
            with ignoring(*_GONE):
                self._client.run_job("remove_data", path=path)


def _names_in(reported: list[dict[str, Any]], before: set[str]) -> set[str]:
    """Returns the names of the folder's skills. A broken one keeps its last good revision."""
    names: set[str] = set()
    for skill in reported:
        known_as = {skill["name"], to_name(skill["source"].rpartition("/")[2])}
        names |= known_as & before if skill["status"] == "refused" else {skill["name"]}
    return names


def _take_over_if_moved(state: StateFile, prefix: str, root: Path) -> None:
    """Gives a folder that is new to the state the last folder's note, if that folder has gone."""
    names = state.note_names(prefix)
    if names and (own := prefix + root.as_uri()) not in names:
        former = Path(url2pathname(urlsplit(names[-1].removeprefix(prefix)).path))
        if not former.exists() or former.resolve() == root:
            state.rename_note(names[-1], own)
