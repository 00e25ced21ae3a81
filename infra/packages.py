"""What each function's package holds. `make build` runs this on the output of `sam build`.

`sam build` installs every library for every function, which works but makes all of them large.
"""

import json
import re
import shutil
import sys
from importlib.metadata import Distribution
from pathlib import Path

from skillkeep_cli.dev_server import template

# Beside `core`, which every function has.
_SETS = {
    "ListSkillsFunction": "sqlite",
    "SearchDataFunction": "sqlite",
    "QueryTableFunction": "sqlite",
    "RunSkillFunction": "schemas",
    "McpFunction": "sqlite schemas",
    "OpenApiFunction": "sqlite schemas",
    "AdminFunction": "sqlite prices http idna",
    "SignInFunction": "pages cryptography oauth http idna",
    "ConsoleFunction": "sqlite schemas pages prices http idna",
    "RunWorkerFunction": "sqlite schemas documents outgoing cryptography mcp http idna click",
    "JobWorkerFunction": "sqlite documents publishing idna click",
}
# botocore describes over 400 services, and reads the list of all when it makes its first client.
SERVICES = {"bedrock-runtime", "dynamodb", "ec2", "lambda", "s3", "ssm", "sts"}
# SAM leaves a wheel's programs where its library would not look, and not executable.
_PROGRAM = "uv"
_LAMBDAS_LIMIT = 250 * 2**20


def libraries_of(function: str, requirements: Path) -> list[str]:
    _, *parts = re.split(r"^# \[(\w+)\]$", requirements.read_text(), flags=re.MULTILINE)
    pins = dict(zip(parts[::2], parts[1::2], strict=True))
    wanted = ["core", *_SETS.get(function, "").split()]
    return [pin.partition("==")[0] for name in wanted for pin in pins[name].split()]


def _unused(folder: str, names: list[str]) -> list[str]:
    if Path(folder).match("botocore/data"):
        return [name for name in names if Path(folder, name).is_dir() and name not in SERVICES]
    return ["tests"]


def assemble(function: str, code: Path, installed: Path, target: Path) -> None:
    """Builds a function's package from our `code`, with its requirements.txt, and `installed`."""
    sources = {code / "skillkeep"}
    target.mkdir(parents=True)
    for name in libraries_of(function, code / "requirements.txt"):
        [library] = Distribution.discover(name=name, path=[str(installed)])
        for file in library.files or ():
            if file.match(f"bin/{_PROGRAM}") or file.match(f"*.data/scripts/{_PROGRAM}"):
                (target / "bin").mkdir()
                Path(shutil.copy(installed / file, target / "bin")).chmod(0o755)
            elif not re.fullmatch(r"\.\.|__pycache__|.*\.data", file.parts[0]):
                sources.add(installed / file.parts[0])
    for source in sources:
        if source.is_dir():
            shutil.copytree(source, target / source.name, ignore=_unused)
        else:
            shutil.copy2(source, target)
            # A single module's bytecode lies beside those of the others.
            for compiled in installed.glob(f"__pycache__/{source.stem}.*"):
                (target / "__pycache__").mkdir(exist_ok=True)
                shutil.copy2(compiled, target / "__pycache__")
    _trim_endpoints(target / "botocore/data/endpoints.json")


def _trim_endpoints(file: Path) -> None:
    endpoints = json.loads(file.read_bytes())
    for partition in endpoints["partitions"]:
        partition["services"] = {k: v for k, v in partition["services"].items() if k in SERVICES}
    file.write_text(json.dumps(endpoints))


def size_of(package: Path) -> int:
    return sum(file.stat().st_size for file in package.rglob("*") if file.is_file())


def trim(build: Path) -> None:
    """Cuts each package down to what it needs. All were built alike, so any one is the source."""
    whole = (build / "HealthFunction").rename(build / "whole")
    for function in template.functions():
        shutil.rmtree(build / function.resource, ignore_errors=True)
        assemble(function.resource, whole, whole, build / function.resource)
    shutil.rmtree(whole)


if __name__ == "__main__":
    trim(built := Path(sys.argv[1]))
    sizes = {package.name: size_of(package) for package in sorted(built.glob("*Function"))}
    print("\n".join(f"{size / 2**20:6.1f} MiB  {name}" for name, size in sizes.items()))
    if max(sizes.values()) > _LAMBDAS_LIMIT:
        sys.exit("A function is over Lambda's limit of 250 MiB.")
