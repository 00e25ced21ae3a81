"""The skills that a key can call by name: its organisation's, then the shared ones."""

import heapq
from collections.abc import Iterable, Iterator
from hashlib import sha256

from skillkeep.calls.caller import Caller
from skillkeep.store.aws.table import Key
from skillkeep.store.library import catalog, pins
from skillkeep.store.library.catalog import L, McpListEntry


def change_marker_rows(org: str) -> list[Key]:
    return [catalog.change_marker_row(org), catalog.change_marker_row(catalog.SHARED)]


def stamp(caller: Caller) -> str:
    """Returns a value that changes whenever the caller's skills may have."""
    own = caller.rows.version(catalog.change_marker_row(caller.org.name))
    facts = caller.org.name, own, pins.stamp(caller.rows, caller.org), caller.readable
    return sha256(repr((facts, caller.key.has("run"))).encode()).hexdigest()[:32]


def visible_skills(
    caller: Caller, model: type[L], after: str | None, about: int
) -> Iterator[L | McpListEntry]:
    """Yields the skills in name order. `about` is how many the caller expects to take."""
    libraries: list[Iterable[L | McpListEntry]] = [
        catalog.in_name_order(caller.rows, library, model, after, about)
        if caller.can_see(catalog.root_of(library))
        else ()
        for library in caller.libraries
    ]
    pinned = pins.entries(caller.rows, caller.org)
    libraries.insert(1, (pinned[name] for name in pinned if name > (after or "")))
    previous = None
    # Merging is stable, so of namesakes the organisation's own comes first, then a pinned one.
    for listed in heapq.merge(*libraries, key=lambda listed: listed.skill.name):
        if listed.skill.name != previous and caller.can_read(listed.summary["path"]):
            previous = listed.skill.name
            yield listed
