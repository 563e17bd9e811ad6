"""The CPU time of one text in each text signal, beside the queue's estimate: python -m benchmarks.text_cost DATA

DATA is the folder of public sets. The texts are ordinary ones of every length, and odd ones that are made to be slow.
"""

import math
import random
import string
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
import typer

from fourtell.core import Caller, Core, Item, NoDecisionLog
from fourtell.errors import FourtellError
from fourtell.offline.tables.reader import Columns
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.text.cost import MOST_TOKENS
from fourtell_cli.signals import local_model
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sentiment.core import SentimentCore
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.feeds.files import read_companies

_LONGEST, _BATCH_SECONDS = 20_000, 0.25
_CASHTAGS = [f"$T{letter}" for letter in string.ascii_uppercase[:20]]
_rng = random.Random(0)


def _text(part: Callable[[], str], length: int) -> str:
    text = "The shares of the company are up today "
    while len(text) < length:
        text += part()
    return text[:length]


def _letters(count: int) -> str:
    return "".join(_rng.choices(string.ascii_lowercase, k=count))


def _texts(data: Path) -> Iterator[tuple[str, str]]:
    news = pl.read_csv(data / "sentiment/phrasebank.csv.gz")["text"].to_list()
    posts = pl.read_csv(data / "sentiment/stockemotions.csv.gz")["text"].to_list()
    yield "a headline", "Tesla beats earnings estimates and raises its outlook"
    yield "a post of cashtags", " ".join(_CASHTAGS) + " all look ready to break out this week"
    parts: dict[str, Callable[[], str]] = {
        "news": lambda: _rng.choice(news) + " ",
        "posts": lambda: _rng.choice(posts) + "\n",
        "one sentence, repeated": lambda: "Profits rose again. ",
        "tiny sentences": lambda: f"{_rng.choice(['Up', 'Down', 'Flat'])} {_rng.randrange(999)}. ",
        "a table": lambda: f"Sales ${_rng.random() * 99:.1f} vs ${_rng.random() * 99:.1f} ({_rng.randrange(99)}%)\n",
        "cashtags in every sentence": lambda: f"{' '.join(_rng.sample(_CASHTAGS, 5))} rose {_rng.randrange(99)}%. ",
        "one emoji": lambda: "\N{FACE WITH TEARS OF JOY}",
        "mixed emoji": lambda: chr(0x1F600 + _rng.randrange(64)),
        "symbols": lambda: chr(0x2600 + _rng.randrange(256)),
        "punctuation": lambda: _rng.choice(string.punctuation),
        "random letters": lambda: f"the {_letters(12)} ",
        "one long word": lambda: _letters(1),
        "digits": lambda: f"{_rng.randrange(10)} ",
        "card numbers": lambda: f"4111111111111111 x{_rng.randrange(9)} ",
        "capitals": lambda: "Aa ",
        "control characters": lambda: "\x01 ",
        "links": lambda: f"https://example.com/{_letters(9)} ",
    }
    for name, part in parts.items():
        for length in (1500, 6000, _LONGEST):
            yield f"{name}, {length:,} characters", _text(part, length)


def _report(name: str, core: Core, request: Any) -> None:
    seconds = math.inf
    for run in range(2):
        # So that no cache has the text.
        request.text = request.text[:-1] + ".!"[run]
        start = time.process_time()
        (result,) = core.score([Item(request, Caller())])
        seconds = min(seconds, time.process_time() - start)
    outcome = "refused" if isinstance(result, FourtellError) else "not assessed" * bool(result.not_assessed)
    ratio = seconds / (core.cost(request) * _BATCH_SECONDS)
    print(f"{name:70} {seconds:6.3f} s, {ratio:5.2f} of the estimate  {outcome}", flush=True)


def main(data: Path, only: str = "") -> None:
    watchlist = Watchlist(read_companies(data / "sentiment/tickers.parquet", Columns()))
    sentiment = SentimentCore(local_model("sentiment"), NoDecisionLog(), None, lambda _: watchlist, MOST_TOKENS)
    sarcasm = SarcasmCore(local_model("sarcasm"), NoDecisionLog(), MOST_TOKENS)
    for name, text in _texts(data):
        cases: dict[str, tuple[Core, Any]] = {
            "sentiment": (sentiment, sentiment_pb2.ScoreRequest(text=text)),
            "sentiment, every option": (
                sentiment,
                sentiment_pb2.ScoreRequest(text=text, find_entities=True, explain=True),
            ),
            "sarcasm": (sarcasm, sarcasm_pb2.ScoreRequest(text=text)),
            "sarcasm, every option": (sarcasm, sarcasm_pb2.ScoreRequest(text=text, context=[text] * 50, explain=True)),
        }
        for case, (core, request) in cases.items():
            if only in f"{name}: {case}":
                _report(f"{name}: {case}", core, request)


if __name__ == "__main__":
    typer.run(main)
