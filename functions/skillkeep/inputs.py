"""The rules that every tool's arguments follow."""

import base64
import binascii
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from skillkeep.errors import ApiError, quoted

_TYPO_LIKENESS = 0.75


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _true_or_false(value: Any) -> Any:
    if not (isinstance(value, bool) or str(value).lower() in ("true", "false")):
        raise ValueError("should be true or false")
    return value


# Models often send "3" and "true", which count. But true is not a number, nor 1 a flag.
NUMBER = BeforeValidator(_no_boolean)
Flag = Annotated[bool, BeforeValidator(_true_or_false)]
Text = Annotated[str, Field(min_length=1, max_length=4_096)]
Label = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]

Id = Annotated[
    Text, Field(description="A UUID, an absolute path, or a skill's name with a path inside it.")
]
BasePathIds = Annotated[
    list[Text], Field(max_length=100, description="Ids of folders to stay within.")
]
RevisionNumber = Annotated[
    int, Field(ge=1, le=10**9, description="Default: the current one."), NUMBER
]
Cursor = Annotated[str, Field(max_length=4_096, description="The last answer's nextCursor.")]


class Input(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, alias_generator=to_camel, defer_build=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data  # pydantic says what is wrong with it.
        known = {field.alias for field in cls.model_fields.values()}
        return {k: v for k, v in data.items() if v is not None or k not in known}


In = TypeVar("In", bound=Input)


def as_meant(model: type[Input], arguments: Any) -> Any:
    """Mends what models and hosts send: a list or object as JSON text, "" for nothing."""
    if not isinstance(arguments, dict):
        return arguments
    meant = dict(arguments)
    for field in model.model_fields.values():
        if not isinstance(value := meant.get(field.alias), str):
            continue
        if not value.strip() and not field.is_required():
            del meant[field.alias]
        elif {*map(get_origin, (field.annotation, *get_args(field.annotation)))} & {list, dict}:
            with suppress(ValueError):
                meant[field.alias] = from_json(value)
    return meant


def without_strangers(model: type[Input], arguments: Any) -> Any:
    """Drops the fields that a host adds of its own. One that may be a typo stays."""
    if not isinstance(arguments, dict):
        return arguments
    fields = [name.replace("_", "") for name in model.model_fields]
    return {
        name: value
        for name, value in arguments.items()
        if get_close_matches(name[:100].lower().replace("_", ""), fields, cutoff=_TYPO_LIKENESS)
    }


def validate(model: type[In], arguments: Any) -> In:
    if not isinstance(arguments, dict):
        raise ApiError("invalid_request", "The arguments must be a JSON object.")
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        fields = ", ".join(str(field.alias) for field in model.model_fields.values())
        problems = [
            quoted(".".join(map(str, problem["loc"])), 60)
            + (
                f" is not a field. The fields are: {fields or 'none'}."
                if problem["type"] == "extra_forbidden"
                else f": {problem['msg'].removeprefix('Value error, ')}."
            )
            for problem in error.errors(include_input=False)[:5]
        ]
        raise ApiError("invalid_request", " ".join(problems)) from None


def to_cursor(kind: str, position: str) -> str:
    return base64.urlsafe_b64encode(f"{kind}:{position}".encode()).decode()


def from_cursor(kind: str, cursor: str | None) -> str | None:
    if not cursor:
        return None
    try:
        decoded = base64.b64decode(cursor, b"-_", validate=True)
        found, _, position = decoded.decode().partition(":")
    except (binascii.Error, ValueError):
        raise bad_cursor() from None
    if found != kind or not position or len(decoded) > 1_000:
        raise bad_cursor()
    return position


def bad_cursor() -> ApiError:
    return ApiError(
        "invalid_request", '"cursor" must be the nextCursor of the same request. Or leave it out.'
    )
