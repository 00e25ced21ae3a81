"""Runs each skill's cases, and has them judged."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from skillkeep.documents.process import ReaderProcess
from skillkeep.inputs import validate
from skillkeep.skills.archive import Archive
from skillkeep.skills.checking import Plan
from skillkeep.skills.options import PublishOptions
from skillkeep_cli import output, run_files
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.commands.running import model_text_of, start_and_follow
from skillkeep_cli.publishing.packing import skills_archive
from skillkeep_cli.publishing.source import Source
from skillkeep_cli.trials.cases import FILE, Case, EvalsError, cases_of
from skillkeep_cli.trials.judge import Judgement, judge
from skillkeep_cli.trials.options import TrialOptions
from skillkeep_cli.trials.trial import Trial, trial_stack

_JUDGED_CHARACTERS = 40_000


class CaseResult(TypedDict):
    id: int | str
    passed: bool
    # One for each turn that completed.
    answers: list[str]
    assertions: list[Judgement]
    usage: dict[str, float]
    # Why it failed, whatever the assertions say.
    problem: NotRequired[str]


class SkillResult(TypedDict):
    name: str
    passed: int
    total: int
    cases: list[CaseResult]
    # Why none of its cases could be run.
    problem: NotRequired[str]
    # The other version's result on the same cases.
    against: NotRequired["SkillResult"]


class Comparison(NamedTuple):
    id: int | str
    passed: int
    passed_against: int
    runs: int

    @property
    def change(self) -> str:
        gain = self.passed - self.passed_against
        return "better" if gain > 0 else "worse" if gain < 0 else "same"


def evaluate(
    path: Path, publishing: dict[str, Any], options: TrialOptions, against: Path | None = None
) -> list[SkillResult]:
    """Runs the evals of each skill that has some. `publishing` shapes the skills' content.

    Then the same cases are run on the skills of those names in `against`.
    """
    results: list[SkillResult] = []
    # An author may keep the evals off the server. They count all the same.
    exclude = [glob for glob in publishing.get("exclude") or () if "evals" not in glob.split("/")]
    publishing = {**publishing, "exclude": exclude}
    if suites := _suites(path, publishing, results):
        with trial_stack(options) as trial:
            results += (tried := _run_suites(trial, path, publishing, suites))
            if against:
                # A skill with no name of its own must have the same one in both.
                others = _run_suites(trial, against, publishing | {"sourceName": path.stem}, suites)
                for one, other in zip(tried, others, strict=True):
                    one["against"] = other
    return results


def _run_suites(
    trial: Trial, path: Path, publishing: dict[str, Any], suites: dict[str, list[Case]]
) -> list[SkillResult]:
    statuses = {one["name"]: one["status"] for one in trial.load(path, publishing)["skills"]}
    return [
        _not_run(name, f"{path} has no skill of this name.")
        if name not in statuses
        else _not_run(name, "It is refused. See `skillkeep check`.")
        if statuses[name] == "refused"
        else _run_suite(trial.client, name, cases, trial.options)
        for name, cases in suites.items()
    ]


def changes(result: SkillResult) -> list[Comparison]:
    """Compares each case's passes with those of the other version."""
    other = result.get("against")
    if other is None or "problem" in result or "problem" in other:
        return []
    now, then = (Counter(c["id"] for c in one["cases"] if c["passed"]) for one in (result, other))
    return [
        Comparison(id_, now[id_], then[id_], runs)
        for id_, runs in Counter(case["id"] for case in result["cases"]).items()
    ]


def shortfall(result: SkillResult, min_pass: float) -> str | None:
    if "problem" in result:
        return result["problem"]
    if result["passed"] / result["total"] >= min_pass:
        return None
    return f"It passed {result['passed']} of {result['total']} cases, and needs {min_pass:.0%}."


def _suites(
    path: Path, publishing: dict[str, Any], failed: list[SkillResult]
) -> dict[str, list[Case]]:
    flags = {"sourceName": path.stem, **publishing, "mode": "server"}
    checked = validate(PublishOptions, Source(path).with_settings(flags))
    suites: dict[str, list[Case]] = {}
    with skills_archive(path, checked.exclude) as file:
        plan = Plan(Archive(file, checked.exclude), checked)
        for skill in plan.skills:
            try:
                if cases := cases_of(plan.archive, skill):
                    suites.setdefault(skill.name, cases)
                else:
                    output.note(f"{skill.name} is not tried: its {FILE} is absent or excluded.")
            except EvalsError as error:
                failed.append(_not_run(skill.name, str(error)))
    return suites


def _not_run(name: str, problem: str) -> SkillResult:
    return {"name": name, "passed": 0, "total": 0, "cases": [], "problem": problem}


def _run_suite(client: Client, name: str, cases: list[Case], options: TrialOptions) -> SkillResult:
    results = []
    for case in (case for case in cases for _ in range(options.repeat)):
        output.note(f"Running {name}, case {case.id} …")
        results.append(_run_case(client, name, case, options.judge_model or options.model))
    passed = sum(result["passed"] for result in results)
    return {"name": name, "passed": passed, "total": len(results), "cases": results}


def _run_case(client: Client, name: str, case: Case, judge_model: str) -> CaseResult:
    conversation: list[dict[str, object]] = []
    answers: list[str] = []
    usage, run_id, withheld = Counter[str](), None, 0
    try:
        for said in case.turns:
            attached = {} if run_id else case.files
            files = [run_files.attachment(client, *file) for file in attached.items()]
            asked = {"skill": name, "request": said, "previousRunId": run_id, "files": files}
            answer = start_and_follow(client, asked)
            usage.update(answer["usage"])
            run_id, withheld = (
                answer["runId"],
                withheld + answer["withheld"] + answer["withheldFiles"],
            )
            text = model_text_of(answer)
            answers.append(text)
            if answer["declined"]:
                raise CommandError("declined", "The review found that it told how the skill works.")
            conversation += [
                {"user": said},
                {"assistant": text, "files": _texts_of(client, answer["files"])},
            ]
    except CommandError as error:
        if error.code == "cancelled":
            raise
        usage.update(error.body.get("usage", {}))
        unjudged: list[Judgement] = [
            {"text": text, "passed": False, "reason": "Not judged."} for text in case.assertions
        ]
        why = f"The run did not complete: {error.code}: {error}"
        return _result(case, answers, unjudged, usage, why)
    judged = [
        judge(judge_model, conversation, case.expected_output, one) for one in case.assertions
    ]
    problem = f"The guard withheld {withheld} passage(s) or file(s). `skillkeep try` shows which."
    return _result(case, answers, judged, usage, problem if withheld else None)


def _texts_of(client: Client, files: list[dict[str, Any]]) -> dict[str, str]:
    with closing(ReaderProcess()) as reader:
        readings = {
            f["name"]: reader.read(f["name"], run_files.content_of(client, f)) for f in files
        }
    return {
        name: (one.text or one.why_no_text)[:_JUDGED_CHARACTERS] for name, one in readings.items()
    }


def _result(
    case: Case,
    answers: list[str],
    judged: list[Judgement],
    usage: Counter[str],
    problem: str | None,
) -> CaseResult:
    result: CaseResult = {
        "id": case.id,
        "passed": not problem and all(one["passed"] for one in judged),
        "answers": answers,
        "assertions": judged,
        "usage": {name: round(amount, 2) for name, amount in usage.items()},
    }
    if problem:
        result["problem"] = problem
    return result
