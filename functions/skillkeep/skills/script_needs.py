"""What a script needs that the sandbox lacks, as far as its source shows it."""

import ast
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from skillkeep.skills import javascript, sandbox_contents
from skillkeep.skills.manifest import Libraries
from skillkeep.skills.scripts import RUNNABLE
from skillkeep.text import paths

# Of the standard library, these need a display or are not in Python 3.13.
_ABSENT = {"tkinter", "turtle", "distutils", "imp", "cgi", "imghdr", "pipes", "crypt", "lib2to3"}
_IMPORTABLE = {*sys.stdlib_module_names, *sandbox_contents.MODULES} - _ABSENT
_NETWORK_MODULE = re.compile(
    r"(requests|httpx|aiohttp|urllib3|urllib\.request|http\.(client|server)|socket|socketserver"
    r"|smtplib|ftplib|imaplib|poplib|xmlrpc|websockets?|boto3|openai|anthropic)(\.|$)"
)
_NETWORK_PROGRAMS = {"curl", "wget", "ssh", "scp", "gh", "aws", "az", "gcloud", "pip", "pip3"}
_NETWORK_PROGRAMS |= {"npm", "npx", "pnpm", "yarn", "kubectl"}
_ABSENT_PROGRAMS = {"jq", "docker", "ffmpeg", "pdflatex", "java", "go", "cargo", "uv", "make"}
_ABSENT_PROGRAMS |= {"claude"}
_COMMAND = re.compile(r"(?:^|[|;&`]|\$\(|\b(?:if|then|do|exec|sudo) )[ \t!]*([a-z][\w-]*)(?=\s|$)")
_STARTS_A_PROGRAM = re.compile(r"subprocess\.\w+|os\.(system|popen)")
_POOL = re.compile(r"\bProcessPoolExecutor\(|\b(multiprocessing|mp)\.Pool\(|[^.\w]Pool\(")
_NO_POOLS = "`multiprocessing` pools fail on Lambda, which has no /dev/shm, so use threads"
_TAKES_A_COMMAND = re.compile(r"__main__|\bargv\b|\bstdin\b|parse_args\(|require\.main")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass
class _Needs:
    imports: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    # The skill's own files that it imports.
    own: set[str] = field(default_factory=set)
    network: bool = False
    pool: bool = False
    errors: list[str] = field(default_factory=list)
    # Running it would do nothing.
    only_defines: bool = False


class Analysis:
    """A skill's scripts. `sources` has the text of those that the sandbox gets."""

    def __init__(
        self,
        interpreters: Mapping[str, str],
        sources: Mapping[str, str],
        every_path: Collection[str],
    ) -> None:
        self._interpreters = interpreters
        self._sources = sources
        self._every_path = every_path
        self._direct: dict[str, _Needs] = {}
        self._imported = {one for path in interpreters for one in self._of(path).own - {path}}

    def is_module(self, path: str) -> bool:
        """Says whether a file is there to be imported, and not to be run."""
        is_importable = path in self._imported or self._of(path).only_defines
        return is_importable and not _TAKES_A_COMMAND.search(self._sources[path])

    def report_on(self, script: str, libraries: Libraries | None) -> dict[str, Any]:
        """Reports whether a script can run, with the skill's own modules that it imports."""
        reached, waiting = {script}, [script]
        while waiting:
            more = (self._of(waiting.pop()).own & self._sources.keys()) - reached
            reached |= more
            waiting += more
        every = [self._of(path) for path in sorted(reached)]
        imports = {name for one in every for name in one.imports}
        programs = {name for one in every for name in one.programs}
        undeclared = {path for one in every for path in one.own} - self._sources.keys()
        interpreter, cautions = self._interpreters[script], []
        if libraries and interpreter == "python":
            imports -= {*libraries.modules}
            if imports and libraries.is_assumed:
                cautions.append(f"if the requirements bring {', '.join(sorted(imports))}")
                imports = set()
        cautions += [_NO_POOLS] * any(one.pool for one in every)
        network = any(one.network for one in every) or bool(programs & _NETWORK_PROGRAMS)
        lacking = {interpreter} - set(RUNNABLE) | programs & _ABSENT_PROGRAMS
        reasons = [
            *(error for one in every for error in one.errors),
            *([f"the sandbox has no {', '.join(sorted(lacking))}"] if lacking else []),
            *([f"the sandbox lacks {', '.join(sorted(imports))}"] if imports else []),
            *(f"it imports {path}, which is not declared" for path in sorted(undeclared)),
            *(["it uses the network"] if network else []),
        ]
        return {
            "file": script,
            "interpreter": interpreter,
            "runnable": not reasons,
            "missingImports": sorted(imports),
            "network": network,
            "reasons": reasons,
            **({"cautions": cautions} if cautions else {}),
        }

    def _of(self, path: str) -> _Needs:
        if path not in self._direct:
            needs, source = self._direct.setdefault(path, _Needs()), self._sources[path]
            match self._interpreters.get(path) or ("python" if path.endswith(".py") else ""):
                case "python":
                    _add_python(needs, path, source, self._every_path)
                case "node":
                    needs.own = javascript.own_files(path, source, self._every_path)
                    needs.imports = javascript.packages(source)
                    needs.network = javascript.uses_the_network(source)
                case "bash":
                    for line in source.split("\n"):
                        needs.programs.update(_COMMAND.findall(re.sub(r"(^|\s)#.*", "", line)))
        return self._direct[path]


def _add_python(needs: _Needs, path: str, source: str, every_path: Collection[str]) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            nodes = list(_required(tree))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        needs.errors.append(f"{path}:{getattr(error, 'lineno', None) or 1} is not valid Python")
        return
    needs.only_defines = paths.name_of(path) == "__init__.py" or _only_defines(tree)
    needs.programs.update(name for node in nodes for name in _programs_started_by(node))
    for module in {module for node in nodes for module in _imported_by(node)}:
        needs.network |= bool(_NETWORK_MODULE.match(module))
        if (top := module.partition(".")[0]) in ("multiprocessing", "concurrent"):
            needs.pool = bool(_POOL.search(source))
        if top in _IMPORTABLE:
            continue
        needs.own |= _own_files(module, every_path)
        if top and not any(f"/{top}/" in f"/{p.removesuffix('.py')}/" for p in every_path):
            needs.imports.add(top)


def _only_defines(tree: ast.Module) -> bool:
    own = {node.name for node in tree.body if isinstance(node, _DEFINITIONS)}
    others = [node for node in tree.body if not isinstance(node, _DEFINITIONS)]
    for node in (inner for outer in others for inner in ast.walk(outer)):
        match node:
            case ast.Expr(value=ast.Call()):
                return False
            case ast.Call(func=ast.Name(id=name)) if name in own:
                return False
    return bool(own)


def _required(node: ast.AST) -> Iterator[ast.AST]:
    """Yields every node but those that the script can do without."""
    yield node
    is_optional = isinstance(node, ast.Try) and any(map(_goes_on_without, node.handlers))
    is_for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
    skipped = getattr(node, "body", []) if is_optional or is_for_types else []
    for child in ast.iter_child_nodes(node):
        if child not in skipped:
            yield from _required(child)


def _goes_on_without(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else ""
    gives_up = re.search(r"\braise\b|exit\(", ast.unparse(handler))
    return bool(re.search("ImportError|ModuleNotFoundError", caught)) and not gives_up


def _imported_by(node: ast.AST) -> list[str]:
    """Lists what a node imports, with a dot first if relative. A last name may be no module."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        start = "." * bool(node.level) + (f"{node.module}." if node.module else "")
        return [start + alias.name for alias in node.names]
    return []


def _own_files(module: str, every_path: Collection[str]) -> set[str]:
    """Finds a module's files in any folder, since scripts often add one to their path."""
    stem = module.strip(".").replace(".", "/")
    stems = (stem, *paths.ancestors(stem))
    endings = tuple(f"/{one}{ending}" for one in stems for ending in (".py", "/__init__.py"))
    return {path for path in every_path if f"/{path}".endswith(endings)}


def _programs_started_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Call) and _STARTS_A_PROGRAM.fullmatch(ast.unparse(node.func)):
        match node.args:
            case [ast.List(elts=[ast.Constant(str(line)), *_]) | ast.Constant(str(line)), *_]:
                return _COMMAND.findall(line)
    return []
