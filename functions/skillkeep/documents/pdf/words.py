"""The words of a page and where they stand, from PDFium."""

import ctypes
import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import pypdfium2.raw as pdfium

from skillkeep.documents import symbols
from skillkeep.documents.notation import Line
from skillkeep.documents.pdf.direction import RIGHT_TO_LEFT, in_reading_order

Page: TypeAlias = Any

# PDFium puts one of these for a hyphen at the end of a line, and leaves out the line's end.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
# Ligatures, and the shapes that Arabic letters take within a word.
_JOINED_FORMS = (*range(0xFB00, 0xFB07), *range(0xFB50, 0xFDFC), *range(0xFE70, 0xFEFD))
_CLEANED = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), *range(0xE000, 0xF900)], "\ufffd"),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _JOINED_FORMS},
    **dict.fromkeys((0x02, 0xFFFE), "-"),
    **dict.fromkeys((0xF0B7, 0xF0A7), "•"),  # Word's bullets.
}
# Where a font does not say what it draws, a list's mark comes out as one of these controls.
_LIST_MARK = re.compile("[\x7f-\x9f]")
# Lam with alef, which PDFium may give the other way round.
_TURNED_LIGATURE = re.compile("([\u0622\u0623\u0625\u0627])(\u0644)")
_DINGBATS = re.compile(r"Wingdings(?:[ -]?(?P<number>[23]))?")
# In points: how far a shadow, or a second printing for bold, lies from its word at most.
_SHADOW = 2.5


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def joined(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.bottom, other.bottom),
            max(self.right, other.right),
            max(self.top, other.top),
        )

    def touches(self, other: "Box") -> bool:
        return (
            self.left <= other.right
            and other.left <= self.right
            and self.bottom <= other.top
            and other.bottom <= self.top
        )


def box_of(rectangle: Any) -> Box:
    left, right = sorted((rectangle.left, rectangle.right))
    bottom, top = sorted((rectangle.bottom, rectangle.top))
    return Box(left, bottom, right, top)


class Word(NamedTuple):
    text: str
    box: Box
    # The direction of its line, in degrees clockwise.
    angle: int = 0
    # Its characters in the page's text. A form's value has none.
    span: range = range(0)


class PageText:
    def __init__(self, page: Page) -> None:
        self._text_page = page.get_textpage()
        self._handle = self._text_page.raw
        self._rectangle = pdfium.FS_RECTF()
        self._matrix = pdfium.FS_MATRIX()
        count = self._text_page.count_chars()
        self._text: str = self._text_page.get_text_range(errors="replace")
        # PDFium drops some characters from a whole text, and its places then differ.
        if len(self._text) != count:
            codes = (pdfium.FPDFText_GetUnicode(self._handle, at) for at in range(count))
            self._text = "".join(chr(code if code < 0x110000 else 0xFFFD) for code in codes)
        self.has_right_to_left = bool(RIGHT_TO_LEFT.search(self._text))

    def words(self, strokes: list[Box]) -> list[Word]:
        """In the order in which they are drawn. `strokes` are lines that may strike words out."""
        found = (self._word(range(*one.span())) for one in _WORD.finditer(self._text))
        words = _each_once([part for word in found for part in self._unstacked(word)])
        for at, through in _struck(words, strokes).items():
            is_leftward = RIGHT_TO_LEFT.search(text := words[at].text)
            text = f"~~{text}~~" if is_leftward else self._marked(words[at].span, through)
            words[at] = words[at]._replace(text=text)
        return words

    def _word(self, span: range) -> Word:
        text, angle = self._text[span.start : span.stop], self._angle(span.start)
        if self.has_right_to_left and not angle and RIGHT_TO_LEFT.search(text):
            return self._leftward_word(span)
        first = self._box(span.start)
        if len(span) == 1:
            return Word(self._symbol(span.start), first, angle, span)
        last = self._box(span.stop - 1)
        text = self._marked(span, []) if not angle and _is_raised(last, first) else _cleaned(text)
        return Word(text, first.joined(last), angle, span)

    def _unstacked(self, word: Word) -> list[Word]:
        """PDFium takes a column of single digits or signs for one word that is written downward."""
        is_high = not word.angle and len(word.span) > 1 and word.box.height > 2 * word.box.width
        if is_high and not any(map(str.isalpha, word.text)):
            first, last = self._box(word.span[0]), self._box(word.span[-1])
            if abs(first.middle - last.middle) > 0.8 * first.height:
                return [piece for _, piece in self._pieces(word)]
        return [word]

    def _leftward_word(self, span: range) -> Word:
        """PDFium turns some such words round and not others, so the letters' places decide."""
        letters: list[tuple[Box, str]] = []
        for at in span:
            box, letter = self._box(at), self._text[at]
            # A vowel sign stays with its letter, and the parts of a ligature stay together.
            if letters and (box == letters[-1][0] or unicodedata.combining(letter)):
                box, before = letters.pop()
                letter = _TURNED_LIGATURE.sub(r"\2\1", before + letter)
            letters.append((box, letter))
        letters.sort(key=lambda one: one[0].left + one[0].right)
        text = "".join(letter for _, letter in in_reading_order(letters, lambda one: one[1]))
        return Word(_cleaned(text), reduce(Box.joined, (box for box, _ in letters)))

    def _symbol(self, at: int) -> str:
        """Returns a character that stands alone, as a list's mark or a tick box does."""
        character, name = self._text[at], ctypes.create_string_buffer(128)
        if character.isalpha() or not character.isascii():
            pdfium.FPDFText_GetFontInfo(self._handle, at, name, len(name), None)
        font = _DINGBATS.search(name.value.decode(errors="replace"))
        if font and ord(character) >> 8 in (0, 0xF0):
            family = f"Wingdings {font['number'] or ''}".strip()
            if known := symbols.symbol(family, ord(character)):
                return known
            if character.isalpha():
                return "\ufffd"
        begins_a_line = at == 0 or self._text[at - 1] == "\n"
        return "•" if begins_a_line and _LIST_MARK.match(character) else _cleaned(character)

    def runs(self, words: list[Word]) -> list[list[Word]]:
        """Returns the words in the groups that were each drawn in one go. One may end mid-word."""
        pieces = (piece for word in words for piece in self._pieces(word))
        return [[word for _, word in run] for _, run in groupby(pieces, key=lambda one: one[0])]

    def _pieces(self, word: Word) -> Iterator[tuple[bytes, Word]]:
        span = word.span
        if not span:
            yield b"", word
        elif (run := self._run(span[0])) == self._run(span[-1]):
            yield run, word
        else:
            for run, group in groupby(span, key=self._run):
                places = list(group)
                yield run, self._word(range(places[0], places[-1] + 1))

    def _run(self, at: int) -> bytes:
        """Returns the address of the object that draws a character."""
        return bytes(pdfium.FPDFText_GetTextObject(self._handle, at))

    def as_drawn(self) -> str:
        """Its lines without their places, which is many times as fast as `words`."""
        lines = re.sub("[\x02\ufffe]", "", self._text_page.get_text_bounded()).splitlines()
        return "\n".join(_cleaned(" ".join(line.split())) for line in lines)

    def is_garbled(self) -> bool:
        """True if many of its letters are in fonts that do not say what they draw."""
        sample = range(0, len(self._text), len(self._text) // 50 + 1)
        unknown = sum(pdfium.FPDFText_HasUnicodeMapError(self._handle, at) == 1 for at in sample)
        return unknown > len(sample) / 4

    def has_guessed_letters(self) -> bool:
        """Says whether a glyph's number stands for a letter, as it may in one name on a page."""
        return any(
            pdfium.FPDFText_HasUnicodeMapError(self._handle, self._text.index(letter)) == 1
            for letter in set(self._text)
            if letter > "\xff" and letter.isalpha()
        )

    def _box(self, at: int) -> Box:
        found = self._rectangle
        pdfium.FPDFText_GetLooseCharBox(self._handle, at, found)
        return Box(found.left, found.bottom, found.right, found.top)

    def _angle(self, at: int) -> int:
        # PDFium's own angle takes a slanted font for a turned line.
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._handle, at, matrix)
        return round(math.degrees(math.atan2(-matrix.b, matrix.a))) % 360

    def _marked(self, span: range, strokes: list[Box]) -> str:
        line, first = Line(), self._box(span[0])
        for at in span:
            box = self._box(at)
            centre = (box.left + box.right) / 2
            if any(stroke.left <= centre <= stroke.right for stroke in strokes):
                line.add(self._text[at], "struck")
            else:
                line.add(self._text[at], "raised" if _is_raised(box, first) else "")
        return _cleaned(str(line))


def _is_raised(box: Box, beside: Box) -> bool:
    return box.bottom - beside.bottom > 0.3 * beside.height and box.height < 0.9 * beside.height


def _cleaned(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return paired.translate(_CLEANED)


def _each_once(words: list[Word]) -> list[Word]:
    """Drops the words that are printed again on the same spot, for bold or a shadow."""
    kept: list[Word] = []
    spots: dict[tuple[str, float], list[Box]] = {}
    for word in words:
        box = word.box
        bands = {(box.bottom - _SHADOW) // 16, (box.bottom + _SHADOW) // 16}
        if not any(
            abs(other.left - box.left) < min(_SHADOW, box.width / 2)
            and abs(other.bottom - box.bottom) < min(_SHADOW, box.height / 2)
            for band in bands
            for other in spots.get((word.text, band), ())
        ):
            kept.append(word)
            spots.setdefault((word.text, box.bottom // 16), []).append(box)
    return kept


def _struck(words: list[Word], strokes: list[Box]) -> dict[int, list[Box]]:
    """For each word that is struck out, by its place in `words`, the strokes through it."""
    if not strokes:
        return {}
    level = sorted((word.box.middle, at) for at, word in enumerate(words) if not word.angle)
    struck: dict[int, list[Box]] = {}
    for stroke in strokes:
        near = level[
            bisect_left(level, (stroke.middle - 8,)) : bisect_left(level, (stroke.middle + 8,))
        ]
        crossed = {
            at: box
            for middle, at in near
            if (box := words[at].box).touches(stroke)
            and abs(stroke.middle - middle) < box.height / 6
        }
        # A line of a chart or a table runs on far beyond the words that it meets.
        covered = sum(
            min(b.right, stroke.right) - max(b.left, stroke.left) for b in crossed.values()
        )
        if covered > 0.7 * (stroke.right - stroke.left):
            for at in crossed:
                struck.setdefault(at, []).append(stroke)
    return struck
