"""A revision's options, from its publish, from the revision before, and from its front matter."""

import glob
from collections.abc import Collection, Iterable
from typing import Any, get_args

from skillkeep.skills import modes, scripts
from skillkeep.skills.facts import Choices, PatternOption, PublishFacts, path_hash
from skillkeep.skills.options import PublishOptions
from skillkeep.text import globs, paths
from skillkeep.text.paths import SKILL_FILE

PATTERN_OPTIONS: tuple[PatternOption, ...] = get_args(PatternOption)


def spelt(option: str) -> str:
    return option.replace("_", "-")


def words_of(fields: dict[str, Any], name: str) -> set[str]:
    return {value.lower() for value in modes.opted(fields, name)}


def declared_in(fields: dict[str, Any]) -> Choices:
    about = next(iter(modes.in_metadata(fields, "about")), None)
    review = words_of(fields, "review")
    return Choices.model_construct(
        quotable=modes.listed_setting(fields, "quotable"),
        scripts=modes.opted(fields, "scripts"),
        python=scripts.python_in(fields),
        connectors=words_of(fields, "connectors") == {"true"},
        about=about if isinstance(about, str) else None,
        review=review != {"false"} if review else None,
        allow_secrets=modes.opted(fields, "allow-secrets"),
    )


def said_in(options: PublishOptions, name: str) -> dict[str, Any]:
    """Returns the options that a publish sets for the skill of this name."""
    said = options.model_dump(include=Choices.model_fields.keys() - {"approved"}, exclude_none=True)
    if name in options.approved or options.quotable == []:
        said["approved"] = options.approved.get(name, [])
    return said


def kept_from(before: PublishFacts, said: Collection[str], declared: Choices) -> dict[str, Any]:
    """Returns the options of the revision before on which a publish is silent."""
    kept = {
        option: value
        for option, value in before.given
        if option not in said and value != Choices.model_fields[option].default
    }
    # A newly written text is meant to replace the kept one.
    if declared.about and declared.about != before.declared.about:
        kept.pop("about", None)
    return kept


def in_force(given: Choices, declared: Choices) -> Choices:
    about = declared.about if given.about is None else given.about
    return Choices.model_construct(
        quotable=sorted({*given.quotable, *declared.quotable}),
        approved=sorted(set(given.approved), key=lambda one: one.digest),
        scripts=sorted({*given.scripts, *declared.scripts}),
        python=scripts.allows_free_code(given.python, declared.python),
        connectors=given.connectors or declared.connectors,
        about=(about or "").strip() or None,
        # Where the two disagree, answers are reviewed.
        review={given.review, declared.review} - {None} != {False},
        allow_secrets=sorted({*given.allow_secrets, *declared.allow_secrets}),
    )


def matching(option: PatternOption, patterns: list[str], files: Iterable[str]) -> list[str]:
    matches = {"scripts": scripts.is_declared, "quotable": is_quotable}.get(option, globs.names)
    return [path for path in files if matches(path, patterns)] if patterns else []


def is_quotable(path: str, patterns: Iterable[str]) -> bool:
    """Says whether a pattern takes the file. No wildcard takes SKILL.md, the method itself."""
    if path == SKILL_FILE:
        patterns = [pattern for pattern in patterns if paths.name_of(pattern) == SKILL_FILE]
    return globs.names(path, patterns)


def matched_by(choices: Choices, files: Collection[str]) -> dict[PatternOption, list[str]]:
    return {
        option: sorted(map(path_hash, found))
        for option in PATTERN_OPTIONS
        if (found := matching(option, getattr(choices, option), files))
    }


def patterns_for(files: Iterable[str]) -> list[str]:
    """Returns patterns that match these files and no other."""
    return [f"/{glob.escape(path)}" for path in files]


def changes(before: PublishFacts, now: PublishFacts) -> dict[str, str]:
    """Returns `on`, `off` or `changed` for each option that differs.

    It gives no values, since earlier patterns name sealed files.
    """
    old, new = (dict(in_force(one.given, one.declared)) for one in (before, now))
    # Other patterns for the same files are no change.
    differing = [
        option
        for option in PATTERN_OPTIONS
        if old[option] != new[option] and before.matched.get(option) != now.matched.get(option)
    ]
    others = [name for name in new if name not in PATTERN_OPTIONS and old[name] != new[name]]
    return {
        spelt(option): "changed" if old[option] and new[option] else "on" if new[option] else "off"
        for option in (*differing, *others)
    }


def takes_away(before: PublishFacts, now: PublishFacts) -> bool:
    """Says whether runs of the earlier revision may do or show what those of the new may not.

    Quotable text that was edited counts, since the edit may have been made to hide it.
    """
    old, new = (in_force(one.given, one.declared) for one in (before, now))
    return bool(
        {*before.passages} - {*now.passages}
        or {*before.matched.get("scripts", ())} - {*now.matched.get("scripts", ())}
        or (old.python and not new.python)
        or (old.connectors and not new.connectors)
        or (new.review and not old.review)
        or (old.about and old.about != new.about)
    )
