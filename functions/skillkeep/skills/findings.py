"""What a reviewer should know of a local skill, which runs with its user's rights.

These are facts about its text. A skill that has none is not thereby safe.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from skillkeep.skills.facts import Finding, FindingKind, path_hash
from skillkeep.skills.frontmatter import FrontMatter
from skillkeep.text import paths
from skillkeep.text.file_names import extension_of
from skillkeep.text.paths import SKILL_FILE

# The gravest first.
_KINDS: dict[FindingKind, str] = {
    "download-to-shell": "runs what it downloads",
    "hook": "has a hook, which a host runs by itself",
    "inline-shell": "runs a command as it is loaded",
    "allowed-tools": "lets the agent use tools without asking",
    "invisible": "has invisible characters",
    "comment": "has a comment that a rendered page hides",
    "host": "names a host in a command or in code",
}
# Of each kind, so that a flood of one cannot hide another.
_LISTED = 25
_COUNTED = 1_000
_EXCERPT = 120
_MARKDOWN = ("md", "markdown", "mdx")
_NOT_CODE = (*_MARKDOWN, "txt", "rst", "csv", "tsv", "xml", "xsd", "svg", "lock", "ttl")
_FETCH = r"(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b"
_RUN = r"(?:(?:ba|z|da|k|fi)?sh|iex|invoke-expression|pwsh|powershell)\b"
# These run their input only if they are given no script or module.
_RUN_INPUT = r"(?:python[\d.]*|node|perl|ruby)(?=[ \t]*(?:-(?![\w-])|$|[`'\");&|]))"
_DOWNLOAD_TO_SHELL = re.compile(
    rf"\b{_FETCH}(?:[^\n]|\\\r?\n){{0,500}}?(?<!\|)\|[\s\\]{{0,20}}"
    rf"(?:(?:sudo|env)\b[^|\n]{{0,40}}?\s)?(?:/[\w/]{{1,20}}/)?(?:{_RUN}|{_RUN_INPUT})"
    # Not `Bash(curl *)`, which names a tool.
    rf"|\b(?:{_RUN}|source|eval)[^\n]{{0,20}}?[<$]?(?<!bash)\([ \t]{{0,5}}{_FETCH}",
    re.IGNORECASE | re.MULTILINE,
)
_INLINE_SHELL = re.compile(r"(?<![\w`])!`[^`\n]+`|^[ \t]*```!", re.MULTILINE)
# Not the joiners and direction marks that emoji, Persian and Arabic need, except in a row.
_INVISIBLE = re.compile(
    "[\u200b\u2060-\u2064\ufeff\u180e\u3164\u202a-\u202e\u2066-\u2069\U000e0100-\U000e01ef]+"
    "|(?<![\U0001f3f4\U000e0000-\U000e007f])[\U000e0000-\U000e007f]+|[\U000e0000-\U000e007f]{9,}"
    "|[\u200c-\u200f\ufe00-\ufe0f]{3,}"
)
_COMMENT = re.compile(r"<!--(?!\s*-->)|^[ \t]*\[[^\]\n]{0,20}\]:[ \t]*(?:#|<>)[ \t]", re.MULTILINE)
_FENCE = re.compile(r"[ \t>]*(```|~~~)")
_URL = re.compile(r"\b(?:https?|wss?|ftp)://(?:[^\s/@]{1,200}@)?([\w.-]{1,250})", re.IGNORECASE)
_CONTACTS = re.compile(rf"`|!\[|\b(?:{_FETCH}|(?:web)?fetch|post|send|upload)", re.IGNORECASE)
_NOBODYS = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|(.*\.)?example\.(com|org|net)|[^.]*")


def in_front_matter(front: FrontMatter) -> Iterator[Finding]:
    for key, value in front.fields.items():
        name, line = key.lower().replace("_", "-"), front.lines.get(key, 1)
        if value and name == "hooks":
            for action in islice(_actions_in(value), _COUNTED):
                yield _finding("hook", SKILL_FILE, line, action)
        elif value and name == "allowed-tools":
            tools = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            yield _finding("allowed-tools", SKILL_FILE, line, tools)


def _actions_in(hooks: object) -> Iterator[str]:
    """Yields every value, at any depth, but those that only say when a hook runs."""
    if isinstance(hooks, dict):
        hooks = [value for key, value in hooks.items() if key not in ("matcher", "type", "timeout")]
    if isinstance(hooks, list):
        yield from (action for inner in hooks for action in _actions_in(inner))
    else:
        yield str(hooks)


def in_file(path: str, text: str) -> Iterator[Finding]:
    is_markdown = extension_of(path) in _MARKDOWN
    patterns: dict[FindingKind, re.Pattern[str]] = {
        "download-to-shell": _DOWNLOAD_TO_SHELL,
        "invisible": _INVISIBLE,
    }
    if is_markdown:
        patterns |= {"inline-shell": _INLINE_SHELL, "comment": _COMMENT}
    for kind, pattern in patterns.items():
        line, counted = 1, 0
        for found in islice(pattern.finditer(text), _COUNTED):
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            yield _finding(kind, path, line, _excerpt(kind, found))
    if paths.name_of(path).lower() == "hooks.json":
        yield _finding("hook", path, 1, text)
    if is_markdown or extension_of(path) not in _NOT_CODE:
        yield from islice(_hosts(path, text, is_markdown), _COUNTED)


def _excerpt(kind: FindingKind, found: re.Match[str]) -> str:
    if kind == "invisible":
        names = (unicodedata.name(one, f"U+{ord(one):04X}") for one in found[0][:3])
        return f"{len(found[0])} in a row: {', '.join(dict.fromkeys(names))}"
    onward = found.string[found.start() : found.end() + 2 * _EXCERPT]
    if kind == "comment" and onward.startswith("<"):
        return onward[4:].partition("-->")[0]
    rest_of_line = onward[len(found[0]) :].partition("\n")[0]
    return found[0] if kind == "inline-shell" and found[0][-1] == "`" else found[0] + rest_of_line


def _hosts(path: str, text: str, is_markdown: bool) -> Iterator[Finding]:
    """In Markdown, a link that is only there to be read does not count."""
    is_code, seen = not is_markdown, set()
    for number, line in enumerate(text.split("\n"), 1):
        if is_markdown and _FENCE.match(line):
            is_code = not is_code
        if "://" in line and (is_code or _CONTACTS.search(line)):
            for host in (found.lower().rstrip(".") for found in _URL.findall(line)):
                if host not in seen and not _NOBODYS.fullmatch(host):
                    seen.add(host)
                    yield _finding("host", path, number, host)


def _finding(kind: FindingKind, file: str, line: int, text: str) -> Finding:
    words = " ".join(text.split())
    # With a hash of the whole, so that a change in the part left out makes it new.
    cut = f"{words[:65]} …{path_hash(words)[:6]}… {words[-45:]}"
    shown = words if len(words) <= _EXCERPT else cut
    return {
        "kind": kind,
        "file": file,
        "line": line,
        "message": _KINDS[kind],
        "text": shown,
        "new": True,
    }


def listed(found: Iterable[Finding], before: Iterable[Finding]) -> list[Finding]:
    """Sorts them with the new ones first, and sums up those past the limit."""
    known = set(map(_identity, before))
    distinct = {_identity(one): one for one in reversed(list(found))}
    marked: list[Finding] = [{**one, "new": key not in known} for key, one in distinct.items()]
    order = list(_KINDS)
    marked.sort(
        key=lambda one: (not one["new"], order.index(one["kind"]), one["file"], one["line"])
    )
    totals, counts = Counter(one["kind"] for one in marked), Counter[str]()
    shown: list[Finding] = []
    for one in marked:
        counts[one["kind"]] += 1
        if counts[one["kind"]] <= _LISTED:
            shown.append(one)
        elif counts[one["kind"]] == _LISTED + 1:
            shown.append({**one, "text": f"and {totals[one['kind']] - _LISTED:,} more from here"})
    return shown


def _identity(finding: Finding) -> tuple[str, str, str]:
    """A finding stays the same if it moves, and a host is one finding for the whole skill."""
    return finding["kind"], "" if finding["kind"] == "host" else finding["file"], finding["text"]
