"""Changes to moto. All but one alter no answer: without them it is slower as it fills."""

import copy
from functools import cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

from moto.core import responses, utils
from moto.core.serialize import BaseJSONSerializer
from moto.dynamodb.comparisons import ConditionExpressionParser
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import DynamoType
from moto.dynamodb.models.table import Table
from moto.s3.exceptions import PreconditionFailed
from moto.s3.models import S3Backend
from moto.s3.responses import S3Response

_transact: Any = DynamoDBBackend.transact_write_items
_serialize_structure: Any = BaseJSONSerializer._serialize_type_structure
_query: Any = Table.query
_list_versions: Any = S3Backend.list_object_versions
_copy_object: Any = S3Response.copy_object
_lex: Any = ConditionExpressionParser._lex_one_node


@cache
def _first_token(condition: str) -> Any:
    """Caches moto's lexer, which compiles six patterns a token. We have only a few conditions."""
    return _lex(ConditionExpressionParser, condition)


def _transact_saving_only_what_it_touches(backend: Any, transact_items: list[Any]) -> None:
    saved = []
    for action in (action for item in transact_items for action in item.values()):
        table, key = backend.get_table(action["TableName"]), action.get("Key") or action["Item"]
        partition, sort_key = table.items[DynamoType(key["pk"])], DynamoType(key["sk"])
        saved.append((partition, sort_key, copy.deepcopy(partition.get(sort_key))))
    try:
        _transact(backend, transact_items)
    except Exception:
        for partition, sort_key, item in saved:
            partition.pop(sort_key, None)
            if item is not None:
                partition[sort_key] = item
        raise


def _query_one_partition(table: Any, hash_key: Any, *arguments: Any, **options: Any) -> Any:
    narrowed = copy.copy(table)
    narrowed.items = {hash_key: table.items.get(hash_key, {})}
    return _query(narrowed, hash_key, *arguments, **options)


class _Uncopied(list[Any]):
    def __deepcopy__(self, _memo: Any) -> "_Uncopied":
        return self


def _list_versions_below_the_prefix(
    backend: Any, bucket_name: str, prefix: str = "", **options: Any
) -> Any:
    # moto would first copy every object of the bucket, with its bytes.
    keys = backend.get_bucket(bucket_name).keys
    below = [(key, _Uncopied(keys.getlist(key))) for key in keys if key.startswith(prefix)]
    narrowed = SimpleNamespace(keys=SimpleNamespace(iterlists=lambda: below))
    view = SimpleNamespace(get_bucket=lambda _name: narrowed)
    return _list_versions(view, bucket_name, prefix=prefix, **options)


def _serialize_plain_values_directly(
    serializer: Any, serialized: Any, value: Any, shape: Any, key: str
) -> None:
    # moto would look for each of DynamoDB's ten types, under several names, in every value.
    match value.to_json() if isinstance(value, DynamoType) else value:
        case {"S": str()} | {"N": str()} as plain if shape.name == "AttributeValue":
            serialized[key] = plain
        case _:
            _serialize_structure(serializer, serialized, value, shape, key)


def _copy_if_it_matches(response: Any) -> Any:
    # moto ignores this condition, which keeps an upload from being swapped after its check.
    if etag := response.headers.get("x-amz-copy-source-if-match"):
        bucket, key = unquote(response.headers["x-amz-copy-source"]).lstrip("/").split("/", 1)
        if (source := response.backend.get_object(bucket, key)) and source.etag != etag:
            raise PreconditionFailed("x-amz-copy-source-If-Match")
    return _copy_object(response)


def apply() -> None:
    setattr(S3Response, "copy_object", _copy_if_it_matches)  # noqa: B010
    # moto copies the whole table once for each action, in case it has to roll back.
    setattr(Table, "__deepcopy__", lambda table, _memo: table)  # noqa: B010
    setattr(DynamoDBBackend, "transact_write_items", _transact_saving_only_what_it_touches)  # noqa: B010
    setattr(Table, "query", _query_one_partition)  # noqa: B010
    setattr(S3Backend, "list_object_versions", _list_versions_below_the_prefix)  # noqa: B010
    setattr(BaseJSONSerializer, "_serialize_type_structure", _serialize_plain_values_directly)  # noqa: B010
    setattr(ConditionExpressionParser, "_lex_one_node", staticmethod(_first_token))  # noqa: B010
    # moto lists a class's methods anew for every request.
    setattr(responses, "method_names_from_class", cache(utils.method_names_from_class))  # noqa: B010
