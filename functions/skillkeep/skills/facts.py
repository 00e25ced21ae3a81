"""What later publishes need to know of a revision, whose files they cannot read."""

from collections.abc import Callable
from hashlib import sha256
from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from skillkeep.inputs import Flag, Input
from skillkeep.skills.approvals import Approval
from skillkeep.skills.manifest import Frozen, Libraries, Manifest

PatternOption = Literal["quotable", "scripts", "allow_secrets"]
FindingKind = Literal[
    "download-to-shell", "hook", "inline-shell", "allowed-tools", "invisible", "comment", "host"
]
# The facts must fit one item of the table.
_MOST_PASSAGES = 2_000


class Choices(Input):
    """The options that belong to a revision, as one source gives them."""

    model_config = ConfigDict(serialize_by_alias=True)

    quotable: list[str] = []
    approved: list[Approval] = []
    scripts: list[str] = []
    python: Flag | None = None
    connectors: Flag = False
    about: str | None = None
    review: Flag | None = None
    allow_secrets: list[str] = []


class Finding(TypedDict):
    kind: FindingKind
    file: str
    line: int
    message: str
    # What stands there.
    text: str
    # Whether the revision that was current lacked it.
    new: bool


class EvalResult(Input):
    passed: Annotated[int, Field(ge=0, le=10**6)]
    total: Annotated[int, Field(ge=1, le=10**6)]


class PublishFacts(Frozen):
    # By flags and by skillkeep.toml. The next revision keeps these.
    given: Choices = Field(default_factory=Choices)
    # By the front matter.
    declared: Choices = Field(default_factory=Choices)
    # The files that each option's patterns matched. Even their names are sealed, so as hashes.
    matched: dict[PatternOption, list[str]] = {}
    # Hashes of the quotable passages, however they were made so. A whole file is one passage.
    passages: list[str] = []
    file_count: int = 0
    # Of its sealed instructions. None if it was published as a local skill.
    fingerprint: str | None = None
    # So that the next revision keeps their versions. No route shows them.
    libraries: Libraries | None = None
    # Of a local skill.
    findings: list[Finding] = []


def path_hash(path: str) -> str:
    return sha256(path.encode()).hexdigest()[:10]


def passages_of(manifest: Manifest, text_of: Callable[[str], str]) -> list[str]:
    """Hashes what is quotable. Too many passages get one hash, which any change to them alters."""
    hashes = set()
    for path, file in manifest.files.items():
        if file.is_quotable:
            hashes.add(file.sha256[:10])
        elif file.quotable:
            text = text_of(path)
            hashes |= {path_hash(text[start:end]) for start, end in file.quotable}
    found = sorted(hashes)
    return found if len(found) <= _MOST_PASSAGES else [path_hash("".join(found))]
