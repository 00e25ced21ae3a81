"""Which revision of a shared skill an organisation is held on."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.errors import ApiError, not_found, quoted
from skillkeep.inputs import Text
from skillkeep.reading import ids
from skillkeep.reading.objects import names_folder_of
from skillkeep.store.accounts.accounts import Org, Pin
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog, pins
from skillkeep.store.library.catalog import SHARED, Revision, Skill
from skillkeep.text import paths

Names = Annotated[list[Text], Field(max_length=limits.PINS)]


class PinShown(TypedDict):
    path: str
    revision: int
    # None if the skill has been removed, or has not been released.
    currentRevision: int | None
    # One that has lapsed has no effect: its revision is gone, or would change the mode.
    state: Literal["current", "behind", "ahead", "lapsed"]


def shared_skill(rows: Rows, text: str) -> Skill | None:
    id_ = ids.parse(text)
    for library, row in ids.skill_candidates("", id_):
        skill = rows.get(catalog.skill_row(library, row), Skill) if library == SHARED else None
        if skill and not skill.removed and names_folder_of(id_, skill):
            return skill
    return None


def _folder(text: str) -> str:
    id_ = ids.parse(text)
    return id_.path or paths.join("/shared", id_.name_and_path or id_.uuid)


def edited(org: Org, to_pin: list[str], to_unpin: list[str]) -> dict[str, Pin]:
    """Returns the organisation's pins after the edit."""
    rows, held = Rows(), dict(org.pins)
    for text in to_unpin:
        named = [name for name in org.pins if name == text] or [
            name for name, pin in org.pins.items() if paths.is_within(pin.path, _folder(text))
        ]
        if not named:
            raise not_found(f"{org.name} has no pin on {quoted(text)}.", hint="list_orgs")
        held = {name: pin for name, pin in held.items() if name not in named}
    for text in to_pin:
        held |= _pins_for(rows, org.changed(pins=held), text)
    if len(held) > limits.PINS:
        raise ApiError("request_too_large", f"That is over the limit of {limits.PINS} pins.")
    return held


def _pins_for(rows: Rows, org: Org, text: str) -> dict[str, Pin]:
    name, at, number = text.partition("@")
    if at and not (number.isascii() and number.isdecimal() and len(number) < 10):
        raise ApiError(
            "invalid_request", f"{quoted(text)}: Write SKILL@N, with a revision's number."
        )
    skill = shared_skill(rows, name)
    if skill and at:
        revision = catalog.require_revision(rows, skill, int(number)).revision
        if revision.sealed and skill.mode == "local":
            message = f"Revision {number} is sealed and the skill is local."
            raise ApiError("conflict", f"{message} A pin never changes the mode.")
        return {skill.name: _pin(skill, revision)}
    listed = (one.skill for one in catalog.every_skill(SHARED))
    inside = [skill] if skill else [s for s in listed if paths.is_within(s.path, _folder(name))]
    if at or not inside:
        what = "skill" if at else "skill or collection"
        raise ApiError("unknown_skill", f"There is no shared {what} {quoted(name)}.")
    if skill and not skill.is_live:
        raise ApiError("invalid_request", f"{skill.path} has only drafts. Write {skill.name}@N.")
    return {one.name: pins.in_force(org, one) or _pin(one, one.current) for one in inside}


def _pin(skill: Skill, revision: Revision) -> Pin:
    return Pin(
        path=skill.path,
        revision=revision.number,
        sealed=revision.sealed,
        published_at=revision.published_at,
    )


def not_given(org: Org, held: Iterable[str]) -> list[str]:
    """Warns of the paths that the organisation does not get."""
    lacking = (path for path in held if not paths.is_within_any(path, org.shared))
    return [f"{org.name} does not get {path}. Share it with them too." for path in lacking]


def rows_for(orgs: Iterable[Org]) -> Rows:
    return Rows(catalog.named_row(SHARED, name) for org in orgs for name in org.pins)


def shown(rows: Rows, org: Org) -> list[PinShown]:
    found: list[PinShown] = []
    for name, pin in sorted(org.pins.items()):
        skill = rows.get(catalog.named_row(SHARED, name), Skill)
        current = skill.current.number if skill and skill.is_live else None
        one: PinShown = {
            "path": pin.path,
            "revision": pin.revision,
            "currentRevision": current,
            "state": "current",
        }
        if not (skill and pins.in_force(org, skill)):
            one["state"] = "lapsed"
        elif pin.revision != current:
            one["state"] = "behind" if pin.revision < (current or 0) else "ahead"
        found.append(one)
    return found
