"""What a publish knows of the skills that are already on its server."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from skillkeep.calls.caller import Caller
from skillkeep.jobs.libraries import Supply
from skillkeep.skills.checking import Published
from skillkeep.skills.discovery import SkillSource
from skillkeep.skills.facts import Finding, PublishFacts
from skillkeep.skills.fingerprints import Originals
from skillkeep.skills.manifest import Libraries, Mode
from skillkeep.skills.options import PublishOptions
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.library import catalog, drafts, old_revisions, revisions
from skillkeep.store.library.catalog import PastRevision, Skill

_ROWS_AT_ONCE = 100


class StoredSkills(Published):
    def __init__(self, caller: Caller, options: PublishOptions) -> None:
        self._caller = caller
        self._options = options
        self.library = catalog.SHARED if options.shared else caller.org.name
        # A refusal tells of a text, so a client's skills are never compared with shared ones.
        self._libraries = caller.libraries if caller.key.has("operator") else (caller.org.name,)
        self.supply = Supply(self.library, is_dry_run=options.dry_run)
        self._rows = Rows()
        self._facts: dict[Key, PublishFacts | None] = {}

    def pointer(self, name: str) -> Skill | None:
        """Returns the skill's pointer as it was when the publish first looked."""
        return self._rows.get(catalog.named_row(self.library, name), Skill)

    def _live(self, name: str) -> Skill | None:
        return catalog.skill_at(self._rows, catalog.named_row(self.library, name))

    def modes(self, names: Iterable[str]) -> dict[str, Mode]:
        names = list(names)
        self._rows.want(catalog.named_row(one, name) for one in self._libraries for name in names)
        found = {name: old for name in names if (old := self.pointer(name))}
        self._rows.want(_revision_row(old) for old in found.values() if old.mode == "server")
        return {name: old.mode for name, old in found.items()}

    def facts_of(self, skill: SkillSource) -> PublishFacts | None:
        return self.facts_before(skill, self.pointer(skill.name))

    def facts_before(self, skill: SkillSource, old: Skill | None) -> PublishFacts | None:
        # Neither a draft passes its options on, nor a removed skill, whose name may go to another.
        return self.last_facts(skill, old) if old and old.is_live else None

    def last_facts(self, skill: SkillSource, old: Skill) -> PublishFacts | None:
        # Options do not cross a change of mode: a secret that was safe to seal is not to serve.
        if old.mode != skill.mode or not self._caller.may_change(old.path):
            return None
        if old.mode == "local" and not old.current.allows_secrets:
            return PublishFacts()
        return self.full_facts(old)

    def full_facts(self, old: Skill) -> PublishFacts | None:
        key = old.version, old.row
        if key not in self._facts:
            rows = self._rows if old == self.pointer(old.name) else Rows()
            [self._facts[key]] = self._facts_of_each([old], rows)
        return self._facts[key]

    def libraries_for(self, skill: SkillSource, wanted: list[str]) -> Libraries:
        before = self.facts_of(skill)
        return self.supply.libraries_for(wanted, before.libraries if before else None)

    def findings_before(self, skill: SkillSource) -> list[Finding]:
        old = self._live(skill.name)
        is_served = old and old.mode == "local" and self._caller.covers(old.path)
        past = self._rows.get(_revision_row(old), PastRevision) if old and is_served else None
        return past.facts.findings if past and past.facts else []

    def is_beside(self, skill: SkillSource, name: str) -> bool:
        own, other = self._live(skill.name), self._live(name)
        into = self._options.completed_by(skill.settings).into
        collection = own.collection if own and not into else into.strip("/")
        return bool(
            other and other.collection == collection and self._caller.may_change(other.path)
        )

    def is_served(self, name: str, digest: str) -> bool:
        old = self._live(name)
        return bool(old and old.mode == "local" and old.current.digest == digest)

    def server_namesake(self, name: str) -> str | None:
        others = (library for library in self._libraries if library != self.library)
        found = (self._rows.get(catalog.named_row(library, name), Skill) for library in others)
        return next((one.path for one in found if one and self._is_own_server_skill(one)), None)

    def live_namesake(self, name: str) -> Skill | None:
        """Returns the published skill of this name in the publisher's other library."""
        others = (library for library in self._libraries if library != self.library)
        found = (catalog.skill_at(self._rows, catalog.named_row(one, name)) for one in others)
        return next((one for one in found if one and self._caller.covers(one.path)), None)

    def _is_own_server_skill(self, skill: Skill) -> bool:
        return skill.mode == "server" and self._caller.covers(skill.path)

    @cached_property
    def originals(self) -> Originals:
        # Removed ones count too, since to rename a skill is often to remove it.
        every = (one for library in self._libraries for one in revisions.pointers(library))
        kept = (one for one in every if not revisions.is_purged(one))
        originals = Originals()
        for some in _batches(filter(self._is_own_server_skill, kept), _ROWS_AT_ONCE):
            for skill, facts in zip(some, self._facts_of_each(some, Rows()), strict=True):
                of_drafts = (past.facts for past in drafts.open_in(Rows(), skill))
                for one in (facts, *of_drafts):
                    if one and one.fingerprint:
                        originals.add(skill.path, one.fingerprint)
        return originals

    def _facts_of_each(self, skills: Sequence[Skill], rows: Rows) -> list[PublishFacts | None]:
        rows.want(map(_revision_row, skills))
        stored = {one.version: rows.get(_revision_row(one), PastRevision) for one in skills}
        facts = {version: past.facts if past else None for version, past in stored.items()}
        lacking = (one for one in skills if not _are_complete(facts[one.version], one))
        for some in _batches(lacking, old_revisions.AT_ONCE):
            for skill, found in zip(some, old_revisions.ask_for_facts(some), strict=True):
                if found and (past := stored[skill.version]):
                    if past.facts:
                        found = past.facts.model_copy(update={"fingerprint": found.fingerprint})
                    facts[skill.version] = found
                    if not self._options.dry_run:
                        revisions.add_facts(self._caller, skill, past, found)
        return [facts[one.version] for one in skills]


def _revision_row(skill: Skill) -> Key:
    return catalog.revision_row(skill.library, skill.row, skill.current.number)


def _are_complete(facts: PublishFacts | None, skill: Skill) -> bool:
    # A server skill can be rolled back to a revision that it had as a local one.
    return facts is not None and (skill.mode == "local" or facts.fingerprint is not None)


def _batches(skills: Iterator[Skill], size: int) -> Iterator[list[Skill]]:
    while batch := list(islice(skills, size)):
        yield batch
