"""Sarcasm on files: scoring and evaluation, through the service's own core."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fourtell.core import NoDecisionLog
from fourtell.inference.model import Model
from fourtell.offline.evaluation.predictions import Predictions, held_out_rows
from fourtell.offline.tables.cells import YES_OR_NO
from fourtell.offline.tables.scoring import answer_rows, reply_row
from fourtell.offline.tables.table import Table
from fourtell.offline.text.predictions import with_texts
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreRequest, ScoreResponse
from fourtell.signal import FileInput
from fourtell_sarcasm.constants import LABELS
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sarcasm.examples import ALIASES, LABEL_WORDS


def core(model: Model) -> SarcasmCore:
    return SarcasmCore(model, NoDecisionLog())


def _answers(table: Table, model: Model) -> Iterator[Any]:
    table.require("text")
    columns = zip(table.text("text"), table.lists("context"), table.choices("explain", YES_OR_NO), strict=True)
    requests = (ScoreRequest(text=text, context=context, explain=explain == 1) for text, context, explain in columns)
    return answer_rows(core(model), table, requests)


def score(table: Table, model: Model) -> Iterator[dict[str, Any]]:
    return map(reply_row, _answers(table, model))


def predict(table: Table, model: Model, split: str | None) -> Predictions:
    keep, rows = held_out_rows(table, split)
    table = table.take(keep)
    truth = np.array(table.labels(LABEL_WORDS))
    sarcastic = np.array(
        [
            answer.sarcasm_probability
            if isinstance(answer, ScoreResponse) and answer.HasField("sarcasm_probability")
            else np.nan
            for answer in _answers(table, model)
        ]
    )
    probabilities = np.column_stack([1 - sarcastic, sarcastic])
    return with_texts(
        Predictions(LABELS, truth, probabilities, rows, model.manifest.thresholds["sarcastic"]), table, "context"
    )


FILE_INPUT = FileInput(ALIASES, score, predict, core)
