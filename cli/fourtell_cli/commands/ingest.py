"""`ingest`: stories into the sentiment index."""

import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fourtell.errors import FourtellError, InvalidInput, Overloaded, Unavailable
from fourtell.settings import Settings, load
from fourtell_cli.options import Mapped, Namespace, pairs
from fourtell_cli.stopping import stop_on_signals

if TYPE_CHECKING:
    from fourtell_cli.calls import Calls
    from fourtell_sentiment.feeds.polling import Polled

app = typer.Typer()
_AT_ONCE = 100


def _feeds(calls: "Calls", urls: list[str], queries: list[str], exchange: str) -> list["Polled"]:
    from fourtell_sentiment.feeds.newsapi import NewsApiFeed
    from fourtell_sentiment.feeds.polling import Polled, trading_hours
    from fourtell_sentiment.feeds.rss import RssFeed
    from fourtell_sentiment.feeds.settings import NewsApiSettings

    def complete_time(feed: str) -> datetime | None:
        reached = calls("GetFeed", feed=feed).get("complete_time")
        return datetime.fromisoformat(reached) if reached else None

    if not all(url.startswith(("http://", "https://")) for url in urls):
        raise InvalidInput("--rss: give an address that begins with https:// or http://")
    feeds = [Polled(RssFeed(url)) for url in urls]
    for query in queries:
        account = load(NewsApiSettings)
        feed = NewsApiFeed(account.url, account.key.get_secret_value(), query, complete_time)
        feeds.append(Polled(feed, trading_hours(exchange)))
    return feeds


def _patiently(calls: "Calls", **fields: Any) -> dict[str, Any]:
    """A key's rate slows a load down, and never ends it, as it would once the client's own attempts ran out."""
    while True:
        try:
            return calls("Ingest", **fields)
        except Overloaded:
            time.sleep(1)


@app.command()
def ingest(
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Stories with `time`, and `title` or `text`.")
    ] = None,
    rss: Annotated[list[str] | None, typer.Option(metavar="URL", help="An RSS or Atom feed.")] = None,
    newsapi: Annotated[
        list[str] | None, typer.Option(metavar="QUERY", help="A NewsAPI search, with FOURTELL_NEWSAPI_KEY.")
    ] = None,
    exchange: Annotated[str, typer.Option(help="NewsAPI is polled while this one is open, or `always`.")] = "XNYS",
    every: Annotated[float, typer.Option(min=0.1, metavar="SECONDS", help="Between polls.")] = 300,
    once: Annotated[bool, typer.Option("--once", help="Poll each feed once, and stop.")] = False,
    known_now: Annotated[
        bool, typer.Option("--known-now", help="A file's stories were not known when they were published.")
    ] = False,
    mapped: Mapped = None,
    namespace: Namespace = "default",
) -> None:
    """Count stories in the sentiment index: from a file, or from feeds until Ctrl-C. A repeat counts once."""
    import logging

    from fourtell.offline.tables.reader import Columns
    from fourtell.sentiment.v1.index_pb2 import IngestRequest
    from fourtell.telemetry.logs import start_logs
    from fourtell_cli.calls import calls_to
    from fourtell_cli.output import write_report
    from fourtell_sentiment.feeds.files import read_stories
    from fourtell_sentiment.feeds.polling import poll_for_ever

    if not (file or rss or newsapi):
        raise InvalidInput("give a file, --rss or --newsapi")
    start_logs("ingest", load(Settings).log_level)
    counts = Counter[str](added=0, repeated=0, refused=0)

    def store(request: IngestRequest) -> None:
        for start in range(0, len(request.items), _AT_ONCE):
            for receipt in _patiently(calls, items=request.items[start : start + _AT_ONCE])["results"]:
                error: Any = receipt.get("error")
                if error and error["reason"] != InvalidInput.reason:
                    raise Unavailable(error["message"])
                if error:
                    logging.getLogger("fourtell.ingest").warning("a story was refused: %s", error["message"])
                counts["refused" if error else "added" if receipt["added"] else "repeated"] += 1
        if request.feed:
            _patiently(calls, feed=request.feed, complete_time=request.complete_time)

    failures = []
    with calls_to("sentiment", namespace, create=True) as calls:
        feeds = _feeds(calls, rss or [], newsapi or [], exchange)
        if file:
            store(IngestRequest(items=read_stories(file, Columns(pairs("--map", mapped)), known_now=known_now)))
        if feeds and not once:
            poll_for_ever(feeds, store, every, stop_on_signals())
        for polled in feeds if once else ():
            try:
                for request in polled.feed.poll():
                    store(request)
            except FourtellError as error:
                failures.append(error)
    write_report(counts, as_json=False)
    if failures:
        raise type(failures[0])("; ".join(map(str, failures)))
