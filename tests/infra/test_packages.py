"""Each function's package has what its code imports, and a read tool's has little else."""

import re
import subprocess
import sys
import sysconfig
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import packages
from skillkeep_cli.dev_server import template
from support.deployed import imports_by_module
from support.files import ROOT

FUNCTIONS = {function.resource: function for function in template.functions()}
# These load the others by name, or start them in a process of their own.
BY_NAME = {
    "skillkeep.documents.process": ["skillkeep.documents.child"],
    "skillkeep.documents.child": ["skillkeep.documents.every_part", "skillkeep.documents.web_page"],
    "skillkeep.tables.query": ["skillkeep.tables.child"],
}


def libraries(function):
    return set(packages.libraries_of(function, ROOT / "functions/requirements.txt"))


@pytest.fixture(scope="module")
def imported():
    """By function, the libraries that it or any code it can reach imports, at once or later."""
    imports, owners = imports_by_module(), packages_distributions()

    def reach(module, seen):
        seen.add(module)
        for name in (*imports[module], *BY_NAME.get(module, ())):
            own = name if name in imports else name.rpartition(".")[0]
            if own in imports and own not in seen:
                reach(own, seen)
        return seen

    def of(function):
        modules = reach(function.handler.removesuffix(".handler"), set())
        tops = {name.partition(".")[0] for module in modules for name in imports[module]}
        others = tops - {"skillkeep", *sys.stdlib_module_names}
        return {canonicalize_name(owners[top][0]) for top in others}

    return {name: of(function) for name, function in FUNCTIONS.items()}


def test_each_function_has_every_library_that_its_code_imports(imported):
    lacking = {name: imported[name] - libraries(name) for name in FUNCTIONS}
    assert {name: found for name, found in lacking.items() if found} == {}
    assert "pypdfium2" in imported["JobWorkerFunction"]


def test_each_function_has_what_its_libraries_require():
    on_lambda = {"python_version": "3.13", "python_full_version": "3.13.0", "extra": ""}
    for have in {frozenset(libraries(name)) for name in FUNCTIONS}:
        needs = (Requirement(text) for library in have for text in requires(library) or ())
        needed = {
            canonicalize_name(n.name) for n in needs if not n.marker or n.marker.evaluate(on_lambda)
        }
        assert needed - have == set()


def test_no_read_tool_carries_the_libraries_of_the_sandbox_the_console_or_the_readers():
    readers = [
        n for n, f in FUNCTIONS.items() if re.match(r"skillkeep\.(tools|api\.mcp)", f.handler)
    ]
    extras = set().union(*map(libraries, readers)) - libraries("HealthFunction")
    for_schemas = {"jsonschema", "jsonschema-specifications", "referencing", "rpds-py", "attrs"}
    assert (len(readers), extras) == (15, {"apsw", *for_schemas})
    assert libraries("HealthFunction").isdisjoint({"jinja2", "lxml", "pypdfium2", "pandas", "mcp"})


def test_the_job_workers_package_can_start_uv(tmp_path):
    installed = Path(sysconfig.get_path("purelib"))
    packages.assemble("JobWorkerFunction", ROOT / "functions", installed, tmp_path / "package")
    said = subprocess.check_output([tmp_path / "package/bin/uv", "--version"], text=True)
    assert said.startswith("uv ")


def test_botocore_keeps_every_service_that_is_called():
    code = "".join(path.read_text() for path in (ROOT / "functions/skillkeep").rglob("*.py"))
    assert {*re.findall(r'client\("([\w-]+)"', code), "sts"} == packages.SERVICES
