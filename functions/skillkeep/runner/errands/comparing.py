"""Counts the files that differ between two revisions, in the one role that reads sealed ones."""

from collections import Counter

from skillkeep.skills import differences
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog
from skillkeep.store.library.files import SkillFolder


def count_differences(library: str, row: str, numbers: list[int]) -> dict[str, int]:
    rows = Rows()
    skill = rows.get(catalog.skill_row(library, row), catalog.Skill)
    assert skill
    # A skill's first draft has none before it.
    *old, new = (
        SkillFolder(skill, past.revision, unseal=True).manifest
        for number in numbers
        if (past := catalog.past_revision(rows, skill, number))
    )
    found = differences.between(old[0] if old else None, new)
    return {str(how): n for how, n in Counter(found.values()).items()}
