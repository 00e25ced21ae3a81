"""Checks JSON against a caller's schema. A pattern may take for ever, so it runs as a reader."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import jsonschema
from referencing import Registry

from skillkeep.documents.result import Source

_NAMED = 5


def misfits(source: Source, *, schema: dict[str, Any]) -> Iterator[str]:
    """Yields a JSON list of the first ways in which the value does not fit."""
    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    # With a registry of its own, it fetches nothing.
    errors = kind(schema, registry=Registry()).iter_errors(json.loads(source.data))
    yield json.dumps([f"{one.json_path}: {one.message[-300:]}" for one in islice(errors, _NAMED)])
