"""Times, for programs and for people."""

import math
import time


def iso_time(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def day_in_words(moment: float) -> str:
    return time.strftime("%d %B %Y", time.gmtime(moment)).lstrip("0")


def duration(seconds: float) -> str:
    """Words a duration, rounded up, so that whoever waits this long has waited enough."""
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 1.5 * size:
            return f"{math.ceil(seconds / size)} {unit}s"
    return "1 second" if seconds <= 1 else f"{math.ceil(seconds)} seconds"
