"""How every reader writes what plain text lacks: struck words, links, pictures and tables."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Literal, NamedTuple

from skillkeep.documents.result import Source

HIDDEN_TEXT = "Hidden text is left out."
TRACKED_CHANGES = "It has tracked changes, and reads as if all of them were accepted."
EMBEDDED_FILES = "Embedded or attached files are left out ({n})."
UNKNOWN_SYMBOLS = "Symbols that cannot be read stand as \ufffd ({n})."
PICTURES = "Pictures are not read ({n}). If they hold text, run text recognition (OCR) on them."

# Both bound what a small file can make a merged cell grow to.
WIDEST_MERGE = 64
_LONGEST_REPEAT = 200

_AMOUNT = re.compile(r"\W{0,3}\d[\d.,' ]*\W{0,3}")
_ORDINAL_ENDING_OR_SIGN = re.compile(r"st|nd|rd|th|er?|re|ème|[oa]|\W+")

Effect = Literal["", "struck", "raised"]


class Line:
    """Text in pieces. Neighbours with the same effect are marked as one."""

    def __init__(self) -> None:
        self._pieces: list[tuple[Effect, str]] = []

    def add(self, text: str, effect: Effect = "") -> None:
        if text:
            self._pieces.append((effect, text))

    def __len__(self) -> int:
        return len(self._pieces)

    def add_address(self, address: str, since: int) -> None:
        """Makes a link of the pieces from `since` on."""
        words = "".join(text for _, text in self._pieces[since:])
        self.add(linked(words, address).removeprefix(words))

    def __str__(self) -> str:
        return "".join(
            marked("".join(text for _, text in pieces), effect)
            for effect, pieces in groupby(self._pieces, key=itemgetter(0))
        )


def marked(text: str, effect: Effect) -> str:
    core = text.strip()
    if not (effect and core):
        return text
    if effect == "struck":
        return text.replace(core, f"~~{core}~~", 1)
    if _ORDINAL_ENDING_OR_SIGN.fullmatch(core):
        return text
    return text.replace(core, f"^{grouped(core)}", 1)


def grouped(term: str) -> str:
    return term if term.isalnum() or len(term) < 2 else f"({term})"


def linked(words: str, address: str) -> str:
    shown = words.strip()
    if not (shown and address) or address.startswith(("#", "javascript:", "data:")):
        return words
    return words if shown == address.removeprefix("mailto:") else f"{words} ({address})"


def one_line(*texts: str) -> str:
    return " ".join(" ".join(texts).split())


def aside(label: str, *texts: str) -> str:
    """Something that stands beside the running text. Empty if it has no words."""
    return f"[{label}: {text}]" if (text := one_line(*texts)) else ""


def comment(author: str | None, *texts: str) -> str:
    return aside(f"Comment by {one_line(author)}" if author else "Comment", *texts)


def picture(source: Source, description: str) -> str:
    source.note(PICTURES)
    return aside("Picture", description)


def repeated(text: str) -> str:
    """A merged cell's text, for the other places that it covers. An amount must count once."""
    if len(text) > _LONGEST_REPEAT:
        return text[:_LONGEST_REPEAT] + "…"
    return f"{text} (merged)" if _AMOUNT.fullmatch(text) else text


class TableCell(NamedTuple):
    text: str
    columns: int = 1
    # True if it continues a merged cell in the row above.
    from_above: bool = False


def table(rows: Iterable[list[TableCell]], *, nested: bool = False) -> Iterator[str]:
    for row in rows:
        texts = []
        for cell in row:
            text = one_line(cell.text)
            texts.append(repeated(text) if cell.from_above else text)
            # A row that is one wide cell is a title, and needs no repeating.
            if cell.columns > 1 and len(row) > 1:
                texts += [repeated(text)] * (min(cell.columns, WIDEST_MERGE) - 1)
        if not any(texts):
            continue
        if nested:
            yield "{" + "; ".join(texts) + "}"
        else:
            yield "| " + " | ".join(text.replace("|", r"\|") for text in texts) + " |"
