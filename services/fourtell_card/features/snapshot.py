"""The features and model inputs that are stored with a decision.

They are stored as bytes, beside the id of the schema that names them. So a feature can be added or removed
without changing what an earlier decision is read to hold.
"""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from fourtell_card.features.batch import FeatureBatch, FeatureSchema

# Marks a model input that is not a feature, such as an attribute.
_INPUT = "_input "
# Most values are unknown, zero or small counts. Two bits say which (1 is for zero), and only the rest take four bytes.
_UNKNOWN, _BYTE, _FLOAT = 0, 2, 3

SchemaWithId = Callable[[str], FeatureSchema]


class StoredDecision(Protocol):
    @property
    def details(self) -> dict[str, Any]: ...

    @property
    def snapshot(self) -> Any: ...


@lru_cache(256)
def _with_inputs(schema: FeatureSchema, input_names: tuple[str, ...]) -> tuple[FeatureSchema, list[int]]:
    others = [column for column, name in enumerate(input_names) if name not in schema.columns]
    return FeatureSchema([*schema.names, *(_INPUT + input_names[column] for column in others)]), others


def _rows(values: np.ndarray, chosen: np.ndarray, dtype: str) -> list[bytes]:
    packed = values[chosen].astype(dtype)
    content, ends = packed.tobytes(), chosen.sum(axis=1).cumsum() * packed.itemsize
    return [content[start:end] for start, end in pairwise([0, *ends.tolist()])]


def pack_features(
    features: FeatureBatch, input_names: Sequence[str], inputs: np.ndarray
) -> tuple[FeatureSchema, list[bytes]]:
    """The schema, and each payment's snapshot."""
    schema, others = _with_inputs(features.schema, tuple(input_names))
    values = np.concatenate([features.values, inputs[:, others]], axis=1) if others else features.values
    is_stored = np.abs(values) > 0
    is_byte = is_stored & (values == np.rint(values).clip(0, 255))
    is_float = is_stored ^ is_byte
    kinds = np.packbits(np.concatenate([is_stored, is_float | (values == 0)], axis=1), axis=1)
    rows = zip(kinds, _rows(values, is_byte, "u1"), _rows(values, is_float, "<f4"), strict=True)
    return schema, [kind.tobytes() + small + large for kind, small, large in rows]


def _unpacked(contents: Sequence[bytes], count: int) -> np.ndarray:
    """A row of `count` values for each of `contents`."""
    start = (2 * count + 7) // 8
    heads = np.frombuffer(b"".join(content[:start] for content in contents), np.uint8).reshape(-1, start)
    bits = np.unpackbits(heads, axis=1, count=2 * count)
    kinds = 2 * bits[:, :count] + bits[:, count:]
    is_byte, values = kinds == _BYTE, np.where(kinds == _UNKNOWN, np.float32(np.nan), np.float32(0))
    parts = list(zip(contents, (start + is_byte.sum(axis=1)).tolist(), strict=True))
    values[is_byte] = np.frombuffer(b"".join(content[start:middle] for content, middle in parts), np.uint8)
    values[kinds == _FLOAT] = np.frombuffer(b"".join(content[middle:] for content, middle in parts), "<f4")
    return values


def unpack_features(decision: StoredDecision, schema_with_id: SchemaWithId) -> tuple[FeatureSchema, np.ndarray]:
    details = decision.details
    if "packed" in details:
        # Release 0.1.0 stored plain float32, and had one schema.
        return schema_with_id("1"), np.frombuffer(b64decode(details["packed"]), "<f4")
    schema = schema_with_id(details["schema"])
    return schema, _unpacked([decision.snapshot], len(schema.names))[0]


def named_features(decision: StoredDecision, schema_with_id: SchemaWithId) -> dict[str, float]:
    """Every known feature and model input. A refund has none."""
    if "currency" not in decision.details:
        return {}
    schema, values = unpack_features(decision, schema_with_id)
    # Release 0.1.0 stored the inputs by name.
    inputs = {name: value for name, value in decision.details.get("inputs", {}).items() if value is not None}
    return schema.named(values) | schema.named(values, prefix=_INPUT) | inputs


def feature_columns(decisions: Sequence[StoredDecision], schema_with_id: SchemaWithId) -> dict[str, np.ndarray]:
    """As `named_features`, for many decisions at once. An unknown value is NaN."""
    columns: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(decisions), np.nan, np.float32))
    rows_by_schema = defaultdict(list)
    for row, decision in enumerate(decisions):
        if decision.snapshot:
            rows_by_schema[decision.details["schema"]].append(row)
        else:
            for name, value in named_features(decision, schema_with_id).items():
                columns[name][row] = value
    for schema_id, rows in rows_by_schema.items():
        names, places = schema_with_id(schema_id).names, np.array(rows)
        values = _unpacked([decisions[row].snapshot for row in rows], len(names))
        for column in np.flatnonzero(~np.isnan(values).all(axis=0)):
            if not (name := names[column].removeprefix(_INPUT)).startswith("_"):
                columns[name][places] = values[:, column]
    return dict(columns)
