"""A page's words in the order in which people read them. A PDF stores only where each is drawn.

Rows of several phrases are either columns of prose, which are read one after the other, or a table.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from skillkeep.documents.pdf.cells import Runs, with_cells_apart
from skillkeep.documents.pdf.direction import runs_leftward
from skillkeep.documents.pdf.phrases import PROSE_LINE, Row, phrases_of, rows_of, runs_on
from skillkeep.documents.pdf.tables import lines_and_tables, may_be_prose, written
from skillkeep.documents.pdf.words import Word

_BROKEN_WORD = re.compile(r"(?<!\w)(\w*[^\W\d_])([-\u00ad\u2010])\n(\w\S*) ?")
_AFTER_A_KEPT_HYPHEN = ("and", "or", "und", "oder", "bzw.", "en", "of", "og", "och")


def page_text(words: list[Word], runs_of: Runs) -> tuple[str, bool]:
    """Returns the text, and whether a table in it may really be columns of prose."""
    by_angle = defaultdict(list)
    for word in words:
        # A scan's lines are a little crooked.
        by_angle[round(word.angle / 15) * 15 % 360].append(word)
    lines: list[str] = []
    is_doubtful = False
    for angle, some in sorted(by_angle.items(), key=lambda pair: -len(pair[1])):
        if angle % 90:
            lines.append(" ".join(word.text for word in some))
            continue
        for block in _blocks(rows_of(phrases_of(some, angle))):
            for rows in lines_and_tables(block if angle else with_cells_apart(block, runs_of)):
                lines += written(rows)
                is_doubtful |= may_be_prose(rows)
    text = "\n".join(lines).replace("~~ ~~", " ")
    text = _BROKEN_WORD.sub(lambda match: _mended(match, text), text)
    return text.replace("\n\n", "\n").replace(" \n", "\n").rstrip(), is_doubtful


def _mended(match: re.Match[str], text: str) -> str:
    """A word that a line's end broke. A hyphen stays if the word would have it anyway."""
    start, hyphen, end = match.groups()
    # A number belongs to an id such as POL-77. After other words it is the page's own.
    if end in _AFTER_A_KEPT_HYPHEN or (end[0].isdigit() and not start.isupper()):
        return match[0]
    belongs = not (end[0].islower() or (start + end).isupper()) or "-" in end
    belongs |= end[0].isdigit() or f"{start}-{end.rstrip('.,;:)')}" in text
    kept = "-" if belongs and hyphen != "\N{SOFT HYPHEN}" else ""
    return f"{start}{kept}{end}\n"


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """Yields the parts of the page that are each read from top to bottom."""
    done = at = 0
    while at < len(rows):
        start, end, gutter = _prose_columns(rows, at, done)
        if gutter is None:
            at = end
            continue
        yield rows[done:start]
        sides = _sides(rows[start:end], gutter)
        is_leftward = runs_leftward("".join(one.text for side in sides for one in side))
        for side in reversed(sides) if is_leftward else sides:
            yield from _blocks(rows_of(side))
        done = at = end
    yield rows[done:]


def _prose_columns(rows: list[Row], at: int, first: int) -> tuple[int, int, float | None]:
    """The rows around `at` that a gutter divides into prose, and where that gutter lies."""
    # The lines of two columns need not be level, so the next row counts too.
    near = sorted((one.box for row in rows[at : at + 2] for one in row), key=lambda box: box.left)
    ends = []
    for before, after in pairwise(near):
        gutter = after.left - 2
        if before.right > gutter or any(_crosses(row, gutter) for row in rows[at : at + 2]):
            continue
        start, end = at, at + 1
        while start > first and _belongs(rows[start - 1], rows[start], gutter):
            start -= 1
        while end < len(rows) and _belongs(rows[end], rows[end - 1], gutter):
            end += 1
        if _are_prose(*_sides(rows[start:end], gutter)):
            return start, end, gutter
        if part := _prose_among(rows[start:end], gutter):
            return start + part.start, start + part.stop, gutter
        ends.append(end)
    return at, min(ends, default=at + 1), None


def _prose_among(rows: list[Row], gutter: float) -> range | None:
    """Finds two columns above or below a table that leaves the same gutter free.

    A table is drawn row by row, and these are drawn one after the other.
    """
    drawn = sorted(
        (one.order, one.box.left < gutter, at) for at, row in enumerate(rows) for one in row
    )
    runs = [{at for _, _, at in run} for _, run in groupby(drawn, key=lambda one: one[1])]
    for first, second in pairwise(runs):
        if len(first & second) < 2 and min(len(first), len(second)) < 3:
            continue
        part = range(min(first | second), max(first | second) + 1)
        inside = rows[part.start : part.stop]
        around = [*rows[: part.start][-3:], *rows[part.stop :][:3]]
        # With as many cells as the rows around, it is one high row of their table.
        if max(map(len, inside)) != max(map(len, around), default=0):
            sides = _sides(inside, gutter)
            if all(map(runs_on, sides)) and _are_prose(*sides):
                return part
    return None


def _crosses(row: Row, gutter: float) -> bool:
    return any(one.box.left < gutter < one.box.right for one in row)


def _belongs(row: Row, neighbour: Row, gutter: float) -> bool:
    distance = abs(row[0].box.middle - neighbour[0].box.middle)
    return not _crosses(row, gutter) and distance < 4 * neighbour[0].box.height


def _sides(rows: list[Row], gutter: float) -> tuple[Row, Row]:
    phrases = [one for row in rows for one in row]
    left = [one for one in phrases if one.box.left < gutter]
    return left, [one for one in phrases if one.box.left >= gutter]


def _are_prose(*sides: Row) -> bool:
    # A table is drawn row by row, and its cells are seldom the middle of a sentence.
    drawn = sorted((one.order, number) for number, side in enumerate(sides) for one in side)
    changes = sum(a[1] != b[1] for a, b in pairwise(drawn))
    if changes <= 1 + len(drawn) // 25 and all(map(_has_long_lines, sides)):
        return True
    if changes <= 2 and all(sides):
        left, right = sides
        return all(len(side) > 1 and runs_on(side) for side in sides) or any(
            # Beside it stands a table or a figure.
            _is_a_paragraph(side) and not _are_its_cells(other, side)
            for side, other in ((left, right), (right, left))
        )
    is_by_line = changes >= 2 * min(map(len, sides)) - 2 > 3
    return is_by_line and all(
        _has_long_lines(side) and median(one.text[0].islower() for one in side) == 1
        for side in sides
    )


def _has_long_lines(side: Row) -> bool:
    long = [len(one.text) for one in side if len(one.text) >= PROSE_LINE]
    return len(long) > 1 and sum(long) >= 0.6 * sum(len(one.text) for one in side)


def _are_its_cells(phrases: Row, lines: Row) -> bool:
    """Says whether they are one column, each level with a line, as a list's amounts are."""
    heights = {round(one.box.middle) + off for one in lines for off in (-1, 0, 1)}
    return all(len(row) == 1 and round(row[0].box.middle) in heights for row in rows_of(phrases))


def _is_a_paragraph(side: Row) -> bool:
    return len(side) > 3 and _has_long_lines(side) and runs_on(side)
