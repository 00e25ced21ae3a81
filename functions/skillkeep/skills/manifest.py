"""What is known of a revision's files without reading them."""

from hashlib import md5, sha256
from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from skillkeep.skills import sandbox_contents
from skillkeep.text.paging import mark_blocks

Mode = Literal["local", "server"]


class Frozen(BaseModel):
    # A function builds only the models that it uses, which shortens its cold start.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Text(Frozen):
    """A file's text, in UTF-8 without a byte order mark."""

    characters: int
    size: int
    md5: str
    marks: list[int]


class StoredFile(Frozen):
    size: int
    md5: str
    sha256: str
    executable: bool = False
    text: Text | None = None
    why_no_text: str = ""
    # For a document: which reader made its text, and what that text leaves out.
    reader: str = Field(default="", exclude_if=not_)
    reader_gave_up: bool = Field(default=False, exclude_if=not_)
    notes: list[str] = Field(default=[], exclude_if=not_)
    # For a spreadsheet: whether an SQLite file of its tables is stored beside it.
    has_tables: bool = Field(default=False, exclude_if=not_)
    why_no_tables: str = Field(default="", exclude_if=not_)
    quotable: list[tuple[int, int]] = []
    # For a server skill: whether its scripts may see this file, and what runs it if it is one.
    is_declared: bool = Field(default=False, exclude_if=not_)
    interpreter: str = Field(default="", exclude_if=not_)
    # For such a script: whether it is only there to be imported, and what it would lack.
    is_module: bool = Field(default=False, exclude_if=not_)
    why_not_runnable: str = Field(default="", exclude_if=not_)

    @property
    def is_quotable(self) -> bool:
        return self.quotable == [(0, self.text.characters if self.text else 0)]

    @property
    def has_text_copy(self) -> bool:
        return self.text is not None and self.text.md5 != self.md5


class Libraries(Frozen):
    """A server skill's own libraries. Their names are as sealed as its files."""

    # Its requirements, why some of those could not be had, and the names that came with a URL.
    wanted: list[str]
    missing: dict[str, str] = {}
    refused: list[str] = []
    # By name: those in the archive, and those that the sandbox had in the chosen version.
    versions: dict[str, str] = {}
    of_the_sandbox: dict[str, str] = {}
    # What the archive has to import, and the Python and machine that it fits.
    modules: list[str] = []
    made_for: str = ""
    # Of the archive, if there is one.
    sha256: str = ""
    size: int = 0
    # Nothing was fetched, as in `check`, so the modules are not known.
    is_assumed: bool = Field(default=False, exclude=True)

    @property
    def is_outdated(self) -> bool:
        """Says whether the sandbox is no longer the one that they were chosen for."""
        fits = self.made_for in ("", sandbox_contents.python_and_machine())
        return not (fits and self.of_the_sandbox.items() <= sandbox_contents.VERSIONS.items())


class Manifest(Frozen):
    format: Literal[1] = 1
    frontmatter: dict[str, Any]
    body_start: int
    files: dict[str, StoredFile]
    # What replaces the front matter for MCP hosts, if they would refuse it as written.
    host_header: str | None = None
    libraries: Libraries | None = Field(default=None, exclude_if=not_)


def md5_of(data: bytes) -> str:
    return md5(data, usedforsecurity=False).hexdigest()


def describe(data: bytes, text: str | None, **facts: Any) -> StoredFile:
    described = None
    if text is not None:
        utf8 = text.encode()
        described = Text(
            characters=len(text), size=len(utf8), md5=md5_of(utf8), marks=mark_blocks(utf8)
        )
    return StoredFile(
        size=len(data), md5=md5_of(data), sha256=sha256(data).hexdigest(), text=described, **facts
    )
