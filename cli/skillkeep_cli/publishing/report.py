"""Shows the report of a publish or a check."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click
from pydantic.alias_generators import to_snake

from skillkeep.skills.report import without_repeats
from skillkeep.text import paths
from skillkeep_cli import output
from skillkeep_cli.command import Session
from skillkeep_cli.publishing.repository import Origin
from skillkeep_cli.publishing.source import Source


def finish(session: Session, origin: Origin, source: Source, report: dict[str, Any]) -> None:
    report["settings"] = [origin.shown(one.path) for one in source.files if one.path.is_file()]
    report["problems"] += (problem.as_json() for problem in source.unused_tables(report["skills"]))
    session.show(report, "\n".join(report_lines(report)))
    if any(skill["status"] == "refused" for skill in report["skills"]):
        raise click.exceptions.Exit(1)


def report_lines(report: dict[str, Any], *, only_notable: bool = False) -> list[str]:
    lines = [f"Options from {path}" for path in report.get("settings", [])]
    skills, repeated = without_repeats(report["skills"])
    for skill in skills:
        if skill["problems"] or not only_notable:
            facts = [skill["mode"], skill["revision"] and f"revision {skill['revision']}"]
            details = ", ".join(filter(None, facts)) or skill["source"]
            lines.append(f"{skill['status']:<9}  {skill['name']} ({details})")
            lines += map(output.problem_line, skill["problems"])
            if not (only_notable or skill["status"] == "unchanged"):
                lines += map(output.finding_line, skill.get("findings", []))
            lines += _option_lines(skill)
            lines += map(output.script_line, skill.get("scripts", []))
            if libraries := skill.get("libraries"):
                lines.append(f"  libraries: {' '.join(libraries)}")
            lines += [] if skill.get("python", True) else ["  python: off"]
            lines += ["  connectors: its runs may call them"] if skill.get("connectors") else []
            lines += [] if skill.get("review", True) else ["  review: off"]
            lines += (f"  advice: {one}" for one in skill.get("advice", []))
            lines += _proposal_lines(skill)
    lines += (f"{'removed':<9}  {name}" for name in report.get("pruned", []))
    lines += map(output.problem_line, [*report["problems"], *repeated])
    if left_out := report.get("leftOut"):
        lines.append(
            f"Left out {left_out['ignoredFiles']:,} file(s) that git ignores or that belong to a "
            f"virtual environment, such as {', '.join(left_out['examples'])}"
        )
    counts = Counter(skill["status"] for skill in report["skills"])
    counts += Counter(removed=len(report.get("pruned", [])))
    lines.append("Skills: " + ", ".join(f"{n} {status}" for status, n in counts.items()))
    if report.get("dryRun"):
        lines.append(output.DRY_RUN)
    elif counts["drafted"]:
        lines.append("Nobody gets a draft until `skillkeep release` makes it current.")
    elif report.get("pruned"):
        lines.append("`skillkeep restore-skill NAME` brings a removed skill back.")
    return lines


def _option_lines(skill: dict[str, Any]) -> Iterator[str]:
    if changed := skill.get("changed"):
        yield output.changed_line(changed)
    if kept := skill.get("kept"):
        yield "  kept: " + ", ".join(to_snake(option).replace("_", "-") for option in kept)
    in_part = {one["file"]: one for one in skill.get("quotablePassages", [])}
    for path in skill.get("quotable", []):
        if one := in_part.get(path):
            yield f"  quotable: {one['passages']} passage(s) of {path}, {one['share']:.0%} of it"
        else:
            yield f"  quotable: {path}"


def _proposal_lines(skill: dict[str, Any]) -> Iterator[str]:
    for one in skill.get("proposed", []):
        place = f"{paths.normalise(paths.join(skill['source'], one['file']))}:{one['line']}"
        opening = " ".join(one["text"].split())
        yield f"  proposed: {place}: {one['kind']}: {opening[:60]}{'…' if opening[60:] else ''}"
    if skill.get("proposed"):
        yield f"  These are {skill['proposedShare']:.0%} of its sealed text."
