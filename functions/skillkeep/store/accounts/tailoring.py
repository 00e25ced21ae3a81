"""Sealed instructions for one organisation's runs of a shared skill. Only a run reads them."""

from typing import Any

from skillkeep.errors import ApiError
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import Author, Org, Tailoring
from skillkeep.store.aws import bucket, table
from skillkeep.store.library.catalog import SHARED, Skill
from skillkeep.store.library.files import damage_as
from skillkeep.text import tokens

AREA = "tailoring"


def of(org: Org, skill: Skill) -> Tailoring | None:
    return org.tailored.get(skill.name) if skill.library == SHARED else None


def read(tailoring: Tailoring) -> str:
    lost = ApiError("invalid_skill", "The skill has just been changed, or is damaged. Try again.")
    with damage_as(lambda: lost):
        return bucket.read(tailoring.key).decode()


def replace(author: Author, org: Org, name: str, text: str | None) -> Org:
    """Stores the text for the skill of that name, or with None removes what there is."""
    new: dict[str, Tailoring] = {}
    written: bucket.Versions = []
    if text is not None:
        key = f"{AREA}/{org.name}/{table.random_id(32)}"
        new[name] = Tailoring(key=key, tokens=tokens.estimate(text))
        written = bucket.write(key, text.encode())

    def changes_to(old: Org) -> dict[str, Any]:
        return {"tailored": {n: one for n, one in old.tailored.items() if n != name} | new}

    try:
        before, after = accounts.update_org(author, org, changes_to)
    except ApiError as error:
        # After an outage the record may name it all the same.
        if error.status < 500:
            bucket.delete_versions(written)
        raise
    if replaced := before.tailored.get(name):
        bucket.delete(replaced.key)
    return after
