"""Shared skills as an organisation gets them. Its pins arrive with its record, so cost no read."""

from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import Org, Pin
from skillkeep.store.aws import cache
from skillkeep.store.aws.table import Key, Rows
from skillkeep.store.library import catalog
from skillkeep.store.library.catalog import SHARED, McpListEntry, PastRevision, Skill


def in_force(org: Org, skill: Skill) -> Pin | None:
    """Returns the pin, unless it is of a removed namesake, or would change the mode."""
    pin = org.pins.get(skill.name) if skill.library == SHARED and not skill.removed else None
    if pin is None or pin.revision not in skill.numbers:
        return None
    return None if pin.sealed and skill.mode == "local" else pin


def skill_at(rows: Rows, org: Org, key: Key) -> Skill | None:
    """Returns the skill, with the organisation's revision as its current one."""
    skill = rows.get(key, Skill)
    if skill and (pinned := _pinned(rows, org, skill)):
        return pinned.skill
    return skill if skill and skill.is_live else None


def _pinned(rows: Rows, org: Org, skill: Skill) -> McpListEntry | None:
    if (pin := in_force(org, skill)) is None:
        return None
    row = catalog.revision_row(SHARED, skill.row, pin.revision)

    def load() -> tuple[PastRevision | None, int]:
        past = rows.get(row, PastRevision)
        return past and past.changed(facts=None), 3 * len(str(rows.item(row)))

    if (past := cache.memory.get((row, pin.published_at), load)) is None:
        return None
    seen = skill.model_copy(update={"current": past.revision, "is_unreleased": False})
    return McpListEntry(skill=seen, entry=past.entry if skill.mode == "local" else None)


def stamp(rows: Rows, org: Org) -> object:
    """Returns a value that changes whenever `entries` may."""
    return rows.version(catalog.change_marker_row(SHARED)), *org.pins.values()


def entries(rows: Rows, org: Org) -> dict[str, McpListEntry]:
    """Returns the pinned skills, in the order of their names."""

    def load() -> tuple[dict[str, McpListEntry], int]:
        keys = {name: catalog.named_row(SHARED, name) for name in sorted(org.pins)}
        rows.want(keys.values())
        rows.want(catalog.revision_row(SHARED, keys[n][1], org.pins[n].revision) for n in keys)
        skills = filter(None, (rows.get(key, Skill) for key in keys.values()))
        found = {one.name: entry for one in skills if (entry := _pinned(rows, org, one))}
        return found, sum(3 * len(one.model_dump_json()) for one in found.values())

    return cache.memory.get(("pins", stamp(rows, org)), load) if org.pins else {}


def holders(skill: Skill) -> dict[str, int]:
    """Returns the pinned revision of each organisation that has one."""
    orgs = accounts.list_orgs() if skill.library == SHARED else []
    return {org.name: pin.revision for org in orgs if (pin := in_force(org, skill))}


def lapsing(old: Skill, new: Skill) -> list[str]:
    """Warns of what a name's new start, or a change of mode, does to pins and tailoring."""
    is_anew = old.first_revision != new.first_revision
    if new.library != SHARED or not (is_anew or old.mode != new.mode):
        return []
    orgs, said = accounts.list_orgs(), []
    if loose := [org.name for org in orgs if new.name in org.pins and not in_force(org, new)]:
        said.append(f"The pins of these no longer apply: {', '.join(loose)}.")
    if tailored := [org.name for org in orgs if new.name in org.tailored]:
        applies = "no longer applies" if new.mode == "local" else "applies again"
        said.append(f"The tailoring for these {applies}: {', '.join(tailored)}.")
    return said


def left_behind(skill: Skill) -> list[str]:
    """Warns of those who keep what the current revision has taken away."""
    held = [f"{org} ({n})" for org, n in holders(skill).items() if n != skill.current.number]
    others = f"These are still pinned on other revisions, which keep it: {', '.join(held)}."
    return [f"This takes a permission away from {skill.path}. {others}"] if held else []
