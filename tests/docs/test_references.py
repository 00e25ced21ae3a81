"""What the manual names exists, and what exists is in the manual."""

import json
import re
import shlex
from itertools import pairwise

import click
import pytest

from generate import limits_page
from skillkeep import limits
from skillkeep.api.admin.server import ACTIONS
from skillkeep.errors import STATUS
from skillkeep.tools.registry import TOOLS
from skillkeep_cli.main import main
from support.files import ROOT
from support.manual import MANUAL, PAGES, blocks_of, tokens_of

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
REFERENCE = ROOT / "docs/reference.md"
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Of the benchmark, sam and bubblewrap, which sentences name too.
OTHERS_FLAGS = {"--only", "--docker-network", "--lint"}


def inline_parts(page, *kinds):
    return [
        part for token in tokens_of(page) for part in token.children or () if part.type in kinds
    ]


def links_of(page):
    parts = inline_parts(page, "link_open", "image")
    targets = (part.attrs.get("href") or part.attrs["src"] for part in parts)
    return [target for target in targets if not target.startswith("https://")]


def anchors_of(page):
    """As GitHub makes them."""
    headings = (b.content for a, b in pairwise(tokens_of(page)) if a.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def exists(folder, link, page=None):
    path, _, anchor = link.partition("#")
    target = folder / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def code_spans(page):
    return [part.content for part in inline_parts(page, "code_inline")]


def commands(group=main, prefix=""):
    for name, command in group.commands.items():
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")


COMMANDS = dict(commands())


def flags_of(command):
    names = (name for one in command.params for name in (*one.opts, *one.secondary_opts))
    return {"--help", *(name for name in names if name.startswith("--"))}


def command_lines(page):
    """What follows `skillkeep`, and code spans such as `publish --eval`."""
    blocks = "\n".join(blocks_of(page, "sh", "console")).replace("\\\n", " ")
    for line in (*blocks.splitlines(), *code_spans(page)):
        if found := re.search(r"(?:^|\$ |\$\()skillkeep ([^)]+)", line):
            yield shlex.split(found[1], comments=True)
    for span in code_spans(page):
        if " " in span and span.split()[0] in COMMANDS:
            yield shlex.split(span)


def unknown_in(words):
    if words[0] == "--url":
        words = words[2:]
    is_group = isinstance(COMMANDS.get(words[0]), click.Group)
    name = " ".join(words[: 1 + is_group])
    if name not in COMMANDS:
        return [name]
    flags = {found[0] for word in words if (found := FLAG.match(word.lstrip("[")))}
    return [f"{name} {flag}" for flag in flags - flags_of(COMMANDS[name])]


def rows_of(page):
    """For each name in a table's first column, the code spans of its row."""
    lines = (line for line in page.read_text(encoding="utf-8").splitlines() if line[:2] == "| ")
    rows = {}
    for line in lines:
        first, rest = line[2:].split(" | ", 1)
        for name in re.findall(r"`([^`]+)`", first):
            rows.setdefault(name, set()).update(re.findall(r"`([^`]+)`", rest))
    return rows


def arguments_of(action):
    return {field.alias for field in action.input.model_fields.values()}


@each_page
def test_its_links_lead_somewhere(page):
    assert [link for link in links_of(page) if not exists(page.parent, link, page)] == []


@each_page
def test_its_commands_and_flags_exist(page):
    assert [name for words in command_lines(page) for name in unknown_in(words)] == []
    alone = {flag for span in code_spans(page) if span[:2] == "--" for flag in FLAG.findall(span)}
    assert alone - OTHERS_FLAGS - set().union(*map(flags_of, COMMANDS.values())) == set()


def test_the_pages_that_the_source_names_exist():
    files = [ROOT / name for name in ("Makefile", "pyproject.toml", "template.yaml")]
    for folder in ("functions", "cli", "infra", "examples", "tests/benchmarks", "tests/support"):
        files += (f for f in (ROOT / folder).rglob("*") if f.suffix in (".py", ".html", ".js"))
    texts = (file.read_text(encoding="utf-8") for file in files)
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", text)}
    assert "docs/limits.md" in named
    assert [name for name in named if not exists(ROOT, name)] == []


def test_the_readme_lists_every_page():
    readme, *others = MANUAL
    assert {*others, ROOT / "CHANGELOG.md"} - {ROOT / link for link in links_of(readme)} == set()


def test_the_manual_stays_short():
    """As `wc -w` counts."""
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in MANUAL) <= 20_000


def test_the_page_of_limits_is_current():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    assert page == limits_page(), "run `make generate`"


def test_every_limit_is_on_that_page():
    source = (ROOT / "functions/skillkeep/limits.py").read_text(encoding="utf-8")
    described = re.findall(r"^#: .+\n(\w+) =", source, re.MULTILINE)
    assert set(filter(str.isupper, vars(limits))) - set(described) == {
        *("KIB", "MIB", "DAY", "SANDBOX_CALL_BYTES"),
        # The security page explains these.
        *("DECLINED_RUNS", "DECLINED_SHARE", "ALLOWANCE"),
    }


def test_every_command_is_listed():
    listed = rows_of(REFERENCE)
    wanted = [name for name, one in COMMANDS.items() if not isinstance(one, click.Group)]
    assert [name for name in wanted if name not in listed] == []


def test_every_admin_action_is_listed_with_its_scope_and_arguments():
    document = json.loads((ROOT / "infra/openapi-admin.json").read_text())
    listed = {}
    for path, methods in document["paths"].items():
        body = methods["post"]["requestBody"]["content"]["application/json"]["schema"]
        schema = document["components"]["schemas"][body["$ref"].rpartition("/")[2]]
        listed[path] = methods["post"]["x-scope"], set(schema["properties"])
    assert listed == {
        f"/admin/{name}": (action.scope, arguments_of(action)) for name, action in ACTIONS.items()
    }


def test_every_tool_is_listed_with_its_arguments():
    listed = rows_of(REFERENCE)
    assert [name for name, tool in TOOLS.items() if arguments_of(tool) - listed[name]] == []


def test_every_error_is_listed_with_its_status():
    text = REFERENCE.read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \| (\d{3}) \|", text.partition("## Errors")[2], re.MULTILINE)
    assert {code: int(status) for code, status in listed} == STATUS


@pytest.mark.parametrize("section", ["Parameters", "Outputs"])
def test_the_templates_parameters_and_outputs_are_listed(section):
    template = (ROOT / "template.yaml").read_text()
    declared = re.search(rf"^{section}:\n((?: .*\n|\n)+)", template, re.MULTILINE)[1]
    page = (ROOT / "docs/operating.md").read_text(encoding="utf-8")
    table = page.partition(f"## {section}\n")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)
    assert sorted(listed) == sorted(re.findall(r"^  (\w+):", declared, re.MULTILINE))
