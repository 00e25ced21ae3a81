"""Words that stand close make a phrase, and phrases at one height make a row."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from itertools import groupby, pairwise, starmap

from skillkeep.documents.pdf.direction import RIGHT_TO_LEFT, in_reading_order
from skillkeep.documents.pdf.words import Box, Word

# The usual line of a column of prose has more characters than this.
PROSE_LINE = 22
_LIST_MARK = re.compile(r"[^\w\s$€£¥]|\(?(\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|(\d+\.)+\d+\.")


@dataclass
class Phrase:
    text: str
    box: Box
    # Its place in the order of drawing.
    order: int
    words: list[Word]
    is_justified: bool = False


Row = list[Phrase]


def phrase_of(words: list[Word], order: int) -> Phrase:
    box = reduce(Box.joined, (word.box for word in words))
    return Phrase(" ".join(word.text for word in words), box, order, words)


def phrases_of(words: list[Word], angle: int) -> list[Phrase]:
    phrases: list[Phrase] = []
    last = None
    is_leftward = not angle and bool(RIGHT_TO_LEFT.search("".join(word.text for word in words)))
    for word in words if angle else _from_the_left(words, is_leftward):
        text, box, _, _ = word
        for _ in range(angle // 90):
            box = Box(-box.top, box.left, -box.bottom, box.right)
        if last and _continues(phrases[-1].text, last, box):
            phrases[-1].text += f" {text}"
            phrases[-1].box = phrases[-1].box.joined(box)
            phrases[-1].words.append(word)
        else:
            phrases.append(Phrase(text, box, len(phrases), [word]))
        last = box
    phrases = _with_justified_lines_whole(phrases)
    for phrase in phrases if is_leftward else ():
        phrase.text = " ".join(in_reading_order([word.text for word in phrase.words], str))
    return phrases


def _from_the_left(words: list[Word], is_leftward: bool) -> list[Word]:
    """Sorts the words of each line, which may be drawn a font or a direction at a time."""
    lines: list[list[Word]] = []
    for word in words:
        box, last = word.box, lines[-1][-1].box if lines else None
        if last and abs(last.middle - box.middle) <= min(last.height, box.height) / 2:
            lines[-1].append(word)
        else:
            lines.append([word])
    ordered: list[Word] = []
    for line in lines:
        by_place = sorted(line, key=lambda one: one.box.left)
        # Sorting would shuffle two texts that are printed over each other.
        is_clear = is_leftward or by_place == line or not any(starmap(_overlap, pairwise(by_place)))
        ordered += by_place if is_clear else line
    return ordered


def _overlap(left: Word, right: Word) -> bool:
    return left.box.right - right.box.left > left.box.height / 4


def _with_justified_lines_whole(phrases: list[Phrase]) -> list[Phrase]:
    """A justified line may be stretched as far as a table, but evenly, and to the margin."""
    margins = Counter(round(one.box.right) for one in phrases if len(one.text) > PROSE_LINE)
    whole = []
    for _, drawn in groupby(phrases, key=lambda one: round(one.box.middle)):
        line = list(drawn)
        gaps = [after.box.left - before.box.right for before, after in pairwise(line)]
        is_even = len(gaps) > 1 and max(gaps) - min(gaps) < 0.15 * min(gaps)
        if is_even and sum(margins[round(line[-1].box.right) + off] for off in (-1, 0, 1)) > 1:
            text = " ".join(one.text for one in line)
            box, words = line[0].box.joined(line[-1].box), [w for one in line for w in one.words]
            line = [Phrase(text, box, line[0].order, words, is_justified=True)]
        whole += line
    return whole


def _continues(text: str, last: Box, box: Box) -> bool:
    height = max(last.height, box.height)
    if abs(last.middle - box.middle) > height / 2:
        return False
    # A word may be drawn after the one to its right.
    gap = max(box.left - last.right, last.left - box.right)
    if gap < 0.8 * height:
        return True
    # Justified text has wide spaces after its sentences.
    if gap < 1.5 * height and len(text) > PROSE_LINE and text.endswith(tuple(".?!")):
        return True
    return gap < 2.5 * height and bool(_LIST_MARK.fullmatch(text))


def rows_of(phrases: list[Phrase]) -> list[Row]:
    rows: list[Row] = []
    for phrase in sorted(phrases, key=lambda one: -one.box.middle):
        first = rows[-1][0].box if rows else None
        if first and first.middle - phrase.box.middle <= min(first.height, phrase.box.height) / 2:
            rows[-1].append(phrase)
        else:
            rows.append([phrase])
    return [sorted(row, key=lambda one: one.box.left) for row in rows]


def runs_on(lines: list[Phrase]) -> bool:
    """Says whether these lines break sentences, as a column of prose does and a table's seldom."""
    long = sum(len(one.text) >= PROSE_LINE for one in lines)
    continuing = sum(one.text[0].islower() and " " in one.text for one in lines)
    return long > 0 and 2 * continuing >= long
