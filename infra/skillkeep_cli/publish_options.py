"""The options that `publish` and `check` share, completed from the files around the skills."""

from pathlib import Path
from typing import Any

import click

from skillkeep.text import globs
from skillkeep_cli.command import options
from skillkeep_cli.pulling.publishing import PulledFolders
from skillkeep_cli.source import Source

publish_options = options(
    click.argument("path", type=click.Path(exists=True, path_type=Path)),
    click.option(
        "--into",
        default="",
        metavar="COLLECTION",
        help="Default: where each one is, or the top (/).",
    ),
    click.option("--shared", is_flag=True, help="Offer them to every organisation (operators)."),
    click.option("--mode", type=click.Choice(["local", "server"], case_sensitive=False)),
    click.option("--expose", is_flag=True, help="Let a server skill become a local one."),
    click.option("--quotable", multiple=True, metavar="GLOB", help="Files that answers may copy."),
    click.option("--scripts", multiple=True, metavar="GLOB", help="Scripts that runs may start."),
    click.option("--connectors", is_flag=True, help="Let their runs call the connectors."),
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


def as_arguments(
    path: Path, source: Source, rename: tuple[str, ...], **others: Any
) -> dict[str, Any]:
    pairs = [text.rpartition("=") for text in rename]
    if not all(folder and name for folder, _, name in pairs):
        raise click.BadParameter("write FOLDER=NAME", param_hint="--rename")
    flags = {
        **others,
        "rename": {folder: name for folder, _, name in pairs},
        "sourceName": path.stem,
    }
    # The file's `prune` speaks of its whole folder. With one skill of it, the rest would go.
    if flags["prune"] is None:
        is_whole = source.top.folder == source.root and not source.is_archive
        flags["prune"] = is_whole and source.top.contents.prune
    arguments = source.with_settings(flags, may_share=True)
    as_pulled = {
        folder or ".": name
        for folder, name in PulledFolders(source).renamed().items()
        if not (folder and (globs.covers(folder, flags["exclude"]) or source.excludes(folder)))
    }
    return {**arguments, "rename": as_pulled | arguments["rename"]}
