"""The options of `try`, `eval` and `publish --eval`."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import click

from skillkeep_cli import path_types
from skillkeep_cli.command import (
    budget_options,
    check_model_options,
    model_options,
    options,
    private_connectors_option,
    unsafe_scripts_option,
)
from skillkeep_cli.commands.connectors import described_in

trial_options = options(
    click.option(
        "--data",
        type=path_types.EXISTING_FOLDER,
        help="A folder of documents, which the runs see as /data.",
    ),
    model_options,
    budget_options,
    unsafe_scripts_option,
    click.option(
        "--connector",
        "added_connectors",
        multiple=True,
        metavar='"NAME --url URL --tool TOOL"',
        callback=lambda _context, _option, texts: tuple(map(described_in, texts)),
        help="A connector for the runs: what follows `connector add`, in quotes.",
    ),
    private_connectors_option,
)
eval_options = options(
    trial_options,
    click.option("--repeat", type=click.IntRange(1, 100), default=1, help="Runs of each case."),
    click.option(
        "--min-pass",
        type=click.FloatRange(0, 1),
        default=1.0,
        metavar="SHARE",
        help="The share of a skill's cases that must pass. Default: 1.",
    ),
    click.option("--judge-model", metavar="ID", help="Default: --model."),
    click.option(
        "--junit", type=path_types.FILE, help="Also write the results to this file, as JUnit XML."
    ),
)


@dataclass(frozen=True)
class TrialOptions:
    data: Path | None
    model: str
    model_url: str
    # As `set_org` takes them.
    limits: dict[str, int]
    model_tools: str = "native"
    review_model: str = ""
    unsafe_scripts: bool = False
    # As `add_connector` takes them.
    added_connectors: tuple[dict[str, Any], ...] = field(default=(), repr=False)
    private_connectors: bool = False
    repeat: int = 1
    min_pass: float = 1.0
    judge_model: str | None = None
    junit: Path | None = None

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> "TrialOptions":
        """Takes its own options out of a command's, and checks them."""
        names = ("runs_per_minute", "tokens_per_day", "max_seconds", "max_tokens", "max_steps")
        limits = {name: value for name in names if (value := given.pop(name))}
        own = {one.name: given.pop(one.name) for one in fields(cls) if one.name in given}
        check_model_options(own["model"], own["model_url"], own["model_tools"], own["review_model"])
        return cls(limits=limits, **own)
