"""Every method trains on a small sample, and then scores alike alone, in a batch and on Triton."""

import numpy as np
import pytest

from fourtell.inference.model import Model
from fourtell.inference.triton import TritonInference
from fourtell.settings import Settings
from fourtell_cli.reading import table_for
from fourtell_cli.signals import SIGNALS, local_model
from tests.ponzi.labelled import SMALL_GRU, labelled_file
from tests.support.card import simulated_payments
from tests.support.commands import run
from tests.support.texts import labelled_texts

_QUICK = {
    "xgboost-gru": SMALL_GRU,
    "sequence": ["--set=epochs=3"],
    "deep-ensemble": ["--set=epochs=3"],
    "bert-lstm": ["--set=epochs=20", "--set=encoder=sentence-transformers/all-MiniLM-L6-v2"],
    "cnn-bilstm": ["--set=epochs=3"],
    "transformer": ["--set=epochs=1"],
}


def sample(signal_name, path, seed):
    if signal_name == "ponzi":
        return labelled_file(path, seed=seed)
    (simulated_payments(2000, seed) if signal_name == "card" else labelled_texts(signal_name)).write_csv(path)
    return path


@pytest.mark.parametrize(
    ("signal_name", "method"), [(name, method.name) for name, signal in SIGNALS.items() for method in signal.methods]
)
def test_a_method(signal_name, method, triton_url, tmp_path):
    """Training itself fails unless the exported graph equals its trainer."""
    if method in ("cnn-bilstm", "cu-gwo-ensemble"):
        pytest.importorskip("gensim", reason="needs gensim, which has no wheel for Python 3.14")
    run(
        "train",
        signal_name,
        sample(signal_name, tmp_path / "a.csv", 0),
        "--method",
        method,
        *_QUICK.get(method, []),
        "--out",
        tmp_path / "model",
    )
    path = sample(signal_name, tmp_path / "b.csv", 1)
    local = local_model(signal_name, tmp_path / "model")
    assert local.manifest.method == method and "score" in local.manifest.profile
    assert str(tmp_path) not in (tmp_path / "model/MODEL_CARD.md").read_text()

    class RowByRow:
        name = "row by row"

        def run(self, inputs):
            rows = range(len(next(iter(inputs.values()))))
            return np.concatenate(
                [local.inference.run({name: rest[[row]] for name, rest in inputs.items()}) for row in rows]
            )

    remote = Model(local.bundle, TritonInference(local.bundle, Settings(triton_url=triton_url)))
    remote.probe()
    together, alone, on_triton = (
        SIGNALS[signal_name].file_input().predict(table_for(signal_name, path, None), model, "all")
        for model in (local, Model(local.bundle, RowByRow()), remote)
    )
    assert alone.probabilities == pytest.approx(together.probabilities, abs=1e-4)
    assert on_triton.probabilities == pytest.approx(together.probabilities, abs=1e-4)
    last = together.probabilities[:, -1]
    assert last[together.true_labels == together.true_labels.max()].mean() > last[together.true_labels == 0].mean()
