"""What callers may know of any skill, a server skill included."""

from typing import NotRequired

from typing_extensions import TypedDict

from skillkeep.skills.manifest import Mode


class SkillSummary(TypedDict):
    name: str
    description: str
    mode: Mode
    revision: int
    available: bool
    uuid: str
    path: str
    argumentHint: NotRequired[str]
    # Only a person is to choose it.
    disableModelInvocation: NotRequired[bool]
