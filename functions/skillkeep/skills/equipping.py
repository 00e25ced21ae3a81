"""Settles what a skill has in the sandbox: its declared files, its scripts and its libraries."""

from collections.abc import Callable
from typing import Any

from skillkeep.errors import quoted
from skillkeep.skills import requirements, sandbox_contents, scripts
from skillkeep.skills.discovery import SkillSource
from skillkeep.skills.manifest import Libraries, StoredFile
from skillkeep.skills.script_needs import Analysis
from skillkeep.text import globs
from skillkeep.text.paths import SKILL_FILE

# Gives the libraries for a skill's requirements.
Supplier = Callable[[SkillSource, list[str]], Libraries]
_LONGEST_REASON = 200


def assumed(wanted: list[str]) -> Libraries:
    """Stands for the libraries where nothing is fetched."""
    own = [requirements.name_in(one) for one in wanted if not requirements.is_in_the_sandbox(one)]
    modules = [name.replace("-", "_") for name in own]
    return Libraries(wanted=wanted, modules=modules, is_assumed=bool(own))


def equip(
    skill: SkillSource, files: dict[str, StoredFile], supplier: Supplier
) -> tuple[dict[str, StoredFile], Libraries | None]:
    """Marks the declared files, and reports on the scripts. A local skill gets only the report."""
    patterns = skill.in_force.scripts
    if globs.names(SKILL_FILE, patterns):
        skill.warn("A scripts glob matches SKILL.md, which a script never sees. Narrow it.")
    declared = {
        path: scripts.interpreter_of(path, skill.text_of(path))
        for path in files
        if scripts.is_declared(path, patterns)
    }
    marked = files | {
        path: files[path].model_copy(update={"is_declared": True, "interpreter": interpreter})
        for path, interpreter in declared.items()
    }
    python = scripts.agreed(skill.given.python, skill.declared.python)
    libraries = None
    if declared or (skill.mode == "server" and python is not False):
        libraries = _libraries(skill, marked, supplier)
    if declared or python:
        for path, update in _report(skill, marked, libraries).items():
            marked[path] = marked[path].model_copy(update=update)
    return (marked, libraries) if skill.mode == "server" else (files, None)


def _libraries(
    skill: SkillSource, files: dict[str, StoredFile], supplier: Supplier
) -> Libraries | None:
    in_python = [p for p, f in files.items() if p.endswith(".py") or f.interpreter == "python"]
    places, refused = requirements.of(skill, filter(scripts.may_enter, in_python))
    if not (places or refused):
        return None
    if skill.mode != "server" or skill.is_refused:
        return assumed(list(places))
    libraries = supplier(skill, list(places)).model_copy(update={"refused": refused})
    for one, why in libraries.missing.items():
        name = requirements.name_in(one)
        version = libraries.versions.get(name) or sandbox_contents.VERSIONS.get(name)
        instead = f" Runs get version {version}." if version else ""
        skill.warn(f"{quoted(one)} cannot be had: {why}.{instead}", *places[one])
    exact = [f"{name}=={version}" for name, version in libraries.versions.items()]
    skill.libraries = libraries.wanted if libraries.is_assumed else exact
    return libraries


def _report(
    skill: SkillSource, files: dict[str, StoredFile], libraries: Libraries | None
) -> dict[str, dict[str, Any]]:
    """Reports on the scripts. Returns what a run must know of them, by path."""
    entering = scripts.for_the_sandbox(files, with_declared=True)
    sources = {p: skill.text_of(p) for p in entering if files[p].interpreter or p.endswith(".py")}
    programs = {p: f.interpreter for p, f in files.items() if f.interpreter}
    programs = {path: one for path, one in programs.items() if not scripts.is_test(path)}
    analysis = Analysis(programs, sources, files)
    modules = list(filter(analysis.is_module, programs))
    skill.scripts = [analysis.report_on(p, libraries) for p in programs if p not in modules]
    unusable = [path for path in modules if not files[path].is_quotable]
    if unusable and not skill.scripts and skill.mode == "server":
        skill.warn(
            "This is a module, and no script imports it, so runs can only read it. Add a script "
            "that calls it, or make it quotable, so that the model's own code can import it.",
            unusable[0],
        )
    return {path: {"is_module": True} for path in modules} | {
        one["file"]: {"why_not_runnable": "; ".join(one["reasons"])[:_LONGEST_REASON]}
        for one in skill.scripts
    }
