"""JSON as a model writes it."""

import json
import re
from typing import Any

from pydantic_core import from_json

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)


def value_in(answer: str) -> Any:
    """Parses an answer, with or without a code fence around it. Raises ValueError."""
    fenced = _FENCED.fullmatch(answer.strip())
    value = from_json(fenced[1] if fenced else answer, allow_inf_nan=False)
    json.dumps(value, allow_nan=False)  # A number such as 1e999 parses as infinity.
    return value
