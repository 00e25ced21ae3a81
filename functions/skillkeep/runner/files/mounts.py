"""What the sandbox gets of a skill and of the work folder."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from skillkeep.documents.process import ReaderProcess
from skillkeep.runner.files.deliveries import Deliveries, NotDeliveredError
from skillkeep.runner.files.work_folder import WorkFolder
from skillkeep.runner.guard.guard import CopyError, Guard
from skillkeep.skills import scripts
from skillkeep.store.library.files import SkillFolder
from skillkeep.threads import side_by_side

# The guard takes about three seconds for each million characters.
_CHECKED_CHARACTERS = 8_000_000


class Mounted(NamedTuple):
    sha256: str
    size: int
    read: Callable[[int, int], bytes]


def of_the_skill(folder: SkillFolder, *, with_declared: bool) -> dict[str, Mounted]:
    files = folder.manifest.files
    entering = scripts.for_the_sandbox(files, with_declared=with_declared)
    return dict(zip(entering, side_by_side(partial(_mounted, folder), entering), strict=True))


def _mounted(folder: SkillFolder, path: str) -> Mounted:
    file = folder.file(path)
    if not file.facts.interpreter:
        return Mounted(file.facts.sha256, file.facts.size, file.read_piece)
    data = scripts.as_mounted(file.facts, file.read_bytes(), file.read_all_text())
    return Mounted(sha256(data).hexdigest(), len(data), lambda first, end: data[first:end])


class Screening:
    """Decides which of the scripts' files free code does not get.

    It can disguise anything, so it gets only what could be delivered. That counts as having left.
    """

    def __init__(
        self, folder: SkillFolder, work: WorkFolder, deliveries: Deliveries, guard: Guard
    ) -> None:
        self._folder = folder
        self._work = work
        self._deliveries = deliveries
        self._guard = guard
        # The files' digests by name, and the names that were kept back of those.
        self._last: tuple[dict[str, str], set[str]] = {}, set()

    def kept_back(self) -> set[str]:
        files = self._work.files
        made = {
            name: files[name].content.sha256 for name in sorted(files) if files[name].is_scripts
        }
        if made != self._last[0]:
            self._last = made, made.keys() - self._passing(list(made))
        return self._last[1]

    def _passing(self, names: list[str]) -> set[str]:
        texts, room = {}, _CHECKED_CHARACTERS
        with closing(ReaderProcess()) as reader:
            for name in names:
                if (content := self._work.files[name].content).size > room:
                    continue
                with suppress(NotDeliveredError):
                    text = self._deliveries.text_of(self._folder, name, content.read(), reader)
                    if len(text) <= room and not self._guard.foresee(f"{name}\n\n{text}").copies:
                        texts[name], room = text, room - len(text)
        try:
            # Together too, since a copy may be spread over files, or over their names.
            together = "\n".join([*texts, *texts.values()])
            return self._guard.check(set(texts), together, written="").value
        except CopyError:
            return set()
