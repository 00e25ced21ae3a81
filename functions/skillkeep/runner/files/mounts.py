"""What the sandbox gets of a skill and of the work folder."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skillkeep import limits
from skillkeep.runner.files.exchange import Mounted, Mounts, in_memory
from skillkeep.runner.files.inspection import PIECE_CHARACTERS, Inspector, NotDeliveredError
from skillkeep.runner.files.work_folder import WorkFolder
from skillkeep.runner.guard.guard import CopyError, Guard
from skillkeep.skills import scripts
from skillkeep.store.library.files import File, SkillFolder
from skillkeep.store.runs.work_folders import Content
from skillkeep.threads import side_by_side

# Of all the scripts' files together, since the guard reads them together whenever one changes.
_SCREENED_CHARACTERS = 2 * PIECE_CHARACTERS


def for_a_call(folder: SkillFolder, work: dict[str, Content], *, with_declared: bool) -> Mounts:
    files = folder.manifest.files
    entering = scripts.for_the_sandbox(files, with_declared=with_declared)
    skill = dict(zip(entering, side_by_side(partial(_mounted, folder), entering), strict=True))
    return Mounts(work, skill, _as_stored(folder.libraries) if folder.libraries else None)


def _as_stored(file: File) -> Mounted:
    return Mounted(file.facts.sha256, file.facts.size, file.read_piece)


def _mounted(folder: SkillFolder, path: str) -> Mounted:
    file = folder.file(path)
    if not file.facts.interpreter:
        return _as_stored(file)
    return in_memory(scripts.as_mounted(file.facts, file.read_bytes(), file.read_all_text()))


class _Passed(NamedTuple):
    content: Content
    text: str


class Screening:
    """Decides which of the scripts' files free code gets, and in what form.

    It can disguise anything, so it gets only what could be delivered. That counts as having left.
    """

    def __init__(self, work: WorkFolder, inspector: Inspector, guard: Guard) -> None:
        self._work = work
        self._inspector = inspector
        self._guard = guard
        # By name and digest, the scripts' files as of the last time. None for one that failed.
        self._seen: dict[tuple[str, str], _Passed | None] = {}
        self._passed: dict[str, Content] = {}

    def for_free_code(self) -> dict[str, Content]:
        files = self._work.files
        made = [(n, files[n].content.sha256) for n in sorted(files) if files[n].is_scripts]
        if made != list(self._seen):
            self._screen(made)
        return {n: file.content for n, file in files.items() if not file.is_scripts} | self._passed

    def _screen(self, made: list[tuple[str, str]]) -> None:
        seen, room = {}, _SCREENED_CHARACTERS
        for key in made:
            one = self._seen[key] if key in self._seen else self._alone(key[0])
            seen[key] = one if one and len(one.text) <= room else None
            room -= len(one.text) if one and seen[key] else 0
        passing = {name: one for (name, _), one in seen.items() if one}
        try:
            # Together too, since a copy may be spread over files, or over their names.
            together = "\n".join([*passing, *(one.text for one in passing.values())])
            passing = self._guard.check(passing, together, written="").value
        except CopyError:
            passing = {}
        self._seen, self._passed = seen, {name: one.content for name, one in passing.items()}

    def _alone(self, name: str) -> _Passed | None:
        content = self._work.files[name].content
        with suppress(NotDeliveredError):
            if content.size <= limits.FILE_BYTES:
                data, text = self._inspector.inspect(name, content.read(), is_scripts=True)
                if len(text) <= _SCREENED_CHARACTERS and self._passes(f"{name}\n\n{text}"):
                    return _Passed(self._work.storage.content_of(data), text)
        return None

    def _passes(self, text: str) -> bool:
        if self._guard.foresee(text).copies:
            self._inspector.exempt_callers_files()
        return not self._guard.foresee(text).copies
