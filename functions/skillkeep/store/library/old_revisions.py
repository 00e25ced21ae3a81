"""Works out from a revision's files what the release that published it did not store."""

from collections.abc import Sequence
from typing import Any

from skillkeep.errors import ignoring
from skillkeep.skills import choices, spans
from skillkeep.skills.approvals import Approval
from skillkeep.skills.facts import Choices, PublishFacts, passages_of
from skillkeep.skills.fingerprints import fingerprint_of
from skillkeep.skills.links import linked_skills
from skillkeep.store.aws import clients
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog
from skillkeep.store.library.catalog import Skill
from skillkeep.store.library.files import SkillFolder
from skillkeep.text import globs, uuids
from skillkeep.text.paths import SKILL_FILE
from skillkeep.threads import side_by_side

# So many of the largest fit a Lambda's answer.
AT_ONCE = 10
_CHARACTERS_PER_WORD = 6


def links_of(folder: SkillFolder) -> list[str]:
    """Gives the rows of the siblings that a skill links to."""
    if folder.revision.links is not None:
        return folder.revision.links
    # Only the operator is known to have had a right to whatever a link leads to.
    if folder.skill.library != catalog.SHARED:
        return []
    names = linked_skills(folder.file(SKILL_FILE).read_all_text())
    return [uuids.row_hash(folder.skill.library, name) for name in names]


def sealed_words_of(folder: SkillFolder) -> int:
    if folder.revision.sealed_words is not None:
        return folder.revision.sealed_words
    files = [file for file in folder.manifest.files.values() if not file.is_quotable]
    return sum(file.text.characters for file in files if file.text) // _CHARACTERS_PER_WORD


def ask_for_facts(skills: Sequence[Skill]) -> list[PublishFacts | None]:
    """Asks the run worker, which alone can read the files, about the skills' current revisions.

    Gives None for one whose files are gone or damaged.
    """
    which = [(skill.library, skill.row, skill.current.number) for skill in skills]
    facts = clients.send_on_errand("describe", 60, which=which)
    return [PublishFacts.model_validate(one) if one else None for one in facts]


def describe(which: list[tuple[str, str, int]]) -> list[Any]:
    """Answers `ask_for_facts`, in the run worker."""
    return side_by_side(lambda one: _describe(*one), which)


def _describe(library: str, row: str, number: int) -> dict[str, Any] | None:
    rows = Rows([catalog.revision_row(library, row, number)])
    skill = rows.get(catalog.skill_row(library, row), Skill)
    past = catalog.past_revision(rows, skill, number) if skill else None
    if skill and past:
        with ignoring("invalid_skill"):
            return _facts_of(SkillFolder(skill, past.revision, unseal=True)).model_dump()
    return None


def _facts_of(folder: SkillFolder) -> PublishFacts:
    """Works out the facts. Patterns were not recorded, so each matched file is kept by name."""
    manifest, revision = folder.manifest, folder.revision
    files, declared = manifest.files, choices.declared_in(manifest.frontmatter)

    def text_of(path: str) -> str:
        return folder.file(path).read_all_text()

    whole = {path for path, facts in files.items() if facts.is_quotable}
    scripts = {path for path, facts in files.items() if facts.is_declared}
    approved: list[Approval] = []
    for path in (path for path, facts in files.items() if facts.quotable and path not in whole):
        text = text_of(path)
        marked = set(spans.marked_in(text).spans)
        passages = (text[a:b] for a, b in files[path].quotable if (a, b) not in marked)
        approved += map(Approval.of, filter(str.strip, passages))
    # Patterns once reached further, and what they took then must not be kept as if it was named.
    whole = {path for path in whole if not globs.covers(path, declared.quotable)}
    scripts -= {*choices.matching("scripts", declared.scripts, files)}
    given = Choices.model_construct(
        quotable=choices.patterns_for(sorted(whole)),
        approved=approved,
        scripts=choices.patterns_for(sorted(scripts)),
        connectors=revision.connectors and not declared.connectors,
    )
    return PublishFacts(
        given=given,
        declared=declared,
        matched=choices.matched_by(choices.in_force(given, declared), files),
        passages=passages_of(manifest, text_of),
        file_count=len(files),
        fingerprint=fingerprint_of(manifest, text_of),
    )
