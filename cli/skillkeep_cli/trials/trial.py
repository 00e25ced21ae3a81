"""A dev server that lasts for one command, with the author's skills as server skills."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from skillkeep import limits
from skillkeep.runner import worker
from skillkeep.runner.events import Listener
from skillkeep.skills.links import linked_skills
from skillkeep.store.accounts import accounts
from skillkeep.text import paths
from skillkeep.text.decoding import decode
from skillkeep_cli import first_key, output
from skillkeep_cli.client import Client, CommandError, no_progress
from skillkeep_cli.commands import data
from skillkeep_cli.dev_server import sandbox
from skillkeep_cli.dev_server.stack import Stack
from skillkeep_cli.publishing.packing import data_archive, skills_archive
from skillkeep_cli.publishing.source import Source
from skillkeep_cli.trials.options import TrialOptions


class Trial(NamedTuple):
    stack: Stack
    client: Client
    options: TrialOptions

    def load(self, path: Path, publishing: dict[str, Any]) -> Any:
        """Publishes PATH and its linked siblings, over any earlier ones. Returns PATH's report."""
        stack, client, options = self
        for sibling in _linked_folders(path):
            _publish(client, sibling)
        report = _publish(client, path, **publishing)
        if any("scripts" in skill for skill in report["skills"]):
            _turn_scripts_on(stack, options)
        elif not stack.built_in and any(skill.get("python", True) for skill in report["skills"]):
            # Most runs of such a skill write no code, so the libraries wait for one that does.
            stack.set_sandbox(sandbox.find(may_be_unsafe=options.unsafe_scripts)[0])
        _note_unmatched_connectors(report, options)
        if stack.built_in:
            stack.built_in.start().result()
        return report


@contextmanager
def trial_stack(options: TrialOptions, listener: Listener | None = None) -> Iterator[Trial]:
    if not options.model:
        raise CommandError(
            "llm_unavailable",
            "No model is set. Pass --model built-in, or --model ID for Bedrock, with --model-url "
            "URL for an OpenAI-compatible server.",
        )
    logging.disable(logging.INFO)
    with (
        redirect_stdout(sys.stderr),
        closing(
            Stack(0, options.model, options.model_url, options.model_tools, options.review_model)
        ) as stack,
    ):
        if listener:
            stack.lambdas.stand_ins["RunWorkerFunction"] = partial(
                worker.handler, listener=listener
            )
        key = accounts.new_key_text(first_key.ORG)
        first_key.create(key)
        client = Client(stack.url, key)
        unhindered = {
            "runs_per_minute": limits.RUNS_PER_MINUTE,
            "tokens_per_day": limits.TOKENS_PER_DAY,
        }
        client.admin("set_org", org=first_key.ORG, **(unhindered | options.limits))
        stack.allow_private_connectors(options.private_connectors)
        for connector in options.added_connectors:
            client.admin("add_connector", **connector)
        if options.data:
            with data_archive(options.data) as archive:
                report = client.upload("start_put_data", archive, no_progress, path="/data")
            output.note("\n".join(data.report_lines(report, only_notable=True)))
        yield Trial(stack, client, options)


def _note_unmatched_connectors(report: Any, options: TrialOptions) -> None:
    are_wanted = any(skill.get("connectors") for skill in report["skills"])
    if are_wanted and not options.added_connectors:
        output.warn("A skill uses connectors, and there are none. Pass --connector.")
    elif options.added_connectors and not are_wanted:
        output.warn("No skill here uses connectors. Pass --connectors too, to opt in.")


def _turn_scripts_on(stack: Stack, options: TrialOptions) -> None:
    found, scripts = sandbox.find(may_be_unsafe=options.unsafe_scripts)
    output.note(f"Scripts are {scripts}.")
    stack.set_sandbox(found)
    if found:
        found.libraries.install()


def _publish(client: Client, path: Path, **options: Any) -> Any:
    # A version keeps no options of the one that was tried before it.
    flags = {"sourceName": path.stem, "keep": {}, **options, "mode": "server"}
    options = Source(path).with_settings(flags)
    with skills_archive(path, options.get("exclude", ())) as archive:
        return client.upload("start_publish", archive, no_progress, **options)


def _linked_folders(path: Path) -> list[Path]:
    folder = (path.parent if paths.is_skill_file(path.name) else path).resolve()
    if not _is_skill(folder):
        return []
    texts = (decode(file.read_bytes()).text for file in folder.rglob("*.md") if file.is_file())
    names = {name for text in texts for name in linked_skills(text or "")} - {folder.name}
    return sorted(filter(_is_skill, (folder.parent / name for name in names)))


def _is_skill(folder: Path) -> bool:
    return folder.is_dir() and any(paths.is_skill_file(file.name) for file in folder.iterdir())
