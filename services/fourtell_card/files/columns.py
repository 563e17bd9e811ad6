"""The column names that are understood, and which of the other columns may be attributes."""

import re
from collections.abc import Iterable

import numpy as np
import orjson
import polars as pl

from fourtell.errors import InvalidInput
from fourtell.offline.tables import cells
from fourtell.offline.tables.table import Table
from fourtell_card.inputs.attributes import attribute_key, number_of
from fourtell_card.inputs.spec import ATTRIBUTE
from fourtell_card.redaction import is_secret_name, without_secret

ALIASES = {
    "transaction_id": ("trans_num", "txn_id", "tx_id", "payment_id"),
    "card_id": ("cc_num", "card_number", "card", "card_token", "card_hash", "pan", "customer_id", "account_id"),
    "amount": ("amt", "tx_amount", "transaction_amount", "transaction_amt", "txn_amount"),
    "currency": ("currency_code", "ccy"),
    "time": (
        "trans_date_trans_time",
        "tx_datetime",
        "timestamp",
        "datetime",
        "transaction_time",
        "created_at",
        "unix_time",
    ),
    "date": ("transaction_date", "txn_date"),
    "merchant": ("merchant_id", "terminal_id", "merchant_name"),
    "category": ("merchant_category", "mcc"),
    "latitude": ("merch_lat", "merchant_latitude", "lat"),
    "longitude": ("merch_long", "merchant_longitude", "lon", "lng", "long"),
    "time_zone": ("tz",),
    "attributes": (),
    "explain": (),
    "known_time": (),
    "label": ("is_fraud", "tx_fraud", "fraud", "class", "fraud_label"),
    "label_known_time": ("label_time",),
    "split": (),
}
LABEL_WORDS = cells.YES_OR_NO | {"fraud": 1, "fraudulent": 1, "good": 0, "legit": 0, "legitimate": 0, "genuine": 0}

# Columns that only the store's own export has.
MERCHANT_NAME, LABEL_CHANGES = " merchant_name", " label_changes"

# Begins the name of a column whose cells are JSON, which keeps "411111" apart from 411111.
_FROM_JSON = "attributes:"

_PERSONAL = re.compile(
    r"(^|_)(gender|sex|dob|birth\w*|born|age|surname|(first|last|full|given|family|user|sur)_?name|cardholder|holder"
    r"|(customer|client|buyer|billing|shipping)_name|name_on_card|ssn|passport|race|ethnicity|religion|nationality"
    r"|marital\w*|job|occupation|street|address|addr\d?|city|state|zip\w*|post(al)?_?code|cvv2?|cvc2?|iban)(_|$)"
    r"|^(first|last|name|lat|long|title)$|(^|_)(e_?mail|phone|mobile|ip)(_number)?$"
)
_IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|token|hash|ref|reference|index|pan)$|^unnamed|card_?(number|num|no)$")
_CONTACT = re.compile(r"\S@[\w-]+\.\w|^\+\d[\d ()-]{7,}$|^(\d{1,3}\.){3}\d{1,3}$")


def is_contact_detail(text: str) -> bool:
    """Whether it is an e-mail address, an international phone number or an IPv4 address."""
    return _CONTACT.search(text) is not None


def why_private(name: str) -> str | None:
    """Why a column with this header must not be a model input, if it must not."""
    if is_secret_name(name.removeprefix(_FROM_JSON)):
        return "a secret"
    words = attribute_key(re.sub(r"(?<=[a-z])(?=[A-Z])|[.:]", "_", name))
    if _PERSONAL.search(words):
        return "a personal detail"
    return "an identifier" if _IDENTIFIER.search(words) else None


def spread_attributes(table: Table) -> None:
    """Turn an `attributes` column of objects into a column for each attribute."""
    if "attributes" not in table:
        return
    objects = []
    for row, cell in enumerate(table.frame["attributes"].to_list()):
        try:
            given = orjson.loads(cell) if isinstance(cell, str) and cell.strip() else cell or {}
        except orjson.JSONDecodeError:
            given = None
        if not isinstance(given, dict) or any(isinstance(value, dict | list) for value in given.values()):
            table.problems.setdefault(row, InvalidInput("is not a flat JSON object", field="attributes"))
            given = {}
        objects.append({attribute_key(name): value for name, value in given.items() if value is not None})
    names = sorted(set().union(*objects))
    if len(names) > 1000:
        raise InvalidInput(f"{table.path} has {len(names):,} different attributes, and the limit is 1,000")
    spread = [
        pl.Series(_FROM_JSON + name, [orjson.dumps(given.get(name), default=str) for given in objects], pl.Binary)
        for name in names
    ]
    table.frame = table.frame.drop("attributes").with_columns(spread)


def other_columns(table: Table) -> dict[str, str]:
    """Each column that is not a field, by its key as an attribute."""
    others = (name for name in table.frame.columns if name not in table.headers and not name.startswith(" "))
    return {
        attribute_key(name.removeprefix(ATTRIBUTE).removeprefix(_FROM_JSON)): name
        for name in others
        if not table.frame[name].dtype.is_nested()
    }


def drop_attributes(table: Table, names: Iterable[str]) -> None:
    spread_attributes(table)
    for name in names:
        if (column := other_columns(table).get(attribute_key(name.removeprefix(ATTRIBUTE)))) is None:
            raise InvalidInput(f"--drop: no payment has the attribute {name}")
        table.frame = table.frame.drop(column)


def attribute_values(table: Table, column: str) -> np.ndarray:
    """Floats if the column holds only numbers, and otherwise objects: numbers, booleans, texts and None."""
    if column.startswith(_FROM_JSON):
        given = (orjson.loads(cell or b"null") for cell in table.frame[column])
        values = np.array([float(value) if type(value) is int else value for value in given], object)
        values = values.astype(float) if all(isinstance(value, float | None) for value in values) else values
    else:
        values = _cell_values(table, column)
    if is_secret_name(name := column.removeprefix(_FROM_JSON)):
        return np.array([without_secret(name, value) for value in values.tolist()], object)
    return values if values.dtype == object else np.where(np.abs(values) < 1e38, values, np.nan)


def _cell_values(table: Table, column: str) -> np.ndarray:
    raw = table.frame[column]
    if raw.dtype.is_numeric():
        numbers = raw.cast(pl.Float64)
        return numbers.set(numbers.is_infinite(), None).to_numpy()
    words = cells.text(raw)
    try:
        # A leading zero marks a code, and a number would lose it.
        parsed = cells.numbers(words.set(words.str.contains(r"^0\d+$"), None), table.separator)
    except cells.Ambiguous as ambiguity:
        raise InvalidInput(f"{table.path}, row {table.lines[ambiguity.row]}, {column}: {ambiguity}") from None
    if parsed.null_count() == words.null_count():
        return parsed.to_numpy()
    truths = {"true": True, "false": False}
    pairs = zip(words.to_list(), parsed.to_list(), strict=True)
    return np.array(
        [truths.get(str(word).lower(), word) if number is None else number for word, number in pairs], object
    )


def flag_non_numbers(table: Table, name: str, values: np.ndarray) -> None:
    if values.dtype == object:
        table.flag(pl.Series([number_of(value) is None for value in values]), ATTRIBUTE + name, "is not a number")
