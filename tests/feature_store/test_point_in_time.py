"""Random events, late and tied ones among them, through memory and through the store, against a plain loop."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from fourtell.feature_store import tree, units
from fourtell.feature_store.computing import FeatureSet
from fourtell.feature_store.events import Event, key_of
from fourtell.feature_store.features import DAY, FOREVER, HOUR, MOST_DISTINCT, SECOND, Aggregate, Feature
from fourtell.feature_store.memory import point_in_time
from fourtell.feature_store.pages import Pages
from fourtell.feature_store.sources import Source
from fourtell.feature_store.store import FeatureStore
from tests.support.store import row_counts

START = 20_000 * DAY
WINDOWS = (HOUR, 3 * DAY, FOREVER)
FEATURES = [
    Feature(
        f"{kind} {aggregate} {of} {window} {flag} {where}", kind, aggregate, of, window, where, flag, size, youngest
    )
    for kind in ("user", "shop")
    for aggregate, of, windows, where, flag, size, youngest in [
        (Aggregate.COUNT, "", WINDOWS, "", "", 0, 0),
        (Aggregate.SUM, "value", WINDOWS, "", "", 0, 0),
        (Aggregate.MEAN, "value", WINDOWS, "", "", 0, 0),
        (Aggregate.DISTINCT, "item", WINDOWS, "", "", 0, 0),
        (Aggregate.DISTINCT_OTHERS, "item", WINDOWS, "", "", 0, 0),
        (Aggregate.LAST_SEEN, "", WINDOWS, "", "", 0, 0),
        (Aggregate.FIRST_SEEN, "", [FOREVER], "", "", 0, 0),
        (Aggregate.FIRST_SEEN, "item", [FOREVER], "", "", 0, 0),
        (Aggregate.RECENT, "value", [FOREVER], "", "", 3, 0),
        (Aggregate.COUNT, "", WINDOWS, "value > 5", "", 0, 0),
        (Aggregate.SUM, "value", WINDOWS, "", "bad", 0, 0),
        (Aggregate.DAILY, "", [FOREVER], "", "", 10, 2),
        (Aggregate.DAILY, "", [FOREVER], "", "bad", 10, 0),
    ]
    for window in windows
]
SOURCE = Source("test", FEATURES, number_fields=["value"], flags=["bad"], serialised=["user"])


def random_events(rng, count, late_share):
    """Each time ties with an earlier one, or lies on or beside a window's edge from it."""
    gaps = [0, 0, 1, SECOND, 60 * SECOND, HOUR - 1, HOUR, HOUR + 1] * 4 + [DAY, 3 * DAY - 1, 3 * DAY]
    events, latest = [], START
    for number in range(count):
        latest += rng.choice(gaps) if number % 150 < 70 else rng.choice([0, 1, SECOND])
        time = rng.choice(events).time - rng.choice(gaps) if events and rng.random() < late_share else latest
        ids = {
            "user": rng.choice("aaab-"),
            "shop": rng.choice("xxxxy"),
            "item": str(rng.randrange(rng.choice([3, 400]))),
        }
        entities = {kind: key_of(kind, name) for kind, name in ids.items() if name not in ("-", "0")}
        fields = {"value": rng.randrange(1000) / 100} if rng.random() < 0.9 else {}
        flags = {"bad": sorted(10 * rng.randrange(number, count + 9) + 5 for _ in range(rng.choice([0, 0, 1, 2])))}
        events.append(Event(key_of(str(number)), "default", time, 10 * number, entities, fields, flags))
    return events


def expected(feature, events, asking, cutoff):
    if feature.entity not in asking.entities:
        return [math.nan] * feature.size if feature.size else math.nan
    own = asking.entities.get("item")
    seen = [
        event
        for event in events
        if event.entities.get(feature.entity) == asking.entities[feature.entity] and event.known_time < cutoff
        if not feature.flag or sum(time < cutoff for time in event.flags["bad"]) % 2
        if not feature.where or event.fields.get("value", 0) > 5
    ]
    if feature.aggregate is Aggregate.DAILY:
        ages = [asking.time // DAY - event.time // DAY for event in seen]
        return [ages.count(age) * (age >= feature.youngest_day) for age in range(feature.size)]
    seen = sorted((each for each in seen if 0 <= asking.time - each.time < feature.window), key=lambda each: each.time)
    values = [event.fields["value"] for event in seen if "value" in event.fields]
    items = {event.entities["item"] for event in seen if "item" in event.entities}
    if feature.of == "item" and feature.aggregate is Aggregate.FIRST_SEEN:
        seen = [event for event in seen if own and event.entities.get("item") == own]
    return {
        Aggregate.COUNT: len(seen),
        Aggregate.SUM: sum(values),
        Aggregate.MEAN: sum(values) / len(values) if values else math.nan,
        Aggregate.DISTINCT: min(len(items), MOST_DISTINCT),
        Aggregate.DISTINCT_OTHERS: min(len(items - {own}), MOST_DISTINCT),
        Aggregate.FIRST_SEEN: (asking.time - seen[0].time) / SECOND if seen else math.nan,
        Aggregate.LAST_SEEN: (asking.time - seen[-1].time) / SECOND if seen else math.nan,
        Aggregate.RECENT: ([each.fields.get("value", math.nan) for each in seen[::-1]] + [math.nan] * 3)[:3],
    }[feature.aggregate]


def assert_right(found, row, events, asking, cutoff):
    for feature in FEATURES:
        right = expected(feature, events, asking, cutoff)
        value = found[feature.name][row] if feature.name in found else np.full(np.shape(right), np.nan)
        assert np.allclose(value, right, rtol=0, atol=1e-6, equal_nan=True), (feature.name, value, right)


def live_features(store, database, batch):
    with database.writing() as connection:
        session = store.writing(connection)
        session.lock([event.entities for event in batch])
        added = session.add(batch)
        found = session.features(added, added.known_time)
        session.write()
    return found


@pytest.fixture
def deep_trees(monkeypatch):
    """So that a few hundred events reach the depth of millions."""
    for name, value in {"MOST_RECORDS": 6, "RECORDS_KEPT": 2, "MOST_CHILDREN": 4, "CHILDREN_JOINED": 3}.items():
        monkeypatch.setattr(tree, f"_{name}", value)
    monkeypatch.setattr(tree, "_DAYS_KEPT", 3)


@pytest.mark.parametrize("late_share", [0, 0.05, 0.6])
def test_the_store_and_memory_give_what_a_plain_loop_does(database, deep_trees, late_share):
    rng, store = random.Random(int(100 * late_share)), FeatureStore(SOURCE)
    events, live, done = random_events(rng, 330, late_share), [], 0
    while batch := events[done : done + rng.choice([1, 3, 20, 60])]:
        live.append((slice(done, done + len(batch)), live_features(store, database, batch)))
        done += len(batch)

    with database.reading() as connection:
        ((_, in_memory),) = point_in_time(FeatureSet(SOURCE), store.reading(connection).batch(events))
        for rows, found in live:
            for name, values in found.items():
                np.testing.assert_array_equal(values, in_memory[name][rows], name)
        for row in rng.sample(range(len(events)), 25):
            assert_right(in_memory, row, events, events[row], events[row].known_time)
        assert max(in_memory[f"shop distinct item {FOREVER}  "]) == MOST_DISTINCT

        # As of any time and any known time: all at once, and alone without the event itself.
        asking = [
            Event(0, "", each.time + rng.choice([0, HOUR]), rng.randrange(3500), each.entities, {})
            for each in rng.sample(events, 12)
        ]
        together = store.features_as_of(connection, asking)
        for row, (each, left_out) in enumerate(zip(asking, rng.sample(events, 12), strict=True)):
            assert_right(together, row, events, each, each.known_time + 1)
            alone, others = store.features_as_of(connection, [each], left_out), [e for e in events if e is not left_out]
            assert_right(alone, 0, others, each, each.known_time + 1)


class PricedSource(Source):
    def column(self, events, name):
        return super().column(events, name) * {"whole": 1, "half": 2}[self.unit]


def test_a_long_stream_changes_its_unit_over_several_batches_and_is_never_wrong(database, deep_trees, monkeypatch):
    monkeypatch.setattr(units, "_CONVERTED_WHOLE", 70)
    monkeypatch.setattr(units, "_CONVERTED_IN_A_BATCH", 60)
    features = [feature for feature in FEATURES if not feature.where]
    whole = PricedSource("test", features, ["value"], [], ["bad"], ["user"], "whole", "value")
    stores = {"whole": FeatureStore(whole), "half": FeatureStore(replace(whole, unit="half"))}
    events, unknown = random_events(random.Random(2), 300, 0.1), []
    live_features(stores["whole"], database, events[:200])
    with database.reading() as connection:
        right = {
            unit: next(point_in_time(FeatureSet(whole), store.reading(connection).batch(events)))[1]
            for unit, store in stores.items()
        }
    # The earlier model answers once more in between, as it may during a promotion.
    for start in range(200, 300, 5):
        unit, rows = "whole" if start == 210 else "half", slice(start, start + 5)
        found, missing = live_features(stores[unit], database, events[rows]), set()
        for name, values in found.items():
            differs = ~np.isclose(values, right[unit][name][rows], equal_nan=True)
            assert np.isnan(values[differs]).all(), name
            missing |= {name.split()[2]} if differs.any() else set()
        unknown.append(missing)
        with database.reading() as connection:
            last = replace(events[start + 4], known_time=events[start + 4].known_time - 1)
            for name, values in stores[unit].features_as_of(connection, [last]).items():
                np.testing.assert_array_equal(values[0], right[unit][name][start + 4], name)
    assert (unknown[0], unknown[-3:]) == ({"value"}, [set()] * 3)


def test_erased_events_leave_every_other_stream(database, database_url, deep_trees):
    rng, store = random.Random(1), FeatureStore(SOURCE)
    events = random_events(rng, 300, 0.1)
    for start in range(0, 300, 30):
        with database.writing() as connection:
            store.add(connection, events[start : start + 30])
    for kind, name in (("user", "b"), ("item", "1")):
        kept = [event for event in events if event.entities.get(kind) != key_of(kind, name)]
        assert store.erase(database, kind, key_of(kind, name)) == len(events) - len(kept) > 0
        events = kept
    asking = [Event(0, "", each.time, 10**6, each.entities, {}) for each in rng.sample(events, 15)]
    with database.reading() as connection:
        found = store.features_as_of(connection, asking)
    for row, each in enumerate(asking):
        assert_right(found, row, events, each, 10**6)

    for name in "xy":
        store.erase(database, "shop", key_of("shop", name))
    assert {
        count
        for table, count in row_counts(database_url).items()
        if table.endswith(("_events", "_pages", "_pending")) and table.startswith("feature")
    } == {0}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_pages_that_a_read_opens_hardly_grow_with_history(database, monkeypatch):
    store, opened, children = FeatureStore(SOURCE), [], Pages.children
    monkeypatch.setattr(Pages, "children", lambda pages, each: opened.append(len(each)) or children(pages, each))
    rng, counts = random.Random(0), []
    for first, last in ((0, 4000), (4000, 40_000)):
        for start in range(first, last, 2000):
            times = {
                n: START + 60 * SECOND * (n - (n % 50 == 0) * rng.randrange(n + 1)) for n in range(start, start + 2000)
            }
            events = [
                Event(n + 1, "", time, n, {"user": 1, "item": 1 + n % 3}, {"value": 1}) for n, time in times.items()
            ]
            with database.writing() as connection:
                store.add(connection, events)
        opened.clear()
        with database.reading() as connection:
            for time in (START + 60 * SECOND * last, START + 50 * SECOND * last):
                store.features_as_of(connection, [Event(0, "", time, last, {"user": 1}, {})])
        counts.append(sum(opened))
    assert 0 < counts[1] < 3 * counts[0]
