"""Labels from disputes: from a processor's file of them, or from the dispute columns of its payments export."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourtell.card.v1.card_pb2 import OUTCOME_3DS_FAILED, OUTCOME_CANCELLED, OUTCOME_DECLINED
from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.offline.tables.moments import written_times
from fourtell.offline.tables.notes import counted, listed
from fourtell.offline.tables.reader import Columns, read_table
from fourtell.offline.tables.table import Table
from fourtell_card.files.columns import ALIASES, LABELS_AS_OF, OUTCOME_WORDS
from fourtell_card.files.layouts import DISPUTE_LAYOUTS
from fourtell_card.files.times import read_times

DISPUTE_ALIASES = {
    "transaction_id": ("charge", *ALIASES["transaction_id"]),
    "known_time": ("dispute_time", "dispute_date", "disputed_at", "chargeback_date", "created", "created_at", "date"),
    "time_zone": (),
    "reason": ("dispute_reason", "chargeback_reason"),
    "reason_code": (),
    "status": ("dispute_status",),
}
# In words, and as the fraud codes of Visa, Mastercard, American Express and Discover.
_FRAUD = (
    r"(?i)fraud|unauthori[sz]ed|recogni[sz]e|no cardholder authori|stolen|counterfeit"
    r"|^(10[.,]?[1-5]|48(37|40|49|63|70|71)|F\d\d|FR[246]|UA\d\d)\b"
)
_NOT_FRAUD = r"(?i)\b(not|non|no)[ _-]?fraud"
_WON = r"(?i)^(won|dispute won|chargeback ?reversed|pre-?arbitration ?won|reversed)$"


def _claims_fraud(*columns: pl.Series) -> pl.Series:
    claims = [(each.str.contains(_FRAUD) & ~each.str.contains(_NOT_FRAUD)).fill_null(False) for each in columns]
    return pl.select(pl.any_horizontal(claims)).to_series()


def fraud_disputes(table: Table) -> pl.DataFrame:
    """One row for each payment that was disputed as fraud: its id, `row`, `known_time`, and whether it was `won`.

    Without any column of reasons, every dispute counts.
    """
    table.require("transaction_id")
    reason, code, status = map(table.text, ("reason", "reason_code", "status"))
    written = written_times(table, "known_time", table.text("time_zone") if "time_zone" in table else None)
    rows = pl.DataFrame(
        {
            "transaction_id": table.identifiers("transaction_id"),
            "known_time": table.times("known_time", written=written, repeated_hour="earliest"),
            "is_fraud": _claims_fraud(reason, code, status) | ("reason" not in table and "reason_code" not in table),
            "won": status.str.contains(_WON).fill_null(False),
            "reason": reason.fill_null(code),
        }
    ).with_row_index("row")
    table.flag(rows["transaction_id"].is_null(), "transaction_id", "is empty")
    table.flag(rows["known_time"] > now_micros(), "known_time", "must not be in the future")
    table.require_clean()
    rows = rows.with_columns(of_fraud=pl.col("is_fraud").any().over("transaction_id"))
    if not rows["of_fraud"].all():
        table.notes.say(f"Disputes that are not about fraud: {counted(rows.filter(~pl.col('of_fraud'))['reason'])}")
    disputes = (
        rows.filter("of_fraud")
        .sort("known_time", "row")
        .group_by("transaction_id", maintain_order=True)
        .agg(pl.col("row", "known_time").filter("is_fraud").first(), pl.col("won").last())
        .sort("row")
    )
    table.notes.say(f"Payments disputed as fraud: {len(disputes):,}. Won, and so good: {disputes['won'].sum():,}")
    return disputes


def _set_labels(table: Table, is_fraud: pl.Series, known_times: pl.Series, as_of: int) -> None:
    """A payment that did not go ahead could not be disputed, so it has no label."""
    outcomes = table.choices("payment_outcome", OUTCOME_WORDS)
    was_refused = outcomes.is_in([OUTCOME_DECLINED, OUTCOME_CANCELLED, OUTCOME_3DS_FAILED]).fill_null(False) & ~is_fraud
    if was_refused.any():
        table.notes.say(f"Without a label, since they did not go ahead: {was_refused.sum():,} payments")
    table.frame = table.frame.with_columns(
        is_fraud.cast(pl.Int8).set(was_refused, None).alias("label"),
        known_times.set(~is_fraud, None).cast(pl.Datetime("us", "UTC")).alias("label_known_time"),
        pl.lit(as_of, pl.Int64).alias(LABELS_AS_OF),
    )
    table.headers |= {"label": "disputes", "label_known_time": "disputes"}


def _latest(*times: pl.Series) -> int:
    """When the files were exported, as far as they show. Disputes that came later cannot be in them."""
    return min(now_micros(), max(each.max() or 0 for each in times))  # type: ignore[return-value]


def label_from_own_columns(table: Table) -> None:
    if "label" not in table and "dispute_reason" in table:
        is_won = table.text("dispute_status").str.contains(_WON).fill_null(False)
        is_fraud, known_times = _claims_fraud(table.text("dispute_reason")) & ~is_won, table.times("label_known_time")
        table.notes.say(f"Labels: {is_fraud.sum():,} frauds, by the reasons and outcomes of disputes")
        _set_labels(table, is_fraud, known_times, _latest(known_times, read_times(table).micros))


def label_from_file(tables: Sequence[Table], path: Path, columns: Columns) -> None:
    """A payment that the file does not dispute as fraud is good."""
    for table in tables:
        table.require("transaction_id")
        if "label" in table and LABELS_AS_OF not in table:
            raise InvalidInput(f"{table.path} has labels of its own: leave out --disputes, or --drop their column")
    disputes = fraud_disputes(read_table(path, DISPUTE_ALIASES, columns, DISPUTE_LAYOUTS))
    ids = [table.identifiers("transaction_id") for table in tables]
    unknown = disputes.filter(~pl.col("transaction_id").is_in(pl.concat(ids).implode()))["transaction_id"]
    if len(unknown) == len(disputes):
        raise InvalidInput(f"{path} has no dispute about fraud whose id is that of a payment in {tables[0].path}")
    if len(unknown):
        tables[0].notes.say(
            f"Disputes whose id no payment has, and which are left out: {len(unknown):,} ({listed(unknown)})"
        )
    as_of = _latest(disputes["known_time"], *(read_times(table).micros for table in tables))
    for table, own_ids in zip(tables, ids, strict=True):
        found = own_ids.to_frame().join(disputes, "transaction_id", "left", maintain_order="left")
        _set_labels(table, ~found["won"].fill_null(True), found["known_time"], as_of)
