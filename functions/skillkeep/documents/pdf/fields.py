"""Puts the values of a form among the words of its page, each where it stands."""

from collections import defaultdict

from skillkeep.documents.pdf.words import Box, Word

_PRINTED_BOXES = ("☐", "□", "❑", "❏", "○", "◯", "\ufffd")


def with_values(words: list[Word], values: list[Word]) -> list[Word]:
    if not values:
        return words
    beside: dict[int, list[Word]] = defaultdict(list)
    apart = []
    for value in values:
        if (at := _label_of(value, words)) is None:
            apart.append(value)
            continue
        # A field is seldom quite level with its label, and may be many lines high.
        box = value.box._replace(bottom=words[at].box.bottom, top=words[at].box.top)
        # A small one can lie inside a phrase, as between a list's mark and its words.
        (beside[at] if box.width < 2.5 * box.height else apart).append(value._replace(box=box))
    placed = []
    for at, word in enumerate(words):
        own = beside.get(at, [])
        is_covered = word.text in _PRINTED_BOXES and any(one.box.touches(word.box) for one in own)
        placed += sorted(own if is_covered else [word, *own], key=lambda one: one.box.left)
    return placed + apart


def _label_of(value: Word, words: list[Word]) -> int | None:
    box = value.box
    distances = [
        (max(one.left - box.right, box.left - one.right) + 9 * abs(one.top - box.top), at)
        for at, (_, one, _, _) in enumerate(words)
        if _is_level(box, one)
    ]
    return min(distances)[1] if distances else None


def _is_level(field: Box, word: Box) -> bool:
    """A field that only grazes the words above it has a line of its own."""
    if field.touches(word):
        return field.bottom < word.middle < field.top or word.bottom < field.middle < word.top
    return word.bottom < field.top and field.bottom < word.top
