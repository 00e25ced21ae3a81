"""Settles the options of a skill that is being published, and tells its author of surprises."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from skillkeep import limits
from skillkeep.errors import quoted
from skillkeep.skills import choices, modes, scripts
from skillkeep.skills.choices import PATTERN_OPTIONS, spelt
from skillkeep.skills.discovery import SkillSource
from skillkeep.skills.facts import Choices, PatternOption, PublishFacts, path_hash
from skillkeep.skills.options import PublishOptions
from skillkeep.text import globs


def settle(skill: SkillSource, options: PublishOptions, before: PublishFacts | None) -> None:
    """Sets a skill's options. `before` is of the current revision, if that has the same mode."""
    declared = choices.declared_in(skill.front.fields)
    said = choices.said_in(options, skill.name)
    if options.keep is not None:
        before = PublishFacts(given=options.keep.get(skill.name, Choices()))
    kept = choices.kept_from(before, said, declared) if before else {}
    skill.given, skill.declared = Choices.model_construct(**kept, **said), declared
    if skill.mode == "server":
        _check_front_matter(skill, said)
    for option in PATTERN_OPTIONS:
        for pattern in getattr(declared, option):
            if not _matches_a_file(skill, pattern):
                skill.warn(
                    f"{quoted(pattern)} in `metadata.{spelt(option)}` matches no file. Correct it."
                )
        if before and option in kept:
            files = choices.matching(option, kept[option], skill.files)
            if options.keep is None:
                _warn_of_kept_patterns(skill, option, files, before)
            kept[option] = choices.patterns_for(files)
    skill.kept = Choices.model_construct(**kept)


def _matches_a_file(skill: SkillSource, pattern: str) -> bool:
    return any(globs.names(path, [pattern]) for path in skill.files)


def _check_front_matter(skill: SkillSource, said: dict[str, Any]) -> None:
    fields = skill.front.fields
    if choices.words_of(fields, "connectors") not in (set(), {"true"}, {"false"}):
        skill.warn('`metadata.connectors` counts only if it is "true". It takes no names.')
    if choices.words_of(fields, "review") - {"true", "false"}:
        skill.warn('`metadata.review` is neither "true" nor "false", so answers are reviewed.')
    if choices.words_of(fields, "python") and scripts.python_in(fields) is None:
        skill.warn('`metadata.python` is neither "true" nor "false", so it does not count.')
    if said.get("python") and skill.declared.python is False:
        skill.warn("The front matter still says `python: false`. Remove it there too.")
    about = next(iter(modes.in_metadata(fields, "about")), None) or ""
    if not isinstance(about, str) or len(about) > limits.ABOUT_CHARACTERS:
        skill.refuse(
            f"`metadata.about` should be text of at most {limits.ABOUT_CHARACTERS:,} characters. "
            "Shorten it, or quote it if it begins with [ or {.",
            line=skill.front.lines.get("metadata"),
        )
    for option in ("quotable", "scripts", "connectors"):
        if option in said and not said[option] and getattr(skill.declared, option):
            skill.warn(f"The front matter still declares `{option}`. Remove it there too.")


def _warn_of_kept_patterns(
    skill: SkillSource, option: PatternOption, files: list[str], before: PublishFacts
) -> None:
    known = set(before.matched.get(option, ()))
    for path in files:
        if path_hash(path) not in known:
            skill.warn(f"A kept `{spelt(option)}` pattern now matches this file too.", path)
    if known and not files:
        skill.warn(f"The kept `{spelt(option)}` patterns no longer match a file. Give new ones.")


def warn_of_idle_patterns(skills: Iterable[SkillSource], options: PublishOptions) -> None:
    """Warns of each pattern that matches no file in any of the skills that it is given for."""
    given_for: dict[tuple[str, str], list[SkillSource]] = defaultdict(list)
    for skill in skills:
        own = options.completed_by(skill.settings)
        for option in PATTERN_OPTIONS:
            for pattern in getattr(own, option) or ():
                given_for[option, pattern].append(skill)
    for (name, pattern), some in given_for.items():
        if not any(_matches_a_file(skill, pattern) for skill in some):
            some[0].warn(
                f"The `{spelt(name)}` pattern {quoted(pattern)} matches no file. Patterns start "
                "from a skill's own folder."
            )
