from collections import Counter
from pathlib import Path
from typing import Any

import click

from skillkeep.skills.report import error, warning, without_repeats
from skillkeep.text import paths
from skillkeep.threads import side_by_side
from skillkeep_cli import disk, output, path_types, state
from skillkeep_cli.client import Client, CommandError, pages
from skillkeep_cli.command import Session, org_option, with_session
from skillkeep_cli.publishing.packing import data_archive


@click.group()
def data() -> None:
    """Store, get, search, renew, remove and restore the organisation's documents."""


@data.command()
@click.argument("source", type=path_types.EXISTING_PATH)
@click.argument("path")
@click.option("--expected-hash", metavar="MD5", help="Refuse unless the document has this hash.")
@click.option("--prune", is_flag=True, help="Remove the documents below PATH that SOURCE lacks.")
@click.option("--dry-run", is_flag=True, help="Report what would change, and change nothing.")
@org_option
@with_session()
def put(session: Session, source: Path, path: str, **asked: Any) -> None:
    """Store a file as PATH, or a folder's contents below it. PATH begins with /data.

    With --json, a document that was written over has the status `stored` and `replaced: true`.
    --prune removes nothing if a file was refused.
    """
    is_file, client = not source.is_dir(), session.client
    if is_file and (path.endswith("/") or path == "/data"):
        path = f"{path}/{source.name}"
    asked |= {"path": path, "singleFile": is_file}
    with output.progress_bar() as progress, data_archive(source) as archive:
        report = client.upload("start_put_data", archive, progress, **asked)
    _warn_of_served_files(client, asked["org"], report)
    _show(session, report)


def _warn_of_served_files(client: Client, org: str | None, report: dict[str, Any]) -> None:
    folder = state.served_folders(client.url).get("data")
    replaced = [one for one in report["documents"] if one.get("replaced")]
    if not (folder and replaced) or (org or client.admin("whoami")["key"]["org"]) != "default":
        return
    for document in replaced:
        if (file := folder / document["path"].removeprefix("/data/")).is_file():
            message = f"The dev server loads this from {file}, and will again when that changes."
            document["problems"].append(warning(document["path"], message).as_json())


@data.command()
@click.argument("path")
@click.option("--to", required=True, type=path_types.FOLDER, metavar="DIR")
@click.option("--force", is_flag=True, help="Replace files in DIR that differ.")
@org_option
@with_session()
def get(session: Session, path: str, to: Path, force: bool, org: str | None) -> None:
    """Download a document, or a folder's contents, as they were uploaded."""
    got = _download(session.client, org, path, to.expanduser(), force=force)
    _show(session, {"documents": got, "problems": []})


def _download(
    client: Client, org: str | None, path: str, to: Path, *, force: bool
) -> list[dict[str, Any]]:
    """Downloads the documents and reports on each. One that cannot be written stops no other."""
    asked = paths.normalise(path)

    def download(document: dict[str, str]) -> dict[str, Any]:
        name = document["path"]
        inner = paths.name_of(name) if name == asked else name.removeprefix(f"{asked}/")
        try:
            status, problems = _write(client, document, disk.inside(to, inner), force), []
        except (CommandError, OSError) as failure:
            status, problems = "refused", [error(name, str(failure)).as_json()]
        return {"path": name, "status": status, "problems": problems}

    # Page by page, because links do not last long.
    listed = pages(client.admin, "list_documents", org=org, path=path)
    return [one for page in listed for one in side_by_side(download, page["documents"])]


def _write(client: Client, document: dict[str, str], target: Path, force: bool) -> str:
    there = disk.digest_of(target)
    if there == document["sha256"]:
        return "unchanged"
    if there and not force:
        raise CommandError("conflict", f"{target} exists and differs. Pass --force to replace it.")
    data = client.fetch(document["url"]).content
    disk.write_whole(target, disk.verified(data, document["sha256"], document["path"]))
    return "saved"


@data.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), help="How many passages to show.")
@org_option
@with_session()
def search(session: Session, query: tuple[str, ...], limit: int | None, org: str | None) -> None:
    """Find passages, as an agent's search_data does."""
    found = session.client.admin("search_documents", query=" ".join(query), limit=limit, org=org)
    lines = [f"{hit['path']}\n  {' '.join(hit['snippet'].split())}" for hit in found["results"]]
    session.show(found, "\n".join(lines) or "Nothing was found.")
    if "notice" in found:
        output.note(found["notice"])


@data.command()
@click.argument("path", default="/data")
@org_option
@with_session()
def reindex(session: Session, path: str, org: str | None) -> None:
    """Read again the documents at PATH whose text an older reader made.

    If the new reader passes a limit, the old text stays. With --json, a renewed document has the
    status `unchanged` and `renewed: true`.
    """
    with output.progress_bar() as progress:
        report = session.client.run_job("reindex_data", progress, path=path, org=org)
    _show(session, report)


@data.command()
@click.argument("path")
@click.option("--purge", is_flag=True, help="Delete every stored version now and for good.")
@org_option
@with_session()
def remove(session: Session, path: str, purge: bool, org: str | None) -> None:
    """Remove a document, or a folder with all that is in it."""
    with output.progress_bar() as progress:
        report = session.client.run_job("remove_data", progress, path=path, purge=purge, org=org)
    lines = [f"removed    {removed}" for removed in report["removed"]]
    lines.append(f"Documents: {len(lines)} removed")
    if purge:
        lines.append(f"Every stored version of {path} is deleted for good.")
    session.show(report, "\n".join(lines))


@data.command()
@click.argument("path")
@org_option
@with_session()
def restore(session: Session, path: str, org: str | None) -> None:
    """Bring back what the last put replaced at PATH, or what was removed there.

    For a document, a second restore undoes the first. For a folder that was last put or removed as
    a whole, it undoes that command, and documents that were added or changed since stay. For any
    other folder, or the same one again, it brings back every removed document.
    """
    with output.progress_bar() as progress:
        report = session.client.run_job("restore_data", progress, path=path, org=org)
    _show(session, report)


def _show(session: Session, report: dict[str, Any]) -> None:
    session.show(report, "\n".join(report_lines(report)))
    if any(document["status"] == "refused" for document in report["documents"]):
        raise click.exceptions.Exit(1)


def _status(document: dict[str, Any]) -> str:
    return next((one for one in ("renewed", "replaced") if document.get(one)), document["status"])


def report_lines(report: dict[str, Any], *, only_notable: bool = False) -> list[str]:
    lines = []
    documents, repeated = without_repeats(report["documents"])
    for document in documents:
        if document["problems"] or not only_notable:
            lines.append(f"{_status(document):<9}  {document['path']}")
            lines += map(output.problem_line, document["problems"])
    lines += map(output.problem_line, [*report["problems"], *repeated])
    removed = report.get("removed", [])
    lines += (f"removed    {path}" for path in removed)
    counts = Counter(map(_status, report["documents"])) + Counter(removed=len(removed))
    summary = ", ".join(f"{n} {status}" for status, n in counts.items())
    return [
        *lines,
        f"Documents: {summary or 'none'}",
        *([output.DRY_RUN] if report.get("dryRun") else []),
    ]
