"""Sentiment under drift, and with sarcasm. DATA is the folder of public sets.

python -m benchmarks.sentiment drift DATA [--model BUNDLE] [--plot docs/adaptation.svg]
python -m benchmarks.sentiment sarcasm DATA
"""

from pathlib import Path

import numpy as np
import polars as pl
import typer

from fourtell.offline.tables.reader import read_table
from fourtell_cli.signals import bundle_for, local_model
from fourtell_sarcasm import offline as sarcasm_offline
from fourtell_sentiment import offline
from fourtell_sentiment.adaptation.learner import Learner
from fourtell_sentiment.adaptation.replay import Replayed, replay
from fourtell_sentiment.adaptation.updating import learner_for
from fourtell_sentiment.adaptation.volatility import DAY, Volatility
from fourtell_sentiment.examples import LABEL_WORDS

app = typer.Typer(add_completion=False)
_FROZEN_AT = int(np.datetime64("2020-02-20", "us").astype(int))
_SHARES_OVER = (128, 256, 512, 1024)


def _leaning(probabilities: np.ndarray) -> np.ndarray:
    """The posts are all bullish or bearish, so an answer is right if its score has the right sign."""
    return np.log(probabilities[:, 2] / probabilities[:, 0])


def _with_new_shares(leaning: np.ndarray, bullish: np.ndarray, times: np.ndarray, window: int) -> np.ndarray:
    """Each day, shifted from the class shares before the freeze to those of the latest labels."""

    def odds(labels: np.ndarray) -> float:
        return np.log((labels.sum() + 1) / ((~labels).sum() + 1))

    before = odds(bullish[times < _FROZEN_AT])
    starts = np.searchsorted(times // DAY, times // DAY)
    return leaning + np.array([odds(bullish[max(0, start - window) : start]) - before for start in starts])


def contenders(
    learner: Learner, rows: list, labels: np.ndarray, times: np.ndarray, vix: Volatility
) -> tuple[dict[str, np.ndarray], Replayed]:
    """Whether each was right about each post."""
    live, bullish = replay(learner, rows, labels, times, vix), labels == 2
    frozen = _leaning(learner.probabilities(live.weights_at(_FROZEN_AT), rows))
    leanings = {"never adapted": _leaning(learner.probabilities(learner.stored, rows)), "frozen on 20 February": frozen}
    leanings |= {
        f"frozen, with the shares of the last {size} labels": _with_new_shares(frozen, bullish, times, size)
        for size in _SHARES_OVER
    }
    leanings["adapting"] = _leaning(live.probabilities)
    return {name: (leaning > 0) == bullish for name, leaning in leanings.items()}, live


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
    for name, colour in (("never adapted", "#adb5bd"), ("frozen on 20 February", "#495057"), ("adapting", "#3b5bdb")):
        means = [right[name][(times // DAY <= day) & (times // DAY > day - 28)].mean() for day in days]
        upper.plot(days.astype("datetime64[D]"), means, color=colour, label=name)
    for kind, marker, colour, label in (
        ("alarm", "v", "#e8590c", "alarm"),
        ("promoted", "|", "#2b8a3e", "update promoted"),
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
    """StockEmotions by date, and shuffled, with labels a day late. Accuracy is from 20 February on."""
    table = read_table(data / "sentiment/stockemotions.csv.gz", offline.ALIASES)
    labels, times = np.array(table.labels(LABEL_WORDS)), table.times("time").to_numpy()
    learner, vix = learner_for(bundle_for("sentiment", model)), Volatility.read(data / "sentiment/vix_daily.csv.gz")
    rows = learner.rows(
        [
            learner.passages(text, [ticker.lower()])
            for text, ticker in zip(table.text("text"), table.text("entity"), strict=True)
        ]
    )
    later, untuned = times >= _FROZEN_AT, np.array(table.splits()) != "train"
    for name, order in (
        ("by date", np.arange(len(rows))),
        ("shuffled", np.random.default_rng(0).permutation(len(rows))),
    ):
        right, live = contenders(learner, [rows[at] for at in order], labels[order], times, vix)
        kinds = [kind for _, kind, _ in live.events]
        print(
            f"{name}: {later.sum():,} posts; "
            + ", ".join(f"{kinds.count(kind)} {kind}" for kind in ("alarm", "promoted", "rejected"))
        )
        for contender, each in right.items():
            print(f"   {contender}: {each[later].mean():.3f}; not train: {each[later & untuned[order]].mean():.3f}")
        if plot and name == "by date":
            _plot(plot, right, live, times, vix)


@app.command()
def sarcasm(data: Path) -> None:
    """Whether the sign of the score would be right more often if it were turned over for sarcastic posts."""
    table = read_table(data / "sentiment/stockemotions.csv.gz", offline.ALIASES)
    table = table.take(pl.Series(table.splits()) != "train")
    scored = offline.score(table, local_model("sentiment"), sarcasm_offline.core(local_model("sarcasm")))
    rows = [
        (reply["score"], reply["sarcasm_probability"], label == 2)
        for reply, label in zip(scored, table.labels(LABEL_WORDS), strict=True)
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
