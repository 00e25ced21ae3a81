"""The results of evals, for people and as JUnit XML."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from skillkeep_cli import output
from skillkeep_cli.trials.evaluation import CaseResult, SkillResult, changes


def lines(results: list[SkillResult]) -> Iterator[str]:
    for skill in results:
        if "problem" in skill:
            yield f"{skill['name']}: not run\n  error: {skill['problem']}"
            continue
        yield f"{skill['name']}: {skill['passed']} of {skill['total']} passed"
        for case in skill["cases"]:
            yield f"  {'passed' if case['passed'] else 'FAILED'}  case {case['id']}"
            yield from (f"    {reason}" for reason in _failures(case))
        if "against" in skill:
            yield from _comparison(skill, skill["against"])


def _comparison(skill: SkillResult, other: SkillResult) -> Iterator[str]:
    if "problem" in other:
        yield f"  error: The other version was not run. {other['problem']}"
        return
    yield f"  The other version passed {other['passed']} of {other['total']}."
    for one in changes(skill):
        passes = f"{one.passed_against} of {one.runs} there, {one.passed} here"
        yield f"  {one.change.replace('worse', 'WORSE'):<6}  case {one.id}: {passes}"


def _failures(case: CaseResult) -> list[str]:
    failed = [f"{one['text']} ({one['reason']})" for one in case["assertions"] if not one["passed"]]
    return [case["problem"], *failed] if "problem" in case else failed


def write_junit(results: list[SkillResult], path: Path) -> None:
    root = ElementTree.Element("testsuites")
    for skill in results:
        name, is_broken = skill["name"], "problem" in skill
        suite = _add(
            root,
            "testsuite",
            name=name,
            tests=skill["total"] + is_broken,
            failures=skill["total"] - skill["passed"],
            errors=int(is_broken),
        )
        if is_broken:
            _add(
                _add(suite, "testcase", classname=name, name="evals"),
                "error",
                message=skill["problem"],
            )
        for case in skill["cases"]:
            seconds = case["usage"].get("seconds", 0)
            test = _add(suite, "testcase", classname=name, name=f"case {case['id']}", time=seconds)
            if not case["passed"]:
                _add(test, "failure", message="\n".join(_failures(case)))
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    # XML cannot hold control characters.
    shown = {name: output.harmless(str(value)) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, shown)
