"""The sentiment index: how well companies are found, and how fast readings export. DATA is the folder of public sets.

python -m benchmarks.sentiment_index mentions DATA [--split development] [--errors]
python -m benchmarks.sentiment_index export [--stories 1000000] [--database-url URL]
"""

import hashlib
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import typer
from scipy.stats import binomtest

from fourtell.db.schema import open_database
from fourtell.feature_store.features import DAY
from fourtell.offline.tables.reader import Columns
from fourtell.settings import Settings
from fourtell_sentiment.entities import Watchlist, ticker_of
from fourtell_sentiment.feeds.files import read_companies
from fourtell_sentiment.index.tables import WHOLE, story_scores
from harness.processes import COMMAND, environment, stack

app = typer.Typer(add_completion=False)

# Model-labelled: the listed companies that each headline names. The headlines are their publishers', so each is
# known here by the first 12 hex digits of its SHA-256, and the 1,200 with the lowest were taken.
_LABELS = Path(__file__).parent / "data" / "headline_mentions.csv"
_TICKERS, _NEW_YEAR = 500, int(np.datetime64("2025-01-01", "us").astype(int))


def _share(part: int, whole: int) -> str:
    interval = binomtest(part, whole).proportion_ci(method="wilson")
    return f"{part / whole:.3f} ({interval.low:.3f} to {interval.high:.3f})"


@app.command()
def mentions(data: Path, split: str = "test", errors: bool = False) -> None:
    """Precision and recall, with every listed company watched. A company's share classes are one mention."""
    listings = data / "sentiment" / "tickers.parquet"
    watchlist = Watchlist(read_companies(listings, Columns()))
    issuers = {
        ticker_of(ticker): cik or name
        for ticker, cik, name in pl.read_parquet(listings)["ticker", "cik", "name"].rows()
    }
    headlines = pl.read_csv(data / "sentiment" / "headlines_unlabelled.csv.gz")["text"]
    by_hash = {hashlib.sha256(text.encode()).hexdigest()[:12]: text for text in headlines}
    labels = pl.read_csv(_LABELS, infer_schema=False).filter(split=split).fill_null("")
    counts = Counter[str]()
    for key, tickers in labels["headline_hash", "tickers"].rows():
        labelled = {issuers[ticker_of(ticker)] for ticker in tickers.split()}
        found = watchlist.find(by_hash[key])
        predicted = {issuers.get(ticker, ticker) for ticker in found}
        counts.update(right=len(labelled & predicted), predicted=len(predicted), labelled=len(labelled))
        if errors and labelled != predicted:
            print(f"labelled {tickers.split()}, found {list(found)}: {by_hash[key]}")
    print(f"{len(labels)} headlines, {counts['labelled']} mentions")
    print("precision", _share(counts["right"], counts["predicted"]))
    print("recall", _share(counts["right"], counts["labelled"]))


def _fill(url: str, stories: int) -> None:
    """A year's scores, written in the order of their arrival. Three stories in ten name a second ticker."""
    rng, database = np.random.default_rng(0), open_database(Settings(database_url=url))
    times = np.sort(rng.integers(_NEW_YEAR, _NEW_YEAR + 365 * DAY, stories))
    shared = {"namespace": "default", "model_version": "0" * 12, "live": True, "is_edit": False}
    for some in np.array_split(times, max(1, stories // 50_000)):
        rows = []
        for published in some.tolist():
            story = shared | {"story_id": rng.bytes(16).hex(), "time": published, "known_time": published + 10**8}
            numbers = {*rng.integers(_TICKERS, size=1 + (rng.random() < 0.3)).tolist()}
            for place, ticker in enumerate([WHOLE, *(f"T{number}" for number in numbers)]):
                rows.append(
                    story | {"ticker": ticker, "score": rng.uniform(-1, 1), "relevance": 0.7 if place > 1 else 1}
                )
        with database.writing() as connection:
            connection.execute(story_scores.insert(), rows)
    if not database.is_sqlite:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE story_scores")
    database.engine.dispose()


def _time_export(name: str, out: Path, options: list[str], env: dict[str, str], servers: list[psutil.Process]) -> None:
    def used() -> np.ndarray:
        return np.array([0.0, 0.0]) + sum(
            np.array([sum(each.cpu_times()[:2]), each.memory_info().rss]) for each in servers
        )

    before, start = used(), time.perf_counter()
    command = subprocess.Popen(
        [*COMMAND, "sentiment", "export", f"--out={out}", *options], env=env, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(command.pid, 0)
    if status:
        raise SystemExit(f"{name}: the export failed")
    seconds, (server_cpu, server_growth) = time.perf_counter() - start, used() - before
    rows = len(pl.read_csv(out) if out.suffix == ".csv" else pl.read_parquet(out))
    cpu, megabytes = usage.ru_utime + usage.ru_stime + server_cpu, (usage.ru_maxrss * 1024 + server_growth) / 1e6
    print(f"{name}: {rows:,} rows in {seconds:.1f} s, with {cpu:.1f} s of CPU and {megabytes:.0f} MB", flush=True)


@app.command()
def export(stories: int = 1_000_000, database_url: str = "") -> None:
    """A year of daily readings for 500 tickers. Memory is the command's peak, plus what the servers grew by."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        url = database_url or f"sqlite:///{home}/fourtell.db"
        _fill(url, stories)
        cases = {
            "days": ("out.parquet", []),
            "days as CSV": ("out.csv", []),
            "sessions": ("out.parquet", ["--exchange=XNYS"]),
        }
        for name, (file, options) in cases.items():
            _time_export(
                f"{name}, on the store", home / file, options, environment(home, FOURTELL_DATABASE_URL=url), []
            )
        with stack(home, FOURTELL_DATABASE_URL=url) as up:
            remote = environment(home / "elsewhere", FOURTELL_URL=up.http.base_url)
            servers = psutil.Process(up.process.pid).children(recursive=True)
            for name, (file, options) in cases.items():
                _time_export(f"{name}, through the gateway", home / file, options, remote, servers)


if __name__ == "__main__":
    app()
