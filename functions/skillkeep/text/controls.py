"""Control characters in other people's text."""

import re

CONTROL = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Escapes control characters, so that nobody's text can drive a terminal."""
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
