"""skillkeep.lock: what was pulled into a folder, so that later edits can be told from it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomlkit
from pydantic import AfterValidator, BaseModel, ConfigDict

from skillkeep.skills.names import to_name
from skillkeep.text.decoding import decode
from skillkeep_cli import disk, toml_files

LOCK_FILE = "skillkeep.lock"
_HEADING = "# Written by Skillkeep: the revisions here, and their files' SHA-256.\n"


def _name(text: str) -> str:
    if not text or to_name(text) != text:
        raise ValueError("should be a skill's name")
    return text


def _inner_path(text: str) -> str:
    if {"", ".", ".."} & set(text.split("/")):
        raise ValueError("should be a path inside the skill")
    return text


class Pulled(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    uuid: str
    revision: int
    published_at: float
    # The name in its SKILL.md, if it was published under another with --rename.
    written_name: str = ""
    # It came because another skill links to it, and was never asked for.
    linked: bool = False
    # It was taken out because it is suspended, and an update brings it back when that ends.
    withdrawn: bool = False
    # `sync` wrote it, and a stub stands in for a server skill.
    synced: bool = False
    stub: bool = False
    files: dict[Annotated[str, AfterValidator(_inner_path)], str] = {}

    @classmethod
    def of(cls, skill: dict[str, Any]) -> Self:
        """Makes an entry from the answer of `skill_files`."""
        files = {file["path"]: file["sha256"] for file in skill["files"]}
        # `disk.inside` refuses a served path, with a better message.
        return cls.model_construct(
            path=skill["path"],
            uuid=skill["uuid"],
            revision=skill["revision"],
            published_at=skill["publishedAt"],
            files=files,
        )


class Lock(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    # An update brings their new skills too.
    collections: list[str] = []
    skills: dict[Annotated[str, AfterValidator(_name)], Pulled] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / LOCK_FILE
        return toml_files.read(path, cls) if path.exists() else cls()

    def save(self, folder: Path) -> None:
        self.skills = dict(sorted(self.skills.items()))
        contents = {"format": self.format, **self.model_dump(exclude_defaults=True)}
        disk.write_whole(folder / LOCK_FILE, (_HEADING + tomlkit.dumps(contents)).encode())


def other_name_in(skill_file: bytes, name: str) -> str:
    """Returns the name that publishing would give the skill, or "" if that is `name`."""
    from skillkeep.skills import frontmatter  # The YAML library is slow to import.

    try:
        written = frontmatter.parse(decode(skill_file).text or "").fields.get("name")
    except frontmatter.FrontMatterError:
        return ""
    return to_name(written) if isinstance(written, str) and to_name(written) != name else ""
