"""Right-to-left text. A PDF has only the places of its letters, so their order is inferred."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")

# Hebrew, Arabic and their neighbours, without their digits, which run from the left.
RIGHT_TO_LEFT = re.compile(
    "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]",
)
_LETTER = re.compile(r"[^\W\d_]")


def runs_leftward(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > len(_LETTER.findall(text))


def in_reading_order(from_the_left: Sequence[T], text_of: Callable[[T], str]) -> list[T]:
    """Orders the letters of a word, or the words of a phrase."""
    texts = list(map(text_of, from_the_left))
    is_leftward = runs_leftward("".join(texts))
    # A run against the main direction reaches from one such piece to the last that follows it.
    against: list[bool] = []
    since = None
    for at, text in enumerate(texts):
        against.append(False)
        if RIGHT_TO_LEFT.search(text):
            is_against = not is_leftward
        elif any(map(str.isalpha, text)) or (len(text) == 1 and text.isdigit()):
            is_against = is_leftward
        else:
            continue
        if is_against:
            start = at if since is None else since
            against[start:] = [True] * (at + 1 - start)
        since = at if is_against else None
    ordered: list[T] = []
    for is_against, run in groupby(range(len(texts)), key=against.__getitem__):
        pieces = [from_the_left[at] for at in run]
        ordered += pieces[::-1] if is_against else pieces
    return ordered[::-1] if is_leftward else ordered
