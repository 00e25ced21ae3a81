"""Finds the skills in an archive, and settles each one's name and mode."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from skillkeep import limits
from skillkeep.errors import ApiError, quoted
from skillkeep.skills import choices, frontmatter, hosts, modes, names, scripts, unheeded
from skillkeep.skills.archive import Archive, Entry
from skillkeep.skills.clutter import LFS_POINTER, is_lfs_pointer
from skillkeep.skills.facts import Choices, Finding
from skillkeep.skills.frontmatter import FrontMatter, FrontMatterError
from skillkeep.skills.manifest import Mode
from skillkeep.skills.options import PublishOptions, SkillOptions
from skillkeep.skills.report import Problem, error, warning
from skillkeep.text import globs, paths, uuids
from skillkeep.text.decoding import decode
from skillkeep.text.paths import SKILL_FILE

_NAME_LINE = re.compile(r"^name\s*:(.*)$", re.IGNORECASE | re.MULTILINE)


@dataclass
class SkillSource:
    """A folder with a SKILL.md. Paths in `files` start from it, those in problems from the top."""

    archive: Archive
    folder: str
    folder_name: str
    files: dict[str, Entry] = field(default_factory=dict)
    name: str = ""
    settings: SkillOptions = field(default_factory=SkillOptions)
    description: str = ""
    front: FrontMatter = field(default_factory=lambda: FrontMatter(0))
    mode: Mode | None = None
    may_be_secret: bool = False
    problems: list[Problem] = field(default_factory=list)
    status: str = "ok"
    revision: int | None = None
    # Whether each declared script can run. None if the skill does not ask for the sandbox.
    scripts: list[dict[str, Any]] | None = None
    # Its own libraries: the exact versions, or its requirements if nothing is fetched.
    libraries: list[str] = field(default_factory=list)
    # For a server skill: the files that answers may copy, whole or in part.
    quotable: list[str] | None = None
    # Of those that they may copy in part: how many passages, and what share of the file's words.
    passages: list[dict[str, Any]] = field(default_factory=list)
    # Its options, as the publish gives or keeps them, and as its front matter declares them.
    given: Choices = field(default_factory=Choices)
    declared: Choices = field(default_factory=Choices)
    # The kept ones, with patterns for just the files that they match.
    kept: Choices = field(default_factory=Choices)
    # Those that differ from the revision before.
    changed: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # The server skill that it would expose, if it is refused for that.
    original: str | None = None

    @property
    def in_force(self) -> Choices:
        return choices.in_force(self.given, self.declared)

    @property
    def source(self) -> str:
        return self.folder or "."

    @property
    def is_refused(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    def read(self, path: str) -> bytes:
        return self.archive.read(self.files[path])

    def text_of(self, path: str) -> str:
        return self.archive.text_of(self.files[path])

    def refuse(
        self, message: str, file: str = SKILL_FILE, line: int | None = None, hint: str | None = None
    ) -> None:
        self.problems.append(error(paths.join(self.folder, file), message, line, hint))

    def warn(
        self, message: str, file: str = SKILL_FILE, line: int | None = None, hint: str | None = None
    ) -> None:
        self.problems.append(warning(paths.join(self.folder, file), message, line, hint))

    def as_json(self) -> dict[str, Any]:
        of_runs = self.in_force if self.mode == "server" else Choices()
        python = scripts.agreed(self.given.python, self.declared.python)
        if_any = {
            "libraries": self.libraries,
            "quotablePassages": self.passages,
            "connectors": of_runs.connectors,
            "about": of_runs.about,
            "kept": {} if self.is_refused else self.kept.model_dump(exclude_defaults=True),
            "changed": self.changed,
            "findings": self.findings,
        }
        return {
            "source": self.source,
            "name": self.name,
            "mode": self.mode,
            "revision": self.revision,
            "status": "refused" if self.is_refused else self.status,
            "problems": [problem.as_json() for problem in self.problems],
            **({} if self.scripts is None else {"scripts": self.scripts}),
            **({} if self.quotable is None else {"quotable": self.quotable}),
            **({"review": False} if of_runs.review is False else {}),
            **({"python": False} if python is False and self.mode == "server" else {}),
            **{name: value for name, value in if_any.items() if value},
        }


def _folders_above(path: str) -> list[str]:
    return [*paths.ancestors(path), ""] if path else []


def discover(
    archive: Archive,
    options: PublishOptions,
    current_modes: Callable[[Iterable[str]], dict[str, Mode]],
) -> list[SkillSource]:
    """Lists the outermost skills by path. `current_modes` tells which are published, and how."""
    exclusions = unheeded.Exclusions(archive)
    archive.leave_out(set(filter(exclusions.covers, archive.files)))
    every = _every_skill_folder(archive, options)
    outer = {f: one for f, one in every.items() if every.keys().isdisjoint(_folders_above(f))}
    misnamed = [
        warning(path, "This is not published as a skill, because it is not named SKILL.md.")
        for path in archive.files
        if paths.is_nearly_skill_file(path) and outer.keys().isdisjoint(_folders_above(path))
    ]
    if not outer:
        hint = f" Rename {quoted(misnamed[0].file)}." if misnamed else ""
        raise ApiError("invalid_request", f"There is no SKILL.md here.{hint} Nothing was changed.")
    archive.problems += misnamed
    _share_out(archive, outer)
    _rename(outer, options)

    current = current_modes({one.name for one in every.values()})
    for one in every.values():
        _apply_settings(one, options, exclusions)
        _settle_mode(one, options.completed_by(one.settings), current.get(one.name))
    in_use = {n for one in every.values() for n in (one.name, names.to_name(one.folder_name))}
    for one in outer.values():
        is_said = options.mode or one.settings.mode or modes.declared(one.front.fields)
        if one.mode == "local" and not is_said and one.name not in current:
            _refuse_if_in_doubt(archive, options, one, in_use)
    for one in outer.values():
        _check_what_it_contains(one, every)
    return [outer[folder] for folder in sorted(outer, key=lambda folder: folder.split("/"))]


def _every_skill_folder(archive: Archive, options: PublishOptions) -> dict[str, SkillSource]:
    every = {}
    # Of SKILL.md and skill.md in one folder, the first sorts first and counts.
    for path in filter(paths.is_skill_file, archive.files):
        folder = paths.parent(path)
        if folder not in every:
            name = paths.name_of(folder) or archive.wrapper or options.source_name
            every[folder] = SkillSource(archive, folder, name, {SKILL_FILE: archive.files[path]})
            _read_skill_file(every[folder])
    return every


def _share_out(archive: Archive, outer: dict[str, SkillSource]) -> None:
    def owner(path: str) -> SkillSource | None:
        return next((outer[folder] for folder in _folders_above(path) if folder in outer), None)

    for path, entry in archive.files.items():
        if one := owner(path):
            inner = path.removeprefix(f"{one.folder}/")
            is_skill_file = entry == one.files[SKILL_FILE] and inner.lower() == SKILL_FILE.lower()
            if not is_skill_file and inner != paths.SETTINGS_FILE:
                one.files[inner] = entry
    unowned: list[Problem] = []
    for problem in archive.problems:
        (one.problems if (one := owner(problem.file)) else unowned).append(problem)
    archive.problems = unowned


def _read_skill_file(one: SkillSource) -> None:
    one.name = names.to_name(one.folder_name)
    one.may_be_secret = True
    if one.files[SKILL_FILE].size > limits.FILE_BYTES:
        return one.refuse("This file is over the limit of 50 MiB. Split it.")
    data = one.read(SKILL_FILE)
    if is_lfs_pointer(data):
        return one.refuse(LFS_POINTER)
    text, remark = decode(data)
    if text is None:
        return one.refuse(
            "This is not text, or is UTF-16 with no byte order mark. Save it as UTF-8."
        )
    try:
        one.front = frontmatter.parse(text)
    except FrontMatterError as problem:
        head = text[: limits.FRONT_MATTER_BYTES]
        one.may_be_secret = bool(modes.MENTIONS_SERVER.search(head))
        # So that --prune can spare the published skill.
        if written := _NAME_LINE.search(head):
            one.name = names.to_name(written[1])[: names.MAX_LENGTH] or one.name
        return one.refuse(str(problem), line=problem.line)
    one.may_be_secret = False
    if remark:
        one.front.portable = False
        one.warn(remark)
    for line, message in one.front.warnings:
        one.warn(message, line=line)
    _read_description(one)
    return None


def _read_description(one: SkillSource) -> None:
    description = one.front.fields.get("description")
    line = one.front.lines.get("description", 1)
    if not (isinstance(description, str) and description.strip()):
        one.refuse(
            "The description is missing, or is not text. Write `description:` and what the skill "
            "does and when to use it; quote it if it begins with [ or {.",
            line=line,
        )
    else:
        one.description = description.strip()
        if len(description) > hosts.DESCRIPTION_LENGTH:
            message = (
                "The description is over 1,024 characters. Other hosts refuse that: shorten it."
            )
            one.warn(message, line=line)
    if isinstance(written := one.front.fields.get("name"), str) and names.to_name(written):
        one.name = names.to_name(written)


def _rename(outer: dict[str, SkillSource], options: PublishOptions) -> None:
    renamed = set()
    for written, name in options.rename.items():
        folder = paths.normalise(written)
        meant = [one for one in outer.values() if one.source == folder] or [
            one
            for one in outer.values()
            if f"/{one.folder or one.folder_name}".endswith(f"/{folder}")
        ]
        if len(meant) != 1:
            raise ApiError(
                "invalid_request",
                f"--rename {quoted(written)} names {len(meant)} skill folders. Give one, as the "
                "report's source shows it. Nothing was changed.",
            )
        meant[0].name = names.to_name(name)
        renamed.add(meant[0].folder)
    for one in outer.values():
        if one.front.body_start:
            _check_name(one, is_renamed=one.folder in renamed)


def _check_name(one: SkillSource, *, is_renamed: bool) -> None:
    written, line = one.front.fields.get("name"), one.front.lines.get("name")
    unusable = (
        not is_renamed
        and written
        and not names.to_name(written if isinstance(written, str) else "")
    )
    if unusable or not 0 < len(one.name) <= names.MAX_LENGTH or uuids.UUID.fullmatch(one.name):
        message = "A name needs 1 to 64 letters, digits and hyphens, and cannot be a UUID."
        one.refuse(message, line=line, hint="rename")
    elif is_renamed:
        return
    elif not written:
        one.warn(f"There is no name, so the folder's is used. Add `name: {one.name}`.", line=1)
    elif written != one.name:
        one.warn(f"The name {quoted(written)} became `{one.name}`. Write it that way.", line=line)
    elif one.folder_name and one.name != one.folder_name:
        message = f"The name `{one.name}` differs from the folder's, which other hosts refuse."
        one.warn(f"{message} Rename one of them.", line=line)


def _apply_settings(
    one: SkillSource, options: PublishOptions, exclusions: unheeded.Exclusions
) -> None:
    known_as = one.name, names.to_name(one.folder_name)
    one.settings = options.settings_for(one.folder, *known_as)
    exclude = [*(one.settings.exclude or ()), *exclusions.of_skill(one.folder, *known_as)]
    if one.settings.shared not in (None, options.shared):
        one.refuse("Its `shared` setting differs from the other skills'. Publish it by itself.")
    for path in [path for path in one.files if path != SKILL_FILE]:
        if globs.covers(path, exclude):
            del one.files[path]


def _settle_mode(one: SkillSource, options: PublishOptions, current: Mode | None) -> None:
    one.may_be_secret |= current == "server" and not options.expose
    if not one.front.body_start:
        return
    declared = modes.declared(one.front.fields)
    line = one.front.lines.get("mode") or one.front.lines.get("metadata")
    try:
        one.mode = modes.decide(declared, options, current)
    except modes.ModeError as problem:
        one.may_be_secret = True
        one.refuse(str(problem), line=line, hint="choose_mode")
        return
    one.may_be_secret = one.mode == "server"
    if one.mode == "server" and (
        options.expose or options.mode == "local" or declared == {"local"}
    ):
        why = ", as long as its file says `mode: server`" if "server" in declared else ""
        if options.mode != "server":
            one.warn(f"This stays a server skill{why}.", line=line, hint="expose")
    if one.mode == "server" and current == "local" and not options.seal_local:
        one.refuse("This is a local skill, and agents could no longer read it.", hint="seal_local")
    elif one.mode == "server" and current == "local":
        one.warn(
            "This was a local skill. Its earlier revisions can no longer be read, but they stay in "
            "the open part of the bucket, and agents may have copies."
        )


def _refuse_if_in_doubt(
    archive: Archive, options: PublishOptions, one: SkillSource, in_use: set[str]
) -> None:
    misspelt = unheeded.misspelt_table(options, one.folder, one.name, in_use)
    if doubt := misspelt or unheeded.unread_file(archive, options, one.folder):
        one.may_be_secret = True
        one.refuse(doubt, hint=None if misspelt else "choose_mode")


def _check_what_it_contains(one: SkillSource, every: dict[str, SkillSource]) -> None:
    own_origin = paths.parent(one.files[SKILL_FILE].origin)
    secret_found: set[str] = set()
    for inner, entry in one.files.items():
        path = paths.join(one.folder, inner)
        if inner != SKILL_FILE and paths.is_skill_file(inner) and "/" in inner:
            nested = quoted(paths.parent(path))
            message = "This skill lies inside another, and is stored as its files."
            one.warn(f"{message} To offer it too, publish {nested} by itself.", inner)
        for folder in {*_folders_above(path), *_folders_above(entry.origin)} - secret_found:
            other = every.get(folder)
            is_itself = other is one or (other and folder == own_origin and other.name == one.name)
            if one.mode == "local" and other and other.may_be_secret and not is_itself:
                secret_found.add(folder)
                one.refuse(
                    f"This local skill would give away {quoted(other.source)}, which is or may be "
                    "a server skill. Move or exclude that, or make this one a server skill too.",
                    inner,
                )
