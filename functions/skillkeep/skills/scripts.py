"""Which of a skill's files go into the sandbox, and in what form."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from skillkeep.skills import modes
from skillkeep.skills.manifest import StoredFile
from skillkeep.text import globs, paths
from skillkeep.text.file_names import extension_of

RUNNABLE = ("python", "bash", "node")
_BY_EXTENSION = {
    **dict.fromkeys(("sh", "bash"), "bash"),
    **dict.fromkeys(("js", "mjs", "cjs"), "node"),
    "ts": "tsx",
    **dict.fromkeys(("bat", "cmd"), "cmd"),
    "py": "python",
    "rb": "ruby",
    "pl": "perl",
    "php": "php",
    "ps1": "powershell",
    "r": "Rscript",
    "zsh": "zsh",
}
_SHEBANG = re.compile(r"#! *\S*/(?:env +(?:-\S+ +)*)?([A-Za-z]{1,20})")
_ENCODING_LINE = re.compile(rb"(?:.*\n)?[ \t]*#.*coding[:=]")


def allows_free_code(fields: dict[str, Any]) -> bool:
    return [value.lower() for value in modes.opted(fields, "python")] == ["true"]


def may_enter(path: str) -> bool:
    return not (paths.is_skill_file(path) or paths.is_in_evals(path))


def is_declared(path: str, written: Iterable[str]) -> bool:
    """Says whether scripts get the file. A catch-all glob omits Markdown, which is the method."""
    if extension_of(path) in ("md", "markdown", "mdx"):
        written = [glob for glob in written if glob.strip("*/.")]
    return may_enter(path) and globs.names(path, written)


def interpreter_of(path: str, text: str) -> str:
    """Returns the program that runs a file, which is empty for data."""
    if extension := extension_of(path):
        return _BY_EXTENSION.get(extension, "")
    named = shebang[1] if (shebang := _SHEBANG.match(text)) else ""
    return {"sh": "bash", "uv": "python"}.get(named, named)


def for_the_sandbox(files: Mapping[str, StoredFile], *, with_declared: bool) -> list[str]:
    return [
        path
        for path, facts in files.items()
        if may_enter(path) and (facts.is_quotable or (with_declared and facts.is_declared))
    ]


def as_mounted(facts: StoredFile, data: bytes, text: str) -> bytes:
    """Returns a script as UTF-8 with LF, however its editor saved it. Data stays as it is."""
    states_its_encoding = facts.interpreter == "python" and _ENCODING_LINE.match(data)
    if facts.interpreter in RUNNABLE and not states_its_encoding:
        return text.replace("\r\n", "\n").encode()
    return data
