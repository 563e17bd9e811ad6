"""A file's rows as payments, held to the same rules as requests."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from fourtell.card.v1.card_pb2 import OUTCOME_DECLINED, ScoreRequest
from fourtell.conditions.values import ATTRIBUTE, plain
from fourtell.contract import rules_of
from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.feature_store.declarations import Declaration
from fourtell.feature_store.events import FlagChanges
from fourtell.feature_store.features import DAY, HOUR
from fourtell.offline.tables.money import read_amounts
from fourtell.offline.tables.table import Table
from fourtell.progress import note
from fourtell.settings import load
from fourtell_card.entities import LINKING_FIELDS, OWN_ENTITY, RESERVED_KINDS, entity_key, kind_of
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import PaymentColumns, hours
from fourtell_card.features.point_in_time import point_in_time_features
from fourtell_card.features.stored import DECLINED, FRAUD
from fourtell_card.files.attributes import attribute_columns, attribute_values, other_columns, spread_objects
from fourtell_card.files.columns import FLAG_CHANGES, LABEL_WORDS, LABELS_AS_OF, MERCHANT_NAME, OUTCOME_WORDS, RATES
from fourtell_card.files.rates import rates_for
from fourtell_card.files.times import PaymentTimes, arrival_times, read_times
from fourtell_card.hashing import FILE_HASHER, HASHED, Hasher
from fourtell_card.repeats import reused_id
from fourtell_card.settings import CardSettings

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
        as_of = self.table.frame.get_column(LABELS_AS_OF, default=pl.Series([None], dtype=pl.Int64))
        return self.payments.time > as_of.fill_null(now_micros()).to_numpy() - round(
            load(CardSettings).dispute_days * DAY
        )

    def known_labels(self) -> np.ndarray:
        """As `true_labels`, but a recent payment is good only if a `label_known_time` shows that someone said so."""
        labels = self.true_labels()
        undisputed = (labels == 0) & self.table.times("label_known_time").is_null().to_numpy()
        return np.where(undisputed & self.inside_dispute_window(), np.nan, labels)

    def settled_labels(self) -> np.ndarray:
        """The labels to train and evaluate on. Recent ones are mostly frauds, and would distort the fraud rate."""
        labels, recent = self.true_labels(), self.inside_dispute_window()
        if left_out := int((recent & ~np.isnan(labels)).sum()):
            note(f"Only history, since they are {IN_DISPUTE_WINDOW}: {left_out:,} labelled payments")
        return np.where(recent, np.nan, labels)

    def outcomes(self) -> np.ndarray:
        """Each row's Outcome, or 0."""
        return self.table.choices("payment_outcome", OUTCOME_WORDS).fill_null(0).to_numpy()

    def flags(self, delay_days: float) -> dict[str, FlagChanges]:
        """When each payment came to be known as fraud, or as declined by its issuer."""
        if FLAG_CHANGES + FRAUD in self.table:
            times = {flag: self.table.frame[FLAG_CHANGES + flag].to_list() for flag in (FRAUD, DECLINED)}
            return {flag: FlagChanges.from_times([each or () for each in rows]) for flag, rows in times.items()}
        raised = {
            FRAUD: (np.flatnonzero(self.true_labels() == 1), self.label_times(delay_days)),
            DECLINED: (np.flatnonzero(self.outcomes() == OUTCOME_DECLINED), self.payments.known_time),
        }
        return {flag: FlagChanges(rows, known[rows], np.ones_like(rows)) for flag, (rows, known) in raised.items()}

    def label_times(self, delay_days: float) -> np.ndarray:
        """A label is known at its `label_known_time`, or else the delay after its payment."""
        delayed = pl.Series(self.payments.time + round(delay_days * DAY))
        given = self.table.times("label_known_time")
        if len(given) > 1 and not given.has_nulls() and (given == pl.Series(self.payments.time)).all():
            self.table.notes.say(
                f"The labels' times only repeat the payments', so each is known {delay_days:g} days later"
            )
            return delayed.to_numpy()
        return given.fill_null(delayed).to_numpy()

    def feature_batch(self, delay_days: float, declared: Sequence[Declaration] = ()) -> tuple[np.ndarray, FeatureBatch]:
        """The counted rows, and their features."""
        flags, rows = self.flags(delay_days), self.counted
        return rows, point_in_time_features(self.payments.take(rows), flags_among(flags, rows), declared)


def flags_among(flags: Mapping[str, FlagChanges], rows: np.ndarray) -> dict[str, FlagChanges]:
    return {flag: changes.among(rows) for flag, changes in flags.items()}


def _mapped(values: pl.Series, change: Callable[[str], object], dtype: type = object) -> np.ndarray:
    """`change` is called once for each distinct text, and its result shared, which keeps memory small."""
    filled = values.fill_null("")
    distinct = filled.unique()
    return np.array([change(text) for text in distinct], dtype)[filled.cast(pl.Enum(distinct)).to_physical().to_numpy()]


def _given_fields(table: Table, currency: str, times: PaymentTimes) -> pl.DataFrame:
    amounts, currencies = read_amounts(table, currency)
    given = {name: table.identifiers(name) for name in ("transaction_id", "card_id", "merchant", "category")}
    given |= {name: table.identifiers(name) for name in LINKING_FIELDS if name in table}
    given |= {"amount": amounts, "latitude": table.numbers("latitude"), "longitude": table.numbers("longitude")}
    given |= {"currency": currencies, "time_zone": times.zones}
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
    for name in (name for name in table.frame.columns if name.startswith(OWN_ENTITY)):
        pattern = rules_of(_FIELDS["entities"]).map.keys.string.pattern
        if (kind := name.removeprefix(OWN_ENTITY)) in RESERVED_KINDS or not re.fullmatch(pattern, kind):
            raise InvalidInput(f"{table.path}: `{kind}` cannot be the name of one of your kinds of entity")
        given[name] = table.identifiers(name)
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


def _entities(given: pl.DataFrame, hasher: Hasher) -> dict[str, np.ndarray]:
    keys = {
        kind: _mapped(given[field], partial(entity_key, hasher, kind), np.int64)
        for field in given.columns
        if (kind := kind_of(field))
    }
    return {kind: column for kind, column in keys.items() if column.any()}


def _amounts(table: Table, given: pl.DataFrame, time: pl.Series, currency: str) -> np.ndarray:
    """At the rate of each payment's day. The store's export has the rate that a payment was converted at."""
    known = rates_for(table)
    asked = pl.DataFrame({"code": given["currency"].fill_null(""), "day": time // DAY})
    distinct = asked.unique()
    found = pl.Series("rate", [known.rate(code, currency, day * DAY) for code, day in distinct.iter_rows()], pl.Float64)
    rates = asked.join(distinct.with_columns(found), ["code", "day"], "left", maintain_order="left")["rate"]
    if RATES in table:
        rates = table.frame[RATES].str.json_path_match(f"$.{currency}").cast(pl.Float64).fill_null(rates)
    return given["amount"].to_numpy() * rates.to_numpy()


def read_payments(
    table: Table, currency: str, wanted: Collection[str] | None, need_cards: bool = False, hasher: Hasher = FILE_HASHER
) -> PaymentFile:
    """Amounts are converted into `currency`.

    `wanted` names the attributes and ids that something reads, as rules do. None reads every other column.
    """
    keys = None if wanted is None else {name.removeprefix(ATTRIBUTE) for name in wanted if name.startswith(ATTRIBUTE)}
    spread_objects(table, keys)
    table.require("amount")
    times = read_times(table)
    given = _given_fields(table, currency, times)
    table.say_unused([header for key, header in other_columns(table).items() if keys is not None and key not in keys])
    if need_cards:
        table.require("card_id")
        table.flag(given["card_id"].is_null() & (given["amount"] >= 0), "card_id", "value is required")
    time = times.micros.fill_null(0).clip(0, now_micros() + HOUR)
    known_time = table.times("known_time").fill_null(time if "known_time" in table else arrival_times(table, time))
    time_zones = _mapped(given["time_zone"], str)
    others = attribute_columns(table)
    keys = set(other_columns(table)) if keys is None else keys
    names = table.text(MERCHANT_NAME) if MERCHANT_NAME in table else given["merchant"]
    payments = PaymentColumns(
        merchant_name=_mapped(names, plain),
        category=_mapped(given["category"], plain),
        time=time.to_numpy(),
        known_time=known_time.to_numpy(),
        amount=_amounts(table, given, time, currency),
        latitude=given["latitude"].to_numpy(),
        longitude=given["longitude"].to_numpy(),
        hour=hours(time.to_numpy(), time_zones) if times.has_hours else np.full(len(table), np.nan),
        currency=_mapped(given["currency"], lambda code: code or currency),
        entities=_entities(given, hasher),
        ids={
            # The store's export has only hashes, which no rule should take for the id itself.
            field: _mapped(given[field], lambda text: None if text.startswith(HASHED) else text or None)
            for field in wanted or ()
            if field in given.columns and kind_of(field) not in (None, "card", "merchant")
        },
        attributes={key: attribute_values(table, column) for key, column in others.items() if key in keys},
    )
    given = given.with_columns(time=time, known_time=known_time)
    content = given.drop("known_time").with_columns(
        pl.col("merchant", "category").str.to_lowercase(),
        table.text("time_zone"),
        table.text("label"),
        *(table.frame[others[key]].alias(ATTRIBUTE + key) for key in payments.attributes),
    )
    return PaymentFile(table, payments, given, _first_rows(table, content, given["transaction_id"]))
