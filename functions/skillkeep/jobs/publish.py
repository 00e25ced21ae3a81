"""Stores an archive's skills. Files come first and the pointer last, so a crash loses nothing."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, cast

from skillkeep import limits
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.jobs import drafting, pruning, pulled
from skillkeep.jobs.published import StoredSkills
from skillkeep.skills import choices, hosts
from skillkeep.skills.archive import Archive
from skillkeep.skills.building import PreparedRevision
from skillkeep.skills.checking import Plan
from skillkeep.skills.discovery import SkillSource
from skillkeep.skills.facts import PublishFacts
from skillkeep.skills.manifest import Libraries
from skillkeep.skills.options import PublishOptions
from skillkeep.store.aws.writes import Updated
from skillkeep.store.library import catalog, pins, revisions
from skillkeep.store.library.catalog import PastRevision, Revision, Skill
from skillkeep.store.library.files import SkillFolder
from skillkeep.text import paths, uuids
from skillkeep.text.decoding import decode
from skillkeep.threads import side_by_side

Progress = Callable[[int, int], None]
_Built = tuple[SkillSource, PreparedRevision]
_SKILLS_AT_ONCE = 32
# All of a repository's URL but its host and path: the scheme, the user, a port, and `.git`.
_WAY_OF_ACCESS = re.compile(
    r"^\w+://(?:[^/]*@)?([^/:]*)(?::\d*)?|^[^/]*@([^/:]*):/?|(?:/?\.git)?/*$"
)


class Publisher:
    def __init__(self, caller: Caller, archive: Archive, options: PublishOptions) -> None:
        self.caller = caller
        self.archive = archive
        self.options = options
        self._stored = StoredSkills(caller, options)
        self.library = self._stored.library
        self._for_the_lock: dict[str, Any] = {}
        # Every commit rewrites the library's change marker, so ours would only collide.
        self._committing = threading.Lock()

    def publish_all(self, progress: Progress) -> dict[str, Any]:
        plan = Plan(self.archive, self.options, self._stored)
        lacking = pruning.lacking(self.caller, self.library, plan) if self.options.prune else []
        acceptable, done = plan.acceptable(), 0
        progress(done, len(plan.skills))
        archives: set[str] = set()
        while batch := self._next_batch(acceptable):
            side_by_side(lambda pair: self._publish(*pair), batch, threads=4)
            stored = (built.facts.libraries for one, built in batch if not one.is_refused)
            archives |= {libraries.sha256 for libraries in stored if libraries}
            done += len(batch)
            progress(done, len(plan.skills))
        self._stored.supply.delete_unless_in(archives)
        pruned = pruning.prune(self.caller, plan, lacking)
        return {
            **plan.report(),
            "pruned": pruned,
            **({"dryRun": True} if self.options.dry_run else {}),
            **({"lock": self._for_the_lock} if self.options.pulled else {}),
        }

    def _next_batch(self, acceptable: Iterator[_Built]) -> list[_Built]:
        """Ends after a fetch of libraries, so that it is kept if the job's time runs out."""
        supply, batch = self._stored.supply, []
        supply.has_fetched = False
        for pair in acceptable:
            batch.append(pair)
            if supply.has_fetched or len(batch) == _SKILLS_AT_ONCE:
                break
        return batch

    def _publish(self, one: SkillSource, built: PreparedRevision) -> None:
        try:
            updated = self._make_current(one, built)
        except ApiError as error:
            if error.code not in ("conflict", "request_too_large"):
                raise
            one.refuse(error.message, hint=error.details.get("hint"))
            return
        old, skill = updated.before, cast(Skill, updated.after)
        is_new = old is None or old.last_revision != skill.last_revision
        one.status = "unchanged" if not is_new else "drafted" if self.options.draft else "published"
        one.revision = skill.last_revision if is_new else one.revision or skill.current.number
        if (folder := self.options.pulled) and not self.options.draft:
            entry = pulled.for_the_lock(updated.before, skill, built.manifest, folder)
            self._for_the_lock[one.name] = entry
        namesake = self._stored.live_namesake(one.name)
        if namesake and namesake.mode == "local" and skill.mode == "server":
            one.warn(
                f"The local skill {namesake.path} has this name too, and its files are still "
                "served. If that is this skill, remove it, or make it a server skill too."
            )
        elif namesake and namesake.library == catalog.SHARED:
            one.warn("A shared skill has this name too, and this does not change it.", hint="share")
        if skill.suspended_by_admin:
            one.warn("This skill is suspended, until an administrator resumes it.")
        elif skill.suspended:
            one.warn("This skill is suspended.", hint="resume")
        # Also after a removal, which is how a skill moves to another collection.
        if is_new and old and not (old.is_unreleased or revisions.is_purged(old)):
            one.changed = _changes(old, self._stored.last_facts(one, old), skill, built.facts)
        if old and skill.recalls > old.recalls:
            for warning in pins.left_behind(skill):
                one.warn(warning)
        if is_new and not self.options.dry_run:
            facts = {"skill": skill.path, "revision": one.revision, "mode": skill.mode}
            log.audit("draft" if self.options.draft else "publish", self.caller.key.id, **facts)

    def _make_current(self, one: SkillSource, built: PreparedRevision) -> Updated[Skill]:
        row = catalog.named_row(self.library, one.name)
        known = self._stored.pointer(one.name)
        options = self.options.completed_by(one.settings)
        written_after_purges: int | None = None

        def successor_of(old: Skill | None) -> tuple[Skill, PastRevision] | None:
            nonlocal written_after_purges
            new = self._next(one, options, built, old)
            self._require_right_to_replace(new, options, old)
            before = self._stored.facts_before(one, old)
            if old is not known:
                self._require_same_options(one, options, before)
            past = PastRevision(revision=new.current, entry=built.entry, facts=built.facts)
            if old and old.is_live and _content(old) == _content(new):
                amended = not options.draft and _amended(old, before, new, built.facts, options)
                return (amended, past.changed(revision=amended.current)) if amended else None
            pulled.require_nothing_newer(old, options.pulled)
            if old and old.is_live:
                _require_same_repository(old, options)
                self._require_other_files(old, options)
                if old.mode == "server" and (not before or choices.takes_away(before, built.facts)):
                    new = new.changed(recalls=old.recalls + 1)
            folder = SkillFolder(new, new.current, unseal=True)
            if options.draft:
                past = past.changed(draft=drafting.record_for(self.caller, old, one.name, options))
                if old and (same := drafting.open_with_the_same(old, past)):
                    one.revision = same
                    return None
                drafting.require_possible(self.caller, old, new)
                new = drafting.pointer_with(old, new)
            # A purge that has begun since they were written may take the files.
            if not options.dry_run and written_after_purges != new.purges:
                self._write_files(one, built, folder)
                written_after_purges = new.purges
            return new, past

        # The files first, and side by side with other skills'. Only the commits take turns.
        successor = successor_of(known)
        if options.dry_run:
            if successor and not (known and known.is_live):
                revisions.require_free_path(successor[0])
            return Updated(known, successor[0] if successor else known)
        conditions = self._stored.supply.conditions(built.facts.libraries)
        with self._committing:
            return revisions.publish(self.caller, row, known, successor_of, conditions)

    def _require_same_options(
        self, one: SkillSource, options: PublishOptions, now: PublishFacts | None
    ) -> None:
        """Raises if the kept options changed since the build, which would bring back old ones."""
        said = choices.said_in(options, one.name)
        then, since = (
            choices.kept_from(facts or PublishFacts(), said, one.declared)
            for facts in (self._stored.facts_of(one), now)
        )
        if options.keep is None and then != since:
            raise ApiError("conflict", "Someone has just changed its options. Publish it again.")

    def _require_other_files(self, old: Skill, options: PublishOptions) -> None:
        if options.protect_files and len(self.archive.files) == 1:
            facts = self._stored.full_facts(old)
            if facts and facts.file_count > 1:
                raise ApiError(
                    "conflict",
                    f"The skill has {facts.file_count} files, and only SKILL.md would be left. "
                    "Upload its whole folder, or agree to that under More options.",
                )

    def _require_right_to_replace(
        self, new: Skill, options: PublishOptions, old: Skill | None
    ) -> None:
        if not self.caller.may_change(new.path):
            message = "This key is confined to other paths."
            raise ApiError("conflict", message, hint="other_collection")
        if old and _holds_its_name(old) and old.collection != new.collection:
            where = f"as {old.path}" if self.caller.covers(old.path) else "elsewhere"
            message = f"This name is already published {where}. To move it, remove it there."
            raise ApiError("conflict", message, hint="rename")
        if old and old.mode == "server" and new.mode == "local" and not options.expose:
            message = "Someone has just published this as a server skill. Publish it again."
            raise ApiError("conflict", message)

    def _next(
        self, one: SkillSource, options: PublishOptions, built: PreparedRevision, old: Skill | None
    ) -> Skill:
        number = old.last_revision + 1 if old else 1
        standing = old if old and not old.removed else None
        is_staying = standing and not options.into
        collection = standing.collection if standing and is_staying else options.into.strip("/")
        live = standing if standing and standing.collection == collection else None
        folder = paths.join(catalog.root_of(self.library), collection)
        of_runs, key = choices.in_force(built.facts.given, built.facts.declared), self.caller.key
        libraries = built.facts.libraries or Libraries(wanted=[])
        revision = Revision(
            number=number,
            digest=built.digest,
            sealed=one.mode != "local",
            description=one.description,
            argument_hint=built.argument_hint,
            is_manual=hosts.is_manual(one.front.fields),
            tokens=built.tokens,
            published_at=time.time(),
            published_by=key.id,
            publisher=key.label,
            note=options.note,
            repository=options.repository,
            commit=options.commit,
            size=sum(facts.size for facts in built.manifest.files.values()) + libraries.size,
            allows_secrets=bool(of_runs.allow_secrets),
            sealed_words=built.sealed_words,
            connectors=of_runs.connectors,
            about=of_runs.about,
            review=of_runs.review is not False,
            python=built.facts.given.python,
            libraries=libraries.sha256,
            # A link lets runs read the sibling, so it must not reach past the publisher's rights.
            links=[
                uuids.row_hash(self.library, name)
                for name in built.links
                if self.caller.may_change(paths.join(folder, name))
            ],
            reach=None
            if not key.write_paths or self.caller.may_change(folder)
            else key.write_paths,
        )
        kept = old.allowance if old else limits.ALLOWANCE
        return Skill(
            library=self.library,
            name=one.name,
            collection=collection,
            mode="server" if revision.sealed else "local",
            current=revision,
            first_revision=live.first_revision if live else number,
            last_revision=number,
            allowance=kept if options.allowance is None else options.allowance,
            repository=options.repository
            or (_repository_of(live) if live and live.is_live else ""),
            suspended=bool(old and old.suspended and (live or old.suspended_by_admin)),
            suspended_by_admin=bool(old and old.suspended_by_admin),
            purges=old.purges if old else 0,
            recalls=old.recalls if old else 0,
            drafts=live.drafts if live else [],
            closed_drafts=live.closed_drafts if live else [],
        )

    def _write_files(self, one: SkillSource, built: PreparedRevision, folder: SkillFolder) -> None:
        def write(path: str) -> None:
            facts, data = built.manifest.files[path], one.read(path)
            folder.file(path, facts).write(data, decode(data).text if facts.has_text_copy else None)

        side_by_side(write, built.manifest.files, threads=4)
        folder.write_manifest(built.manifest)


def _holds_its_name(skill: Skill) -> bool:
    return skill.is_live or (not skill.removed and bool(skill.drafts))


def _repository_of(skill: Skill) -> str:
    return skill.repository or skill.current.repository


def _host_and_path(url: str) -> list[str]:
    plain = _WAY_OF_ACCESS.sub(lambda found: f"{found[1] or found[2] or ''}/", url)
    return [*filter(None, plain.lower().split("/"))]


def _is_from_elsewhere(old: Skill, options: PublishOptions) -> bool:
    if not (known := _host_and_path(_repository_of(old))):
        return False
    if options.repository:
        return _host_and_path(options.repository) != known
    # A pulled copy may lie in any repository. A remote's host may be an alias of the user's.
    is_pulled = options.pulled and old.uuid() in options.pulled.skills
    others = [_host_and_path(url)[-2:] for url in options.clone_of]
    return bool(others) and not is_pulled and known[-2:] not in others


def _require_same_repository(old: Skill, options: PublishOptions) -> None:
    if _is_from_elsewhere(old, options) and not options.force:
        raise ApiError(
            "conflict",
            f"The skill of this name came from {_repository_of(old)}.",
            hint="force_or_rename",
        )


def _amended(
    old: Skill,
    before: PublishFacts | None,
    new: Skill,
    facts: PublishFacts,
    options: PublishOptions,
) -> Skill | None:
    """Returns the pointer, with no new revision, if its options or repository have changed."""
    if _is_from_elsewhere(old, options) and not options.force:
        return None
    has_other_options = before is not None and before.given != facts.given
    if not has_other_options and new.repository == _repository_of(old):
        return None
    current = old.current.model_copy(update={"allows_secrets": new.current.allows_secrets})
    return old.changed(current=current, repository=new.repository)


def _changes(
    old: Skill, before: PublishFacts | None, new: Skill, facts: PublishFacts
) -> dict[str, str]:
    changes = choices.changes(before or PublishFacts(), facts)
    if old.mode != new.mode:
        changes = {"mode": new.mode, **changes}
    if old.allowance != new.allowance:
        changes["allowance"] = str(new.allowance)
    return changes


def _content(skill: Skill) -> object:
    return skill.mode, skill.allowance, skill.current.content, skill.current.is_manual
