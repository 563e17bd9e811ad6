"""Features for payments that are all in memory: a file, or the store's export."""

from collections.abc import Mapping, Sequence

import numpy as np

from fourtell.feature_store.computing import FeatureSet
from fourtell.feature_store.declarations import Declaration
from fourtell.feature_store.events import EventBatch, FlagChanges
from fourtell.feature_store.memory import point_in_time
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.definitions import compute_features
from fourtell_card.features.source import CardSource


def feature_set(declared: Sequence[Declaration]) -> FeatureSet:
    return FeatureSet(CardSource(), [declaration.feature for declaration in declared])


def point_in_time_features(
    payments: PaymentColumns, flags: Mapping[str, FlagChanges], declared: Sequence[Declaration] = ()
) -> FeatureBatch:
    """What each payment would have seen, had they been sent one by one as they became known."""
    features, names = feature_set(declared), tuple(declaration.name for declaration in declared)
    fields = {name: payments.values(name) for name in features.fields}
    events = EventBatch(payments.time, payments.known_time, payments.entities, fields, flags)
    schema = compute_features(payments.take(slice(0)), {}, names).schema
    values = np.empty((len(payments), len(schema.names)), np.float32)
    for rows, stored in point_in_time(features, events):
        values[rows] = compute_features(payments.take(rows), stored, names).values
    return FeatureBatch(payments, schema, values)
