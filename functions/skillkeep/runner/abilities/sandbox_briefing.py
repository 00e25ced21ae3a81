"""What the model is told of the sandbox, and of the skill's scripts. Every step pays for it."""

import re
from collections import defaultdict

from skillkeep import settings
from skillkeep.skills import sandbox_contents, scripts
from skillkeep.skills.manifest import Libraries, Manifest

_LISTED = 50
_NAME = re.compile(r"[\w.-]+")


def some_of(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + ", …" * (len(names) > _LISTED)


def on_contents(libraries: Libraries | None) -> str:
    own = libraries or Libraries(wanted=[])
    asked_for = (found[0] for one in own.wanted if (found := _NAME.match(one)))
    names = dict.fromkeys(name for name in asked_for if name in own.versions)
    has = ", ".join(name for name in sandbox_contents.LIBRARIES if name not in names)
    lacking = settings.missing_programs()
    programs = [name for name in sandbox_contents.PROGRAMS if name not in lacking]
    return "".join(
        [
            f" It has {has}",
            f", and the skill's {some_of(list(names))}" * bool(names),
            "; no pip or process pools.",
            _sentence("These could not be installed", [*own.missing, *own.refused]),
            " The skill's libraries were chosen for an older sandbox." * own.is_outdated,
            _sentence("Through subprocess it can start", programs),
            _sentence("It lacks", lacking),
        ]
    )


def on_scripts(manifest: Manifest) -> str:
    """Tells which of the skill's code cannot be run, and why."""
    by_reason: dict[str, list[str]] = defaultdict(list)
    has_scripts = bool(scripts.offered(manifest.files))
    for path, facts in manifest.files.items():
        if scripts.is_test(path) or not scripts.may_enter(path):
            continue
        if facts.is_module and not (has_scripts or facts.is_quotable):
            by_reason["a module, so read it and do the same in your own code"].append(path)
        elif facts.why_not_runnable:
            by_reason[facts.why_not_runnable].append(path)
        elif scripts.is_undeclared(path, facts) and not facts.is_quotable:
            by_reason["not declared by its author"].append(path)
    groups = [f"{some_of(paths)} ({why})" for why, paths in by_reason.items()]
    return _sentence("These cannot run", groups)


def _sentence(opening: str, items: list[str]) -> str:
    return f" {opening}: {some_of(items)}." if items else ""
