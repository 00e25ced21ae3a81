"""Scripts that put no spaces between words. The index holds their letters in overlapping pairs."""

import re
from itertools import pairwise

from skillkeep.search.letters import is_mark

CJK = r"\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
# With the iteration marks, Bopomofo and Yi.
_SYLLABLES = rf"{CJK}\u3005-\u3007\u3100-\u312f\u31f0-\u31ff\ua000-\ua48f"
# Thai, Lao, Myanmar, Khmer, the Tai scripts, Buginese, Balinese and Javanese.
_ALPHABETS = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a00-\u1aaf\u1b00-\u1b7f"
    r"\ua980-\ua9ff\uaa60-\uaadf"
)
CHARACTERS = _SYLLABLES + _ALPHABETS
# Left for `re` to compile on use: sets this large are slow to compile, and ASCII needs none.
RUN = f"[{CHARACTERS}]+"
_ALPHABET = f"[{_ALPHABETS}]"


def is_run(word: str) -> bool:
    return not word.isascii() and re.match(RUN, word) is not None


def _letters(run: str) -> list[str]:
    """Splits a run into letters, each with its marks."""
    if not re.search(_ALPHABET, run):
        return list(run)
    letters: list[str] = []
    for character in run:
        if letters and is_mark(character):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _pairs(letters: list[str]) -> list[str]:
    return [first + second for first, second in pairwise(letters)]


def indexed(run: str) -> str:
    """Returns a run's pairs of letters, then the last alone, so that each letter begins a token."""
    letters = _letters(run)
    return " ".join([*_pairs(letters), letters[-1]])


def words_in(run: str) -> list[str]:
    """Splits a run into pairs, or in an alphabet into triples, since its pairs are in any text."""
    letters, size = _letters(run), 3 if re.search(_ALPHABET, run) else 2
    return ["".join(letters[at : at + size]) for at in range(len(letters) - size + 1)] or [run]


def phrase(word: str) -> str:
    """Returns the word as FTS5 takes it. A single letter is the beginning of any pair."""
    pairs = _pairs(_letters(word))
    return f'"{" ".join(pairs)}"' if pairs else f'"{word}"*'
