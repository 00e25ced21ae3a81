"""A cold start makes some 300,000 lasting objects, and hardly any garbage.

Looking through them for garbage would take a tenth of its time, so that waits until it is over.
"""

import gc
from functools import cache

_USUAL = gc.get_threshold()


def begin() -> None:
    # Not switched off, for the sake of a process that never calls `end`.
    gc.set_threshold(500_000)


@cache
def end() -> None:
    gc.freeze()
    gc.set_threshold(*_USUAL)
