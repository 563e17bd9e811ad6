"""OpenAPI schemas of messages, from their descriptors, protovalidate rules and comments."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from fourtell.contract import rules_of

Schema = dict[str, Any]

_SCALARS: dict[int, Schema] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    # proto3 JSON writes these as text, which JavaScript does not round.
    FieldDescriptor.CPPTYPE_INT64: {"type": "string", "format": "int64"},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "string", "format": "uint64"},
}
_WELL_KNOWN: dict[str, Schema] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?s$"},
    "google.protobuf.Struct": {"type": "object", "additionalProperties": True},
}
_KEYWORDS = {
    "min_len": "minLength",
    "max_len": "maxLength",
    "pattern": "pattern",
    "min_items": "minItems",
    "max_items": "maxItems",
    "gte": "minimum",
    "gt": "minimum",
    "lte": "maximum",
    "lt": "maximum",
}
_EXCLUSIVE = {"gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


def read_comments() -> dict[str, str]:
    """Each commented element's text, by its full name."""
    comments = {}
    for file in FileDescriptorSet.FromString(files("fourtell").joinpath("contract.binpb").read_bytes()).file:
        for place in file.source_code_info.location:
            element: Any = file
            name = file.package
            for number, index in zip(place.path[::2], place.path[1::2], strict=False):
                element = getattr(element, element.DESCRIPTOR.fields_by_number[number].name)[index]
                name += f".{getattr(element, 'name', '')}"
            comments[name] = " ".join(place.leading_comments.split())
    return comments


def _typed_rules(rules: Any) -> Any:
    kind = rules.WhichOneof("type")
    return getattr(rules, kind) if kind and kind not in ("timestamp", "duration", "enum", "bytes") else None


def _limits(rules: Any) -> Iterator[tuple[str, Any]]:
    typed = _typed_rules(rules)
    for rule, value in typed.ListFields() if typed is not None else ():
        if rule.name in _KEYWORDS:
            yield (_KEYWORDS[rule.name], value.replace("[[:print:]]", "[ -~]") if isinstance(value, str) else value)
        if rule.name in _EXCLUSIVE:
            yield _EXCLUSIVE[rule.name], True


class Schemas:
    def __init__(self, comments: dict[str, str]) -> None:
        self._comments = comments
        self.by_name: dict[str, Schema] = {}

    def reference(self, message: Descriptor) -> Schema:
        if message.full_name in _WELL_KNOWN:
            return dict(_WELL_KNOWN[message.full_name])
        if message.full_name not in self.by_name:
            schema = self.by_name[message.full_name] = {"type": "object"}
            schema["description"] = self._comments.get(message.full_name, "")
            schema["properties"] = {field.name: self._field(field) for field in message.fields}
            if required := [field.name for field in message.fields if rules_of(field).required]:
                schema["required"] = required
        return {"$ref": f"#/components/schemas/{message.full_name}"}

    def _single(self, field: FieldDescriptor) -> Schema:
        if field.message_type:
            return self.reference(field.message_type)
        if field.enum_type:
            return {"type": "string", "enum": [value.name for value in field.enum_type.values]}
        if field.type == field.TYPE_BYTES:
            return {"type": "string", "format": "byte"}
        return dict(_SCALARS[field.cpp_type])

    def _field(self, field: FieldDescriptor) -> Schema:
        rules = rules_of(field)
        if field.message_type and field.message_type.GetOptions().map_entry:
            value = self._single(field.message_type.fields_by_name["value"])
            schema: Schema = {"type": "object", "additionalProperties": value}
        elif field.is_repeated:
            schema = {"type": "array", "items": self._single(field) | dict(_limits(rules.repeated.items))}
        else:
            schema = self._single(field)
        description = self._comments.get(field.full_name, "")
        if field.containing_oneof and len(members := field.containing_oneof.fields) > 1:
            description += f" Give only one of {', '.join(f'`{member.name}`' for member in members)}."
        # Anything beside a reference would be ignored.
        schema = {"allOf": [schema]} if "$ref" in schema else schema
        return schema | dict(_limits(rules)) | {"description": description}
