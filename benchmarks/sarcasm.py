"""How the sarcasm model does away from home. DATA is the folder of public sets.

python -m benchmarks.sarcasm sober DATA
python -m benchmarks.sarcasm encoders DATA NAME...
python -m benchmarks.sarcasm transfer DATA [--rows 300] [--encoder NAME]
"""

import random
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import torch
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from fourtell.offline.tables.reader import read_table
from fourtell.offline.text.examples import Example
from fourtell.offline.text.finetune import FinetuneOptions, finetune
from fourtell.offline.training.pretrained import load_pretrained
from fourtell_cli.signals import local_model
from fourtell_sarcasm import offline
from fourtell_sarcasm.examples import read_examples

app = typer.Typer(add_completion=False)


@app.command()
def sober(data: Path, rows: int = 4000) -> None:
    """The share of Reuters headlines that the starter flags, from dates after those that it learned from."""
    table = read_table(data / "sentiment/headlines_unlabelled.csv.gz", {"text": (), "date": ()})
    dates = table.times("date")
    later = ((dates > dates.median()) & (table.text("source") == "reuters")).arg_true()
    table = table.take(pl.int_range(len(table), eager=True).is_in(later.sample(rows, seed=0).to_list()))
    flags = [reply["sarcastic"] for reply in offline.score(table, local_model("sarcasm")) if "sarcastic" in reply]
    print(f"{sum(flags)} of {len(flags)} flagged: {np.mean(flags):.2%}")


def _training_rows(data: Path, rows: int) -> dict[str, list[Example]]:
    sources: dict[str, list[Example]] = {}
    for path in sorted((data / "sarcasm").glob("*.jsonl*")):
        table = read_table(path, offline.ALIASES, None)
        table.frame = table.frame.drop("rephrase", strict=False)
        examples = [example for example in read_examples(table) if example.split == "train"]
        sources[table.name] = random.Random(0).sample(examples, min(rows, len(examples)))
    return sources


@app.command()
def encoders(data: Path, names: list[str], rows: int = 500) -> None:
    """Leave one source out with each encoder as it is: logistic regression on its mean token vectors."""
    sources = _training_rows(data, rows)
    examples = sorted((example for each in sources.values() for example in each), key=lambda each: len(each.text))
    labels, source = np.array([each.label for each in examples]), np.array([each.source for each in examples])
    for name in names:
        (tokenizer, model), vectors = load_pretrained(name), []
        for start in range(0, len(examples), 32):
            texts = [each.text for each in examples[start : start + 32]]
            batch = tokenizer(texts, padding=True, truncation=True, max_length=64, return_tensors="pt")
            with torch.no_grad():
                mask = batch["attention_mask"][..., None]
                vectors.append(((model(**batch)[0] * mask).sum(1) / mask.sum(1)).numpy())
        inputs, areas = scale(np.concatenate(vectors, dtype=float)), {}
        for left in sources:
            fitted = LogisticRegression(C=0.003, max_iter=500).fit(inputs[source != left], labels[source != left])
            areas[left] = roc_auc_score(labels[source == left], fitted.decision_function(inputs[source == left]))
        shown = ", ".join(f"{left} {area:.2f}" for left, area in areas.items())
        print(f"{name}: mean {np.mean(list(areas.values())):.3f}; {shown}", flush=True)


@app.command()
def transfer(data: Path, rows: int = 300, encoder: str = FinetuneOptions().encoder, epochs: int = 1) -> None:
    """Leave one source out: fine-tune on `rows` training texts of each other source, and judge on the one left.

    Only training splits are read, so this may be used to choose between encoders.
    """
    sources = _training_rows(data, rows)
    options, areas = FinetuneOptions(encoder=encoder, epochs=epochs), []
    for name, held_out in sources.items():
        others = [example for other, examples in sources.items() if other != name for example in examples]
        with tempfile.TemporaryDirectory() as folder:
            tuned = finetune(lambda *_, others=others: others, held_out, 2, options, 0, Path(folder))  # type: ignore[misc]
        areas.append(roc_auc_score([example.label for example in held_out], tuned.raw[:, 1]))
        print(f"{name}: ROC AUC {areas[-1]:.3f} on {len(held_out)} texts", flush=True)
    print(f"mean: {np.mean(areas):.3f}")


if __name__ == "__main__":
    app()
