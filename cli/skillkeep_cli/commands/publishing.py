import json
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from skillkeep_cli import output
from skillkeep_cli.client import with_advice
from skillkeep_cli.command import Session, with_session
from skillkeep_cli.publishing import repository
from skillkeep_cli.publishing.options import as_arguments, origin_in, publish_options
from skillkeep_cli.publishing.packing import skills_archive
from skillkeep_cli.publishing.report import finish
from skillkeep_cli.publishing.source import Source
from skillkeep_cli.pulling.publishing import PulledFolders
from skillkeep_cli.trials.options import TrialOptions, eval_options


@click.command()
@publish_options
@click.option(
    "--dry-run/--no-dry-run", default=None, help="Report what would change, and change nothing."
)
@click.option(
    "--draft/--no-draft", default=None, help="Store revisions that nobody gets until a release."
)
@click.option(
    "--force/--no-force",
    default=None,
    help="Publish over revisions that you have not pulled, or that came from another repository.",
)
@click.option(
    "--eval/--no-eval", "with_evals", default=None, help="Refuse the skills that fail their evals."
)
@eval_options
@with_session()
def publish(
    session: Session,
    with_evals: bool | None,
    dry_run: bool | None,
    draft: bool | None,
    force: bool | None,
    **given: Any,
) -> None:
    """Publish the skills in a folder, a .zip or .skill file, or at a git URL.

    Two skills with the same name and content count as one, and a SKILL.md inside another skill
    stays a file of that skill. A skill with no name takes its folder's.

    The globs of --exclude start from PATH. Their * crosses folders, and one with no slash matches a
    name at any depth. Those of --quotable, --scripts and --allow-secrets start from each skill, and
    only their ** crosses folders.

    --prune spares skills that are only refused, those that someone changes meanwhile or that you
    never pulled, and collections further down. --dry-run does not foresee the organisation's
    --max-bytes, or a clash between the paths of two new skills.

    In skillkeep.toml, paths start from the file's folder, or from the skill under [skills.NAME],
    and `prune` counts only when PATH is that folder. If the file makes a skill a server skill, only
    --mode local with --expose undoes that. A change of mode keeps no option but the allowance.
    """
    origin = origin_in(given)
    path = origin.path
    source = Source(path)
    file, pulled = source.top.contents, PulledFolders(source)
    with_evals = _either(with_evals, file.eval)
    if with_evals:
        given["model"] = given["model"] or file.model
        came_from = click.get_current_context().get_parameter_source("min_pass")
        if file.min_pass is not None and came_from == ParameterSource.DEFAULT:
            given["min_pass"] = file.min_pass
    trial = TrialOptions.taken_from(given)
    if not with_evals and trial != TrialOptions(None, "", "", {}):
        raise click.UsageError("The options of `eval` need --eval.")
    arguments, client = as_arguments(origin, source, **given), session.client
    arguments |= {"dryRun": _either(dry_run, file.dry_run), "refuse": {}}
    arguments["draft"] = _either(draft, file.draft)
    # Only the flag counts for this: a repository does not decide to replace another's skills.
    arguments["force"] = bool(force)
    arguments["cloneOf"] = [] if origin.commit else repository.clone_of(path)
    arguments |= pulled.as_options(force=_either(force, file.force))

    def upload(**changes: Any) -> Any:
        with output.progress_bar() as progress, skills_archive(path, given["exclude"]) as archive:
            return client.upload("start_publish", archive, progress, **arguments | changes)

    if with_evals:
        # They are tried as they will be published, with the options that they keep.
        kept = {one["name"]: one["kept"] for one in upload(dryRun=True)["skills"] if "kept" in one}
        failing, arguments["evals"] = _evaluated(path, {**arguments, "keep": kept}, trial)
        arguments["refuse"] |= failing
    report = upload()
    stored = report.pop("lock", {})
    if not arguments["dryRun"]:
        pulled.record(report["skills"], stored)
    finish(session, origin, source, report)


def _either(flag: bool | None, in_file: bool) -> bool:
    return in_file if flag is None else flag


def _evaluated(
    path: Path, arguments: dict[str, Any], trial: TrialOptions
) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
    """Returns, by name, why each failing skill is refused, and each skill's score."""
    from skillkeep_cli.trials import evaluation, reports  # moto is slow to import.

    shaping = ["quotable", "scripts", "python", "connectors", "allowSecrets"]
    shaping += ["keep", "rename", "exclude"]
    content = {name: arguments[name] for name in shaping if name in arguments}
    results = evaluation.evaluate(path, content, trial)
    output.note("\n".join(reports.lines(results)))
    if trial.junit:
        reports.write_junit(results, trial.junit)
    shortfalls = {one["name"]: evaluation.shortfall(one, trial.min_pass) for one in results}
    scored = (one for one in results if one["total"])
    return (
        {name: f"Its evals failed. {why}" for name, why in shortfalls.items() if why},
        {one["name"]: {"passed": one["passed"], "total": one["total"]} for one in scored},
    )


@click.command()
@publish_options
@click.option("--approve", is_flag=True, help="Write the proposed passages to skillkeep.toml.")
@with_session()
def check(session: Session, approve: bool, **given: Any) -> None:
    """Print the report that publishing would give, with no server."""
    # No other command needs the YAML library.
    from skillkeep.inputs import validate
    from skillkeep.skills.archive import Archive
    from skillkeep.skills.checking import Plan
    from skillkeep.skills.options import PublishOptions
    from skillkeep_cli.publishing.advice import advice_for, on_this_machine
    from skillkeep_cli.publishing.approving.approve import proposal_for

    origin = origin_in(given)
    path = origin.path
    if approve and origin.commit:
        raise click.UsageError(
            "--approve writes to skillkeep.toml, so it needs a clone of your own."
        )
    source = Source(path)
    checked = validate(PublishOptions, as_arguments(origin, source, **given))
    proposed = {}
    with output.progress_bar() as progress, skills_archive(path, checked.exclude) as file:
        plan = Plan(Archive(file, checked.exclude), checked)
        for done, (skill, built) in enumerate(plan.acceptable(), 1):
            progress("Checking", done, len(plan.skills))
            if skill.mode == "server":
                approve_in = source.file_for(skill.folder) if approve else None
                proposed[skill.source] = proposal_for(plan.archive, skill, built, approve_in)
                if advice := advice_for(skill, built):
                    proposed[skill.source]["advice"] = advice
    # As a server's would arrive.
    report = json.loads(json.dumps(plan.report()), object_hook=with_advice)
    for skill in report["skills"]:
        skill |= proposed.get(skill["source"], {})
    count = sum(len(one["proposed"]) for one in proposed.values())
    saved = [str(file.path) for file in source.files if file.save()]
    if saved:
        output.note(f"Approved {count} passage(s) in {', '.join(saved)}. Review them there.")
    elif count:
        output.note("To let answers give the proposed passages word for word, pass --approve.")
    output.warn(*on_this_machine(plan.skills))
    finish(session, origin, source, report)
