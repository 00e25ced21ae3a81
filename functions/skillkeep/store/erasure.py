"""Erases an organisation but for its usage. It can be repeated: its own row goes last."""

from skillkeep import settings
from skillkeep.errors import ApiError, suppressing
from skillkeep.store.accounts import accounts, connectors, providers
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.aws import bucket, table, writes
from skillkeep.store.kinds import KINDS
from skillkeep.store.runs import usage

AREAS = ("open", "sealed", "tailoring", "guard", "data", "index", "runs", "work", "jobs")


def erase(org: Org) -> None:
    """Erases an organisation. Each step checks its identity, and so spares a successor."""
    gone = ApiError("not_found", "The organisation has been erased.")
    with suppressing(gone):
        _erase(org, gone)


def _erase(org: Org, gone: ApiError) -> None:
    row = accounts.org_row(org.name)
    unchanged = accounts.if_same_org(writes.check(row), org, otherwise=gone)
    # Before the row that names them.
    token_ids = connectors.every_token_id(org.name)
    if token_ids:
        writes.commit(unchanged)
        for token_id in token_ids:
            connectors.delete_token(org.name, token_id)
    for partition in dict.fromkeys(kind.partition for kind in KINDS if kind.erasure == "deleted"):
        writes.delete_all(map(table.key_of, table.query(f"{partition}#{org.name}")), unchanged)
    writes.commit(unchanged)
    providers.delete_secret(org.name)
    for keeping in usage.keeping(org):
        # Refused if another erasure has moved the line, or has finished.
        writes.attempt(unchanged, *keeping)
    places = [(settings.bucket(), area) for area in AREAS]
    for name, area in (*places, (settings.staging_bucket(), "uploads")):
        while versions := bucket.some_versions(name, f"{area}/{org.name}/"):
            writes.commit(unchanged)
            bucket.delete_versions(versions, name)
    writes.commit(
        accounts.if_same_org(writes.delete(row), org, otherwise=gone),
        writes.delete(accounts.directory_row(org.name)),
    )


def belonging_to(org: str, versions: bucket.Versions) -> bucket.Versions:
    """Picks the organisation's own objects, without what one of its keys published as shared."""
    prefixes = tuple(f"{area}/{org}/" for area in AREAS)
    return [version for version in versions if version["Key"].startswith(prefixes)]
