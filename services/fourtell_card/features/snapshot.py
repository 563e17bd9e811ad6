"""The features and model inputs that are stored with a decision.

They are stored as bytes, beside the id of the schema that names them. So a feature can be added or removed
without changing what an earlier decision is read to hold.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from fourtell_card.features.batch import FeatureBatch, FeatureSchema

# Marks a model input that is not a feature, such as an attribute.
_INPUT = "_input "
# Most values are unknown, zero or small counts. Two bits say which, and only the rest take four bytes.
_UNKNOWN, _ZERO, _BYTE, _FLOAT = range(4)

SchemaWithId = Callable[[str], FeatureSchema]


@lru_cache(256)
def _with_inputs(schema: FeatureSchema, input_names: tuple[str, ...]) -> tuple[FeatureSchema, list[int]]:
    others = [column for column, name in enumerate(input_names) if name not in schema.columns]
    return FeatureSchema([*schema.names, *(_INPUT + input_names[column] for column in others)]), others


def _rows(values: np.ndarray, chosen: np.ndarray, dtype: str) -> list[bytes]:
    content, ends = values[chosen].astype(dtype).tobytes(), chosen.sum(axis=1).cumsum() * np.dtype(dtype).itemsize
    return [content[start:end] for start, end in pairwise([0, *ends.tolist()])]


def pack_features(
    features: FeatureBatch, input_names: Sequence[str], inputs: np.ndarray
) -> tuple[FeatureSchema, list[str]]:
    """The schema, and each payment's `values` for its decision's details."""
    schema, others = _with_inputs(features.schema, tuple(input_names))
    values = np.concatenate([features.values, inputs[:, others]], axis=1)
    is_byte = (values > 0) & (values < 256) & (values == values.round())
    is_float = ~is_byte & (np.abs(values) > 0)
    high, low = is_byte | is_float, is_float | (values == 0)
    kinds = np.packbits(np.concatenate([high, low], axis=1), axis=1)
    rows = zip(kinds, _rows(values, is_byte, "u1"), _rows(values, is_float, "<f4"), strict=True)
    return schema, [b64encode(kind.tobytes() + small + large).decode() for kind, small, large in rows]


def _unpacked(content: bytes, count: int) -> np.ndarray:
    high, low = np.unpackbits(np.frombuffer(content, np.uint8), count=2 * count).reshape(2, count)
    kinds, start = 2 * high + low, (2 * count + 7) // 8
    values, middle = np.where(kinds == _UNKNOWN, np.nan, 0).astype(np.float32), start + (kinds == _BYTE).sum()
    values[kinds == _BYTE] = np.frombuffer(content[start:middle], np.uint8)
    values[kinds == _FLOAT] = np.frombuffer(content[middle:], "<f4")
    return values


def unpack_features(details: dict[str, Any], schema_with_id: SchemaWithId) -> tuple[FeatureSchema, np.ndarray]:
    if "packed" in details:
        # Release 0.1.0 stored plain float32, and had one schema.
        return schema_with_id("1"), np.frombuffer(b64decode(details["packed"]), "<f4")
    schema = schema_with_id(details["schema"])
    return schema, _unpacked(b64decode(details["values"]), len(schema.names))


def named_features(details: dict[str, Any], schema_with_id: SchemaWithId) -> dict[str, float]:
    """Every known feature and model input. A refund has none."""
    if "currency" not in details:
        return {}
    schema, values = unpack_features(details, schema_with_id)
    # Release 0.1.0 stored the inputs by name.
    inputs = {name: value for name, value in details.get("inputs", {}).items() if value is not None}
    return schema.named(values) | schema.named(values, prefix=_INPUT) | inputs
