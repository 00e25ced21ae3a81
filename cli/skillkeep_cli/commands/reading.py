import shutil
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

import click

from skillkeep import limits
from skillkeep_cli import output
from skillkeep_cli.client import Client, CommandError, pages
from skillkeep_cli.command import Session, with_session


@click.command("list")
@click.argument("query", nargs=-1)
@click.option("--mode", type=click.Choice(["local", "server"]), help="Only skills of this mode.")
@with_session()
def list_skills(session: Session, query: tuple[str, ...], mode: str | None) -> None:
    """List every skill, or the best 20 for a query."""
    asked = {"query": " ".join(query), "mode": mode, "limit": 20 if query else 200}
    found = pages(session.client.tool, "list_skills", **asked)
    skills = [skill for page in islice(found, 1 if query else None) for skill in page["skills"]]
    longest_name = max((len(skill["name"]) for skill in skills), default=0)
    room = max(shutil.get_terminal_size((120, 24)).columns - longest_name - 24, 30)
    rows = [
        (
            skill["name"],
            skill["mode"] if skill["available"] else "suspended",
            skill["revision"],
            text if len(text := skill["description"]) <= room else text[: room - 1] + "…",
        )
        for skill in skills
    ]
    heading = ("NAME", "MODE", "REVISION", "DESCRIPTION")
    session.show({"skills": skills}, output.table(heading, rows))


@click.command()
@click.argument("id_", metavar="ID")
@click.option("--depth", type=click.IntRange(1, 8), default=8, help="Levels to show.")
@with_session()
def tree(session: Session, id_: str, depth: int) -> None:
    """Show a skill's or a folder's tree."""
    asked = {"id": id_, "depth": depth, "withFiles": True}
    answer, *later = pages(session.client.tool, "directory_tree", **asked)
    for page in later:
        answer["tree"]["items"] += page["tree"]["items"]
    session.show(answer, "\n".join([answer["tree"]["path"], *_branches(answer["tree"], "")]))
    if answer["truncated"]:
        output.note("The deepest levels may be left out. Start further down to see them.")


def _branches(folder: dict[str, Any], indent: str) -> Iterator[str]:
    items = folder.get("items", [])
    for item in items:
        is_last = item is items[-1]
        name = item["name"] + ("/" if item["type"] == "folder" else "")
        yield f"{indent}{'└── ' if is_last else '├── '}{name}"
        yield from _branches(item, indent + ("    " if is_last else "│   "))


@click.command()
@click.argument("id_", metavar="ID")
@click.option("--revision", metavar="N", type=click.IntRange(1), help="Of a skill's file.")
@with_session(json=False)
def cat(session: Session, id_: str, revision: int | None) -> None:
    """Print a file's text."""
    for text in _pages(session.client, id_, revision):
        # A pipe gets the text exactly.
        sys.stdout.buffer.write((output.harmless(text) if sys.stdout.isatty() else text).encode())
    sys.stdout.buffer.flush()


def _pages(client: Client, id_: str, revision: int | None) -> Iterator[str]:
    tool, more = ("skill_get_content", {"revision": revision}) if revision else ("get_content", {})
    start: str | None = "0"
    first_hash = None
    while start is not None:
        page = client.tool_text(tool, id=id_, start=start, length=limits.PAGE_CHARACTERS, **more)
        head, _, rest = page.partition("\n=== FILE CONTENT ===\n")
        header = dict(line.split(": ", 1) for line in head.split("\n")[1:])
        first_hash = first_hash or header["hash"]
        if header["hash"] != first_hash:
            raise CommandError("conflict", "The file changed while it was read. Read it again.")
        yield rest[: int(header["returnedLength"])]
        start = header.get("nextStart")
