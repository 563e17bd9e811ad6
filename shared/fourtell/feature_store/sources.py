"""What a signal tells the feature store about its events."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fourtell.conditions.expression import Vocabulary
from fourtell.conditions.values import ATTRIBUTE
from fourtell.feature_store.events import Event, EventBatch, key_of
from fourtell.feature_store.features import Feature


@dataclass(frozen=True)
class Source:
    # The signal's name.
    name: str
    # Its own features. Those that users declare come on top.
    features: Sequence[Feature]
    # The fields that declared features may read, beside any `attributes.NAME`.
    number_fields: Sequence[str] = ()
    text_fields: Sequence[str] = ()
    flags: Sequence[str] = ()
    # The kinds of entity whose events take turns, so that each sees the ones before it on any replica.
    # The events of any other kind never wait, and are seen elsewhere once they are committed.
    serialised: Collection[str] = ()
    # What the values of `converted_field` are in. Records that were written in another unit are converted when read.
    unit: str = ""
    converted_field: str = ""
    # Features that the signal computes from the stored ones, by name: the entity that each describes, or "".
    derived: Mapping[str, str] = field(default_factory=dict)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.number_fields, self.text_fields)

    def column(self, events: Sequence[Event], name: str) -> np.ndarray:
        """One field of some events. Override it for a field that is derived from the stored ones."""
        if name.startswith(ATTRIBUTE):
            key, empty = name.removeprefix(ATTRIBUTE), dict[str, Any]()
            return np.array([event.fields.get("attributes", empty).get(key) for event in events], object)
        return np.array([event.fields.get(name) for event in events], float if name in self.number_fields else object)

    def entity_key(self, namespace: str, kind: str, written: str) -> int:
        """The key of an entity that a user names. Override it for ids that are secret, or have several spellings."""
        return key_of(self.name, namespace, kind, written.strip().casefold())

    def derive(self, events: EventBatch, stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The values of the `derived` features."""
        return {}

    def readers(self) -> dict[str, str]:
        """By name, what reads each declared feature now and would break without it, such as a model."""
        return {}
