"""Reads the manual's Markdown, and follows a page as its reader would."""

import re
import shlex
import subprocess
from typing import NamedTuple

from click.testing import CliRunner
from markdown_it import MarkdownIt

from skillkeep_cli.main import main
from support.files import ROOT, write_tree
from support.serving import SKILLKEEP, users_environment

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "tests/benchmarks/REPORT.md"]

_RUN = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_VARYING = re.compile(
    rf"(?P<run>{_RUN.pattern})"
    r"|(?P<case>(?<=feedback-)[0-9a-f]{8})"
    r"|(?P<key>(?<=_)[0-9a-f]{12}\b)"
    r"|(?P<model>(?<=model: )[\w.-]+)"
    r"|(?P<time>\d{4}-\d\d-\d\dT[\d:]{8}Z)"
)
# A run says this only if it takes a while.
_PROGRESS = re.compile(r"^(Run \S+ is still going\.| *\d+ s  Step \d+\..*)\n", re.MULTILINE)


class Command(NamedTuple):
    line: str
    output: str


class File(NamedTuple):
    path: str
    text: str


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page, *languages):
    fences = (token for token in tokens_of(page) if token.type == "fence")
    return [fence.content for fence in fences if fence.info in languages]


def steps_of(page):
    """The commands of its `console` blocks, and the files that it says to save."""
    sentence = ""
    for token in tokens_of(page):
        if token.type == "inline":
            sentence = token.content
        elif token.type == "fence" and token.info == "console":
            before, *commands = re.split(r"^\$ ", token.content, flags=re.MULTILINE)
            assert not before
            yield from (Command(*command.split("\n", 1)) for command in commands)
        elif token.type == "fence" and (named := re.search(r"Save this as `(.+)`:$", sentence)):
            yield File(named[1], token.content)


def comparable(output):
    return _VARYING.sub(lambda found: f"<{found.lastgroup}>", _PROGRESS.sub("", output))


class Reader:
    """A terminal in the current folder. It keeps variables, and runs `skillkeep` in process."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = environment | {"COLUMNS": "100"}
        self.variables = {}
        # The ids of runs that the page shows, each with the one that the reader got.
        self.runs = {}

    def follow(self, page):
        steps = list(steps_of(page))
        assert steps
        for step in steps:
            if isinstance(step, File):
                write_tree(self.folder, {step.path: step.text})
                continue
            status, output = self.type(step.line)
            assert comparable(output) == comparable(step.output), f"$ {step.line}\n{output}"
            shows_a_failure = re.search(r"^error: |^  FAILED ", step.output, re.MULTILINE)
            run_ids = (_RUN.findall(_PROGRESS.sub("", text)) for text in (step.output, output))
            self.runs |= zip(*run_ids, strict=True)
            assert status == (1 if shows_a_failure else 0), step.line

    def type(self, line):
        """The exit code, and what the terminal shows."""
        line = re.sub(r"\$([A-Z]+)", lambda found: self.variables[found[1]], line)
        line = _RUN.sub(lambda found: self.runs.get(found[0], found[0]), line)
        if captured := re.fullmatch(r"([A-Z]+)=\$\(skillkeep (.+)\)", line):
            result = self._in_process(shlex.split(captured[2]))
            self.variables[captured[1]] = result.stdout.strip()
            return result.exit_code, result.stderr
        if assigned := re.fullmatch(r"([A-Z]+)=(\S+)", line):
            self.variables[assigned[1]] = assigned[2]
            return 0, ""
        program, *arguments = shlex.split(line)
        if program != "skillkeep" or {"|", ">", "2>"} & {*arguments}:
            defined = f'skillkeep() {{ {shlex.join(map(str, SKILLKEEP))} "$@"; }}'
            return self._in_a_process(["bash", "-c", f"{defined}; {line}"])
        # These start a stack of their own, and a process can hold only one.
        if arguments[0] in ("try", "eval") or "--eval" in arguments:
            return self._in_a_process([*SKILLKEEP, *arguments])
        result = self._in_process(arguments)
        return result.exit_code, result.output

    def _in_process(self, arguments):
        return CliRunner().invoke(main, arguments, env=self.environment, catch_exceptions=False)

    def _in_a_process(self, command):
        done = subprocess.run(
            command,
            env=users_environment(self.folder) | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout
