"""Parts text that runs up to the next cell of a table, so that a date and an amount stay two."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import pairwise

from skillkeep.documents.pdf.phrases import Phrase, Row, phrase_of
from skillkeep.documents.pdf.words import Word

# Returns the words of a phrase, in the groups that were each drawn in one go.
Runs = Callable[[list[Word]], list[list[Word]]]

_NEAR_ROWS = 3
# In points. A program sets the cells of a column flush, so a near miss is chance.
_FLUSH = 0.3
# An amount or a date, perhaps with a unit.
_VALUE = re.compile(r"\D{0,4}\d[\d.,'/ -]*\D{0,4}")


def with_cells_apart(rows: list[Row], runs_of: Runs) -> list[Row]:
    parted = []
    for at, row in enumerate(rows):
        near = [*rows[max(at - _NEAR_ROWS, 0) : at], *rows[at + 1 : at + 1 + _NEAR_ROWS]]
        reached = _cells_reached(row, near)
        parted.append(
            [
                part
                for place, phrase in enumerate(row)
                for part in _parts(phrase, reached.get(place), runs_of)
            ]
        )
    return parted


def _cells_reached(row: Row, near: list[Row]) -> dict[int, list[Phrase]]:
    """Returns, by a phrase's place, the cells into whose columns it runs on from another."""
    lefts = [one.box.left for one in row]
    reached: dict[int, list[Phrase]] = {}
    for other in near:
        for before, cell in pairwise(other):
            place = bisect(lefts, before.box.right) - 1
            if place >= 0 and row[place].box.right > cell.box.left:
                reached.setdefault(place, []).append(cell)
    return reached


def _parts(phrase: Phrase, cells: list[Phrase] | None, runs_of: Runs) -> Iterator[Phrase]:
    runs = runs_of(phrase.words) if cells and not phrase.is_justified else []
    start = 0
    for at in range(1, len(runs)):
        # A file that draws each letter on its own gives no sign of where a cell begins.
        is_letter = len(runs[at - 1]) == len(runs[at - 1][0].text) == 1
        if not is_letter and _is_flush(phrase_of(runs[at], 0), cells or []):
            yield _joined(runs[start:at], phrase.order)
            start = at
    yield _joined(runs[start:], phrase.order) if start else phrase


def _is_flush(run: Phrase, cells: list[Phrase]) -> bool:
    """One other row can be level with it by chance, so it counts only for a value."""
    lefts = sum(abs(run.box.left - cell.box.left) < _FLUSH for cell in cells)
    rights = sum(abs(run.box.right - cell.box.right) < _FLUSH for cell in cells)
    return lefts > 1 or (lefts + rights > 0 and bool(_VALUE.fullmatch(run.text)))


def _joined(runs: list[list[Word]], order: int) -> Phrase:
    words: list[Word] = []
    for word in (word for run in runs for word in run):
        if words and word.span and words[-1].span.stop == word.span.start:
            last = words.pop()
            word = Word(last.text + word.text, last.box.joined(word.box), 0, word.span)
        words.append(word)
    return phrase_of(words, order)
