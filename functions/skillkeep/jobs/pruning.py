"""Removes the skills of a collection that an upload lacks."""

from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.jobs import pulled
from skillkeep.skills import names
from skillkeep.skills.checking import Plan
from skillkeep.skills.report import warning
from skillkeep.store.library import catalog, revisions
from skillkeep.store.library.catalog import Skill


def lacking(caller: Caller, library: str, plan: Plan) -> list[Skill]:
    """Lists the collection's skills that the upload lacks.

    Call it before publishing, so that what others publish meanwhile is not among them.
    """
    collection = plan.options.completed_by(plan.options.settings_for("")).into.strip("/")
    uploaded = {one.name for one in plan.skills}
    return [
        skill
        for skill in (listed.skill for listed in catalog.every_skill(library))
        if skill.collection == collection
        and skill.name not in uploaded
        and caller.may_change(skill.path)
    ]


def prune(caller: Caller, plan: Plan, skills: list[Skill]) -> list[str]:
    options = plan.options
    # A refused skill may be one of these, under its folder's name or under a new one.
    refused = [one for one in plan.skills if one.is_refused]
    folders = {names.to_name(one.folder_name) for one in refused}
    originals = {one.original for one in refused}
    pruned = []
    for skill in skills:
        if skill.name in folders or skill.path in originals:
            continue
        if options.draft:
            why = "a draft removes nothing."
        elif pulled.is_spared(skill, options.pulled):
            why = f"you never pulled revision {skill.current.number}. See --force."
        elif options.dry_run or _remove(caller, skill):
            pruned.append(skill.name)
            continue
        else:
            why = "someone has just changed it."
        plan.archive.problems.append(warning(skill.path, f"Not pruned: {why}"))
    return pruned


def _remove(caller: Caller, skill: Skill) -> bool:
    is_removed = revisions.remove_if_unchanged(caller, skill)
    if is_removed:
        log.audit("remove_skill", caller.key.id, skill=skill.path)
    return is_removed
