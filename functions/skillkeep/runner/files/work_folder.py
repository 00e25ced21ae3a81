"""The files that a conversation works on, and the calls of the sandbox that it remembers.

Free code can disguise whatever is here, in this turn or a later one. So a file comes in only as the
caller's own, as text that the guard has checked, or from the sandbox.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, quoted
from skillkeep.reading.objects import locate
from skillkeep.runner.files.exchange import Ended
from skillkeep.runner.guard.guard import Checked
from skillkeep.runs.attachments import copy_of, too_large
from skillkeep.store.aws import bucket
from skillkeep.store.runs.runs import Run
from skillkeep.store.runs.work_folders import (
    Content,
    Manifest,
    PastCall,
    Storage,
    WorkFile,
    folders_of,
)
from skillkeep.text import file_names
from skillkeep.threads import side_by_side

_REMEMBERED_CALLS = 50
# A next turn may begin at the last moment of this one's run, and then needs the files to its end.
_NEXT_TURN_SECONDS = 3_600


class NamedFile(NamedTuple):
    path: str
    data: bytes


class Changes(NamedTuple):
    changed: list[str]
    removed: list[str]
    left_out: list[str]


class WorkFolder:
    def __init__(self, run: Run, caller: Caller) -> None:
        self._run = run
        self.storage = Storage(run.org, run.keep_days)
        loaded = list(map(self.storage.load, run.work))
        self.has_expired_files = None in loaded
        parts = list(filter(None, loaded))
        stored = [item for part in parts for item in part.files.items()]
        # A file, and its name, may hold text of its own revision, which this one's guard lacks.
        revisions = (None, run.revision.number)
        usable = [(n, f) for n, f in stored if f.is_callers or f.revision in revisions]
        self.has_lost_script_files = len(usable) < len(stored)
        newest = dict(usable)
        calls = [call for part in parts for call in part.calls if call.revision in revisions]
        sources = {file.source for file in newest.values() if file.source}
        closed = _unreadable(caller, sources.union(*(call.sources for call in calls)))
        carried = side_by_side(
            lambda name: (
                name,
                None if newest[name].source in closed else self._kept(newest[name]),
            ),
            newest,
        )
        self.manifest = Manifest(
            files={name: file for name, file in carried if file},
            calls=[call for call in calls if closed.isdisjoint(call.sources)],
        )
        # By digest, with a name: all that has been here in this turn, and that no script made.
        self.not_by_scripts: dict[str, tuple[str, Content]] = {}
        # Likewise, those of them that are the caller's own.
        self.callers: dict[str, tuple[str, Content]] = {}
        self._note_origins()
        # Earlier turns' files that this turn no longer has.
        self.dropped = [name for name, file in carried if not file]

    @property
    def files(self) -> Mapping[str, WorkFile]:
        return self.manifest.files

    def _kept(self, file: WorkFile) -> WorkFile | None:
        until = self._run.expires_at + _NEXT_TURN_SECONDS
        try:
            return file.changed(content=self.storage.lasting(file.content, until))
        except bucket.DamagedError:
            return None

    def write(
        self, checked: Checked[NamedFile], *, revision: int | None = None, is_scripts: bool = False
    ) -> None:
        path, data = checked.value
        content = self.storage.content_of(data)
        file = WorkFile(content=content, is_scripts=is_scripts, revision=revision)
        self._replace_with({**self.files, path: file})

    def copy_in(self, caller: Caller, id_: str) -> str:
        """Copies a stored file over no other. Gives its name here."""
        name, file = copy_of(caller, id_, self.storage)
        files, source = self.files, file.source or ""
        places = (name, source.lstrip("/"))
        free = (one for one in places if one not in files or files[one].source == source)
        if (place := next(free, None)) is None:
            raise ApiError("conflict", "The work folder has a changed copy. Rename it first.")
        self._replace_with({**files, place: file})
        return place

    def take_in(
        self, ended: Ended, sent: Collection[str], *, is_scripts: bool, revision: int | None
    ) -> Changes:
        """Makes the changes of a call of the sandbox, which had the files that were `sent`."""
        changed, left_out = {}, list(ended.left_out)
        for written, made in ended.changed.items():
            content = self.storage[made.digest]
            try:
                file = WorkFile(content=content, is_scripts=is_scripts, revision=revision)
                changed[file_names.checked(written)] = file
            except ValueError:
                left_out.append(written)
        gone = set(ended.removed).intersection(sent) - changed.keys()
        self._replace_with({n: f for n, f in self.files.items() if n not in gone} | changed)
        return Changes(list(changed), list(gone), left_out)

    def remember(self, call: PastCall) -> None:
        calls = [*self.manifest.calls, call][-_REMEMBERED_CALLS:]
        self.manifest = self.manifest.model_copy(update={"calls": calls})

    def _replace_with(self, files: dict[str, WorkFile]) -> None:
        """Makes these the folder's files. Past a limit, it raises and changes nothing."""
        size, folders = sum(file.content.size for file in files.values()), folders_of(files)
        if max(len(files), len(folders)) > limits.WORK_FILES or size > limits.WORK_BYTES:
            raise too_large()
        if both := files.keys() & folders:
            raise ApiError("conflict", f"{quoted(both.pop())} would be a file and a folder.")
        self.manifest = self.manifest.model_copy(update={"files": files})
        self._note_origins()

    def _note_origins(self) -> None:
        for name, file in self.files.items():
            if not file.is_scripts:
                self.not_by_scripts[file.content.sha256] = name, file.content
            if file.is_callers:
                self.callers[file.content.sha256] = name, file.content


def _unreadable(caller: Caller, sources: Iterable[str]) -> set[str]:
    """Returns those of the stored files that the key cannot read now."""
    found = set()
    for source in sources:
        try:
            locate(caller, source)
        except ApiError as error:
            if error.status >= 500:
                raise
            found.add(source)
    return found
