"""How the sarcasm model does on sources that it never learned from. DATA is the folder of public sets.

python -m benchmarks.sarcasm sober DATA [--model BUNDLE]
python -m benchmarks.sarcasm transfer FILE... [--leave-out SOURCE]... [--set NAME=VALUE]...
"""

import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import typer
from sklearn.metrics import roc_auc_score

from fourtell.offline.tables.reader import read_table
from fourtell.offline.text.examples import labels_of, split_examples
from fourtell.offline.text.finetune import train_network
from fourtell.offline.text.network import Windows
from fourtell_cli.signals import local_model
from fourtell_sarcasm import offline
from fourtell_sarcasm.constants import LABELS
from fourtell_sarcasm.examples import ALIASES, read_examples
from fourtell_sarcasm.training import transformer

app = typer.Typer(add_completion=False)


@app.command()
def sober(data: Path, rows: int = 4000, model: Path | None = None) -> None:
    """The share of Reuters headlines that are flagged, from dates after those that the starter learned from."""
    table = read_table(data / "sentiment/headlines_unlabelled.csv.gz", {"text": (), "date": ()})
    dates = table.times("date")
    later = ((dates > dates.median()) & (table.text("source") == "reuters")).arg_true()
    table = table.take(pl.int_range(len(table), eager=True).is_in(later.sample(rows, seed=0).to_list()))
    replies = offline.score(table, local_model("sarcasm", model))
    flags = [reply["sarcastic"] for reply in replies if "sarcastic" in reply]
    print(f"{sum(flags)} of {len(flags)} flagged: {np.mean(flags):.2%}")


@app.command()
def transfer(
    files: list[Path],
    leave_out: Annotated[list[str] | None, typer.Option(help="Omitted, each source in turn.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="As for `fourtell train`, without a teacher.")
    ] = None,
) -> None:
    """Leaves one source out: trains on the others, and gives the ROC AUC on its training rows.

    No test row is scored, so this may be used to choose between encoders.
    """
    options = transformer.Options.model_validate(dict(setting.split("=", 1) for setting in settings or ()))
    tables = [read_table(path, ALIASES) for path in files]
    examples = {table.name: read_examples(table, transformer.HANDLING) for table in tables}
    areas = []
    for left_out in leave_out or examples:
        splits = split_examples([each for name in examples if name != left_out for each in examples[name]], LABELS)
        with tempfile.TemporaryDirectory() as folder:
            network, encoder = train_network(
                transformer.training_set(splits, [], options, 0), None, options, 0, Path(folder)
            )
        # Without the writers' plain rewordings, which are not rows of the set.
        written = set(map(transformer.HANDLING.clean, tables[list(examples).index(left_out)].text("text")))
        judged = [each for each in split_examples(examples[left_out], LABELS).train if each.text in written]
        areas.append(roc_auc_score(labels_of(judged), network.predict(Windows(encoder, judged))[:, 1]))
        print(f"{left_out}: ROC AUC {areas[-1]:.3f} on {len(judged):,} texts", flush=True)
    print(f"mean: {np.mean(areas):.3f}")


if __name__ == "__main__":
    app()
