"""What a report shows of evaluated texts."""

from dataclasses import replace

import polars as pl

from fourtell.offline.evaluation.predictions import Predictions, banded
from fourtell.offline.tables.table import Table


def with_texts(predictions: Predictions, table: Table, side: str) -> Predictions:
    """`side` is the column that is read beside the text."""
    texts = table.text("text").fill_null("")
    slices = {"words": banded(texts.str.count_matches(r"\S+").to_numpy(), (10, 20, 40, 80))}
    if side in table:
        slices[side] = pl.Series(["given" if any(given) else "" for given in table.lists(side)]).to_numpy()
    return replace(
        predictions,
        slices=slices,
        plain_inputs=texts.to_list(),
        describe=lambda row: f"row {table.lines[row]}: {texts[row]}",
    )
