"""Turns a found skill into the revision that would be stored."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from skillkeep import limits
from skillkeep.errors import quoted
from skillkeep.skills import approvals, choices, credentials, equipping, findings, hosts
from skillkeep.skills.clutter import LFS_POINTER, is_lfs_pointer
from skillkeep.skills.discovery import SkillSource
from skillkeep.skills.facts import Choices, Finding, PublishFacts, passages_of
from skillkeep.skills.fingerprints import fingerprint_of
from skillkeep.skills.links import linked_skills
from skillkeep.skills.manifest import Manifest, StoredFile, describe
from skillkeep.skills.names import to_name
from skillkeep.skills.spans import Span, marked_in, merged, sealed_parts
from skillkeep.text import globs, paths, tokens
from skillkeep.text.decoding import decode
from skillkeep.text.letters import count_words
from skillkeep.text.paths import SETTINGS_FILE, SKILL_FILE

_TEMPLATE_NAME = re.compile(r"template|vorlage|模板", re.IGNORECASE)


@dataclass(frozen=True)
class PreparedRevision:
    manifest: Manifest
    digest: str
    argument_hint: str | None
    tokens: int
    entry: dict[str, Any] | None
    # The names of the siblings that its files link to, whether or not they exist.
    links: list[str]
    sealed_words: int
    facts: PublishFacts


def build(
    one: SkillSource,
    row: str,
    supplier: equipping.Supplier,
    findings_before: Callable[[SkillSource], list[Finding]],
) -> PreparedRevision | None:
    """Builds the revision, one file in memory at a time. None if the skill is over a limit."""
    _check_limits(one)
    if one.is_refused:
        return None
    contents = _Contents(one)
    files = {path: contents.describe(path, one.read(path)) for path in sorted(one.files)}
    contents.finish()
    if one.mode == "local" and (
        found := [*findings.in_front_matter(one.front), *contents.findings]
    ):
        one.findings = findings.listed(found, findings_before(one))
    files, libraries = equipping.equip(one, files, supplier)
    text = one.text_of(SKILL_FILE)
    if one.mode == "server":
        one.quotable = [path for path, facts in files.items() if facts.quotable]

    shown = hosts.acceptable_fields(
        hosts.host_name(one.name, row), one.description, one.front.fields
    )
    written = one.front.fields
    if (
        shown["name"] == written.get("name")
        and len(written["description"]) <= hosts.DESCRIPTION_LENGTH
    ):
        shown = written
    manifest = Manifest(
        frontmatter=written,
        body_start=one.front.body_start,
        files=files,
        host_header=None if one.front.portable and shown is written else hosts.header(shown),
        libraries=libraries,
    )
    body = text[one.front.body_start :]
    entry = hosts.entry(shown, manifest, body) if one.mode == "local" else None
    if one.mode == "local" and entry is None:
        one.warn(
            "This is too large for MCP's skills extension (512 files, 16 MiB, 4 MiB a file). "
            "Hosts get a pointer to the tools, which serve all of it."
        )
    identity: list[Any] = [(path, f.sha256, f.executable, f.quotable) for path, f in files.items()]
    identity += [path for path, facts in files.items() if facts.is_declared]
    # A manifest never changes, so these are part of it too. Most skills have none.
    identity += [
        (path, f.why_not_runnable) for path, f in files.items() if f.is_module or f.why_not_runnable
    ]
    if libraries:
        identity += [libraries.model_dump(exclude={"missing"}), list(libraries.missing)]
    return PreparedRevision(
        manifest=manifest,
        digest=sha256(json.dumps(identity).encode()).hexdigest()[:32],
        argument_hint=_argument_hint(written),
        tokens=tokens.estimate(body + "\n".join(list(files)[: tokens.LISTED_FILES])),
        entry=entry,
        links=contents.links,
        sealed_words=round(contents.sealed_words),
        facts=_facts_of(one, manifest),
    )


def _facts_of(one: SkillSource, manifest: Manifest) -> PublishFacts:
    given, declared, fingerprint = one.given, one.declared, None
    if one.mode == "server":
        fingerprint = fingerprint_of(manifest, one.text_of)
    else:
        # The others are about runs.
        given = Choices.model_construct(allow_secrets=given.allow_secrets)
        declared = Choices.model_construct(allow_secrets=declared.allow_secrets)
    return PublishFacts(
        given=given,
        declared=declared,
        matched=choices.matched_by(choices.in_force(given, declared), manifest.files),
        passages=passages_of(manifest, one.text_of),
        file_count=len(manifest.files),
        fingerprint=fingerprint,
        libraries=manifest.libraries,
        findings=one.findings,
    )


def _check_limits(one: SkillSource) -> None:
    if len(one.files) > limits.FILES_PER_SKILL:
        one.refuse(
            f"The skill is over the limit of {limits.FILES_PER_SKILL:,} files.", hint="exclude"
        )
    elif sum(entry.size for entry in one.files.values()) > limits.SKILL_BYTES:
        one.refuse("The skill is over the limit of 128 MiB.", hint="exclude")
    else:
        for path, entry in one.files.items():
            if entry.size > limits.FILE_BYTES and path != SKILL_FILE:
                one.refuse("This file is over the limit of 50 MiB. Split it.", path, hint="exclude")
            if rule := paths.broken_rule(path):
                one.refuse(f"This path {rule}. Rename it.", path, hint="exclude")


class _Contents:
    """What is learnt from a skill's files, each of which is read once."""

    def __init__(self, skill: SkillSource) -> None:
        self._skill = skill
        self._quotable = _Quotable(skill) if skill.mode == "server" else None
        self._may_hold_secrets = skill.in_force.allow_secrets
        self._linked: set[str] = set()
        self.sealed_words = 0.0
        self.findings: list[Finding] = []

    def describe(self, path: str, data: bytes) -> StoredFile:
        executable = self._skill.files[path].executable
        if is_lfs_pointer(data):
            self._skill.refuse(LFS_POINTER, path)
        text, remark = decode(data)
        if text is None:
            whole = [(0, 0)] if self._quotable and self._quotable.is_named(path) else []
            return describe(data, None, executable=executable, why_no_text=remark, quotable=whole)
        if remark and path != SKILL_FILE:
            self._skill.warn(remark, path)
        self._refuse_secrets(path, text)
        self._linked |= linked_skills(text)
        spans = self._quotable.spans_in(path, text) if self._quotable else []
        if self._quotable:
            self._count_words(path, text, spans)
        else:
            self.findings += findings.in_file(path, text)
        return describe(data, text, executable=executable, quotable=spans)

    def _refuse_secrets(self, path: str, text: str) -> None:
        if not globs.names(path, self._may_hold_secrets) and (found := credentials.first_in(text)):
            kind, line = found
            message = f"This line has a secret ({kind}). Take it out."
            self._skill.refuse(message, path, line, "allow_secrets")

    def _count_words(self, path: str, text: str, spans: list[Span]) -> None:
        sealed = sum(map(count_words, sealed_parts(text, spans)))
        if not paths.is_in_evals(path):
            self.sealed_words += sealed
        if spans and spans != [(0, len(text))]:
            shown = sum(count_words(text[start:end]) for start, end in spans)
            share = round(shown / max(shown + sealed, 1), 3)
            self._skill.passages.append({"file": path, "passages": len(spans), "share": share})

    def finish(self) -> None:
        if self._quotable:
            self._quotable.drop_lapsed_approvals()

    @property
    def links(self) -> list[str]:
        # From a subfolder, `../scripts` is the skill's own.
        own = {self._skill.name, *(to_name(path.partition("/")[0]) for path in self._skill.files)}
        return sorted(self._linked - own)[: limits.LINKED_SKILLS]


def _argument_hint(fields: dict[str, Any]) -> str | None:
    hint = fields.get("argument-hint")
    # YAML reads the usual `[file]` as a list.
    if isinstance(hint, list):
        return f"[{', '.join(map(str, hint))}]"
    return None if hint is None else str(hint)


class _Quotable:
    """Finds the parts of a server skill's files that an answer may copy."""

    def __init__(self, skill: SkillSource) -> None:
        self._skill = skill
        self._globs = skill.in_force.quotable
        self._approved = skill.given.approved
        self._found: set[approvals.Approval] = set()

    def is_named(self, path: str) -> bool:
        return choices.is_quotable(path, self._globs)

    def spans_in(self, path: str, text: str) -> list[Span]:
        """Returns a file's quotable spans, in order and apart."""
        skill = self._skill
        approved = list(approvals.find(text, self._approved))
        self._found.update(approval for approval, _, _ in approved)
        if self.is_named(path):
            return [(0, len(text))]
        marked = marked_in(text)
        if marked.stray is not None:
            message = "This quotable marker has no partner, so it marks nothing. Add the other one."
            skill.warn(message, path, text.count("\n", 0, marked.stray) + 1)
        spans = merged([*marked.spans, *((start, end) for _, start, end in approved)])
        if not spans and _TEMPLATE_NAME.search(path):
            message = "This looks like a template, and answers that follow it would be reworded."
            skill.warn(message, path, hint="quotable")
        return spans

    def drop_lapsed_approvals(self) -> None:
        """Drops the approvals that no file has, with a warning. Call it after the last file."""
        skill = self._skill
        for approval in self._approved:
            if approval not in self._found:
                skill.warn(
                    f"The approved passage that begins {quoted(approval.begins)} has been edited "
                    f"or removed, so it is sealed again. Correct it in {SETTINGS_FILE}.",
                    hint="approve",
                )
        standing = {"approved": [one for one in self._approved if one in self._found]}
        skill.given = skill.given.model_copy(update=standing)
        if skill.kept.approved:
            skill.kept = skill.kept.model_copy(update=standing)
