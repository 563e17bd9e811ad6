"""Contracts in files: scoring and evaluation, through the service's own core."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from fourtell.errors import InvalidInput, SetupError
from fourtell.inference.model import Model
from fourtell.offline.evaluation.predictions import Predictions, banded, held_out_rows
from fourtell.offline.tables.scoring import answer_rows, reply_row
from fourtell.offline.tables.table import Table
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest, ScoreResponse
from fourtell.settings import load
from fourtell.signal import FileInput
from fourtell_ponzi.chain.node import Nodes
from fourtell_ponzi.columns import ALIASES, LABEL_WORDS, requests_in
from fourtell_ponzi.compiler_output import rows_in
from fourtell_ponzi.constants import LABELS
from fourtell_ponzi.contract import Contract, contract_in
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.known_schemes import was_learned
from fourtell_ponzi.repository import NoRepository
from fourtell_ponzi.settings import PonziSettings


def core(model: Model) -> PonziCore:
    return PonziCore(model, NoRepository(), Nodes(load(PonziSettings)))


def score(table: Table, model: Model) -> Iterator[dict[str, Any]]:
    rows = map(reply_row, answer_rows(core(model), table, requests_in(table)))
    if "contract_name" not in table:
        return rows
    return ({"contract_name": name} | row for name, row in zip(table.text("contract_name"), rows, strict=True))


def predict(table: Table, model: Model, split: str | None) -> Predictions:
    """Scores labelled rows. Those that the model learned from are left out; if they are most, it is trained again."""
    keep, rows = held_out_rows(table, split or "all")
    labels = np.array(table.labels(LABEL_WORDS))
    contracts = [_contract_of(request) for request in requests_in(table)]
    learned = was_learned(model.bundle.path, [contract.hash if contract else "" for contract in contracts])
    groups: np.ndarray | None
    all_lines = table.lines
    if learned.mean() > 0.5:
        chosen = keep.to_numpy()
        ponzi, groups = (values[chosen] for values in _retrained(table, model))
        rows += ", pooled over family folds: the model learned from this file, so it was retrained without each fold"
    else:
        chosen = keep.to_numpy() & ~learned
        if not chosen.any():
            raise InvalidInput(f"the model learned from every row of {rows}")
        rows += f", less {(keep.to_numpy() & learned).sum()} rows that the model learned from" * bool(learned.any())
        table = table.take(pl.Series(chosen))
        ponzi = np.array([_probability(answer) for answer in answer_rows(core(model), table, requests_in(table))])
        families = table.text("family")
        groups = None if families.has_nulls() else families.to_numpy()
    probabilities = np.column_stack([1 - ponzi, ponzi])
    judged, lines = list(compress(contracts, chosen)), list(compress(all_lines, chosen))
    opcodes = [contract.opcodes if contract else b"" for contract in judged]
    return Predictions(
        LABELS,
        labels[chosen],
        probabilities,
        rows,
        model.manifest.thresholds["ponzi"],
        groups,
        slices={"instructions": banded(np.array([len(each) for each in opcodes]), (500, 2000, 5000))},
        plain_inputs=[each.hex(" ") for each in opcodes],
        describe=lambda row: f"row {lines[row]}: code hash {contract.hash if (contract := judged[row]) else 'unknown'}",
    )


def _contract_of(request: ScoreRequest) -> Contract | None:
    try:
        return contract_in(request)
    except InvalidInput:
        return None


def _probability(answer: object) -> float:
    if isinstance(answer, ScoreResponse) and answer.HasField("ponzi_probability"):
        return answer.ponzi_probability
    return np.nan


def _retrained(table: Table, model: Model) -> tuple[np.ndarray, np.ndarray]:
    from fourtell_ponzi.training.examples import read_examples

    try:
        if model.manifest.method == "xgboost-gru":
            from fourtell_ponzi.papers import xgboost_gru

            stacking: Any = xgboost_gru.stacking
        else:
            from fourtell_ponzi.training import xgboost

            stacking = xgboost.stacking
    except ModuleNotFoundError as error:
        raise SetupError(f"training needs {error.name}: install Fourtell with its `train` extra") from error
    settings = model.manifest.settings
    examples = read_examples([table], settings["seed"])
    return stacking(examples, settings["options"], settings["seed"]).out_of_fold(), examples.families


FILE_INPUT = FileInput(ALIASES, score, predict, own_records=rows_in)
