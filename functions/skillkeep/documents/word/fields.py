"""Fields and symbols. Most fields store their result as ordinary text, but these do not."""

import re

from skillkeep.documents import symbols
from skillkeep.documents.office.package import Element, is_true
from skillkeep.documents.word.styles import VAL, W, value

_LINK = re.compile(r'\s*HYPERLINK\s+(?:"([^"]*)"|([^\s\\]+))(?:.*?\\l\s+"([^"]*)")?', re.I)


def link_in(instruction: str) -> str:
    match = _LINK.match(instruction)
    if match is None:
        return ""
    return (match[1] or match[2] or "") + (f"#{match[3]}" if match[3] else "")


def form_value(field_start: Element) -> str:
    """The state of a tick box, or the entry chosen from a list."""
    if (box := field_start.find(f"{W}ffData/{W}checkBox")) is not None:
        return "☒" if is_true(value(box, "checked") or value(box, "default")) else "☐"
    if (choice := field_start.find(f"{W}ffData/{W}ddList")) is not None:
        entries = [entry.get(VAL, "") for entry in choice.iterchildren(f"{W}listEntry")]
        place = int(value(choice, "result") or value(choice, "default") or 0)
        return "".join(entries[place : place + 1])
    return ""


def symbol(element: Element) -> str | None:
    """None if it is not known what the font draws."""
    return symbols.symbol(element.get(f"{W}font", ""), int(element.get(f"{W}char", "0"), 16))
