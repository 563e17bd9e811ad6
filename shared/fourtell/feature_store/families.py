"""Groups features into the views that serve them, and views into the families that are computed together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fourtell.feature_store.features import Aggregate, Feature
from fourtell.feature_store.sources import Source
from fourtell.feature_store.views import RecordLayout, View

_TOTALLED = (Aggregate.COUNT, Aggregate.SUM, Aggregate.MEAN)
_DISTINCT = (Aggregate.DISTINCT, Aggregate.DISTINCT_OTHERS)


@dataclass(frozen=True, eq=False)
class Family:
    """Views that differ only in their entity. They are computed together, which saves most of the fixed cost."""

    views: tuple[View, ...]
    # What each view gives, without names and entities.
    shapes: tuple[Feature, ...]
    # [view][shape]
    names: tuple[tuple[str, ...], ...]

    @property
    def layout(self) -> RecordLayout:
        return self.views[0].layout

    def _windows(self, aggregates: Sequence[Aggregate]) -> np.ndarray:
        return np.unique([shape.window for shape in self.shapes if shape.aggregate in aggregates]).astype(np.int64)

    @cached_property
    def total_windows(self) -> np.ndarray:
        return self._windows(_TOTALLED)

    @cached_property
    def total_edges(self) -> np.ndarray:
        return np.append(0, self.total_windows)

    @cached_property
    def distinct_windows(self) -> np.ndarray:
        return self._windows(_DISTINCT)

    @cached_property
    def window_places(self) -> list[int]:
        """For each shape, its window's place among those of its kind of aggregate."""
        windows = [self.distinct_windows if each.aggregate in _DISTINCT else self.total_windows for each in self.shapes]
        return [int(among.searchsorted(shape.window)) for among, shape in zip(windows, self.shapes, strict=True)]


def _view_of(source: Source, features: Sequence[Feature]) -> View:
    """The view that serves `features`, which have the same entity, filter and flag."""

    def read_by(*aggregates: Aggregate) -> list[str]:
        return sorted({feature.of for feature in features if feature.aggregate in aggregates} - {""})

    aggregates, first = {feature.aggregate for feature in features}, features[0]
    # A record has room for one summed field and one tag.
    (summed,), (distinct,) = read_by(*_TOTALLED) or [""], read_by(*_DISTINCT) or [""]
    recent = [feature.size for feature in features if feature.aggregate is Aggregate.RECENT]
    layout = RecordLayout(
        summed,
        distinct,
        recent=max([*recent, int(Aggregate.LAST_SEEN in aggregates)]),
        recent_fields=tuple(read_by(Aggregate.RECENT)),
        signed=bool(first.flag),
        daily=Aggregate.DAILY in aggregates,
        first_only=Aggregate.FIRST_SEEN in aggregates,
    )
    paired_with = first.of if layout.first_only else ""
    return View(source.name, first.entity, layout, paired_with, first.where, first.flag, vocabulary=source.vocabulary)


def _views(source: Source, declared: Sequence[Feature]) -> Iterator[tuple[View, list[Feature]]]:
    """A declared feature shares a view only with those that need just the same, so adding one refills no other."""
    together = defaultdict(list)
    for feature in source.features:
        alone = (feature.aggregate, feature.of) if feature.aggregate in (Aggregate.FIRST_SEEN, Aggregate.DAILY) else ()
        together[feature.entity, feature.where, feature.flag, alone].append(feature)
    yield from ((_view_of(source, features), features) for features in together.values())
    by_view = defaultdict(list)
    for feature in declared:
        by_view[replace(_view_of(source, [feature]), since=-1)].append(feature)
    yield from by_view.items()


def declared_view_id(source: Source, feature: Feature) -> int:
    """Equal for declared features that share a view, whichever version brought it in."""
    return _view_of(source, [feature]).id


def families_of(source: Source, declared: Sequence[Feature], since: Mapping[str, int]) -> list[Family]:
    alike = defaultdict(list)
    for view, features in _views(source, declared):
        view = replace(view, since=since.get(features[0].name, view.since))
        shapes = tuple(replace(each, name="", entity="", of="" if view.paired_with else each.of) for each in features)
        alike[view.layout, shapes].append((view, tuple(feature.name for feature in features)))
    return [
        Family(tuple(view for view, _ in members), shapes, tuple(names for _, names in members))
        for (_, shapes), members in alike.items()
    ]
