"""Which of a skill's files go into the sandbox, and in what form."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from skillkeep import settings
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
_TEST = re.compile(r"(^|/)((tests?|__tests__)/|(test_[^/]*|[^/]*_test|conftest)\.py$)|\.test\.\w+$")


def python_in(fields: dict[str, Any]) -> bool | None:
    """Returns what the front matter says of free code, if it says anything that is clear."""
    words = {value.lower() for value in modes.opted(fields, "python")}
    return False if words & {"false", "no", "off"} else True if words == {"true"} else None


def agreed(*said: bool | None) -> bool | None:
    """Joins what several sources say of free code. Where they disagree, there is none."""
    return False if False in said else True if True in said else None


def allows_free_code(*said: bool | None) -> bool:
    choice = agreed(*said)
    # One more tool derails a small model, so it gets this one only if the skill asks.
    return not settings.constrains_replies() if choice is None else choice


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def offered(files: Mapping[str, StoredFile]) -> list[str]:
    """Lists the declared scripts that a sandbox could start, without modules and tests."""
    return [
        path
        for path, facts in files.items()
        if facts.interpreter in RUNNABLE and not (facts.is_module or is_test(path))
    ]


def is_undeclared(path: str, facts: StoredFile) -> bool:
    """Says whether a file lies where scripts do, and could run if it were declared."""
    is_in_place = path.startswith("scripts/") or "/" not in path
    is_code = is_in_place and interpreter_of(path, "") in RUNNABLE and not is_test(path)
    return is_code and not facts.is_declared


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
