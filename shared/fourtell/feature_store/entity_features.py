"""Reads named entities' features as of given times, for one call or for a training table."""

from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from fourtell.errors import InvalidInput
from fourtell.feature_store.events import EventBatch
from fourtell.feature_store.store import FeatureStore


def feature_entities(connection: sa.Connection, store: FeatureStore) -> dict[str, str]:
    """By name, the kind of entity that each feature describes. Those that need a whole event are left out."""
    features = store.reading(connection).catalogue.features
    alone = {
        name: view.entity
        for family in features.families
        for view, names in zip(family.views, family.names, strict=True)
        for name in names
        if not view.paired_with and not name.startswith("_")
    }
    return alone | {name: kind for name, kind in store.source.derived.items() if kind}


def entity_features(
    connection: sa.Connection,
    store: FeatureStore,
    namespace: str,
    entities: Mapping[str, Sequence[str | None]],
    time: np.ndarray,
    known_time: np.ndarray,
) -> dict[str, np.ndarray]:
    """A column for each feature of the given kinds, from what was known at each `known_time`. NaN is unknown."""
    keys = {
        kind: np.array([store.source.entity_key(namespace, kind, each) if each else 0 for each in ids], np.int64)
        for kind, ids in entities.items()
    }
    batch = EventBatch(time, known_time, keys)
    values = store.reading(connection).features(batch, known_time + 1)
    values |= store.source.derive(batch, values)
    return {
        name: np.where(keys[kind] != 0, values.get(name, np.nan), np.nan)
        for name, kind in feature_entities(connection, store).items()
        if kind in keys
    }


def one_entity(
    connection: sa.Connection, store: FeatureStore, namespace: str, kind: str, written: str, time: int, known_time: int
) -> dict[str, float]:
    """The features that have a value."""
    if kind not in (kinds := set(feature_entities(connection, store).values())):
        raise InvalidInput(f"has no features; those that have are {', '.join(sorted(kinds))}", field="entity")
    found = entity_features(connection, store, namespace, {kind: [written]}, np.array([time]), np.array([known_time]))
    # Through text, so that a float32 keeps its shortest decimals.
    return {name: float(str(values[0])) for name, values in found.items() if not np.isnan(values[0])}
