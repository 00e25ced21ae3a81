"""JSON Schemas of the tools, in the plain form that models and clients take best."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        generated = super().default_schema(schema)
        return {k: v for k, v in generated.items() if k != "default" or v not in (None, [])}


@cache
def schema_of(model: Any, ref_template: str = "#/$defs/{model}") -> dict[str, Any]:
    schema = TypeAdapter(model).json_schema(schema_generator=_Plain, ref_template=ref_template)
    return {key: value for key, value in schema.items() if key != "title"}
