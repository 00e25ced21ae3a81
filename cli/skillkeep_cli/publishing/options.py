"""The options that `publish` and `check` share, completed from the files around the skills."""

from typing import Any

import click

from skillkeep.text import globs
from skillkeep_cli.command import options
from skillkeep_cli.publishing import repository
from skillkeep_cli.publishing.repository import Origin
from skillkeep_cli.publishing.source import Source
from skillkeep_cli.pulling.publishing import PulledFolders

publish_options = options(
    click.argument("path"),
    click.option("--ref", help="For a git URL: a branch, a tag or a commit."),
    click.option("--subdir", metavar="FOLDER", help="For a git URL: take only this folder."),
    click.option(
        "--into",
        default="",
        metavar="COLLECTION",
        help="Default: where each one is, or the top (/).",
    ),
    click.option("--shared", is_flag=True, help="Put them in /shared, for clients (operators)."),
    click.option("--mode", type=click.Choice(["local", "server"], case_sensitive=False)),
    click.option("--expose", is_flag=True, help="Let a server skill become a local one."),
    click.option("--quotable", multiple=True, metavar="GLOB", help="Files that answers may copy."),
    click.option("--scripts", multiple=True, metavar="GLOB", help="Scripts that runs may start."),
    click.option("--no-quotable", is_flag=True, help="Seal what was quotable or approved."),
    click.option("--no-scripts", is_flag=True, help="Take away the scripts that they had."),
    click.option("--python/--no-python", default=None, help="Let the model run code of its own."),
    click.option(
        "--connectors/--no-connectors", default=None, help="Let their runs call the connectors."
    ),
    click.option(
        "--allow-secrets",
        "allowSecrets",
        multiple=True,
        metavar="GLOB",
        help="Files that may hold a key or a token.",
    ),
    click.option(
        "--allowance",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        help="How much of a server skill's text may leave in short passages, for each "
        "organisation. At first 0.1; 1 is no limit.",
    ),
    click.option("--rename", multiple=True, metavar="FOLDER=NAME", help="Use another name."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Leave files or folders out."),
    click.option(
        "--prune/--no-prune", default=None, help="Remove the collection's skills that PATH lacks."
    ),
    click.option("--note", default="", metavar="TEXT", help="Kept with each new revision."),
)


def origin_in(given: dict[str, Any]) -> Origin:
    """Opens PATH or the git URL until the command ends, and takes its options out of `given`."""
    opening = repository.opened(given.pop("path"), given.pop("ref"), given.pop("subdir"))
    return click.get_current_context().with_resource(opening)


def as_arguments(
    origin: Origin, source: Source, rename: tuple[str, ...], **others: Any
) -> dict[str, Any]:
    if origin.commit:
        repository.require_confirmed(source, others)
    pairs = [text.rpartition("=") for text in rename]
    if not all(folder and name for folder, _, name in pairs):
        raise click.BadParameter("write FOLDER=NAME", param_hint="--rename")
    if len({folder for folder, _, _ in pairs}) < len(set(pairs)):
        raise click.BadParameter("a folder has two new names", param_hint="--rename")
    for option in ("quotable", "scripts"):
        if others.pop(f"no_{option}"):
            if others[option]:
                raise click.UsageError(f"--{option} and --no-{option} contradict each other.")
            others[option] = []
    flags = {
        **others,
        "rename": {folder: name for folder, _, name in pairs},
        "sourceName": origin.path.stem,
        **origin.commit,
    }
    # The file's `prune` speaks of its whole folder. With one skill of it, the rest would go.
    if flags["prune"] is None:
        is_whole = source.top.folder == source.root and not source.is_archive
        flags["prune"] = is_whole and source.top.contents.prune
    arguments = source.with_settings(flags, lasts=True)
    as_pulled = {
        folder or ".": name
        for folder, name in PulledFolders(source).renamed().items()
        if not (folder and (globs.covers(folder, flags["exclude"]) or source.excludes(folder)))
    }
    return {**arguments, "rename": as_pulled | arguments["rename"]}
