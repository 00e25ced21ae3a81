"""An organisation's document index: SQLite files, which hold the text too, for snippets."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, takewhile
from typing import IO, NamedTuple

from skillkeep import deadline
from skillkeep.documents.pdf import marks
from skillkeep.search import ranking, terms
from skillkeep.search.index_file import ADD_WORDS, IndexFile, writing
from skillkeep.search.snippets import Finder, snippet
from skillkeep.text import paging
from skillkeep.text.file_names import extension_of

PASSAGE_CHARACTERS = 2_000
# So that a match across the end of a passage is still found.
_OVERLAP = 40
# A row's id is its document's number, then the passage's. Passage 0 is the path.
_PASSAGE_BITS = 20
_PASSAGE_MASK = (1 << _PASSAGE_BITS) - 1
_PATH_WEIGHT = 2
_PASSAGES_OF_A_PAGE = 20
# Words this long also find the compounds that they begin, as German needs.
_COMPOUND_LETTERS = 6

_SCHEMA = """
CREATE TABLE documents (path TEXT, object_id TEXT, path_only INTEGER);
CREATE TABLE passages (start INTEGER, text BLOB)
"""
_ADD_DOCUMENT = "INSERT INTO documents (rowid, path, object_id, path_only) VALUES (?, ?, ?, ?)"
_ADD_PASSAGE = "INSERT INTO passages (rowid, start, text) VALUES (?, ?, ?)"


class Indexed(NamedTuple):
    path: str
    object_id: str
    path_only: bool


class Hit(NamedTuple):
    document: Indexed
    snippet: str
    start: int
    # The mark of its page in a PDF, if that names a problem.
    mark: str = ""


def write_part(file: IO[bytes], documents: Iterable[tuple[Indexed, str]]) -> None:
    """Writes a part's file. Its documents are numbered from 0, in this order."""
    with writing(file, _SCHEMA) as db:
        for number, (document, text) in enumerate(documents):
            path_row = number << _PASSAGE_BITS
            db.execute(_ADD_DOCUMENT, (number, *document))
            db.execute(ADD_WORDS, (path_row, terms.indexed(document.path.removeprefix("/data"))))
            for row, (start, shown, searched) in enumerate(_passages(text), path_row + 1):
                deadline.check()
                db.execute(_ADD_PASSAGE, (row, start, zlib.compress(shown.encode())))
                db.execute(ADD_WORDS, (row, terms.indexed(searched)))


def _passages(text: str) -> Iterator[tuple[int, str, str]]:
    start = 0
    while start < len(text):
        ahead = text[start : start + PASSAGE_CHARACTERS + _OVERLAP]
        page = paging.cut(ahead, PASSAGE_CHARACTERS)
        splits_word = not (page[-1].isspace() or ahead[len(page) :][:1].isspace())
        yield start, ahead, ahead if splits_word else page
        start += len(page)


def _unpacked(text: str | bytes) -> str:
    # The first release stored passages uncompressed.
    return text if isinstance(text, str) else zlib.decompress(text).decode()


def _varint(data: bytes) -> int:
    value = 0
    for byte in data:
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            break
    return value


class PartFile(IndexFile):
    @cached_property
    def documents(self) -> dict[int, Indexed]:
        rows = self.select("SELECT rowid, path, object_id, path_only FROM documents")
        return {number: Indexed(path, oid, bool(only)) for number, path, oid, only in rows}

    @cached_property
    def path_only(self) -> list[int]:
        return [number for number, document in self.documents.items() if document.path_only]

    @cached_property
    def lengths(self) -> dict[int, int]:
        """Returns each row's count of tokens, from the table in which FTS5 keeps them."""
        return {row: _varint(size) for row, size in self.select("SELECT id, sz FROM words_docsize")}

    @cached_property
    def words(self) -> int:
        return sum(self.lengths.values())

    def rows_of(self, number: int) -> list[int]:
        return list(takewhile(self.lengths.__contains__, count(number << _PASSAGE_BITS)))

    def passage(self, row: int) -> tuple[int, str]:
        found = self.select("SELECT start, text FROM passages WHERE rowid = ?", row)
        return (found[0][0], _unpacked(found[0][1])) if found else (0, "")

    def text_of(self, number: int) -> str:
        pieces: list[str] = []
        previous = 0
        for start, text in map(self.passage, self.rows_of(number)[1:]):
            if pieces:
                pieces[-1] = pieces[-1][: start - previous]
            pieces.append(text)
            previous = start
        return "".join(pieces)


@dataclass(frozen=True)
class Part:
    """A file, less the documents that were removed or replaced since it was written."""

    file: PartFile
    gone: frozenset[int] = frozenset()

    @property
    def lengths(self) -> dict[int, int]:
        return self.file.lengths

    @property
    def totals(self) -> tuple[int, int]:
        gone = [self.lengths[row] for number in self.gone for row in self.file.rows_of(number)]
        return len(self.lengths) - len(gone), self.file.words - sum(gone)

    def occurrences(self, expression: str) -> list[tuple[int, int]]:
        found = self.file.occurrences(expression)
        if not self.gone:
            return found
        return [one for one in found if one[0] >> _PASSAGE_BITS not in self.gone]

    @property
    def matched_by_path_only(self) -> list[str]:
        return [self.file.documents[n].path for n in self.file.path_only if n not in self.gone]


def search(
    parts: Sequence[Part], query: str, wanted: Callable[[str], bool], limit: int
) -> list[Hit]:
    """Ranks documents by the score of their path plus that of their best passage."""
    words = terms.words_in(query)
    compounds = (word for word in words if len(word) >= _COMPOUND_LETTERS and word.isalpha())
    expressions = [*terms.expressions_for(query), *map(terms.beginning_with, compounds)]
    ranked = sorted(
        (-score, part.file.documents[row >> _PASSAGE_BITS], row, part.file)
        for part, scores in zip(parts, ranking.scores(parts, expressions), strict=True)
        for score, row in _by_document(scores)
    )
    allowed = (one for one in ranked if wanted(one[1].path))
    finder = Finder(words + terms.joined_ids_in(query))
    return [_hit(document, file, row, finder) for _, document, row, file in islice(allowed, limit)]


def _by_document(scores: dict[int, float]) -> Iterator[tuple[float, int]]:
    """Yields each document's score and best row, which is its path's if no passage matches."""
    best: dict[int, int] = {}
    for row in sorted(scores):
        path_row = row & ~_PASSAGE_MASK
        rival = best.get(path_row, path_row)
        if rival == path_row or scores[row] > scores[rival]:
            best[path_row] = row
    for path_row, row in best.items():
        of_passage = 0 if row == path_row else scores[row]
        yield _PATH_WEIGHT * scores.get(path_row, 0) + of_passage, row


def _hit(document: Indexed, file: PartFile, row: int, finder: Finder) -> Hit:
    is_passage = row & _PASSAGE_MASK
    start, text = file.passage(row if is_passage else row + 1)
    offset, shown = snippet(text, finder.best_offset(text) if is_passage else 0)
    is_pdf = is_passage and extension_of(document.path) == "pdf"
    return Hit(document, shown, start + offset, _mark(file, row, start + offset) if is_pdf else "")


def _mark(file: PartFile, row: int, place: int) -> str:
    """Returns the last mark up to a place in a passage, if it names a problem."""
    first = max(row - _PASSAGES_OF_A_PAGE, row & ~_PASSAGE_MASK)
    # A mark is one line, and passages end with a line where they can.
    for earlier in range(row, first, -1):
        start, text = file.passage(earlier)
        if mark := marks.mark_before(text, place - start):
            whole = marks.MARK_WITH_PROBLEMS.match(text, mark.start())
            return whole[0] if whole else ""
    return ""
