"""`try` and `eval`. They import the dev server only when they run, since moto is slow to load."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from skillkeep_cli import output, path_types, run_files
from skillkeep_cli.client import CommandError
from skillkeep_cli.command import Session, options, with_session
from skillkeep_cli.commands import running
from skillkeep_cli.publishing.report import report_lines
from skillkeep_cli.trials.options import TrialOptions, eval_options, trial_options

_PATH = click.argument("path", type=path_types.EXISTING_PATH)
_OPTING_IN = options(
    click.option("--scripts", multiple=True, metavar="GLOB", help="As for publish."),
    click.option("--connectors", is_flag=True, default=None, help="As for publish."),
)


@click.command("try")
@_PATH
@click.argument("request")
@run_files.file_options
@click.option("--reply", "replies", multiple=True, help="What the user says in the next turn.")
@click.option("--show-prompt", is_flag=True, help="Also show the exact prompt and tools.")
@_OPTING_IN
@trial_options
@with_session(server=False)
def try_skill(
    session: Session,
    path: Path,
    request: str,
    files: tuple[Path, ...],
    save: Path | None,
    replies: tuple[str, ...],
    show_prompt: bool,
    **given: Any,
) -> None:
    """Run one skill folder as a server skill, with no server, and show all that happens.

    The folders beside it that it links to are loaded too. Only the last answer goes to standard
    output.
    """
    from skillkeep_cli.trials import narration, trial

    listener = partial(narration.narrate, with_prompt=show_prompt)
    chosen = TrialOptions.taken_from(given)
    with trial.trial_stack(chosen, listener) as server:
        client, skill = server.client, _the_skill_in(server.load(path, given))
        answer: Any = {}
        for said in (request, *replies):
            output.note(f"\n══ User\n{said}")
            asked = {"skill": skill, "request": said, "previousRunId": answer.get("runId")}
            asked["files"] = None if answer else run_files.attachments(client, files)
            try:
                answer = running.start_and_follow(client, asked)
            except CommandError as error:
                running.note_what_was_written(error.body)
                raise
            running.note_what_was_written(answer)
            run_files.receive(client, answer, save)
    output.note("")
    session.show(answer, answer["result"])


def _the_skill_in(report: dict[str, Any]) -> str:
    output.note("\n".join(report_lines(report, only_notable=True)[:-1]))
    if len(report["skills"]) != 1:
        message = f"PATH holds {len(report['skills'])} skills. Give the folder of one."
        raise CommandError("invalid_request", message)
    [skill] = report["skills"]
    if skill["status"] == "refused":
        raise CommandError("invalid_skill", "The skill is refused. Mend the errors above.")
    return str(skill["name"])


@click.command("eval")
@_PATH
@_OPTING_IN
@click.option(
    "--against",
    type=path_types.EXISTING_PATH,
    metavar="FOLDER",
    help="Run PATH's cases on this version too. A case that does worse in PATH is a failure.",
)
@eval_options
@with_session(server=False)
def eval_skills(session: Session, path: Path, against: Path | None, **given: Any) -> None:
    """Run each skill's evals/evals.json, with no server, and have a model judge the answers.

    A case has a `prompt`, and `assertions` or `expectations`. Without those, its `expected_output`
    is the assertion. `replies` are the user's later turns, and `files` are paths in the skill's
    folder that come with the request. A judgement that cannot be read counts as a failure.

    --json prints {skills: [{name, passed, total, cases: [{id, passed, answers, assertions,
    usage}]}]}. With --against, a skill has the other version's result as `against`, and the ids of
    its cases as `better` and `worse`.
    """
    from skillkeep_cli.trials import evaluation, reports

    chosen = TrialOptions.taken_from(given)
    results = evaluation.evaluate(path, given, chosen, against)
    if not results:
        raise CommandError("invalid_request", "No skill here has an evals/evals.json.")
    if chosen.junit:
        reports.write_junit(results, chosen.junit)
    shown: list[dict[str, Any]] = [{**result} for result in results]
    for result, one in zip(results, shown, strict=True):
        for change in ("better", "worse") if against else ():
            one[change] = [case.id for case in evaluation.changes(result) if case.change == change]
    session.show({"skills": shown}, "\n".join(reports.lines(results)))
    is_worse = any(one.get("worse") or "problem" in one.get("against", {}) for one in shown)
    if is_worse or any(evaluation.shortfall(result, chosen.min_pass) for result in results):
        raise click.exceptions.Exit(1)
