import ast
import re
from importlib.metadata import packages_distributions

from packaging.utils import canonicalize_name

from support.files import ROOT


def not_deployed():
    """The top-level modules that are installed here, but not on Lambda."""
    lines = (ROOT / "functions/requirements.txt").read_text().split("\n")
    shipped = {line.partition("==")[0] for line in lines} | {"skillkeep"}
    return ["skillkeep_cli"] + [
        name
        for name, owners in packages_distributions().items()
        if shipped.isdisjoint(map(canonicalize_name, owners))
    ]


def imports_by_module():
    found = {}
    for path in (ROOT / "functions/skillkeep").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT / "functions").with_suffix("").parts)
        names = found[re.sub(r"(\.\w+)\.__init__$", r"\1", module)] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
    return found
