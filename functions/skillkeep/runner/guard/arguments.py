"""Guards the arguments that a run sends to others. A copy may be spread over several calls."""

import re
import threading
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pydantic_core import to_json

from skillkeep.runner.guard.encodings import layers_of, unescaped
from skillkeep.runner.guard.guard import Checked, Guard
from skillkeep.text.letters import SPACELESS, letters_of

# In characters: far more than twenty words.
_REMEMBERED = 1_000
# Letters only, since the guard sees through numbers between words.
_WORD = re.compile(rf"[{SPACELESS}]|[^\W\d_{SPACELESS}]+")
# One word is shared by chance. Two may be a file's name.
_SHORTEST_ECHO = 2
# In letters. A shorter word is inside some other by chance.
_SHORTEST_PART = 4


class SentArguments:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        # The end of what has been sent, in each of its readings.
        self._ends = ["", "", ""]
        self.echoes = Echoes()

    def check(self, arguments: dict[str, Any]) -> Checked[dict[str, Any]]:
        """Lets arguments leave, or raises CopyError. Call it in the order that the model wrote."""
        texts = readings_of(arguments)
        checked = self._guard.check(arguments, *texts, after=self._ends)
        self._ends = [
            f"{end}\n{text}"[-_REMEMBERED:] for end, text in zip(self._ends, texts, strict=True)
        ]
        for text in texts:
            self.echoes.note(text)
        return checked


def readings_of(value: Any) -> list[str]:
    """Returns the values, the keys, and both, as texts. A copy may be spread over any of them."""
    pieces = list(_pieces(value))
    return [
        "\n".join(text for is_key, text in pieces if is_key in kinds)
        for kinds in ([False], [True], [False, True])
    ]


def _pieces(value: Any) -> Iterator[tuple[bool, str]]:
    """Yields each key and value in the order in which they are sent, with whether it is a key."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield True, key
            yield from _pieces(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _pieces(inner)
    else:
        yield False, value if isinstance(value, str) else to_json(value).decode()


class Echoes:
    """Tells a connector's own text from what it only repeats of a run's arguments.

    Its own is exempt. If echoes were too, pieces too short to count could be sent, come back in
    order, and leave as a whole.
    """

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._letters = ""
        self._lock = threading.Lock()

    def note(self, sent: str) -> None:
        words = [
            word for layer in layers_of(sent) for word in letters_of(_WORD.findall(layer.text))
        ]
        with self._lock:
            self._words.update(words)
            self._letters += "".join(words)

    def rest_of(self, received: str) -> list[str]:
        """Returns the text between stretches whose words were all sent, in any order or call."""
        text = unescaped(received)
        found = list(_WORD.finditer(text))
        words = letters_of([match[0] for match in found])
        with self._lock:
            echoed = {word for word in set(words) if self._was_sent(word)}
        rest, start = [], 0
        for is_echo, group in groupby(range(len(words)), lambda at: words[at] in echoed):
            if is_echo and len(stretch := list(group)) >= _SHORTEST_ECHO:
                rest.append(text[start : found[stretch[0]].start()])
                start = found[stretch[-1]].end()
        return [*rest, text[start:]]

    def _was_sent(self, word: str) -> bool:
        return word in self._words or (len(word) >= _SHORTEST_PART and word in self._letters)
