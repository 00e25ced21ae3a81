"""Puts the values of a form among the words of its page, each where it stands."""

from collections import defaultdict

from skillkeep.documents.pdf.words import Word

_PRINTED_BOXES = ("☐", "□", "❑", "❏", "○", "◯", "\ufffd")


def with_values(words: list[Word], values: list[Word]) -> list[Word]:
    if not values:
        return words
    beside: dict[int, list[Word]] = defaultdict(list)
    alone = []
    for value in values:
        if (at := _label_of(value, words)) is None:
            alone.append(value)
        else:
            # A field is seldom quite level with its label, and may be many lines high.
            box = value.box._replace(bottom=words[at].box.bottom, top=words[at].box.top)
            beside[at].append(value._replace(box=box))
    placed = []
    for at, word in enumerate(words):
        own = beside.get(at, [])
        is_covered = word.text in _PRINTED_BOXES and any(one.box.touches(word.box) for one in own)
        placed += sorted(own if is_covered else [word, *own], key=lambda one: one.box.left)
    return placed + alone


def _label_of(value: Word, words: list[Word]) -> int | None:
    box = value.box
    distances = [
        (max(one.left - box.right, box.left - one.right) + 9 * abs(one.top - box.top), at)
        for at, (_, one, _, _) in enumerate(words)
        if one.bottom < box.top and box.bottom < one.top
    ]
    return min(distances)[1] if distances else None
