"""The first key, written straight to the table, since no key exists yet to ask with."""

from skillkeep.store import accounts
from skillkeep.store.accounts import ApiKey, Org

ORG = "default"


def organisation() -> Org:
    return accounts.get_org(ORG) or accounts.create_org(None, ORG)


def create(key_text: str) -> ApiKey:
    return accounts.create_key(None, organisation(), key_text, list(accounts.SCOPES), [])
