"""What a JavaScript file imports. The sandbox has Node, and none of npm's packages."""

import posixpath
import re
from collections.abc import Collection

_IMPORT = re.compile(
    r"""(?:\b(?:require|import)\( *|^ *import +|^ *(?:import|export|\})[^'"\n]{0,500}\bfrom +)"""
    r"""['"]([^'"\n]+)['"]""",
    re.MULTILINE,
)
_BUILT_IN = re.compile(
    r"node:.*|(assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns"
    r"|events|fs|http[s2]?|module|net|os|path|perf_hooks|process|punycode|querystring|readline"
    r"|stream|string_decoder|timers|tls|tty|url|util|v8|vm|worker_threads|zlib)(/.*)?"
)
_NETWORK = re.compile(r"(node:)?(http[s2]?|net|tls|dgram|dns)")


def packages(source: str) -> set[str]:
    names = _IMPORT.findall(source)
    return {name for name in names if name[0] not in "./" and not _BUILT_IN.fullmatch(name)}


def own_files(path: str, source: str, every_path: Collection[str]) -> set[str]:
    relative = (name for name in _IMPORT.findall(source) if name.startswith("."))
    stems = (posixpath.normpath(posixpath.join(path, "..", name)) for name in relative)
    named = (stem + ending for stem in stems for ending in ("", ".js", ".json", "/index.js"))
    return {one for one in named if one in every_path}


def uses_the_network(source: str) -> bool:
    is_fetching = re.search(r"(?<![.\w])fetch\(", source)
    return bool(is_fetching) or any(map(_NETWORK.fullmatch, _IMPORT.findall(source)))
