"""Where in a passage the query matches. The index holds folded words, so it cannot say."""

import re
from bisect import bisect_right
from itertools import accumulate, islice

from skillkeep.search import ids, letters, unspaced
from skillkeep.text import paging

_SNIPPET_CHARACTERS = 240
_LEAD_IN = 60
_MOST_PER_WORD = 8
_LONGEST_PATTERN = 40
_GAP = r"[\W_]"


def _skeleton(text: str) -> str:
    return "".join(map(letters.skeleton, text))


def _pattern(word: str) -> re.Pattern[str]:
    if unspaced.is_run(word):
        return re.compile(re.escape(_skeleton(word)))
    if not ids.has_digit(word):
        # A word's first letters stand in for its stem.
        stem = _skeleton(word[: max(4, len(word) - 3)])[:_LONGEST_PATTERN]
        return re.compile("".join(_letters_of(stem)))
    pieces = map(_letters_of, re.split(ids.SEPARATOR, _skeleton(word)[:_LONGEST_PATTERN]))
    if word.isdigit() and len(word) < ids.LONG_NUMBER_DIGITS:
        pattern = f"{word[:-3]}{ids.THOUSANDS_SEPARATOR}?{word[-3:]}" if word[3:] else word
    elif ids.joined(word):
        pattern = f"{_GAP}{{0,3}}".join(letter for piece in pieces for letter in piece)
    else:
        pattern = f"{_GAP}+".join(map("".join, pieces))
    is_whole_number = word[-1].isdigit() and len(word) <= _LONGEST_PATTERN
    return re.compile(pattern + (r"(?!\d)" if is_whole_number else ""))


def _letters_of(text: str) -> list[str]:
    """Returns a pattern for each letter. `ue` stands in for `ü`, and `aa` for `å`."""
    spellings = {"a": "a[ae]?", "o": "oe?", "u": "ue?"}
    return [spellings.get(one[0], re.escape(one)) for one in re.findall("a[ae]|[ou]e|.", text)]


class Finder:
    def __init__(self, words: list[str]) -> None:
        self._patterns = [_pattern(word) for word in words]

    def best_offset(self, text: str) -> int:
        """Returns the offset at which most of the words stand together."""
        pieces = [] if text.isascii() else list(map(letters.skeleton, text))
        folded = "".join(pieces) or text.lower()
        found = sorted(
            (match.start(), number)
            for number, pattern in enumerate(self._patterns)
            for match in islice(filter(_starts_word, pattern.finditer(folded)), _MOST_PER_WORD)
        )[:64]

        def company(at: int) -> int:
            return len(
                {word for other, word in found if 0 <= other - at < _SNIPPET_CHARACTERS // 2}
            )

        best = max((at for at, _ in found), key=company, default=0)
        return bisect_right(list(accumulate(map(len, pieces))), best) if pieces else best


def _starts_word(match: re.Match[str]) -> bool:
    """Says whether a match begins a word. A pattern that looked behind would be much slower."""
    before = match.string[max(match.start() - 1, 0) : match.start()]
    first = match[0][:1]
    is_inside = before.isalnum() and (before + first).isascii()
    # The number in `AB1234` is a word too.
    return not is_inside or before.isdigit() != first.isdigit()


def snippet(text: str, match: int) -> tuple[int, str]:
    """Returns a snippet and its start: the match's line if that is near, or else a word before."""
    start = max(match - _LEAD_IN, 0)
    if (line_end := text.rfind("\n", start, match)) >= 0:
        start = line_end + 1
    elif start and (space := text.find(" ", start, match)) >= 0:
        start = space + 1
    while start < match and letters.is_mark(text[start]):
        start += 1
    return start, paging.cut(text[start:], _SNIPPET_CHARACTERS).strip()
