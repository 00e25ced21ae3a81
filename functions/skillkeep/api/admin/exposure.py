"""How much of each server skill's text has left in an organisation's runs."""

from typing_extensions import TypedDict

from skillkeep.api.admin.orgs import InOrg, administered, names_another_org
from skillkeep.api.admin.skills import OneSkill, is_shared, managed
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.runs import exposure
from skillkeep.text import paths


class ResetExposure(OneSkill, InOrg):
    pass


class ExposureShown(TypedDict):
    skill: str
    path: str
    words: int
    sealedWords: int
    share: float
    allowance: float


class ExposureReset(TypedDict):
    org: str
    path: str


def shown(caller: Caller, org: Org) -> list[ExposureShown]:
    """Lists the exposure by skill. Only an operator sees that of a sibling that was not given."""
    given = ["/"] if caller.key.has("operator") else ["/skills", *org.shared]
    return [
        {
            "skill": paths.name_of(one.path),
            "path": one.path,
            "words": round(one.words),
            "sealedWords": one.sealed_words,
            "share": round(min(one.words / max(one.sealed_words, 1), 1), 4),
            "allowance": one.allowance,
        }
        for one in sorted(exposure.of_org(org.name), key=lambda one: one.path)
        if paths.is_within_any(one.path, given)
    ]


def reaches_beyond(own: str, asked: ResetExposure) -> bool:
    return is_shared(own, asked) or names_another_org(own, asked)


def reset_exposure(caller: Caller, asked: ResetExposure) -> ExposureReset:
    """Gives an organisation a skill's whole allowance again.

    That is for the skill's owner, who for a shared skill is the operator.
    """
    org, as_shared = administered(caller, asked.org), asked.model_copy(update={"shared": True})
    try:
        skill = managed(caller, as_shared if names_another_org(caller.org.name, asked) else asked)
    except ApiError:
        if not caller.key.has("operator"):
            raise
        skill = managed(caller, as_shared)
    exposure.reset(caller, org, skill)
    log.audit("reset_exposure", caller.key.id, skill=skill.path, target=org.name)
    return {"org": org.name, "path": skill.path}
