"""What reading a document gives."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from skillkeep.tables.grid import Line

DAMAGED = "It is damaged, or is not what its name says. Export it again."
# How the container of Office's old formats begins.
OLE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Reading:
    text: str | None
    why_no_text: str = ""
    # What the text leaves out or may have wrong. Notes never quote the document.
    notes: list[str] = field(default_factory=list)
    # True if a cap on time or memory ended the reading, so that another try might succeed.
    gave_up: bool = False
    has_tables: bool = False
    why_no_tables: str = ""


class NoTextError(Exception):
    """Its message is the reason, for the person who stores the document."""


@dataclass
class Source:
    """A document as a reader gets it, and where the reader notes what it leaves out."""

    data: bytes
    # Pages that passed a cap in an earlier try.
    skipped_pages: Collection[int] = ()
    begin_page: Callable[[int], None] = lambda _: None
    # A workbook's reader leaves each sheet's rows here, so that the file is parsed only once.
    tables: dict[str, Callable[[], list[Line]]] = field(default_factory=dict)
    # How many attachments deep it lies.
    depth: int = 0
    _counts: Counter[str] = field(default_factory=Counter)

    def note(self, sentence: str, times: int = 1) -> None:
        """`{n}` in the sentence stands for how often it was noted."""
        if times:
            self._counts[sentence] += times

    def no_text(self) -> NoTextError:
        return NoTextError(" ".join(["It has no text.", *self.notes]))

    @property
    def notes(self) -> list[str]:
        return [sentence.replace("{n}", f"{n:,}") for sentence, n in self._counts.items()]
