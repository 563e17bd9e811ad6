"""A file's rows as payments, held to the same rules as requests."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.contract import rules_of
from fourtell.core import now_micros
from fourtell.offline.tables import cells, zones
from fourtell.offline.tables.table import Table
from fourtell.progress import note
from fourtell.settings import load
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import DAY, HOUR, NOT_A_ZONE, SECOND, PaymentColumns, hours, plain, zone_name
from fourtell_card.features.fraud_reports import LabelChanges
from fourtell_card.features.point_in_time import point_in_time_features
from fourtell_card.files.columns import (
    LABEL_CHANGES,
    LABEL_WORDS,
    MERCHANT_NAME,
    attribute_values,
    other_columns,
    spread_attributes,
)
from fourtell_card.inputs.spec import ATTRIBUTE
from fourtell_card.repository import reused_id
from fourtell_card.settings import CardSettings

# Below the smallest date that could be written as YYYYMMDD.
_MOST_ELAPSED_SECONDS = 1.9e7
IN_DISPUTE_WINDOW = "inside the dispute window (FOURTELL_CARD_DISPUTE_DAYS, which is 0 for labels that are final)"
_FIELDS = ScoreRequest.DESCRIPTOR.fields_by_name


@dataclass(frozen=True)
class PaymentFile:
    """Every array has an entry for each row of the table, the bad ones too."""

    table: Table
    payments: PaymentColumns
    # The fields of a request, as read.
    given: pl.DataFrame
    # The row that first had this row's transaction id: usually its own.
    first: np.ndarray

    @property
    def counted(self) -> np.ndarray:
        """The rows that make up history: not bad, not refunds and not repeats."""
        counts = (self.first == np.arange(len(self.table))) & (self.given["amount"].to_numpy() >= 0)
        counts[list(self.table.problems)] = False
        return np.flatnonzero(counts)

    def true_labels(self) -> np.ndarray:
        """1 for fraud, 0 for good, NaN where the label is empty."""
        return self.table.choices("label", LABEL_WORDS).cast(pl.Float64).to_numpy()

    def inside_dispute_window(self) -> np.ndarray:
        """Whether each payment is so recent that a chargeback may still come."""
        if "time" not in self.table and "date" not in self.table:
            return np.zeros(len(self.table), bool)
        return self.payments.time > now_micros() - round(load(CardSettings).dispute_days * DAY)

    def known_labels(self) -> np.ndarray:
        """As `true_labels`, but a recent payment is good only if a `label_known_time` shows that someone said so."""
        labels = self.true_labels()
        if LABEL_CHANGES in self.table:
            # The store's export has applied the dispute window already.
            return labels
        undisputed = (labels == 0) & self.table.times("label_known_time").is_null().to_numpy()
        return np.where(undisputed & self.inside_dispute_window(), np.nan, labels)

    def settled_labels(self) -> np.ndarray:
        """The labels to train and evaluate on. Recent ones are mostly frauds, and would distort the fraud rate."""
        labels, recent = self.true_labels(), self.inside_dispute_window()
        if left_out := int((recent & ~np.isnan(labels)).sum()):
            note(f"Only history, since they are {IN_DISPUTE_WINDOW}: {left_out:,} labelled payments")
        return np.where(recent, np.nan, labels)

    def label_changes(self, delay_days: float) -> LabelChanges:
        if LABEL_CHANGES in self.table:
            flips = self.table.frame.select(time=LABEL_CHANGES).with_row_index().explode("time").drop_nulls()
            signs = flips.select(1 - 2 * (pl.int_range(pl.len()).over("index") % 2)).to_series()
            return LabelChanges(
                *(column.cast(pl.Int64).to_numpy() for column in (flips["index"], flips["time"], signs))
            )
        rows = np.flatnonzero(self.true_labels() == 1)
        return LabelChanges(rows, self.label_times(delay_days)[rows], np.ones(len(rows), np.int64))

    def label_times(self, delay_days: float) -> np.ndarray:
        """A label is known at its `label_known_time`, or else the delay after its payment."""
        delayed = pl.Series(self.payments.time + round(delay_days * DAY))
        return self.table.times("label_known_time").fill_null(delayed).to_numpy()

    def feature_batch(self, delay_days: float) -> tuple[np.ndarray, FeatureBatch]:
        """The counted rows, and their features."""
        changes, rows = self.label_changes(delay_days), self.counted
        return rows, point_in_time_features(self.payments.take(rows), changes.among(rows))


def _mapped(values: pl.Series, change: Callable[[str], object], dtype: type = object) -> np.ndarray:
    """`change` is called once for each distinct text, and its result shared, which keeps memory small."""
    filled = values.fill_null("")
    distinct = filled.unique()
    return np.array([change(text) for text in distinct], dtype)[filled.cast(pl.Enum(distinct)).to_physical().to_numpy()]


def _times(table: Table) -> tuple[pl.Series, bool]:
    """Each row's time, and whether these show the hour of the day."""
    if "time" not in table and "date" not in table:
        if table.text("card_id").drop_nulls().is_duplicated().any():
            table.require("time")
        return pl.repeat(now_micros(), len(table), dtype=pl.Int64, eager=True), False
    if "time" not in table:
        times = table.times("date")
    elif "date" in table and table.text("time").drop_nulls().str.contains(r"^\d\d?:\d\d").any():
        joined = table.frame.with_columns(time=table.text("date") + " " + table.text("time"))
        times = replace(table, frame=joined).times("time")
    else:
        if "card_id" not in table and not table.frame["time"].dtype.is_temporal():
            elapsed = cells.numbers(table.frame["time"], table.separator)
            if (
                elapsed.null_count() < len(table) / 2
                and elapsed.drop_nulls().is_between(0, _MOST_ELAPSED_SECONDS).all()
            ):
                table.flag(elapsed.is_null(), "time", "is not a number of seconds")
                return (elapsed * SECOND).cast(pl.Int64), False
        times = table.times("time")
    table.flag(times.is_null(), "time", "is empty")
    table.flag(times < 0, "time", "must not be before 1970")
    table.flag(times > now_micros() + HOUR, "time", "must not be more than an hour in the future")
    written = table.text("time" if "time" in table else "date")
    if dates_only := bool((times % DAY == 0).all()) and not written.str.contains(r":|^\d{9,}").any():
        note(f"{table.path} has dates without times, so the hour is unknown and short windows are rough")
    return times, not dates_only


def _written_zones(table: Table) -> pl.Series:
    """The zone or UTC offset that each row's time is written in. Null for UTC, or where it names none."""
    column = "time" if "time" in table else "date"
    if column in table and not table.frame[column].dtype.is_(pl.String):
        zone = getattr(table.frame[column].dtype, "time_zone", None)
        return pl.repeat(None if zone == "UTC" else zone, len(table), dtype=pl.String, eager=True)
    clocks, regions = zones.with_offsets(table.text(column), "")
    offsets = clocks.str.extract(r"(?::\d\d|\.\d+|[mM])([+-]\d\d:\d\d)$")
    return offsets.replace({"+00:00": None, "-00:00": None}).fill_null(regions.replace("", None))


def _given_fields(table: Table) -> pl.DataFrame:
    table.require("amount")
    given = {name: table.identifiers(name) for name in ("transaction_id", "card_id", "merchant", "category")}
    given |= {name: table.numbers(name) for name in ("amount", "latitude", "longitude")}
    given |= {"currency": table.text("currency").str.to_uppercase(), "time_zone": table.text("time_zone")}
    table.flag(given["amount"].is_null(), "amount", "value is required")
    table.flag(
        given["latitude"].is_null() != given["longitude"].is_null(), "latitude", "needs a longitude, and the reverse"
    )
    for name, values in given.items():
        text, number = rules_of(_FIELDS[name]).string, rules_of(_FIELDS[name]).double
        if text.max_len:
            table.flag(values.str.len_chars() > text.max_len, name, f"must be at most {text.max_len} characters")
        elif text.pattern:
            table.flag(~values.str.contains(text.pattern), name, f"does not match the pattern {text.pattern}")
        else:
            table.flag(
                ~values.is_between(number.gte, number.lte), name, f"must be from {number.gte:g} to {number.lte:g}"
            )
    return pl.DataFrame(given)


def _first_rows(table: Table, content: pl.DataFrame, ids: pl.Series) -> np.ndarray:
    """Flags a transaction id that comes again with other content."""
    rows = np.arange(len(table))
    repeated = (ids.is_duplicated() & ids.is_not_null()).arg_true().to_list()
    seen: dict[str, tuple[int, tuple]] = {}
    for row, key, fields in zip(repeated, ids[repeated], content[repeated].iter_rows(), strict=True):
        if row not in table.problems:
            rows[row], first_fields = seen.setdefault(key, (row, fields))
            if fields != first_fields:
                table.problems[row] = reused_id()
    return rows


def read_payments(
    table: Table, currency: str, attributes: Iterable[str] | None, need_cards: bool = False
) -> PaymentFile:
    """Amounts are converted into `currency`. `attributes` are the keys to read; None reads every other column."""
    spread_attributes(table)
    given, (times, has_hours), settings = _given_fields(table), _times(table), load(CardSettings)
    if need_cards:
        table.require("card_id")
        table.flag(given["card_id"].is_null() & (given["amount"] >= 0), "card_id", "value is required")
    given = given.with_columns(pl.col("time_zone").fill_null(_written_zones(table)))
    time_zones = _mapped(given["time_zone"], lambda name: zone_name(name) if name else "")
    table.flag(pl.Series([zone is None for zone in time_zones]), "time_zone", NOT_A_ZONE)
    time = times.fill_null(0).clip(0, now_micros() + HOUR)
    known_time = table.times("known_time").fill_null(time)
    others = other_columns(table)
    names = table.text(MERCHANT_NAME) if MERCHANT_NAME in table else given["merchant"]
    payments = PaymentColumns(
        card=_mapped(given["card_id"], str),
        merchant=_mapped(given["merchant"], plain),
        merchant_name=_mapped(names, plain),
        category=_mapped(given["category"], plain),
        time=time.to_numpy(),
        known_time=known_time.to_numpy(),
        amount=given["amount"].to_numpy()
        * _mapped(given["currency"], lambda code: settings.rate(code, currency), float),
        latitude=given["latitude"].to_numpy(),
        longitude=given["longitude"].to_numpy(),
        hour=hours(time.to_numpy(), time_zones) if has_hours else np.full(len(table), np.nan),
        currency=_mapped(given["currency"], lambda code: code or currency),
        attributes={
            key: attribute_values(table, others[key])
            for key in (others if attributes is None else attributes)
            if key in others
        },
    )
    given = given.with_columns(time=time, known_time=known_time)
    content = given.drop("known_time").with_columns(
        pl.col("merchant", "category").str.to_lowercase(),
        table.text("time_zone"),
        table.text("label"),
        *(table.frame[others[key]].alias(ATTRIBUTE + key) for key in payments.attributes),
    )
    return PaymentFile(table, payments, given, _first_rows(table, content, given["transaction_id"]))
