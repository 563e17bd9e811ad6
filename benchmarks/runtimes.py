"""How far the text models' answers move on another runtime: python -m benchmarks.runtimes DATA [--version 1.19.2]

DATA is the folder of public sets. The other version of ONNX Runtime is installed in a scratch folder, and 1.19.2 is the
one in NVIDIA's 24.10 image. The fp16 graph runs on the CPU, so a GPU's own rounding is left to `triton check`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import typer

from fourtell.inference.half import half_precision
from fourtell.offline.tables.reader import read_table
from fourtell.text.encoder import Encoder
from fourtell_cli.signals import bundle_for
from fourtell_sentiment.classifier import POLARITY
from fourtell_sentiment.features import SentimentHandling, marked

_SOURCES = {
    "sentiment": ("tfns.csv.gz", "newsmtsc.jsonl.gz", "surge_social.jsonl.gz", "pyfin_tweets.jsonl.gz"),
    "sarcasm": ("figlang_reddit.jsonl.gz", "isarcasmeval.jsonl.gz", "news_headlines.jsonl.gz", "mustard.jsonl.gz"),
}
# Takes a graph, a folder of batches, and the file to write.
_RUN = """
import pathlib, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
batches = [dict(numpy.load(file)) for file in sorted(pathlib.Path(sys.argv[2]).glob("*.npz"))]
numpy.save(sys.argv[3], numpy.concatenate([session.run(None, batch)[0] for batch in batches]))
"""


def _raw_scores(graph: Path, folder: Path, library: Path | None = None) -> np.ndarray:
    variables = os.environ | ({"PYTHONPATH": str(library)} if library else {})
    subprocess.run([sys.executable, "-c", _RUN, graph, folder, folder / "scores.npy"], env=variables, check=True)
    return np.load(folder / "scores.npy")


def _measure(signal_name: str, texts: list[str], folder: Path, library: Path) -> None:
    bundle = bundle_for(signal_name)
    encoder, calibrated = Encoder(bundle.path), bundle.manifest.calibration.apply
    handling = SentimentHandling.model_validate(bundle.manifest.settings)
    texts = list(map(handling.clean, texts))
    if signal_name == "sentiment":
        texts = [handling.model_input(marked(text)) for text in texts]
    for number, (_, tensors) in enumerate(encoder.batches(encoder.windows(texts))):
        np.savez(folder / f"{number:05}", **{spec.name: tensors[spec.name] for spec in bundle.manifest.inputs})
    (half := folder / "half.onnx").write_bytes(half_precision(bundle.graph))
    ours = calibrated(_raw_scores(bundle.graph, folder))
    for name, graph, path in ((library.name, bundle.graph, library), ("fp16", half, None)):
        theirs = calibrated(_raw_scores(graph, folder, path))
        moved = np.abs(theirs - ours).max(axis=1)
        score = f" ({np.abs((theirs - ours) @ POLARITY).max():.3f} in the score)" if signal_name == "sentiment" else ""
        print(
            f"{signal_name}, {name}: {len(moved)} windows, {np.mean(moved > 1e-4):.0%} moved by over 1e-4, "
            f"mean {moved.mean():.4f}, largest {moved.max():.3f}{score}, "
            f"{np.sum(theirs.argmax(axis=1) != ours.argmax(axis=1))} changed class",
            flush=True,
        )


def main(data: Path, version: str = "1.19.2", rows_a_source: int = 300) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, version)
        install = ["pip", "install", "--quiet", "--no-deps", "--target", library, f"onnxruntime=={version}"]
        subprocess.run([sys.executable, "-m", *install], check=True)
        for signal_name, files in _SOURCES.items():
            columns = [read_table(data / signal_name / file, {"text": ()}).text("text") for file in files]
            texts = [text for column in columns for text in column.drop_nulls().sample(rows_a_source, seed=0)]
            (folder := Path(scratch, signal_name)).mkdir()
            _measure(signal_name, texts, folder, library)


if __name__ == "__main__":
    typer.run(main)
