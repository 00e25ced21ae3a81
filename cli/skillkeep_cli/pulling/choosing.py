"""Which skills a pull is about."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from skillkeep.text import paths
from skillkeep.threads import side_by_side
from skillkeep_cli.client import Client, CommandError, pages

EVERYTHING = "/"
_UNKNOWN = ("unknown_skill", "not_found")


@dataclass
class Choice:
    client: Client
    # The revisions that the folder has, by each skill's name, path and UUID.
    held: dict[str, int]
    # The answers of `skill_files`, by the name of their folder.
    skills: dict[str, Any] = field(default_factory=dict)
    collections: list[str] = field(default_factory=list)
    # Those that were asked for, as opposed to linked to or pulled before.
    named: set[str] = field(default_factory=set)
    linked: set[str] = field(default_factory=set)
    # The UUIDs of those that were met and are suspended.
    suspended: set[str] = field(default_factory=set)
    removed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_named(self, id_: str, to_update: set[str]) -> None:
        """Adds a skill or a collection. A suspended skill fails unless its UUID is `to_update`."""
        skill = self._try(id_)
        if isinstance(skill, CommandError):
            is_dealt_with = skill.body.get("suspended") in to_update or (
                skill.code in _UNKNOWN and self.add_collection(id_, is_named=True)
            )
            if not is_dealt_with:
                raise skill
            return
        if self.skills.setdefault(skill["name"], skill)["path"] != skill["path"]:
            raise CommandError("conflict", f"Two of these skills are named {skill['name']}.")
        self.named.add(skill["name"])

    def add_collection(self, written: str, *, is_named: bool) -> bool:
        """Adds a collection's skills, or returns False. The own library comes before /shared."""
        path = paths.normalise(written)
        for root in [path] if path.startswith("/") else [f"/skills/{path}", f"/shared/{path}"]:
            listed = [one for one in self._every_skill if paths.is_within(one["path"], root)]
            if listed:
                new = [one for one in listed if one["name"] not in self.skills]
                self._add([one["path"] for one in new])
                self.named |= {one["name"] for one in listed} if is_named else set()
                self.collections.append(root)
                return True
        return False

    def add_pulled(self, uuids: dict[str, str]) -> None:
        """Adds the skills that were pulled before, given their UUIDs by folder name."""
        names = [name for name in uuids if name not in self.skills]
        for name, found in zip(
            names, side_by_side(self._try, [uuids[n] for n in names]), strict=True
        ):
            if not isinstance(found, CommandError):
                self.skills[name] = found
            elif found.body.get("removed"):
                self.removed.append(name)
            elif "suspended" not in found.body:
                self.notes.append(f"{name} is left as it is: {found}")

    def add_linked(self) -> None:
        tried: set[str] = set()
        before = set(self.skills)
        while links := {path for one in self.skills.values() for path in one["linked"]} - tried:
            tried |= links
            self._add([path for path in sorted(links) if paths.name_of(path) not in self.skills])
        self.linked = self.skills.keys() - before

    def _add(self, ids: list[str]) -> None:
        for id_, found in zip(ids, side_by_side(self._try, ids), strict=True):
            if isinstance(found, CommandError):
                why = "It is a server skill." if found.code == "skill_sealed" else found
                self.notes.append(f"{id_} is not pulled. {why}")
            elif self.skills.setdefault(found["name"], found) is not found:
                self.notes.append(f"{id_} is not pulled. Another skill has its name.")

    def _try(self, id_: str) -> Any:
        try:
            return self.client.admin("skill_files", skill=id_, held=self.held.get(id_))
        except CommandError as error:
            if error.code not in (*_UNKNOWN, "skill_sealed", "invalid_skill"):
                raise
            if "suspended" in error.body:
                self.suspended.add(error.body["suspended"])
            return error

    @cached_property
    def _every_skill(self) -> list[Any]:
        """Every skill that the key can list, the organisation's own first."""
        listed = pages(self.client.tool, "list_skills", limit=200)
        skills = (one for page in listed for one in page["skills"])
        return sorted(skills, key=lambda one: not one["path"].startswith("/skills/"))
