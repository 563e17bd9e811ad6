"""Sentiment on files: scoring and evaluation, through the service's own core."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fourtell.core import Core, NoDecisionLog
from fourtell.inference.model import Model
from fourtell.offline.evaluation.predictions import Predictions, held_out_rows
from fourtell.offline.tables.cells import YES_OR_NO
from fourtell.offline.tables.scoring import answer_rows, reply_row
from fourtell.offline.tables.table import Table
from fourtell.offline.text.predictions import with_texts
from fourtell.sentiment.v1.sentiment_pb2 import ScoreRequest, ScoreResponse
from fourtell.signal import FileInput
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.core import AskSarcasm, SentimentCore
from fourtell_sentiment.examples import ALIASES, LABEL_WORDS


def _answers(table: Table, model: Model, ask_sarcasm: AskSarcasm | None) -> Iterator[Any]:
    table.require("text")
    columns = zip(
        table.text("text"),
        table.text("entity"),
        *(table.choices(name, YES_OR_NO) for name in ("find_entities", "explain")),
        strict=True,
    )
    requests = (
        ScoreRequest(text=text, entity=entity, find_entities=find == 1, explain=explain == 1)
        for text, entity, find, explain in columns
    )
    return answer_rows(SentimentCore(model, NoDecisionLog(), ask_sarcasm), table, requests)


def score(table: Table, model: Model, sarcasm: Core) -> Iterator[dict[str, Any]]:
    return map(reply_row, _answers(table, model, lambda items: lambda: sarcasm.score(items)))  # type: ignore[arg-type,return-value]


def predict(table: Table, model: Model, split: str | None) -> Predictions:
    keep, rows = held_out_rows(table, split)
    table = table.take(keep)
    truth = np.array(table.labels(LABEL_WORDS))
    probabilities = np.full((len(table), len(LABELS)), np.nan)
    for row, answer in enumerate(_answers(table, model, None)):
        if isinstance(answer, ScoreResponse) and answer.HasField("probabilities"):
            probabilities[row] = [getattr(answer.probabilities, label) for label in LABELS]
    groups = table.text("text").hash().to_numpy()
    return with_texts(Predictions(LABELS, truth, probabilities, rows, groups=groups), table, "entity")


FILE_INPUT = FileInput(ALIASES, score, predict)
