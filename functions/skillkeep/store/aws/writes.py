"""Writes to the table. Each change is one transaction, and `update` is the one retry loop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple

from botocore.exceptions import ClientError

from skillkeep import settings
from skillkeep.errors import ApiError, unavailable
from skillkeep.store.aws.clients import attempts, client, error_code, outages
from skillkeep.store.aws.table import FORMAT, Item, Key, R, Record, Rows, key_attributes, random_id
from skillkeep.threads import side_by_side

# DynamoDB's limit for one transaction.
_MOST_AT_ONCE = 100
_BATCH = 25
_RACES = 60
_COLLISIONS = 20


@dataclass(frozen=True)
class Write:
    kind: str
    key: Key
    action: dict[str, Any]
    # What the caller is told if the condition fails. With none, `update` decides again.
    refusal: ApiError | None = None

    def only_if(
        self, condition: str, *, otherwise: ApiError | None = None, **values: str | int
    ) -> "Write":
        action = {**self.action, "ConditionExpression": condition}
        if values:
            known = action.get("ExpressionAttributeValues", {})
            action["ExpressionAttributeValues"] = known | _attributes(values, ":")
        return replace(self, action=action, refusal=otherwise)

    def replacing(self, old: Record | None, *, otherwise: ApiError | None = None) -> "Write":
        """Adds the condition that the item is still as it was read."""
        if old is None:
            return self.only_if("attribute_not_exists(pk)", otherwise=otherwise)
        return self.only_if("version = :old", otherwise=otherwise, old=old.version)


class _StaleError(Exception):
    """Conditions failed, so nothing was written."""

    def __init__(self, failed: list[Write]) -> None:
        self.failed = failed

    @property
    def refusal(self) -> ApiError | None:
        return next((write.refusal for write in self.failed if write.refusal), None)


def _attributes(values: dict[str, Any], prefix: str = "") -> Item:
    return {
        prefix + name: {"S": value} if isinstance(value, str) else {"N": str(int(value))}
        for name, value in values.items()
    }


def put(key: Key, record: Record, **attributes: str | float) -> Write:
    stored = {"format": FORMAT, "version": record.version, "data": record.model_dump_json()}
    item = key_attributes(key) | _attributes(stored | record.attributes() | attributes)
    return Write("Put", key, {"Item": item})


def delete(key: Key) -> Write:
    return Write("Delete", key, {"Key": key_attributes(key)})


def check(key: Key) -> Write:
    return Write("ConditionCheck", key, {"Key": key_attributes(key)})


def count(key: Key, amounts: dict[str, int], **attributes: str | float) -> Write:
    fixed = {"format": FORMAT, **attributes}
    # An expression takes only letters, digits and underscores. Conditions use the plain names.
    names = {
        name if name.isascii() and name.isidentifier() else f"n{number}": name
        for number, name in enumerate(amounts)
    }
    sets = ", ".join(f"#{name} = :{name}" for name in fixed)
    adds = ", ".join(f"#{alias} :{alias}" for alias in names)
    values = fixed | {alias: amounts[name] for alias, name in names.items()}
    action = {
        "Key": key_attributes(key),
        "UpdateExpression": f"SET {sets} ADD {adds}",
        "ExpressionAttributeNames": {f"#{alias}": names.get(alias, alias) for alias in values},
        "ExpressionAttributeValues": _attributes(values, ":"),
    }
    return Write("Update", key, action)


@dataclass(frozen=True)
class Change(Generic[R]):
    # None deletes the item.
    record: R | None
    # In the same transaction. Of several refusals, the first counts.
    also: Sequence[Write] = ()


class Updated(NamedTuple, Generic[R]):
    before: R | None
    after: R | None

    @property
    def changed(self) -> bool:
        return self.before is not self.after


def update(
    key: Key, model: type[R], known: R | None, decide: Callable[[R | None], Change[R] | None]
) -> Updated[R]:
    """Applies what `decide` makes of the record, or nothing if that is None.

    `known` is the record as it was last read. If another write came first, `decide` is asked again.
    """
    old = known
    for _ in attempts(_RACES):
        if (change := decide(old)) is None:
            return Updated(old, old)
        new = change.record
        own = (put(key, new) if new else delete(key)).replacing(old)
        try:
            _transact([own, *change.also])
            return Updated(old, new)
        except (_StaleError, ApiError) as failure:
            now = Rows().get(key, model)
            # The write may have gone through, with only its answer lost.
            is_ours = now and new and now.version == new.version
            if is_ours or (isinstance(failure, ApiError) and now is new is None):
                return Updated(old, new)
            if isinstance(failure, ApiError):
                raise
            if own not in failure.failed and failure.refusal:
                raise failure.refusal from None
            old = now
    raise unavailable()


def swap(key: Key, old: R | None, new: R, *conditions: Write) -> bool:
    """Replaces a record. Returns False if another write came first."""
    change = Change(new, conditions)
    return update(key, type(new), old, lambda now: change if now == old else None).changed


def commit(*writes: Write) -> None:
    """Makes writes that rest on no record in one transaction. Each condition names its refusal."""
    try:
        _transact(writes)
    except _StaleError as stale:
        raise stale.refusal or unavailable() from None


def attempt(*writes: Write) -> None:
    """Commits, or does nothing if only conditions that name no refusal fail."""
    try:
        _transact(writes)
    except _StaleError as stale:
        if stale.refusal:
            raise stale.refusal from None


def put_items(items: Sequence[Item]) -> None:
    """Writes a restore's items as they are, in any order, and with no condition."""
    table = settings.table()

    def put_some(start: int) -> None:
        pending = [{"PutRequest": {"Item": item}} for item in items[start : start + _BATCH]]
        for _ in attempts(_RACES):
            with outages():
                answer = client("dynamodb").batch_write_item(RequestItems={table: pending})
            if not (pending := answer.get("UnprocessedItems", {}).get(table)):
                return

    side_by_side(put_some, range(0, len(items), _BATCH), threads=4)


def commit_in_parts(writes: Sequence[Write], *conditions: Write) -> None:
    """Commits the writes in as few transactions as can be, each under the conditions."""
    at_once = _MOST_AT_ONCE - len(conditions)
    for start in range(0, len(writes), at_once):
        commit(*conditions, *writes[start : start + at_once])


def delete_all(keys: Iterable[Key], *conditions: Write) -> None:
    commit_in_parts(list(map(delete, keys)), *conditions)


def _one_for_each_row(wanted: Sequence[Write]) -> list[Write]:
    """Keeps one write for each item, as a transaction must. Raises if a write or check is lost.

    A check may be repeated, and is left out for a write that has a condition of its own.
    """
    by_key: dict[Key, Write] = {}
    for write in wanted:
        first = by_key.get(write.key)
        if first is None:
            by_key[write.key] = write
            continue
        changes = [one for one in (first, write) if one.kind != "ConditionCheck"]
        if len(changes) == 1 and "ConditionExpression" in changes[0].action:
            by_key[write.key] = changes[0]
        elif changes or first.action != write.action:
            raise ValueError(f"A transaction names a row of {write.key[0]} twice.")
    return list(by_key.values())


def _transact(wanted: Sequence[Write]) -> None:
    """Makes all of the writes or none. Transactions that collide are tried again."""
    table = settings.table()
    writes = _one_for_each_row(wanted)
    actions = [{write.kind: {**write.action, "TableName": table}} for write in writes]
    token = random_id(32)
    for _ in attempts(_COLLISIONS):
        with outages():
            try:
                client("dynamodb").transact_write_items(
                    TransactItems=actions, ClientRequestToken=token
                )
                return
            except ClientError as error:
                if error_code(error) == "TransactionInProgressException":
                    continue
                if error_code(error) != "TransactionCanceledException":
                    raise
                reasons = [r.get("Code") for r in error.response.get("CancellationReasons", [])]
                pairs = zip(writes, reasons, strict=False)
                if failed := [w for w, reason in pairs if reason == "ConditionalCheckFailed"]:
                    raise _StaleError(failed) from None
                if "ValidationError" in reasons:
                    raise
                token = random_id(32)
