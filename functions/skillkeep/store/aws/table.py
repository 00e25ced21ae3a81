"""Reads of the one table. An item holds a record as JSON, or counters. All are consistent."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

from pydantic import Field

from skillkeep import settings
from skillkeep.errors import ApiError
from skillkeep.skills.manifest import Frozen
from skillkeep.store import upgrades
from skillkeep.store.aws.clients import attempts, client, outages

FORMAT = 1

Key = tuple[str, str]
Item = dict[str, dict[str, Any]]


def random_id(length: int = 16) -> str:
    return os.urandom(length // 2).hex()


class Record(Frozen):
    # Random, not counted: it cannot repeat after a restore, or when a name is used again.
    version: str = Field(default_factory=random_id)

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update={**changes, "version": random_id()})

    def attributes(self) -> dict[str, str | float]:
        """Returns what its item has beside it, for conditions and for expiry (`expires`)."""
        return {}


R = TypeVar("R", bound=Record)


def key_attributes(key: Key) -> Item:
    return {"pk": {"S": key[0]}, "sk": {"S": key[1]}}


def key_of(item: Item) -> Key:
    return item["pk"]["S"], item["sk"]["S"]


def _supported(item: Item) -> Item:
    if int(item["format"]["N"]) > FORMAT:
        raise ApiError("registry_unavailable", "A newer Skillkeep wrote this store. Upgrade.")
    return item


def record_in(item: Item, model: type[R]) -> R:
    return model.model_validate_json(upgrades.up_to_date(model.__name__, item["data"]["S"]))


def counter_in(item: Item | None, name: str) -> int:
    return int(item[name]["N"]) if item and name in item else 0


def text_in(item: Item, name: str) -> str:
    return str(item[name]["S"])


class Rows:
    """One call's view of the table. Whatever it wants arrives with its next read."""

    def __init__(self, wanted: Iterable[Key] = ()) -> None:
        self._wanted = set(wanted)
        self._items: dict[Key, Item | None] = {}

    def want(self, keys: Iterable[Key]) -> None:
        self._wanted.update(keys)

    def item(self, key: Key) -> Item | None:
        if key not in self._items:
            keys = sorted({key, *self._wanted} - self._items.keys())
            for start in range(0, len(keys), 100):
                self._items.update(_batch_get(keys[start : start + 100]))
        return self._items[key]

    def get(self, key: Key, model: type[R]) -> R | None:
        item = self.item(key)
        return record_in(item, model) if item else None

    def version(self, key: Key) -> str | None:
        item = self.item(key)
        return text_in(item, "version") if item else None


def _batch_get(keys: list[Key]) -> dict[Key, Item | None]:
    table = settings.table()
    found: dict[Key, Item | None] = dict.fromkeys(keys)
    pending = [key_attributes(key) for key in keys]
    tries = attempts(8)
    next(tries)
    while pending:
        with outages():
            answer = client("dynamodb").batch_get_item(
                RequestItems={table: {"Keys": pending, "ConsistentRead": True}}
            )
        for item in answer["Responses"].get(table, []):
            found[key_of(item)] = _supported(item)
        left = answer.get("UnprocessedKeys", {}).get(table, {}).get("Keys", [])
        if len(left) == len(pending):
            next(tries)
        pending = left
    return found


def query_page(
    partition: str,
    *,
    prefix: str = "",
    after: str | None = None,
    limit: int | None = None,
    is_reversed: bool = False,
) -> tuple[list[Item], str | None]:
    """Returns a page of items in sort key order, and where to go on."""
    request: dict[str, Any] = {
        "KeyConditionExpression": "pk = :pk",
        "ExpressionAttributeValues": {":pk": {"S": partition}},
    }
    if prefix:
        request["KeyConditionExpression"] += " AND begins_with(sk, :prefix)"
        request["ExpressionAttributeValues"][":prefix"] = {"S": prefix}
    if after:
        request["ExclusiveStartKey"] = key_attributes((partition, after))
    if is_reversed:
        request["ScanIndexForward"] = False
    if limit:
        request["Limit"] = limit
    table = settings.table()
    with outages():
        answer = client("dynamodb").query(TableName=table, ConsistentRead=True, **request)
    last = answer.get("LastEvaluatedKey")
    return [_supported(item) for item in answer["Items"]], key_of(last)[1] if last else None


def query(partition: str, *, prefix: str = "", after: str | None = None) -> Iterator[Item]:
    while True:
        items, after = query_page(partition, prefix=prefix, after=after)
        yield from items
        if after is None:
            return


def scan() -> Iterator[Item]:
    """Yields every item as it is when the scan reaches it. No function's role allows this."""
    pages = client("dynamodb").get_paginator("scan")
    with outages():
        for page in pages.paginate(TableName=settings.table(), ConsistentRead=True):
            yield from map(_supported, page["Items"])
