"""Scores a file's rows through a service's own core, with no server and no store."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, repeat
from typing import Any

import polars as pl
from google.protobuf.message import Message

from fourtell.card_numbers import MASK
from fourtell.core import Caller, Core, Item
from fourtell.errors import FourtellError
from fourtell.messages import error_message, to_json
from fourtell.offline.tables.headers import ID_COLUMNS, column_key
from fourtell.offline.tables.table import Table
from fourtell.progress import progress
from fourtell.validation import problem_with

# Nothing is stored or traced, so these would name nothing.
NOT_IN_FILES = ("decision_id", "trace_id")
_CHUNK = 256


def with_ids(table: Table, secret_field: str = "") -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The columns that identify the input's rows, and each row's values, to be carried into its result."""
    found = {
        name: header
        for name in ID_COLUMNS
        for header in table.frame.columns
        if column_key(name) in (column_key(header), column_key(table.headers.get(header, header)))
        and not table.frame[header].dtype.is_nested()
    }
    ids = table.frame.select(pl.col(header).cast(pl.String).alias(name) for name, header in found.items())
    if found and secret_field in table:
        # Only an id that holds its own row's card number is masked, since other long ids often look like one.
        card = table.text(secret_field)
        holds_card = pl.all().str.contains(pl.lit(card), literal=True) & pl.lit(card.str.contains(r"^\d{12,}$"))
        ids = ids.select(pl.when(holds_card).then(pl.lit(MASK)).otherwise(pl.all()).name.keep())
    return list(found), ids.iter_rows(named=True) if found else repeat({})


def error_row(error: FourtellError) -> dict[str, Any]:
    return {"error": to_json(error_message(error))}


def reply_row(result: Message | FourtellError) -> dict[str, Any]:
    if isinstance(result, FourtellError):
        return error_row(result)
    return {name: value for name, value in to_json(result).items() if name not in NOT_IN_FILES}


def answer_rows(core: Core, table: Table, requests: Iterable[Message]) -> Iterator[Any]:
    """A response or an error for each row. Read the table's columns first, so that it knows its problems."""
    problems: Mapping[int, FourtellError] = table.problems
    rows = enumerate(progress(requests, "Scoring", len(table)))
    while chunk := [(problems.get(row) or problem_with(request), request) for row, request in islice(rows, _CHUNK)]:
        answers = iter(core.score([Item(request, Caller()) for problem, request in chunk if not problem]))
        yield from (problem or next(answers) for problem, _ in chunk)
