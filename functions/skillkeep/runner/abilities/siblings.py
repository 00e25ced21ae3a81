"""Which skill and file a path means, as authors write paths, and whether the run may read it."""

from functools import cached_property

from skillkeep.calls.caller import Call, Caller, authenticate
from skillkeep.skills.links import Resolver
from skillkeep.store.library import catalog, old_revisions, pins
from skillkeep.store.library.catalog import Skill
from skillkeep.store.library.files import SkillFolder
from skillkeep.text import paths, uuids


class MissingSiblingError(Exception):
    """The skill links to a sibling that cannot be read."""


class Siblings:
    """The running skill, and the others of its library and collection."""

    def __init__(self, call: Call, own: SkillFolder) -> None:
        self._call = call
        self._own = own
        # By row. A sibling stays at the revision that the run first read.
        self._opened = {own.skill.row: own}
        self._unlisted: set[str] = set()

    @cached_property
    def linked(self) -> list[str]:
        """Lists the rows of the siblings that the skill's files link to."""
        return old_revisions.links_of(self._own)

    def is_listed(self, folder: SkillFolder) -> bool:
        return folder.skill.row not in self._unlisted

    def is_secret(self, folder: SkillFolder) -> bool:
        """Says whether the caller could not read the skill for itself."""
        return folder.is_sealed or not self.is_listed(folder)

    def path_to(self, folder: SkillFolder, path: str) -> str:
        return path if folder is self._own else f"../{folder.skill.name}/{path}"

    def resolve(self, written: str) -> tuple[SkillFolder, str]:
        target = self._resolver.resolve(written, lambda name: bool(self.open(self._row_of(name))))
        if any(self._row_of(name) in self.linked for name in target.missing):
            raise MissingSiblingError
        if target.sibling is None:
            return self._own, target.path
        return self._opened[self._row_of(target.sibling)], target.path

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self._own.manifest.files, paths.parent(self._own.skill.path))

    def _row_of(self, name: str) -> str:
        return uuids.row_hash(self._own.skill.library, name)

    def open(self, row: str) -> SkillFolder | None:
        own = self._own.skill
        if row not in self._opened:
            key = catalog.skill_row(own.library, row)
            caller = authenticate(self._call, [key])
            skill = caller.skill_at(key)
            if not skill or skill.collection != own.collection or skill.suspended:
                return None
            is_listed = caller.can_read(skill.path)
            if not (is_listed or row in self.linked):
                return None
            if (skill.mode == "server" or not is_listed) and not self._is_trusted(caller, skill):
                return None
            if not is_listed:
                self._unlisted.add(row)
            self._opened.setdefault(row, SkillFolder(skill, skill.current, unseal=True))
        return self._opened[row]

    def _is_trusted(self, caller: Caller, sibling: Skill) -> bool:
        """Says whether someone who may change the sibling stands behind the running revision.

        Otherwise its author could have it retell the sibling.
        """
        own, revision = self._own.skill, self._own.revision
        if revision.reach is not None and not paths.is_within_any(sibling.path, revision.reach):
            return False
        pin = pins.in_force(caller.org, own)
        is_given = own.is_released(revision.number) or (pin and pin.revision == revision.number)
        return bool(is_given) or caller.may_release(own)
