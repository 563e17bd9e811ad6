"""Turns decisions into a flat table: the request, the reply, the standing label and the features."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
import polars as pl
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from fourtell.decisions.log import Decision
from fourtell.decisions.results import Results
from fourtell.decisions.search import Match
from fourtell.inference.histograms import SCORE
from fourtell.signal import Rescoring, SignalContext

PRESUMED = "presumed"
_TIME = pl.Datetime("us", "UTC")
_TYPES = {
    FieldDescriptor.CPPTYPE_STRING: pl.String,
    FieldDescriptor.CPPTYPE_BOOL: pl.Boolean,
    FieldDescriptor.CPPTYPE_DOUBLE: pl.Float64,
    FieldDescriptor.CPPTYPE_FLOAT: pl.Float64,
}
# A stored reply has no error, and its id is the first column.
_LEFT_OUT = ("decision_id", "error")


def _times(name: str, micros: list[int | None]) -> pl.Series:
    return pl.Series(name, micros, pl.Int64).cast(_TIME)


def _as_json_value(value: Any) -> Any:
    """For orjson: a message, a list or a map of protobuf's, as a dict or a list."""
    if isinstance(value, Message):
        return json_format.MessageToDict(value, preserving_proto_field_name=True)
    return dict(value) if isinstance(value, Mapping) else list(value)


def _field_columns(field: Any, messages: Sequence[Any], prefix: str = "") -> Iterator[pl.Series]:
    """One of our own messages gets a column for each of its fields. Lists, maps and free attributes become JSON."""
    name, kind, column = field.name, field.message_type, prefix + field.name
    if kind and not field.is_repeated and kind.full_name.startswith("fourtell."):
        parts = [getattr(message, name) for message in messages]
        for inner in kind.fields:
            yield from _field_columns(inner, parts, f"{column}_")
        return
    if field.has_presence:
        values = [getattr(message, name) if message.HasField(name) else None for message in messages]
    else:
        values = [getattr(message, name) for message in messages]
    if field.is_repeated or (kind and kind is not Timestamp.DESCRIPTOR):
        documents = [orjson.dumps(value, _as_json_value).decode() if value else None for value in values]
        yield pl.Series(column, documents, pl.String)
    elif kind:
        yield _times(column, [None if value is None else value.ToMicroseconds() for value in values])
    elif field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values if value.number}
        yield pl.Series(column, list(map(names.get, values)), pl.String)
    elif field.cpp_type == field.CPPTYPE_STRING:
        yield pl.Series(column, [value or None for value in values], pl.String)
    else:
        yield pl.Series(column, values, _TYPES.get(field.cpp_type, pl.Int64))


def _label_columns(context: SignalContext, matches: Sequence[Match]) -> list[pl.Series]:
    rows: list[tuple[str | None, str | None, int | None]] = []
    presumed_labels = iter(context.labelling.presumed_labels([match.decision for match in matches if not match.labels]))
    for _, labels in matches:
        if labels:
            rows.append((labels[-1].label, labels[-1].source, labels[-1].known_time))
        else:
            presumed = next(presumed_labels)
            rows.append((presumed, presumed and PRESUMED, None))
    return [
        pl.Series("label", [row[0] for row in rows], pl.String),
        pl.Series("label_source", [row[1] for row in rows], pl.String),
        _times("label_time", [row[2] for row in rows]),
    ]


def _feature_columns(rescoring: Rescoring, decisions: Sequence[Decision]) -> list[pl.Series]:
    columns = rescoring.feature_columns(decisions)
    return [
        pl.Series(f"feature_{name}", np.asarray(columns[name], float), nan_to_null=True)
        for name in sorted(columns.keys() - {SCORE})
    ]


def flatten(context: SignalContext, matches: Sequence[Match]) -> pl.DataFrame:
    """The columns are the same for all of a signal's decisions, apart from the features, which come last."""
    decisions, results = [match.decision for match in matches], Results(context)
    columns = [
        pl.Series("decision_id", [decision.decision_id for decision in decisions], pl.String),
        _times("decision_time", [decision.time for decision in decisions]),
        pl.Series("result", [results.of(decision.response) for decision in decisions], pl.String),
        *_label_columns(context, matches),
    ]
    for side, kind, messages in (
        ("request", context.signal.request_type, [decision.request for decision in decisions]),
        ("reply", context.signal.response_type, [decision.response for decision in decisions]),
    ):
        taken = {column.name for column in columns}
        for field in kind.DESCRIPTOR.fields:
            if field.name not in _LEFT_OUT:
                columns += _field_columns(field, messages, f"{side}_" if field.name in taken else "")
    return pl.DataFrame([*columns, *_feature_columns(context.rescoring, decisions)])
