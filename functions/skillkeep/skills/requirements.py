"""The libraries that a skill asks for, in a requirements.txt or in a script's PEP 723 metadata."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from skillkeep.errors import quoted
from skillkeep.skills import sandbox_contents, scripts
from skillkeep.skills.discovery import SkillSource

FILES = ("requirements.txt", "scripts/requirements.txt")
_MOST = 300
_LONGEST = 200
_METADATA = re.compile(r"^# /// script[ \t]*\n((?:#(?: .*)?\n)+?)# ///[ \t]*$", re.MULTILINE)
_COMMENT = re.compile(r"(^|\s)#.*")
_HASH = re.compile(r"\s--hash(=|\s+)\w+:\w+")
# What an installer would take for a file, though it is a valid name or version.
_FILE = re.compile(r"[/\\:$@]|\.(whl|zip|tar|t[gblx]z|tar\.\w+)(\[|$|[<>=!~])", re.IGNORECASE)
_PASSWORD = re.compile(r"(?<=//)[^/\s]*@")
_BY_NAME = "Libraries come by name and version alone, with no URL, path or option."


class Place(NamedTuple):
    file: str
    line: int


class Wanted(NamedTuple):
    # Each is a name, with any extras and versions.
    places: dict[str, Place]
    # The names of those that were asked for by URL.
    refused: list[str]


def name_in(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def is_in_the_sandbox(requirement: str) -> bool:
    """Says whether the sandbox's own version satisfies it. An extra may need more."""
    parsed = Requirement(requirement)
    version = sandbox_contents.VERSIONS.get(name_in(requirement))
    return version is not None and not parsed.extras and version in parsed.specifier


def of(skill: SkillSource, python_files: Iterable[str]) -> Wanted:
    """Reads a skill's requirements, and warns of each line that is not heeded."""
    wanted = Wanted({}, [])
    for path in FILES:
        if path in skill.files:
            for line, text in _lines_of(skill.text_of(path)):
                _add(wanted, skill, text, Place(path, line))
    for path in python_files:
        if not scripts.is_test(path):
            for line, text in _in_metadata(skill, path):
                _add(wanted, skill, text, Place(path, line))
    if surplus := list(wanted.places)[_MOST:]:
        skill.warn(f"Only the first {_MOST} requirements count.", *wanted.places[surplus[0]])
    return Wanted(dict(list(wanted.places.items())[:_MOST]), wanted.refused[:_MOST])


def _lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Yields each requirement with the line on which it begins."""
    begun: list[str] = []
    for number, written in enumerate([*text.splitlines(), ""], 1):
        line = _COMMENT.sub("", written).rstrip()
        begun.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := _HASH.sub("", "".join(begun)).strip():
                yield number - len(begun) + 1, whole
            begun = []


def _in_metadata(skill: SkillSource, path: str) -> list[tuple[int, str]]:
    text = skill.text_of(path).replace("\r\n", "\n")
    if not (block := _METADATA.search(text)):
        return []
    first, lines = text.count("\n", 0, block.start()) + 1, block[0].split("\n")
    try:
        listed = tomllib.loads("\n".join(line[2:] for line in lines[1:-1])).get("dependencies", [])
    except (tomllib.TOMLDecodeError, RecursionError):
        listed = None
    if not isinstance(listed, list):
        message = "This metadata is not TOML with a list of `dependencies`, so none is fetched."
        skill.warn(message, path, first)
        return []
    return [
        (first + next((n for n, line in enumerate(lines) if one in line), 0), one)
        for one in map(str, listed[: _MOST + 1])
    ]


def _add(wanted: Wanted, skill: SkillSource, text: str, place: Place) -> None:
    try:
        parsed = Requirement(text)
        if parsed.marker and not parsed.marker.evaluate():
            return
        name = canonicalize_name(parsed.name)
        extras = f"[{','.join(sorted(parsed.extras))}]" if parsed.extras else ""
        versions = f"{extras}{parsed.specifier}"
        if parsed.url:
            wanted.refused.append(name[:_LONGEST])
        elif len(name + versions) <= _LONGEST and not _FILE.search(parsed.name + versions):
            wanted.places.setdefault(name + versions, place)
            return
    except (ValueError, KeyError, RecursionError):
        pass
    skill.warn(f"{quoted(_PASSWORD.sub('', text))} is refused. {_BY_NAME}", *place)
