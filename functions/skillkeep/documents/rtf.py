"""RTF, with striprtf's tables of control words and encodings.

Its own function shows hidden and deleted text as if it were there, and drops notes and text boxes.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from striprtf.striprtf import charset_map, destinations, specialchars

from skillkeep.documents import notation, symbols
from skillkeep.documents.notation import Effect, Line, TableCell
from skillkeep.documents.result import DAMAGED, NoTextError, Source

_TOKEN = re.compile(
    rb"(?P<optional>\\\*\s*)?\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?"
    rb"|(?P<text>(?:[^\\{}]++|\\'[0-9a-fA-F]{2})++)|\\(?P<sign>.)|[{}]",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\'(..)|[\r\n]")
_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"')
_SYMBOL = re.compile(r'\s*SYMBOL\s+(\d{1,5})\b(?:.*?\\f\s*"([^"]*)")?')
_ASIDES = {
    **dict.fromkeys(("header", "headerl", "headerr", "headerf"), "Header"),
    **dict.fromkeys(("footer", "footerl", "footerr", "footerf"), "Footer"),
    **dict.fromkeys(("shptxt", "dptxbxtext"), "Text box"),
    "footnote": "Note",
    "annotation": "Comment",
}
# Groups that are no text themselves, but hold a picture, a text box, a list's mark or an equation.
_ENTERED = {"shppict", "shp", "shpinst", "shpgrp", "do", "object", "result", "pntext", "formfield"}
_ENTERED |= {"listtext", "nesttableprops"}
_UNREAD = {
    "pict": notation.PICTURES,
    "objdata": notation.EMBEDDED_FILES,
    "mmath": "Equations are left out ({n}).",
}
_SWITCHES = {"v": "hidden", "deleted": "deleted", "super": "raised", "up": "raised"}
_SWITCHES |= dict.fromkeys(("strike", "striked"), "struck")
_ENDS_OF_PARAGRAPHS = ("par", "sect", "page", "column", "\n", "\r")
_CHARACTERS = specialchars | {"-": "", "_": "-", "nestcell": "; ", "nestrow": "\n"}
# What a tick box's result says if its default applies.
_UNSET = 25


@dataclass
class _Story:
    """The body, or a text beside it such as a note."""

    lines: list[str] = field(default_factory=list)
    line: Line = field(default_factory=Line)
    cells: list[TableCell] = field(default_factory=list)
    is_in_table: bool = False

    def take(self) -> str:
        text, self.line = str(self.line), Line()
        # Characters past U+FFFF are saved in two halves.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()

    def end_paragraph(self) -> None:
        if self.is_in_table:
            self.line.add(" ")
        elif text := self.take():
            self.lines.append(text)

    def end_row(self) -> None:
        self.lines += notation.table([self.cells])
        self.cells = []

    def finished(self) -> list[str]:
        self.end_row()
        return [*self.lines, *filter(None, [self.take()])]


@dataclass
class _Group:
    """What holds until the next closing brace."""

    story: _Story
    looks: frozenset[str] = frozenset()
    font: int | None = None
    # How many characters follow a \u for programs that do not know it.
    stand_ins: int = 1
    # The word that says what it, or a group around it, holds.
    destination: str = ""
    is_skipped: bool = False
    # The word that it has itself, and how many pieces its line had then.
    opened_by: tuple[str, int] = ("", 0)


def read(source: Source) -> Iterator[str]:
    data = source.data.removeprefix(codecs.BOM_UTF8).lstrip()
    if not data.startswith(b"{\\rtf"):
        raise NoTextError(DAMAGED)
    yield from _Reader(source).lines_of(data)


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._group = _Group(_Story())
        self._outer: list[_Group] = []
        # The last number that each of some words had.
        self._settings = {"ansicpg": 1252, "deff": 0, "ffres": _UNSET, "ffdefres": 0}
        self._font_names: dict[int | None, str] = {}
        self._encodings: dict[int | None, str] = {}
        self._instruction = ""
        # The entries of a form's list.
        self._choices: list[str] = []
        self._to_skip = 0

    def lines_of(self, data: bytes) -> list[str]:
        body, at = self._group.story, 0
        while token := _TOKEN.search(data, at):
            at = token.end()
            if token[0] == b"{":
                self._outer.append(self._group)
                self._group = replace(self._group, opened_by=("", 0))
            elif token[0] == b"}":
                self._close()
                if not self._outer:
                    return body.finished()
            elif token["word"] == b"bin":
                at += max(int(token["number"] or 0), 0)
            elif self._group.is_skipped:
                continue
            elif token["text"]:
                self._bytes(token["text"])
            else:
                word = (token["word"] or token["sign"]).decode("latin-1")
                self._word(word, int(token["number"] or 1), is_optional=bool(token["optional"]))
        self._source.note("It is cut short, so its end is missing.")
        return body.finished()

    def _close(self) -> None:
        closed, self._group, self._to_skip = self._group, self._outer.pop(), 0
        word, since = closed.opened_by
        if word in _ASIDES:
            text = notation.aside(_ASIDES[word], *closed.story.finished())
            if word.startswith(("header", "footer")):
                self._group.story.lines += filter(None, [text])
            else:
                self._add(text and f" {text}", "")
        elif word == "fldrslt" and (link := _LINK.search(self._instruction)):
            closed.story.line.add_address(link[1], since)
        elif word == "fldinst":
            self._add(self._unsaved_result())

    def _unsaved_result(self) -> str:
        """Most fields store their result as ordinary text, but these do not."""
        result = self._settings["ffres"]
        result = self._settings["ffdefres"] if result == _UNSET else result
        if "FORMCHECKBOX" in self._instruction:
            return "☒" if result else "☐"
        if "FORMDROPDOWN" in self._instruction:
            return "".join(self._choices[result : result + 1])
        if found := _SYMBOL.match(self._instruction):
            return symbols.symbol(found[2] or "", int(found[1])) or "\ufffd"
        return ""

    def _word(self, word: str, number: int, *, is_optional: bool) -> None:
        group, story, self._to_skip = self._group, self._group.story, 0
        if word in _SWITCHES:
            look = {_SWITCHES[word]}
            group.looks = group.looks | look if number else group.looks - look
        elif word in ("nosupersub", "sub"):
            group.looks -= {"raised"}
        elif word == "plain":
            group.looks, group.font = frozenset(), None
        elif word == "f":
            group.font = number
        elif word == "fcharset" and number > 2 and number in charset_map:
            self._encodings[group.font] = charset_map[number]
        elif word in self._settings:
            self._settings[word] = number
        elif word == "uc":
            group.stand_ins = number
        elif word == "u":
            self._text(chr(number % 0x10000))
            self._to_skip = group.stand_ins
        elif word in ("pard", "intbl"):
            story.is_in_table = word == "intbl"
        elif word == "cell":
            story.cells.append(TableCell(story.take()))
        elif word == "row":
            story.end_row()
        elif word in _ENDS_OF_PARAGRAPHS:
            if group.looks.isdisjoint(("hidden", "deleted")):
                story.end_paragraph()
        elif word in _CHARACTERS:
            self._add(_CHARACTERS[word])
        elif is_optional or word in destinations or word in ("fldrslt", "nonshppict"):
            self._begin(word)

    def _begin(self, word: str) -> None:
        group = self._group
        group.opened_by = word, len(group.story.line)
        if word in _ASIDES:
            group.story, group.looks = _Story(), group.looks - {"raised"}
        elif word in ("fonttbl", "fldinst"):
            group.destination, self._instruction, self._choices = word, "", []
            self._settings |= {"ffres": _UNSET, "ffdefres": 0}
        elif word == "ffl":
            group.destination = word
            self._choices.append("")
        elif word not in _ENTERED and word != "fldrslt":
            group.is_skipped = True
            self._source.note(_UNREAD.get(word, ""), word in _UNREAD)

    def _bytes(self, written: bytes) -> None:
        data = _ESCAPE.sub(lambda one: bytes.fromhex((one[1] or b"").decode()), written)
        data, self._to_skip = data[self._to_skip :], max(self._to_skip - len(data), 0)
        font = self._font()
        if self._group.destination == "fonttbl":
            name = self._font_names.get(font, "") + data.decode("latin-1")
            self._font_names[font] = name.strip("; ")[:100]
            return
        encoding = self._encodings.get(font, f"cp{self._settings['ansicpg']}")
        if not symbols.is_for_symbols(self._font_names.get(font, "")):
            with suppress(LookupError):
                self._text(data.decode(encoding, "replace"))
                return
        self._text(data.decode("latin-1"))

    def _font(self) -> int:
        return self._settings["deff"] if self._group.font is None else self._group.font

    def _text(self, text: str) -> None:
        font = self._font_names.get(self._font(), "")
        if symbols.is_for_symbols(font) or not text.isprintable():
            text = "".join(_symbol(font, character) for character in text)
        self._add(text)

    def _add(self, text: str, effect: Effect | None = None) -> None:
        group = self._group
        if group.destination == "fldinst":
            self._instruction = (self._instruction + text)[:2_000]
        elif group.destination == "ffl" and self._choices:
            self._choices[-1] = (self._choices[-1] + text)[:2_000]
        elif "hidden" in group.looks:
            self._source.note(notation.HIDDEN_TEXT, bool(text.strip()))
        elif "deleted" in group.looks:
            self._source.note(notation.TRACKED_CHANGES)
        elif not group.destination:
            if effect is None:
                effect = "struck" if "struck" in group.looks else ""
                effect = effect or ("raised" if "raised" in group.looks else "")
            self._source.note(notation.UNKNOWN_SYMBOLS, text.count("\ufffd"))
            group.story.line.add(text, effect)


def _symbol(font: str, character: str) -> str:
    code = ord(character)
    if character.isspace() or code >> 8 not in (0, 0xF0):
        return character
    return symbols.symbol(font, code) or "\ufffd"
