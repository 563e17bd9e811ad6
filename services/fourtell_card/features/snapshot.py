"""What a model was shown, as it is kept in a decision's details."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from fourtell_card.features.definitions import COLUMNS, FeatureBatch, known_values, shortest
from fourtell_card.features.history import RECENT


def pack_features(feature_batch: FeatureBatch, names: Sequence[str], inputs: np.ndarray) -> list[dict[str, Any]]:
    """Features go as float32 bytes, in a fifth of the space that their names and digits would take."""
    own = {name: column for column, name in enumerate(names) if name not in COLUMNS}
    earlier = feature_batch.earlier.reshape(len(feature_batch), 2 * RECENT)
    numbers = np.concatenate([feature_batch.values, earlier], axis=1).astype("<f4", order="C")
    return [
        {"packed": b64encode(row).decode(), "amount": amount, "inputs": dict(zip(own, values, strict=True))}
        for row, amount, values in zip(
            numbers, feature_batch.payments.amount.tolist(), shortest(inputs[:, list(own.values())]), strict=True
        )
    ]


def unpack_features(details: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The features, and the earlier payments' categories and hours. Older decisions hold both spelled out."""
    if "packed" not in details:
        return np.array([details["features"].get(name) for name in COLUMNS], np.float32), np.array(
            details["earlier"], np.float32
        )
    numbers = np.frombuffer(b64decode(details["packed"]), "<f4")
    return numbers[: len(COLUMNS)], numbers[len(COLUMNS) :].reshape(-1, 2)


def named_features(details: dict[str, Any]) -> dict[str, float]:
    """Every known feature and model input. A refund has none."""
    if "inputs" not in details:
        return {}
    inputs = {name: value for name, value in details["inputs"].items() if value is not None}
    return known_values(COLUMNS, unpack_features(details)[0]) | inputs
