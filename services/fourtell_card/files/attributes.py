"""A file's columns that are not a request's fields, read as attributes."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import orjson
import polars as pl

from fourtell.conditions.values import ATTRIBUTE, attribute_key, number_of, spelled
from fourtell.errors import InvalidInput
from fourtell.offline.tables import cells
from fourtell.offline.tables.table import Table
from fourtell_card.entities import LINKING_FIELDS, OWN_ENTITY
from fourtell_card.redaction import is_secret_name, without_secret

# Begins the name of a column whose cells are JSON, which keeps "411111" apart from 411111.
_FROM_JSON = "attributes:"
_PERSONAL = re.compile(
    r"(^|_)(gender|sex|dob|birth\w*|born|age|surname|(first|last|full|given|family|user|sur)_?name|cardholder|holder"
    r"|(customer|client|buyer|billing|shipping)_name|name_on_card|ssn|passport|race|ethnicity|religion|nationality"
    r"|marital\w*|job|occupation|street|address|addr\d?|city|state|zip\w*|post(al)?_?code|cvv2?|cvc2?|iban)(_|$)"
    r"|^(first|last|name|lat|long|title)$|(^|_)(e_?mail|phone|mobile|ip)(_number)?$"
)
_IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|token|hash|ref|reference|index|pan)$|^unnamed|card_?(number|num|no)$")
# The result of a check on a personal detail, or the age of something other than a person.
_NOT_PERSONAL = re.compile(r"_(check|result|match|matches|verified|status)$|(account|card|device|e_?mail|session)_age")


def why_private(name: str) -> str | None:
    """Why a column with this header must not be a model input, if it must not."""
    if is_secret_name(name.removeprefix(_FROM_JSON)):
        return "a secret"
    words = attribute_key(re.sub(r"(?<=[a-z])(?=[A-Z])|[.:]", "_", name))
    if _PERSONAL.search(words) and not _NOT_PERSONAL.search(words):
        return "a personal detail"
    return "an identifier" if _IDENTIFIER.search(words) else None


def _objects(table: Table, column: str) -> tuple[list[str], list[dict[str, Any]]]:
    """The names in a column of flat JSON objects, and each row's object."""
    objects = []
    for row, cell in enumerate(table.frame[column].to_list()):
        try:
            given = orjson.loads(cell) if isinstance(cell, str) and cell.strip() else cell or {}
        except orjson.JSONDecodeError:
            given = None
        if not isinstance(given, dict) or any(isinstance(value, dict | list) for value in given.values()):
            table.problems.setdefault(row, InvalidInput("is not a flat JSON object", field=column))
            given = {}
        objects.append({attribute_key(name): value for name, value in given.items() if value is not None})
    return sorted(set().union(*objects)), objects


def spread_objects(table: Table, wanted: Collection[str] | None = None) -> None:
    """Turns the columns `attributes` and `entities` into a column for each name. `wanted` limits the attributes."""
    for column, most in (("attributes", 1000), ("entities", 50)):
        if column not in table:
            continue
        names, objects = _objects(table, column)
        names = [name for name in names if column == "entities" or wanted is None or name in wanted]
        if len(names) > most:
            raise InvalidInput(f"{table.path} has {len(names):,} different {column}, and the limit is {most:,}")
        spread = [
            pl.Series(OWN_ENTITY + name, [spelled(each.get(name, "")) for each in objects], pl.String)
            if column == "entities"
            else pl.Series(
                _FROM_JSON + name, [orjson.dumps(each.get(name), default=str) for each in objects], pl.Binary
            )
            for name in names
        ]
        table.frame = table.frame.drop(column).with_columns(spread)


def other_columns(table: Table) -> dict[str, str]:
    """Each column that is not a field, by its key as an attribute."""
    others = (
        name for name in table.frame.columns if name not in table.headers and not name.startswith((" ", OWN_ENTITY))
    )
    return {
        attribute_key(name.removeprefix(ATTRIBUTE).removeprefix(_FROM_JSON)): name
        for name in others
        if not table.frame[name].dtype.is_nested()
    }


def attribute_columns(table: Table) -> dict[str, str]:
    """As `other_columns`, with the ids too, since a model or a rule may read one as an attribute, such as `bin`."""
    ids = {attribute_key(header): field for field, header in table.headers.items() if field in LINKING_FIELDS}
    return ids | other_columns(table)


def drop_attributes(table: Table, names: Iterable[str]) -> None:
    spread_objects(table)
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
        parsed = cells.numbers(
            words.set(words.str.contains(r"^0\d+$"), None), table.separator, table.conventions.decimal
        )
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
