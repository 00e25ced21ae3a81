"""What DynamoDB's time to live and the bucket's lifecycle rules delete on AWS, and moto keeps."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from skillkeep.errors import ApiError
from skillkeep.limits import DAY
from skillkeep.store.aws import bucket, writes
from skillkeep_cli.client import CommandError
from skillkeep_cli.dev_server import template
from skillkeep_cli.dev_server.state_file import ObjectVersion, StateFile

_EVERY_SECONDS = 3_600


def follow(file: StateFile, stop: threading.Event) -> None:
    def repeat() -> None:
        while not stop.is_set():
            # The server is stopping, or says itself that its file has failed.
            with suppress(ApiError, CommandError):
                expire(file, time.time())
            stop.wait(_EVERY_SECONDS)

    threading.Thread(target=repeat, daemon=True).start()


def expire(file: StateFile, now: float) -> None:
    for key in file.expired_items(now):
        # Unless it has been written again.
        writes.attempt(writes.delete(key).only_if("expires <= :now", now=int(now)))
    by_key = defaultdict(list)
    for version in file.versions(with_bodies=False):
        by_key[version.key].append(version)
    rules = template.properties("Bucket")["LifecycleConfiguration"]["Rules"]
    bucket.destroy(
        {
            bucket.Version(one.key, one.id, one.written_at, one.body is None)
            for versions in by_key.values()
            for rule in rules
            if versions[0].key.startswith(rule.get("Prefix", ""))
            for one in _expired(versions, rule, now)
        }
    )


def _expired(
    versions: list[ObjectVersion], rule: dict[str, Any], now: float
) -> Iterator[ObjectVersion]:
    """Yields those of one key's versions, given oldest first, that the lifecycle rule deletes."""
    current = versions[-1]
    if any(current.tags.get(tag["Key"]) != tag["Value"] for tag in rule.get("TagFilters", [])):
        return
    if "ExpirationInDays" in rule and now > current.written_at + rule["ExpirationInDays"] * DAY:
        yield from versions
    if noncurrent := rule.get("NoncurrentVersionExpiration"):
        before = now - template.resolve(noncurrent["NoncurrentDays"]) * DAY
        yield from (old for old, successor in pairwise(versions) if successor.written_at < before)
    if rule.get("ExpiredObjectDeleteMarker") and len(versions) == 1 and current.body is None:
        yield current
