import json
import subprocess
import sys
from pkgutil import resolve_name

from skillkeep.runner.errands.table import ERRANDS
from skillkeep_cli.dev_server import template
from support.deployed import imports_by_module, not_deployed

# A module imports only from its own package, and from those further down.
LAYERS = [
    ["api"],
    ["runner", "jobs"],
    ["tools"],
    ["runs"],
    ["reading"],
    ["calls"],
    ["search", "store"],
    ["skills", "documents"],
    ["tables"],
    ["text"],
    ["inputs", "settings", "threads", "processes"],
    ["errors", "hints", "limits", "deadline", "addresses"],
    ["__init__", "__version__"],
    ["starting"],
]
FOR_CONNECTORS = {"mcp", "mcp_types", "httpx2", "anyio", "jsonschema"}
# Only what functions/requirements.txt installs can be imported, as on Lambda.
PROBE = """
import importlib, json, sys
missing = set(json.loads(sys.argv[1]))
class Absent:
    def find_spec(self, name, *_):
        if name in missing:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
for name in sys.argv[2:]:
    module = importlib.import_module(name.removesuffix(".handler"))
    assert not name.endswith(".handler") or callable(module.handler)
print(json.dumps(list(sys.modules)))
"""
COLD_SEARCH = """
import re
from skillkeep.inputs import Input
from skillkeep.search import terms, unspaced
from skillkeep.skills.manifest import Frozen
from skillkeep.tools import directory_tree, get_content, get_skill, list_skills, search_data
models = [Input, Frozen]
for model in models:
    assert not model.__pydantic_complete__, model
    models += model.__subclasses__()
terms.expressions_for("the goal G-104")
assert not [key for key in re._cache if unspaced.CHARACTERS in str(key[1])]
"""


def modules_after_importing(handlers):
    command = [sys.executable, "-c", PROBE, json.dumps(not_deployed()), *handlers]
    return set(json.loads(subprocess.check_output(command, env={})))


def test_every_handler_imports_with_only_the_deployed_requirements_and_no_environment():
    loaded = modules_after_importing(f.handler for f in template.functions())
    assert {"ruamel.yaml"} <= loaded
    assert loaded.isdisjoint(FOR_CONNECTORS)


def test_every_errand_names_a_function_that_imports_with_only_the_deployed_requirements():
    assert all(callable(resolve_name(name)) for name in ERRANDS.values())
    loaded = modules_after_importing(name.partition(":")[0] for name in ERRANDS.values())
    assert "ruamel.yaml" not in loaded


def test_the_mcp_client_imports_with_only_the_deployed_requirements():
    on_use = ["skillkeep.runner.connectors.calls", "skillkeep.runner.errands.connectors"]
    assert modules_after_importing(on_use) >= FOR_CONNECTORS


def test_only_the_job_worker_imports_the_publishing_libraries():
    loaded = modules_after_importing(
        f.handler for f in template.functions() if f.resource != "JobWorkerFunction"
    )
    heavy = {
        "ruamel.yaml",
        "bs4",
        "pypdfium2",
        "lxml",
        "aws_lambda_powertools.event_handler",
    }
    assert loaded & heavy == set()


def test_only_signing_in_and_the_console_import_their_libraries():
    loaded = modules_after_importing(
        f.handler
        for f in template.functions()
        if f.resource not in ("SignInFunction", "ConsoleFunction")
    )
    assert loaded & {"authlib", "joserfc", "cryptography", "jinja2", "markdown_it"} == set()


def test_the_tools_and_mcp_start_without_boto3():
    loaded = modules_after_importing(["skillkeep.api.mcp.server"])
    assert "botocore" in loaded
    assert loaded.isdisjoint({"boto3", "s3transfer", "multiprocessing"})


def test_read_tools_build_no_model_at_import_and_no_large_pattern_for_an_ascii_query():
    subprocess.run([sys.executable, "-c", COLD_SEARCH], env={}, check=True)


def test_imports_run_down_the_layers():
    depth = {package: number for number, packages in enumerate(LAYERS) for package in packages}
    upward = [
        (module, name)
        for module, names in imports_by_module().items()
        for name in names
        if name.startswith("skillkeep.")
        and (used := name.split(".")[1]) != (own := module.split(".")[1])
        and depth[used] <= depth[own]
    ]
    assert upward == []


def test_the_formats_know_nothing_of_aws():
    formats = tuple(
        f"skillkeep.{name}" for name in ("skills", "documents", "text", "search", "tables")
    )
    used = {
        name.partition(".")[0]
        for module, names in imports_by_module().items()
        if module.startswith(formats)
        for name in names
    }
    assert used & {"pydantic", "boto3", "botocore", "aws_lambda_powertools"} == {"pydantic"}
