"""Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from skillkeep.text.controls import CONTROL
from skillkeep.text.controls import harmless as harmless
from skillkeep_cli.client import Progress, no_progress

DRY_RUN = "This was a dry run. Nothing was changed."


def say(text: str) -> None:
    click.echo(harmless(text))


def note(text: str) -> None:
    click.echo(harmless(text), err=True)


def warn(*warnings: str) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def say_json(value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    click.echo(CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def table(heading: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [[" ".join(str(cell).split()) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def problem_line(problem: dict[str, Any]) -> str:
    place = problem["file"] + (f":{problem['line']}" if "line" in problem else "")
    if "count" in problem:
        return f"warning: {problem['count']:,} times, first at {place}: {problem['message']}"
    return f"  {problem['severity']}: {place}: {problem['message']}"


def changed_line(changed: dict[str, str]) -> str:
    return "  changed: " + ", ".join(f"{option} ({how})" for option, how in changed.items())


def finding_line(finding: dict[str, Any]) -> str:
    place = f"{finding['file']}:{finding['line']}"
    return f"  {'new ' * finding['new']}finding: {place}: {finding['message']}: {finding['text']}"


def script_line(script: dict[str, Any]) -> str:
    verdict = "can run" if script["runnable"] else f"cannot run: {'; '.join(script['reasons'])}"
    cautions = "".join(f" ({one})" for one in script.get("cautions", []))
    return f"  script: {script['file']} ({script['interpreter']}): {verdict}{cautions}"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console, progress  # Slow to import, and only a terminal needs it.

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Packing", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total or None
        )
