"""What a row's words suggest: that it is a total or a footnote. Words alone prove no total."""

import re
from itertools import pairwise

from skillkeep.tables.columns import date_readings, is_missing, number_readings
from skillkeep.tables.grid import Cell, Line

_MEANS = "average|mean|durchschnitt|mittelwert|moyenne"
_WORDS = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:ls?|le|al|ux)(?: général| general| geral)?|sum|suma|soma"
    r"|summa|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt(?:ergebnis|betrag)?|somme|razem|celkem"
    rf"|toplam|итого|всего|[合总總小][计計]|합계|{_MEANS}"
    r"|(?:sub|eind)?totaal|totalt|totalsumma|totale complessivo|suma końcowa|(?:общий )?итог"
)
# Spreadsheet programs name a subtotal with these too. Alone, they may be a row of data.
_GROUP_WORDS = rf"{_WORDS}|(?:teil|zwischen)?ergebnis|result(?:ado)?|résultat|集計|汇总|요약"
_ONLY_LABEL = re.compile(rf"\W*(?:{_WORDS})\W*", re.IGNORECASE)
_LABEL = re.compile(
    rf"\W*(?:{_GROUP_WORDS})\b[\s:]*(?P<after>.*)|(?P<before>.*)\s(?:{_GROUP_WORDS})\W*",
    re.IGNORECASE,
)
_MEAN = re.compile(rf".*\b(?:{_MEANS})\b.*", re.IGNORECASE)
# No firm is called "Grand Total" or "Total:".
_UNMISTAKABLE = re.compile(r".*(?:\w \w|:|ergebnis|eindtotaal).*", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[#*©]|\(\d+ rows?|(?:source|notes?|quelle)\s*:|generated|exported", re.I)
_HAS_LETTER = re.compile(r"[^\W\d]{2}")
_LONGEST_LABEL = 60
_LONGEST_FOOTER = 10


def footnotes(lines: list[Line]) -> list[Line]:
    """Last lines of one text each, from a gap, a totals row or a footnote's sign onward."""
    start = len(lines)
    while start > max(len(lines) - _LONGEST_FOOTER, 1) and is_one_text(lines[start - 1]):
        start -= 1
    if start < 2 and all(map(is_one_text, lines[:1])):
        return []
    for at in range(start, len(lines)):
        above, line = lines[at - 1], lines[at]
        is_apart = line.number > above.number + 1 or is_only_total(above)
        if (is_apart or _FOOTNOTE.match(str(line.cells[-1]))) and len(lines[0].cells) > 1:
            return lines[at:]
    return []


def is_one_text(line: Line) -> bool:
    *before, last = line.cells
    return not any(cell != "" for cell in before) and is_words(last)


def is_words(cell: Cell) -> bool:
    return cell != "" and not (is_missing(cell) or number_readings(cell) or date_readings(cell))


def _has(line: Line, pattern: re.Pattern[str]) -> bool:
    return any(
        isinstance(cell, str) and len(cell) <= _LONGEST_LABEL and pattern.fullmatch(cell)
        for cell in line.cells
    )


def suspects(lines: list[Line]) -> list[Line]:
    """Returns the rows that are declared or called a total, and those of nothing but numbers."""
    texts = {cell for line in lines for cell in line.cells if isinstance(cell, str)}
    labels = {
        text
        for text in filter(_HAS_LETTER.search, texts)
        if len(text) <= _LONGEST_LABEL and _LABEL.fullmatch(text)
    }
    found = {line.number for line in lines if line.is_total or not labels.isdisjoint(line.cells)}
    found.update(
        line.number
        for above, line in pairwise(lines[1:])
        if _is_bare(line) and not (_is_bare(above) and line is not lines[-1])
    )
    return [line for line in lines if line.number in found]


def _is_bare(line: Line) -> bool:
    return line.cells[0] == "" and all(cell == "" or number_readings(cell) for cell in line.cells)


def is_only_total(line: Line) -> bool:
    """Says whether a cell is just a word for a total, such as "Sum" but not "Total Energies"."""
    return _has(line, _ONLY_LABEL)


def is_mean(line: Line) -> bool:
    return _has(line, _MEAN)


def is_unmistakable(line: Line) -> bool:
    return _has(line, _UNMISTAKABLE)


def group_of(line: Line) -> tuple[int, str, str]:
    """Returns the place of a label such as "North Total", "North", and on which side that is."""
    for place, cell in enumerate(line.cells):
        label = isinstance(cell, str) and len(cell) <= _LONGEST_LABEL and _LABEL.fullmatch(cell)
        if label and not _ONLY_LABEL.fullmatch(label[0]):
            side = "before" if label["before"] else "after"
            return place, label[side], side
    return 0, "", ""
