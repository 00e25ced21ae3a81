"""One skillkeep.toml."""

from pathlib import Path
from typing import Annotated, Any

import tomlkit
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel
from tomlkit.items import InlineTable

from skillkeep.inputs import Label
from skillkeep.skills.manifest import Mode
from skillkeep.skills.names import to_name
from skillkeep.skills.options import About, Collection, Globs, Share, SkillOptions
from skillkeep_cli import disk, toml_files

_HEADING = (
    "Answers may give each approved passage word for word. Delete any that is part of your method."
)
_Globs = Annotated[Globs, BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, alias_generator=lambda name: name.replace("_", "-")
    )


class Approved(_Table):
    # Where it was found. It stays approved if it moves.
    file: str = ""
    text: Annotated[str, Field(pattern=r"\S")]


class _Options(_Table):
    into: Collection | None = None
    shared: bool | None = None
    mode: Annotated[Mode, BeforeValidator(lambda value: str(value).lower())] | None = None
    expose: bool | None = None
    quotable: _Globs | None = None
    scripts: _Globs | None = None
    python: bool | None = None
    connectors: bool | None = None
    about: About | None = None
    review: bool | None = None
    allow_secrets: _Globs | None = None
    exclude: _Globs | None = None
    allowance: Share | None = None
    note: Label | None = None

    def as_json(self, *without: str) -> dict[str, Any]:
        given = self.model_dump(
            include=SkillOptions.model_fields.keys() - without, exclude_none=True
        )
        return {to_camel(name): value for name, value in given.items()}


class _OfSkill(_Options):
    approved: list[Approved] = []


class Contents(_Options):
    rename: dict[str, str] = {}
    prune: bool = False
    dry_run: bool = False
    draft: bool = False
    force: bool = False
    eval: bool = False
    model: str = ""
    min_pass: Share | None = None
    skills: dict[str, _OfSkill] = {}


class SettingsFile:
    """A skillkeep.toml, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent
        self.contents = toml_files.read(path, Contents) if path.is_file() else Contents()
        self.skills = {to_name(name) or name: one for name, one in self.contents.skills.items()}
        self._edited: str | None = None

    @property
    def has_options(self) -> bool:
        """Whether it holds more than approved passages, which is all that `--approve` writes."""
        own = (one.model_fields_set - {"approved"} for one in self.skills.values())
        return bool(self.contents.model_fields_set - {"skills"}) or any(own)

    def approved(self) -> dict[str, list[Approved]]:
        """Returns the approved passages by skill, for the skills that have such a list."""
        skills = self.skills.items()
        return {name: one.approved for name, one in skills if "approved" in one.model_fields_set}

    def set_approved(self, name: str, passages: list[Approved]) -> None:
        """Replaces a skill's approved passages, in memory until `save`."""
        if self._edited is None:
            self._edited = toml_files.text_of(self.path) if self.path.is_file() else ""
        document = tomlkit.parse(self._edited)
        written = next((key for key in document.get("skills", ()) if to_name(key) == name), name)
        skill = document.get("skills", {}).get(written, {})
        if isinstance(skill, InlineTable) or isinstance(document.get("skills"), InlineTable):
            advice = f"to approve passages, write this as a table, under [skills.{name}]"
            raise toml_files.malformed(self.path, ("skills", written), advice)
        skill.pop("approved", None)
        entries = [{"file": one.file, "text": _readable(one.text)} for one in passages]
        added = tomlkit.dumps({"skills": {written: {"approved": entries}}}) if entries else ""
        kept = tomlkit.dumps(document).rstrip() or f"# {_HEADING}"
        # They go at the end, since among dotted keys a table would swallow those after it.
        self._edited = f"{kept}\n\n{added.strip()}".rstrip() + "\n"

    def save(self) -> bool:
        """Writes the file if it has been edited, and returns whether it has."""
        if self._edited is not None:
            disk.write_whole(self.path, self._edited.encode())
        return self._edited is not None


def _readable(text: str) -> Any:
    """Makes a TOML string on lines of its own, without escapes where TOML allows that."""
    lines = "\n".join(line.rstrip() for line in text.split("\n")).strip("\n") + "\n"
    is_plain = "'''" not in text and all(c.isprintable() or c in "\n\t" for c in lines)
    written = tomlkit.string(lines, literal=is_plain, multiline=True).as_string()
    # A line break after the opening quotes is no part of the text.
    return tomlkit.value(f"{written[:3]}\n{written[3:]}")
