"""Everything that a publish decides, short of storing. `skillkeep check` runs just this."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any

from skillkeep.errors import ApiError, quoted
from skillkeep.skills import choosing, equipping, hosts
from skillkeep.skills.archive import Archive
from skillkeep.skills.building import PreparedRevision, build
from skillkeep.skills.discovery import SkillSource, discover
from skillkeep.skills.facts import Finding, PublishFacts
from skillkeep.skills.fingerprints import Originals
from skillkeep.skills.link_checking import check_links
from skillkeep.skills.manifest import Libraries, Mode
from skillkeep.skills.options import PublishOptions
from skillkeep.text import paths, uuids


class Published:
    """What a publish knows of the skills on its server. This is for `check`, which knows none."""

    library = ""

    def modes(self, names: Iterable[str]) -> dict[str, Mode]:
        """Returns the modes of those of these skills that are published, or have been."""
        return {}

    def facts_of(self, skill: SkillSource) -> PublishFacts | None:
        """Returns the facts of the revision that it would follow, if that has its mode."""
        return None

    def libraries_for(self, skill: SkillSource, wanted: list[str]) -> Libraries:
        return equipping.assumed(wanted)

    def findings_before(self, skill: SkillSource) -> list[Finding]:
        return []

    def is_beside(self, skill: SkillSource, name: str) -> bool:
        return False

    def is_served(self, name: str, digest: str) -> bool:
        return False

    def server_namesake(self, name: str) -> str | None:
        """Returns the path of a server skill of that name in the publisher's other library."""
        return None

    @cached_property
    def originals(self) -> Originals:
        """Returns the server skills that the publisher can change, by path."""
        return Originals()


class Plan:
    def __init__(
        self, archive: Archive, options: PublishOptions, published: Published | None = None
    ) -> None:
        self.archive = archive
        self.options = options
        self._published = published or Published()
        self._left_out = archive.leave_out_ignored()
        if self._left_out.ignored_files and not any(map(paths.is_skill_file, archive.files)):
            raise ApiError(
                "invalid_request",
                f"There is no SKILL.md here, apart from what git ignores, such as "
                f"{', '.join(self._left_out.examples)}. Name a skill's own folder to publish it.",
            )
        self.skills = discover(archive, options, self._published.modes)
        self._by_name = {one.name: one for one in reversed(self.skills)}
        self._secret_names = {one.name: one.source for one in self.skills if one.may_be_secret}
        self._uploaded_originals = Originals()
        choosing.warn_of_idle_patterns(self.skills, options)

    def acceptable(self) -> Iterator[tuple[SkillSource, PreparedRevision]]:
        """Yields the skills to store. Each is built when asked for, so memory stays bounded."""
        first_of: dict[str, tuple[SkillSource, str]] = {}
        # Server skills come first, so that each local one can be compared with them.
        for one in sorted(self.skills, key=lambda one: one.mode != "server"):
            built = self._build(one)
            if built is None:
                continue
            first, digest = first_of.setdefault(one.name, (one, built.digest))
            if first is one:
                yield one, built
            elif digest == built.digest:
                self.skills = [other for other in self.skills if other is not one]
            else:
                one.refuse(
                    f"{quoted(first.source)} and {quoted(one.source)} are both named `{one.name}`.",
                    hint="rename",
                    line=one.front.lines.get("name"),
                )

    def _build(self, one: SkillSource) -> PreparedRevision | None:
        """Builds and checks a skill. Returns None if it is refused."""
        options, published = self.options.completed_by(one.settings), self._published
        built = None
        if hosts.is_stub(one.front.fields):
            one.refuse(
                "This only points to a skill on a server, and would replace it.", hint="exclude"
            )
        if not one.is_refused:
            choosing.settle(one, options, published.facts_of(one))
            row = uuids.row_hash(published.library, one.name)
            built = build(one, row, published.libraries_for, published.findings_before)
        if built:
            check_links(one, self._by_name, partial(published.is_beside, one))
            if built.facts.fingerprint is not None:
                self._uploaded_originals.add(one.source, built.facts.fingerprint)
            elif not (options.expose or published.is_served(one.name, built.digest)):
                self._refuse_if_it_exposes(one, built)
        if reason := self.options.refuse.get(one.name):
            one.refuse(reason)
        return None if one.is_refused else built

    def _refuse_if_it_exposes(self, local: SkillSource, built: PreparedRevision) -> None:
        published, what = self._published, "name"
        original = self._secret_names.get(local.name) or published.server_namesake(local.name)
        if not original:
            what = "instructions"
            original = self._uploaded_originals.copied_by(built.manifest, local.text_of)
            original = original or published.originals.copied_by(built.manifest, local.text_of)
        if original:
            local.original = original
            may_mean_shared = original.startswith("/shared/") and not self.options.shared
            local.refuse(
                f"This local skill has the {what} of the server skill {quoted(original)}. To keep "
                "it sealed, make this a server skill.",
                hint="share_or_expose" if may_mean_shared else "expose",
            )

    def report(self) -> dict[str, Any]:
        left_out = self._left_out
        return {
            "skills": [one.as_json() for one in self.skills],
            "problems": [problem.as_json() for problem in self.archive.problems],
            **({"leftOut": left_out.model_dump(by_alias=True)} if left_out.ignored_files else {}),
        }
