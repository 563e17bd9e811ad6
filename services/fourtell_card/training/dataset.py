"""Labelled files, read through the serving features and split by time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import BaseModel, BeforeValidator, Field, FilePath

from fourtell.conditions.values import ATTRIBUTE, attribute_key
from fourtell.errors import InvalidInput
from fourtell.feature_store.declarations import check_declarations, read_declarations
from fourtell.feature_store.events import FlagChanges
from fourtell.feature_store.features import DAY, SECOND
from fourtell.inference.bundle import DataSource
from fourtell.offline.tables import cells
from fourtell.offline.tables.money import named_currencies
from fourtell.offline.tables.table import Table
from fourtell.progress import note
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.point_in_time import feature_set
from fourtell_card.features.source import CardSource
from fourtell_card.files.attributes import other_columns, spread_objects
from fourtell_card.files.layouts import AS_REQUESTS
from fourtell_card.files.reading import IN_DISPUTE_WINDOW, PaymentFile, flags_among, read_payments
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.redaction import holds_card_number
from fourtell_card.settings import LABEL_DELAY_DAYS, Currency
from fourtell_card.training.periods import choose_periods, fingerprints, in_period
from fourtell_card.training.screening import Screened, screen

_MOST_WORDS, _LEAST_ROWS_FOR_A_WORD = 250, 20


def _moment(written: str) -> int:
    found = cells.times(pl.Series([written]))[0]
    return round(float(written) * SECOND) if found is None else found


Moment = Annotated[int, BeforeValidator(_moment)]


class DataOptions(BaseModel, extra="forbid"):
    # The model's currency. Omitted, the file's commonest, or else USD.
    currency: Currency | None = None
    # Dates, or seconds where the file's times are seconds. Omitted, the rows are split 70/15/15.
    validation_from: Moment | None = None
    test_from: Moment | None = None
    gap_days: float = Field(default=0, ge=0, le=3650)
    # When a label was known, for a file with no `label_known_time`.
    label_delay_days: float = Field(default=LABEL_DELAY_DAYS, ge=0, le=3650)
    # Columns, with commas between, to use although they look like identifiers or give-aways.
    keep: str = ""
    # A file of declared features, as `fourtell features apply` takes it.
    features: FilePath | None = None
    simulated: bool = False


@dataclass(frozen=True)
class Dataset:
    feature_batch: FeatureBatch
    flags: dict[str, FlagChanges]
    # NaN where a payment has no label, and only counts as history.
    true_labels: np.ndarray
    # Labelled rows of `feature_batch`.
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    attributes: Screened
    # Without its inputs, which are the method's to choose.
    input_spec: InputSpec
    sources: list[DataSource]

    @property
    def feature_names(self) -> list[str]:
        """Those of the entities that its payments have, and the declared ones."""
        return [name for name in self.feature_batch.schema.names if not name.startswith("_")]

    def labels(self, rows: np.ndarray) -> np.ndarray:
        return self.true_labels[rows].astype(np.int64)


def vocabulary(texts: list[str], true_labels: np.ndarray) -> list[str]:
    """The common values, from the safest to the riskiest, so that one split of a tree separates them well."""
    counts, frauds = Counter(texts), Counter(text for text, fraud in zip(texts, true_labels, strict=True) if fraud)
    common = [text for text, count in counts.most_common(_MOST_WORDS) if text and count >= _LEAST_ROWS_FOR_A_WORD]
    # A bundle is stored, and so may not hold a card number.
    common = [text for text in common if not holds_card_number(text)]
    prior = true_labels.mean()
    return sorted(common, key=lambda text: ((frauds[text] + 1) / (counts[text] + 1 / prior), text))


def _joined(tables: Sequence[Table], currency: str) -> Table:
    """Several files are one history. Each is first read alone, so that an error names its own file."""
    if len(tables) == 1:
        return tables[0]
    frames = []
    for table in tables:
        file = read_payments(table, currency, None)
        labels = pl.Series("label", file.true_labels()).fill_nan(None)
        label_times = table.times("label_known_time").cast(pl.Datetime("us", "UTC"))
        table.require("label")
        table.require_clean()
        typed = file.given.with_columns(
            pl.col("time", "known_time").cast(pl.Datetime("us", "UTC")), labels, label_times
        )
        frames.append(table.frame.drop("date", "credit_amount", strict=False).with_columns(typed.get_columns()))
    whole = pl.concat(frames, how="diagonal_relaxed")
    headers = {name: name for table in tables for name in (*table.headers, *typed.columns)}
    return Table(
        tables[0].path,
        whole,
        pl.concat([table.lines for table in tables]),
        tables[0].separator,
        headers,
        layout=AS_REQUESTS,
        attachments=tables[0].attachments,
    )


def _check_labels(file: PaymentFile, true_labels: np.ndarray, parts: dict[str, np.ndarray]) -> None:
    for split in ("train", "validation"):
        for label, name in enumerate(("good", "fraud")):
            if (count := int((true_labels[parts[split]] == label).sum())) < 2:
                raise InvalidInput(
                    f"{file.table.path}: the {split} period has {count} payments labelled {name}. More labelled "
                    "payments are needed, or other periods (--set validation_from=DATE --set test_from=DATE)"
                )


def load_dataset(tables: Sequence[Table], options: DataOptions) -> Dataset:
    table = _joined(tables, options.currency or "USD")
    table.require("label", "amount")
    if "date" not in table:
        table.require("time")
    written = named_currencies(table, options.currency or "USD").drop_nulls()
    currency = options.currency or (written.mode().sort()[0] if len(written) else "USD")
    declared = read_declarations(options.features).features if options.features else []
    check_declarations(CardSource(), declared)
    spread_objects(table)
    trusted = [attribute_key(name) for name in options.keep.split(",")]
    candidates, for_features = [*other_columns(table), *trusted], feature_set(declared).fields
    file = read_payments(table, currency, {ATTRIBUTE + key for key in candidates} | for_features)
    all_labels, splits, flags = file.settled_labels(), np.array(table.splits()), file.flags(options.label_delay_days)
    table.require_clean()

    rows = file.counted
    true_labels, times = all_labels[rows], file.payments.time[rows]
    if unpriced := int(np.isnan(file.payments.amount[rows]).sum()):
        note(f"Only history, since no exchange rate (--rates) converts them to {currency}: {unpriced:,} payments")
        true_labels[np.isnan(file.payments.amount[rows])] = np.nan
    labelled = ~np.isnan(true_labels)
    if not labelled.any():
        raise InvalidInput(f"{table.path} has no labelled payment in {currency}, other than any {IN_DISPUTE_WINDOW}")
    periods = choose_periods(
        times[labelled],
        splits[rows][labelled],
        options.validation_from,
        options.test_from,
        round(options.gap_days * DAY),
    )
    parts = {split: np.flatnonzero(labelled & in_period(periods, times, split)) for split in cells.SPLITS}
    _check_labels(file, true_labels, parts)
    attributes = screen(file, candidates, rows[parts["train"]], true_labels[parts["train"]], trusted)
    for key in file.payments.attributes.keys() - {*attributes.numbers, *attributes.texts}:
        if ATTRIBUTE + key not in for_features:
            del file.payments.attributes[key]

    note("Attributes: " + (", ".join(attributes.numbers + attributes.texts) or "none"))
    note("Left out: " + (", ".join(f"{name} ({reason})" for name, reason in attributes.left_out.items()) or "none"))
    note(
        f"Currency: {currency}"
        + ("" if options.currency or len(written) else " (assumed; --set currency=CODE changes it)")
    )
    note(
        "Split by time: "
        + ", ".join(f"{split} {len(part):,} ({true_labels[part].sum():,.0f} frauds)" for split, part in parts.items())
    )
    _, feature_batch = file.feature_batch(options.label_delay_days, declared)
    marked = parts["train"][np.linspace(0, len(parts["train"]) - 1, 64).astype(int)]
    input_spec = InputSpec(
        currency=currency,
        simulated=options.simulated,
        uses_cards=bool(feature_batch.payments.keys("card").all()),
        label_delay_days=options.label_delay_days,
        inputs=[],
        declared_features=declared,
        periods=periods,
        training_marks=fingerprints(feature_batch.payments.take(marked)).tolist(),
    )
    sources = [DataSource(name=" + ".join(each.name for each in tables), rows=len(parts["train"]))]
    return Dataset(
        feature_batch,
        flags_among(flags, rows),
        true_labels,
        **parts,
        attributes=attributes,
        input_spec=input_spec,
        sources=sources,
    )
