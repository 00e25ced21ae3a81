"""Looks into a file that is to leave, and gives all that the guard must see of it.

A script's file may hold anything that the script saw, so nothing in it may stay unread. What the
caller gave, or free code made, never met a sealed file, and may hold pictures and other parts.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from hashlib import sha256
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skillkeep import limits
from skillkeep.documents import outgoing
from skillkeep.documents.outgoing import OPAQUE_NOTE, PART_NOTE, PICTURE_NOTE
from skillkeep.documents.process import ReaderProcess
from skillkeep.documents.result import Reading
from skillkeep.runner.files.programs import ProgramError, Programs
from skillkeep.runner.files.work_folder import WorkFolder
from skillkeep.runner.guard.findings import SealedText
from skillkeep.runner.guard.guard import Guard
from skillkeep.store.library.files import SkillFolder
from skillkeep.text.file_names import extension_of

# The guard takes this much at a time, in about three seconds for each million.
PIECE_CHARACTERS = 4_000_000
_OCR_PICTURES = 100
_DECLARED_PICTURES = 20
PICTURE_TYPES = ("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff", "avif")
_EXEMPT_FILES = 20
_EXEMPT_START = 100_000


class NotDeliveredError(Exception):
    """Its message is for the model, which can write the file again."""

    code = "skill_sealed"


class AmissError(NotDeliveredError):
    """Nothing in the file is sealed, but its user would find a fault."""

    code = "invalid_request"


class Inspected(NamedTuple):
    # As it may leave: a script's own pictures have lost their metadata.
    data: bytes
    text: str


class Inspector:
    def __init__(
        self, folder: SkillFolder, work: WorkFolder, guard: Guard, programs: Programs
    ) -> None:
        self._folder = folder
        self._work = work
        self._guard = guard
        self.programs = programs
        # By the digest of a file that holds nothing sealed: the digests of its parts.
        self._open_parts: dict[str, set[str]] = {}
        self._exempted: set[str] = set()
        self._protected: set[str] = set()

    def exempt_callers_files(self) -> None:
        """Lets the start of each of the caller's files pass the guard.

        A result repeats headings and columns of its input, which the skill may name too. Code
        reads that input where the guard does not see it, so this waits for a copy to be found.
        """
        new = {d: file for d, file in self._work.callers.items() if d not in self._exempted}
        self._exempted |= new.keys()
        with closing(ReaderProcess()) as reader:
            for name, content in list(new.values())[:_EXEMPT_FILES]:
                self._guard.exempt((reader.read(name, content.read()).text or "")[:_EXEMPT_START])

    def protect_declared_pictures(self) -> None:
        """Tells the guard the words in the largest sealed pictures that scripts get.

        A script's own picture may be one of them in another size, and so with another digest.
        """
        sizes = {
            path: facts.size
            for path, facts in self._folder.manifest.files.items()
            if facts.is_declared and not facts.is_quotable and extension_of(path) in PICTURE_TYPES
        }
        largest = sorted(sizes, key=lambda path: -sizes[path])[:_DECLARED_PICTURES]
        with TemporaryDirectory() as folder, closing(ReaderProcess()) as reader:
            for path in filterfalse(self._protected.__contains__, largest):
                data, flat = self._folder.file(path).read_bytes(), Path(folder, "flat")
                if reader.apply("pictures:view", data, page=1, is_sheet=False, to=str(flat)).text:
                    words = self.programs.text_in([flat.read_bytes()])
                    self._guard.protect(SealedText(self._folder, path, 0, words))
                self._protected.add(path)

    @cached_property
    def _quotable(self) -> dict[str, str]:
        files = self._folder.manifest.files.items()
        return {facts.sha256: path for path, facts in files if facts.is_quotable}

    def inspect(
        self, name: str, data: bytes, *, is_scripts: bool, original: bytes | None = None
    ) -> Inspected:
        """Raises if the file can never leave. `original` is a workbook before it was computed."""
        digest = sha256(original or data).hexdigest()
        if digest in self._quotable:
            return Inspected(data, "")
        # Of a file that cannot hold sealed text but by the model's words, the start will do.
        most = limits.FILE_BYTES if is_scripts else PIECE_CHARACTERS
        with closing(ReaderProcess()) as reader:
            reading = _every_part(reader, name, data, most)
            if data.startswith(outgoing.ZIP) and extension_of(name) not in outgoing.BINARY_TYPES:
                raise NotDeliveredError("An Office file needs the ending .docx, .xlsx or .pptx.")
            if data and self._guard.is_a_sealed_file({digest, *_noted(reading, PART_NOTE)}):
                raise NotDeliveredError("It is, or holds, one of the skill's own files.")
            if not is_scripts:
                return Inspected(data, reading.text or "")
            if self._scripts_own(_noted(reading, OPAQUE_NOTE), reader):
                raise NotDeliveredError("It has a part that is not XML, which cannot be checked.")
            if pictures := self._scripts_own(_noted(reading, PICTURE_NOTE), reader):
                data, seen = self._cleaned(data, pictures, reader)
                return Inspected(data, f"{_every_part(reader, name, data, most).text}\n\n{seen}")
        return Inspected(data, reading.text or "")

    def _scripts_own(self, digests: set[str], reader: ReaderProcess) -> set[str]:
        """Returns those that came neither from the caller, nor free code, nor a quotable file."""
        left = digests - self._work.not_by_scripts.keys() - self._quotable.keys()
        others = self._parts_of_open_files(reader)
        while left and (parts := next(others, None)) is not None:
            left -= parts
        return left

    def _parts_of_open_files(self, reader: ReaderProcess) -> Iterator[set[str]]:
        files = [
            *(
                (digest, name, content.read)
                for digest, (name, content) in self._work.not_by_scripts.items()
                if content.size <= limits.FILE_BYTES
            ),
            *((d, path, self._folder.file(path).read_bytes) for d, path in self._quotable.items()),
        ]
        for digest, name, read in files:
            if digest not in self._open_parts and extension_of(name) in outgoing.WITH_PARTS:
                reading = reader.apply("every_part:read", read(), path=name, most=0)
                self._open_parts[digest] = _noted(reading, PART_NOTE)
            yield self._open_parts.get(digest, set())

    def _cleaned(self, data: bytes, digests: set[str], reader: ReaderProcess) -> tuple[bytes, str]:
        """Returns the file without these pictures' metadata, and the text in them, by OCR."""
        if len(digests) > _OCR_PICTURES:
            raise NotDeliveredError(
                f"Over {_OCR_PICTURES} of a script's pictures cannot be checked."
            )
        with TemporaryDirectory() as folder:
            _require_text(reader.apply("pictures:clean", data, digests=[*digests], folder=folder))
            pictures = [path.read_bytes() for path in sorted(Path(folder).glob("*.png"))]
            if len(pictures) != len(digests):
                raise NotDeliveredError("It has a picture that cannot be checked.")
            try:
                self.protect_declared_pictures()
                return Path(folder, "clean").read_bytes(), self.programs.text_in(pictures)
            except ProgramError as error:
                raise NotDeliveredError(f"A script's picture must be checked. {error}") from None


def _every_part(reader: ReaderProcess, name: str, data: bytes, most: int) -> Reading:
    return _require_text(reader.apply("every_part:read", data, path=name, most=most))


def _require_text(reading: Reading) -> Reading:
    if reading.text is None:
        raise NotDeliveredError(reading.why_no_text)
    return reading


def _noted(reading: Reading, kind: str) -> set[str]:
    return {note.removeprefix(kind) for note in reading.notes if note.startswith(kind)}
