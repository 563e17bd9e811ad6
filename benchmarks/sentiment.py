"""Sentiment under drift, and with sarcasm. DATA is the folder of public sets.

python -m benchmarks.sentiment drift DATA [--model BUNDLE] [--plot docs/results/adaptation.svg]
python -m benchmarks.sentiment sarcasm DATA
"""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import typer

from benchmarks.adaptation_replay import Replayed, replay
from fourtell.core import NoDecisionLog
from fourtell.feature_store.features import DAY
from fourtell.offline.tables.reader import read_table
from fourtell_cli.signals import bundle_for, local_model
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sentiment import offline
from fourtell_sentiment.adaptation.updating import learner_for
from fourtell_sentiment.adaptation.volatility import Volatility
from fourtell_sentiment.examples import ALIASES, LABEL_WORDS

app = typer.Typer(add_completion=False)
_CRASH = int(np.datetime64("2020-02-20", "us").astype(int))


def _has_right_sign(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The posts are all bullish or bearish, so an answer is right if its score has the right sign."""
    return (probabilities[:, 2] > probabilities[:, 0]) == (labels == 2)


def _plot(path: Path, right: dict[str, np.ndarray], live: Replayed, times: np.ndarray, vix: Volatility) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    mpl.rcParams |= {
        "svg.fonttype": "none",
        "svg.hashsalt": "fourtell",
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    upper, lower = (figure := Figure((9, 5), layout="constrained")).subplots(2, sharex=True, height_ratios=(3, 1))
    days = np.unique(times // DAY)[27:]
    for name, colour in (("never adapted", "#adb5bd"), ("adapting", "#3b5bdb")):
        means = [right[name][(times // DAY <= day) & (times // DAY > day - 28)].mean() for day in days]
        upper.plot(days.astype("datetime64[D]"), means, color=colour, label=name)
    for kind, marker, colour, label in (
        ("alarm", "v", "#e8590c", "alarm"),
        ("promoted", "|", "#2b8a3e", "update promoted"),
        ("fallback", "x", "#495057", "fallback"),
    ):
        moments = np.array([time for time, happened, _ in live.events if happened == kind], "datetime64[us]")
        upper.plot(
            moments,
            np.full(len(moments), 0.03),
            marker,
            color=colour,
            label=label,
            transform=upper.get_xaxis_transform(),
        )
    lower.plot(days.astype("datetime64[D]"), [vix.at(day * DAY) for day in days], color="#c92a2a")
    upper.set(ylabel="Accuracy over four weeks")
    lower.set(ylabel="VIX")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, metadata={"Date": None})


@app.command()
def drift(data: Path, model: Path | None = None, plot: Path | None = None) -> None:
    """Replays StockEmotions by date, with labels a day late, and compares adapting with not adapting."""
    table = read_table(data / "sentiment/stockemotions.csv.gz", ALIASES)
    labels, times = np.array(table.labels(LABEL_WORDS)), table.times("time").to_numpy()
    learner, vix = learner_for(bundle_for("sentiment", model)), Volatility.read(data / "sentiment/vix_daily.csv.gz")
    posts = zip(table.text("text"), table.text("entity"), strict=True)
    embeddings = learner.embed([learner.passages(text, [ticker.lower()]) for text, ticker in posts])
    live = replay(learner, embeddings, labels, times, vix)
    right = {
        "never adapted": _has_right_sign(learner.probabilities(learner.stored, embeddings), labels),
        "adapting": _has_right_sign(live.probabilities, labels),
    }
    months = times.astype("datetime64[us]").astype("datetime64[M]")
    periods = {str(month): months == month for month in np.unique(months)} | {
        "the crash's first two weeks": (times >= _CRASH) & (times < _CRASH + 14 * DAY),
        "all": times > 0,
        "all but the train split": np.array(table.splits()) != "train",
    }
    for period, chosen in periods.items():
        print(
            f"{period}, {chosen.sum():,} posts:", *(f"{name} {each[chosen].mean():.3f}" for name, each in right.items())
        )
    for time, kind, detail in live.events:
        if kind != "rejected":
            print(np.datetime64(time, "us").astype("datetime64[D]"), kind, detail)
    print(Counter(kind for _, kind, _ in live.events))
    if plot:
        _plot(plot, right, live, times, vix)


@app.command()
def sarcasm(data: Path, model: Path | None = None, sarcasm_model: Path | None = None) -> None:
    """Whether the sign of the score would be right more often if it were turned over for sarcastic posts."""
    table = read_table(data / "sentiment/stockemotions.csv.gz", ALIASES)
    table = table.take(pl.Series(table.splits()) == "validation")
    core = SarcasmCore(local_model("sarcasm", sarcasm_model), NoDecisionLog())
    replies = offline.score(table, local_model("sentiment", model), core)
    rows = [
        (reply["score"], reply["sarcasm_probability"], label == 2)
        for reply, label in zip(replies, table.labels(LABEL_WORDS), strict=True)
        if "score" in reply
    ]
    score, sarcastic, bullish = map(np.array, zip(*rows, strict=True))
    print(f"as it is: {np.mean((score > 0) == bullish):.3f} on {len(rows):,} posts")
    for level in (0.5, 0.7, 0.85):
        flagged = sarcastic >= level
        turned, praise_turned = (np.mean(each == bullish) for each in ((score > 0) ^ flagged, (score > 0) & ~flagged))
        print(f"from {level} ({flagged.sum()} posts): all turned {turned:.3f}; only praise turned {praise_turned:.3f}")


if __name__ == "__main__":
    app()
