"""Whether a tool can be offered to a model. One that Bedrock refuses would fail every run."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError

from skillkeep import limits
from skillkeep.errors import quoted
from skillkeep.store.connectors import ConnectorTool, offered_name

_LONGEST_NAME = 64
_DEEPEST = 32
_TOOL_NAME = re.compile(r"[\w-][\w.-]*", re.ASCII)
_PROPERTY_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)


def objection_to(connector: str, tool: ConnectorTool) -> str | None:
    """It goes on from the tool's name."""
    if not _TOOL_NAME.fullmatch(tool.name):
        return "has a name that models refuse. They take ASCII letters, digits, _ and -."
    if len(offered_name(connector, tool.name)) > _LONGEST_NAME:
        return f"has too long a name. With the connector's, it may have {_LONGEST_NAME} characters."
    if any(depth > _DEEPEST for depth, _ in _parts(tool.input_schema)):
        return f"has a schema that is nested over {_DEEPEST} deep."
    if len(tool.model_dump_json().encode()) > limits.CONNECTOR_TOOL_BYTES:
        return (
            f"has over {limits.CONNECTOR_TOOL_BYTES // limits.KIB} KiB of description and schema."
        )
    if fault := _fault_in(tool.input_schema):
        return f"has a schema that models refuse: {fault}."
    return None


def _fault_in(schema: dict[str, Any]) -> str | None:
    try:
        json.dumps(schema, allow_nan=False)
        # Patterns are JavaScript's, which Python cannot judge.
        Draft202012Validator.check_schema(schema, format_checker=None)
    except (SchemaError, ValueError):
        return "it is not valid JSON Schema 2020-12"
    if schema.get("type") != "object":
        return "its type is not `object`"
    if combining := sorted(schema.keys() & {"oneOf", "anyOf", "allOf"}):
        return f"it has `{combining[0]}` at the top"
    if unfit := [key for key in schema.get("properties", ()) if not _PROPERTY_NAME.fullmatch(key)]:
        return f"it has an argument named {quoted(unfit[0], 70)}"
    references = (part.get("$ref") for _, part in _parts(schema) if isinstance(part, dict))
    if any(isinstance(target, str) and not target.startswith("#") for target in references):
        return "it refers to another document"
    return None


def _parts(value: Any, depth: int = 0) -> Iterator[tuple[int, Any]]:
    yield depth, value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _parts(inner, depth + 1)
