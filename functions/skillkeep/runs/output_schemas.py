"""The JSON Schema that a caller wants a run's answer to fit."""

import json
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from skillkeep import limits
from skillkeep.errors import ApiError, quoted

# These apply another schema to the same value, so a circle of them never ends.
_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def require_usable(schema: dict[str, Any]) -> None:
    """Refuses a schema that could not be applied. It applies none, since that may take for ever."""
    # Imported here, since most runs have no schema.
    import jsonschema
    from referencing.exceptions import Unresolvable

    if len(json.dumps(schema, ensure_ascii=False).encode()) > limits.OUTPUT_SCHEMA_BYTES:
        most = limits.OUTPUT_SCHEMA_BYTES // limits.KIB
        raise ApiError("request_too_large", f'"outputSchema" is over the limit of {most} KiB.')
    try:
        dialect = schema.get("$schema", jsonschema.Draft202012Validator.META_SCHEMA["$id"])
        validator = jsonschema.validators.validator_for({"$schema": str(dialect)}, default=None)
        if validator is None:
            raise _refused("names a `$schema` that is no draft of JSON Schema")
        validator.check_schema(schema)
        _require_no_circle(dict(_applied_in_place(schema, validator.ID_OF(validator.META_SCHEMA))))
    except jsonschema.SchemaError as error:
        raise _refused(f"is not valid at {error.json_path}: {error.message[:200]}") from None
    except Unresolvable as error:
        raise _refused(f"refers to {quoted(error.ref)}, which it does not have") from None
    except (RecursionError, ValueError, TypeError, AttributeError):
        raise _refused("is nested too deeply, or refers to something that is no schema") from None


def _applied_in_place(schema: dict[str, Any], dialect: str) -> Iterator[tuple[int, list[int]]]:
    """Yields each subschema's identity, with those of the others that it applies to its value."""
    import referencing.jsonschema

    specification = referencing.jsonschema.specification_with(dialect)
    root = specification.create_resource(schema)
    waiting, seen = [(root, referencing.Registry().resolver_with_root(root))], set()
    while waiting:
        resource, resolver = waiting.pop()
        if isinstance(part := resource.contents, bool) or id(part) in seen:
            continue
        seen.add(id(part))
        named = [part[key] for key in _IN_PLACE if key in part]
        applied = [one for some in named for one in (some if isinstance(some, list) else [some])]
        for reference in (part[key] for key in _REFERENCES if key in part):
            if not reference.startswith("#"):
                raise _refused(f"refers to {quoted(reference)}. Only `#…` within it is followed")
            found = resolver.lookup(reference)
            applied.append(found.contents)
            waiting.append((specification.create_resource(found.contents), found.resolver))
        waiting += ((inner, resolver.in_subresource(inner)) for inner in resource.subresources())
        yield id(part), list(map(id, applied))


def _require_no_circle(applied: dict[int, list[int]]) -> None:
    try:
        TopologicalSorter(applied).prepare()
    except CycleError:
        raise _refused("refers to itself without end") from None


def _refused(why: str) -> ApiError:
    return ApiError("invalid_request", f'"outputSchema" {why}.')
