"""The features and model inputs that are stored with a decision.

Features are stored as float32 bytes, beside the id of the schema that names them. So a feature can be added
or removed without changing what an earlier decision is read to hold.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fourtell_card.features.batch import FeatureBatch, FeatureSchema, shortest

# The schema of the decisions of release 0.1.0, which name none.
FIRST_SCHEMA = "1"

SchemaWithId = Callable[[str], FeatureSchema]


def pack_features(features: FeatureBatch, input_names: Sequence[str], inputs: np.ndarray) -> list[dict[str, Any]]:
    """Each payment's entries for its decision's details."""
    others = {name: column for column, name in enumerate(input_names) if name not in features.schema.columns}
    rows = zip(
        features.values.astype("<f4", order="C"),
        features.payments.amount.tolist(),
        shortest(inputs[:, list(others.values())]),
        strict=True,
    )
    return [
        {
            "schema": features.schema.id,
            "packed": b64encode(row).decode(),
            "amount": amount,
            "inputs": dict(zip(others, values, strict=True)),
        }
        for row, amount, values in rows
    ]


def unpack_features(details: dict[str, Any], schema_with_id: SchemaWithId) -> tuple[FeatureSchema, np.ndarray]:
    return schema_with_id(details.get("schema", FIRST_SCHEMA)), np.frombuffer(b64decode(details["packed"]), "<f4")


def named_features(details: dict[str, Any], schema_with_id: SchemaWithId) -> dict[str, float]:
    """Every known feature and model input. A refund has none."""
    if "packed" not in details:
        return {}
    schema, values = unpack_features(details, schema_with_id)
    return schema.named(values) | {name: value for name, value in details["inputs"].items() if value is not None}
