"""Text as the index holds it, and queries that stay text."""

import re
from itertools import groupby, pairwise

from skillkeep.search import ids, unspaced
from skillkeep.search.letters import UMLAUT, bare, fold, spelled_out

# Raise this with any change to what `indexed` returns, and stored indexes are built again.
RULES = 2
MAX_WORDS = 64
# These are slow to find in a table of digits, so a pasted row gets only a few of each.
_MOST_IDS_IN_ANY_SPELLING = 6
_MOST_PAIRS_OF_SMALL_NUMBERS = 3

_WORD = f"{ids.LETTER}+"
_PIECE = f"{unspaced.RUN}|{_WORD}(?:{ids.SEPARATOR}{_WORD})*"
# The same for ASCII. Compiling the two above would be a twentieth of a cold search.
_IN_ASCII = "[0-9a-z]+", f"[0-9a-z]+(?:{ids.SEPARATOR}[0-9a-z]+)*"
_TWO_SMALL_NUMBERS = re.compile("[0-9]{1,2} [0-9]{1,2}")

_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being between both but
by can could d did do does doing don for from had has have having he her here him his how i if in
into is it its just ll m me more most my no nor not now of off on once only or other our out over
own re s same she should so some such t than that the their them then there these they this those
through to too under until up us ve very was we were what when where which while who why will with
would you your please want wants need needs help like
aber als am an auch auf aus bei bin bis bitte das dass dem den der des die dies diese dieser ein
eine einem einen einer eines er es für habe haben hat ich im ist kann mein meine mich mir mit nach
nicht noch oder sich sie sind über um und uns unser unsere vom von vor war wenn wie wir wird zu zum
zur
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def indexed(text: str) -> str:
    """Folds a text for the index. Other spellings (`pruefung`) go last, to break no phrase."""
    folded = fold(text)
    others = ids.other_forms(folded)
    if UMLAUT.search(folded):
        others += map(spelled_out, filter(UMLAUT.search, re.findall(_WORD, folded)))
    if not folded.isascii():
        folded = re.sub(unspaced.RUN, lambda run: f" {unspaced.indexed(run[0])} ", folded)
    return bare(" ".join([folded, *others]))


def _every_word(query: str) -> list[str]:
    found: list[str] = []
    folded = fold(query)
    words, pieces = _IN_ASCII if folded.isascii() else (_WORD, _PIECE)
    for piece in re.findall(pieces, folded):
        if unspaced.is_run(piece):
            found += unspaced.words_in(piece)
        else:
            found += [piece] if ids.has_digit(piece) else re.findall(words, piece)
    return found


def words_in(query: str) -> list[str]:
    """Lists the words worth looking for, each once. An id such as `G-104` stays in one piece."""
    found = _every_word(query)
    telling = [word for word in found if word not in STOP_WORDS] or found
    return list(dict.fromkeys(telling))[:MAX_WORDS]


def phrases_in(query: str) -> list[str]:
    """Lists pairs of neighbouring words, which say more together than apart."""
    neighbours = pairwise(_every_word(query))
    pairs = dict.fromkeys(" ".join(pair) for pair in neighbours if all(map(_makes_phrases, pair)))
    slow = list(filter(_TWO_SMALL_NUMBERS.fullmatch, pairs))[_MOST_PAIRS_OF_SMALL_NUMBERS:]
    return [pair for pair in pairs if pair not in slow][:MAX_WORDS]


def _makes_phrases(word: str) -> bool:
    return not (word in STOP_WORDS or unspaced.is_run(word) or ids.has_separator(word))


def joined_ids_in(query: str) -> list[str]:
    """Joins the query's words that may be one id or number: `AB 1234`, `1,200`."""
    words = [word for word in _every_word(query) if not unspaced.is_run(word)]
    runs = [list(run) for has_digit, run in groupby(words, ids.has_digit) if has_digit]
    candidates = [*pairwise(words), *(run for run in runs if len(run) > 2)]
    found = ids.ungrouped_numbers(fold(query))
    found += (form for some in candidates for form in ids.joined("-".join(some)))
    return list(dict.fromkeys(found))[:MAX_WORDS]


def exactly(term: str) -> str:
    """Returns a term's FTS5 expression. It holds no quote, and is quoted, so it is never syntax."""
    return _any_of([f'"{bare(term)}"', f'"{spelled_out(term)}"'])


def beginning_with(word: str) -> str:
    return _any_of([f'"{bare(word)}"*', f'"{spelled_out(word)}"*'])


def in_any_spelling(word: str) -> str:
    if unspaced.is_run(word):
        return unspaced.phrase(word)
    if ids.has_digit(word):
        return _any_of([*ids.phrases(bare(word)), *ids.phrases(spelled_out(word))])
    return exactly(word)


def expressions_for(query: str) -> list[str]:
    """Returns an FTS5 expression for each thing in the query that adds to a score."""
    words = words_in(query)
    many_ids = list(filter(ids.has_digit, words))[_MOST_IDS_IN_ANY_SPELLING:]
    return [
        *(in_any_spelling(word) for word in words if word not in many_ids),
        *(ids.quickest_phrase(bare(word)) for word in many_ids),
        *map(exactly, phrases_in(query) + joined_ids_in(query)),
    ]


def _any_of(phrases: list[str]) -> str:
    return " OR ".join(dict.fromkeys(phrases))
