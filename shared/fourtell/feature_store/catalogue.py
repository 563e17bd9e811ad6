"""A source's features and views, at one version of the declared features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fourtell.feature_store.computing import FeatureSet
from fourtell.feature_store.sources import Source
from fourtell.feature_store.views import RecordLayout, View


@dataclass(frozen=True)
class Catalogue:
    source: Source
    version: int
    # Those that can be read.
    features: FeatureSet
    # The views to write, which include any that are still being filled.
    views: Sequence[View]

    @cached_property
    def _listing_views(self) -> dict[str, View]:
        return {view.entity: view for view in reversed(self.views) if view.lists_every_event}

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset().union(*(view.fields for view in self.views))

    @cached_property
    def declared_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features.declared)

    def index_view(self, kind: str) -> View:
        return View(self.source.name, kind, RecordLayout(), is_index=True)

    def main_view(self, kind: str) -> View:
        """The view that lists each counted event of an entity. Its root is the entity's lock."""
        return self._listing_views.get(kind) or self.index_view(kind)
