"""What a text shares with sealed text, and which of that is a copy by its length alone."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import NamedTuple

from skillkeep import deadline
from skillkeep.runner.guard import declared
from skillkeep.runner.guard.corpus import SHORT_RUN, Corpus, SharedRun
from skillkeep.runner.guard.encodings import Layer, layers_of
from skillkeep.runner.guard.index import Index
from skillkeep.runner.guard.names import FileNames
from skillkeep.runner.guard.pieces import Pieces
from skillkeep.runner.guard.stock import stock_pieces
from skillkeep.store.library.files import SkillFolder
from skillkeep.text.letters import weight_of

LONG_RUN = 20
SHORT_RUNS_IN_ALL = 200
# A word or two beside exempt text match by chance, and give nothing away.
_LEAST_WITHHELD = 4


class SealedText(NamedTuple):
    """What the guard is told of the sealed text that a model has been shown."""

    folder: SkillFolder
    # Empty for a list of the files' names, and for tailoring.
    path: str
    # Where in the file the text begins.
    start: int
    # Empty for a declared file, whose text the guard has only as an index.
    text: str


@dataclass(frozen=True)
class Passage:
    """Characters `start:end` of an outgoing text."""

    start: int
    end: int
    source: SealedText
    # The sealed words in it, as bare letters. None for a file's name.
    words: tuple[str, ...] | None

    @property
    def weight(self) -> float:
        return weight_of(self.words) if self.words is not None else 1


class Findings(NamedTuple):
    copies: list[Passage]
    # Those that may leave, as far as the allowance goes.
    short: list[Passage]
    # How many words the text shares in all.
    shared: float


class Finder:
    def __init__(self) -> None:
        self._sealed = Corpus[SealedText]()
        self._exempt = Corpus[None]()
        self._exempt_texts: list[str] = []
        self._quoting_folders: list[SkillFolder] = []
        self._names = FileNames[SealedText]()
        self._named_folders: set[str] = set()

    def protect(self, sealed: SealedText) -> None:
        self._sealed.add(sealed, sealed.text)
        folder = sealed.folder
        if folder.prefix not in self._named_folders:
            self._named_folders.add(folder.prefix)
            for path, facts in folder.manifest.files.items():
                if not facts.is_quotable:
                    self._names.add(f"{folder.skill.name}/{path}", SealedText(folder, path, 0, ""))

    def protect_declared(
        self, folder: SkillFolder, sealed: Index | None, quotable: Index | None
    ) -> None:
        if sealed:
            self._sealed.add_indexed(sealed.lookup(lambda path: SealedText(folder, path, 0, "")))
        if quotable:
            self._exempt.add_indexed(quotable.lookup(lambda _path: None))
            self._quoting_folders.append(folder)

    def exempt(self, text: str) -> None:
        self._exempt.add(None, text)
        self._exempt_texts.append(text)

    def find(self, text: str) -> Findings:
        copies: list[Passage] = []
        short: dict[tuple[int, int, tuple[str, ...] | None], Passage] = {}
        shared = 0.0
        for layer in layers_of(text):
            deadline.check()
            long_here, short_here = self._passages(layer)
            # Weighed in the layer, since all that one encoded block holds has the same origin.
            shared = max(shared, _weight_of_all(long_here + short_here))
            copies += (_in_original(one, layer) for one in long_here + self._named(layer))
            for one in (_in_original(one, layer) for one in short_here):
                short[one.start, one.end, one.words] = one
        if shared >= SHORT_RUNS_IN_ALL:
            return Findings([*copies, *short.values()], [], shared)
        return Findings(copies, list(short.values()), shared)

    def _named(self, layer: Layer) -> list[Passage]:
        exempt = chain(self._exempt_texts, *map(declared.quotable_text, self._quoting_folders))
        found = self._names.named_in(layer.text, exempt)
        return [Passage(*named, words=None) for named in found]

    def _passages(self, layer: Layer) -> tuple[list[Passage], list[Passage]]:
        """Returns the long passages and the short ones that a layer shares with sealed text."""
        pieces = Pieces(layer.text)
        if not (runs := self._sealed.runs_shared_with(pieces.views)):
            return [], []
        long: list[Passage] = []
        short: list[Passage] = []
        stock = stock_pieces(layer.text, pieces)
        exempt = set[int]()
        for run in self._exempt.runs_shared_with(pieces.views):
            exempt.update(range(run.first, run.last + 1))
        for shared in runs:
            # Exempt text in the middle of a copy does not split it into harmless halves.
            own = [w for w, at in zip(shared.words, shared.places, strict=True) if at not in stock]
            if (weight := weight_of(own)) < SHORT_RUN:
                continue
            for first, last, words in _outside(exempt, shared):
                if weight_of(words) >= _LEAST_WITHHELD:
                    span = pieces.starts[first], pieces.ends[last]
                    passage = Passage(*span, shared.source, tuple(words))
                    (long if weight >= LONG_RUN else short).append(passage)
        return long, _apart_from(long, short)


def _in_original(passage: Passage, layer: Layer) -> Passage:
    start, end = layer.origin(passage.start, passage.end)
    return replace(passage, start=start, end=end)


def _outside(exempt: set[int], run: SharedRun[SealedText]) -> Iterable[tuple[int, int, list[str]]]:
    """Yields the stretches of a run that are not exempt: first piece, last piece and words."""
    covered = range(run.first, run.last + 1)
    if exempt.isdisjoint(covered):
        yield run.first, run.last, run.words
        return
    words_at: dict[int, list[str]] = {}
    for word, place in zip(run.words, run.places, strict=True):
        words_at.setdefault(place, []).append(word)
    for is_exempt, group in groupby(covered, exempt.__contains__):
        if not is_exempt:
            stretch = list(group)
            yield stretch[0], stretch[-1], [word for at in stretch for word in words_at.get(at, ())]


def _apart_from(copies: list[Passage], short: list[Passage]) -> list[Passage]:
    """Drops the short passages that longer ones cover, since several views find the same one."""
    taken = bytearray(max((one.end for one in (*copies, *short)), default=0))
    for copy in copies:
        taken[copy.start : copy.end] = b"\1" * (copy.end - copy.start)
    kept = []
    for one in sorted(short, key=lambda one: one.start - one.end):
        if 0 in taken[one.start : one.end]:
            kept.append(one)
            taken[one.start : one.end] = b"\1" * (one.end - one.start)
    return sorted(kept, key=lambda one: one.start)


def _weight_of_all(passages: list[Passage]) -> float:
    """Adds up the passages' weights, without counting twice what overlaps."""
    total, done = 0.0, 0
    for one in sorted(passages, key=lambda one: (one.start, -one.end)):
        if one.end > done:
            total += one.weight * (one.end - max(one.start, done)) / (one.end - one.start)
            done = one.end
    return total
