"""Files on this machine that go into a run, and that come back."""

import io
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

import click

from skillkeep import limits
from skillkeep.errors import quoted
from skillkeep.runs.attachments import require_size, too_large
from skillkeep.text import file_names, paths
from skillkeep_cli import output, path_types
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import options

file_options = options(
    click.option(
        "--file",
        "files",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file that comes with the request.",
    ),
    click.option("--save", type=path_types.FOLDER, help="The folder for the files that come back."),
)


def attachment(client: Client, name: str, data: bytes) -> dict[str, str]:
    upload = client.tool("start_upload", name=name, size=len(data))
    client.put(upload["url"], io.BytesIO(data))
    return {"uploadId": upload["uploadId"]}


def attachments(client: Client, files: tuple[Path, ...]) -> list[dict[str, str]] | None:
    """Uploads the files, once it is clear that a run can take them."""
    for file in files:
        require_size(file.name, file.stat().st_size)
    if sum(file.stat().st_size for file in files) > limits.WORK_BYTES:
        raise too_large()
    return [attachment(client, file.name, file.read_bytes()) for file in files] or None


def content_of(client: Client, file: dict[str, Any]) -> bytes:
    data = client.fetch(file["url"]).content
    if sha256(data).hexdigest() != file["sha256"]:
        raise CommandError("registry_unavailable", f"{quoted(file['name'])} arrived damaged.")
    return data


def receive(client: Client, answer: dict[str, Any], folder: Path | None) -> None:
    """Saves the answer's files, or says how to."""
    for file in answer.get("files", []):
        if folder:
            output.note(
                f"Saved {_save(folder.expanduser(), file['name'], content_of(client, file))}"
            )
        else:
            output.note(f"File: {file['name']} ({file['bytes']:,} bytes). --save DIR downloads it.")
    if withheld := answer.get("withheldFiles"):
        output.note(f"notice: {withheld} file(s) were withheld.")


def _save(folder: Path, name: str, data: bytes) -> Path:
    """Saves a file, never over another and never outside the folder, whatever its name is."""
    # Nothing is left of a name such as `...`, and the path would then be the folder's own.
    last = paths.name_of(name.replace("\\", "/")).replace(":", "_").lstrip(". ") or "file"
    try:
        wanted = folder / file_names.checked(last)
    except ValueError as rule:
        raise CommandError("invalid_request", f"The name {quoted(name)} {rule}.") from None
    folder.mkdir(parents=True, exist_ok=True)
    numbered = (wanted.with_stem(f"{wanted.stem} ({n})") for n in count(2))
    path = wanted
    while path.is_symlink() or (
        path.exists() and not (path.is_file() and path.read_bytes() == data)
    ):
        path = next(numbered)
    path.write_bytes(data)
    return path
