"""`ingest`: stories from a file or from feeds, into the sentiment index."""

import logging
import threading
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fourtell.errors import InvalidInput, Overloaded, Unavailable
from fourtell.settings import Settings, load
from fourtell_cli.calls import Calls, calls_to, in_parts
from fourtell_cli.options import Namespace, with_option_groups
from fourtell_cli.output import write_report
from fourtell_cli.reading import ColumnOptions
from fourtell_cli.running import stop_on_signals

if TYPE_CHECKING:
    from fourtell.sentiment.v1.index_pb2 import IngestRequest
    from fourtell_sentiment.feeds.fetching import FeedOptions
    from fourtell_sentiment.feeds.polling import ScheduledFeed

app = typer.Typer()
_log = logging.getLogger("fourtell.ingest")
_BATCH_SIZE = 100


class _Sender:
    """Sends stories to the service, and counts what became of them."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self.counts = Counter[str](added=0, repeated=0, refused=0)
        self._reported: set[str] = set()

    def send(self, request: "IngestRequest") -> None:
        for stories in in_parts(request.items, _BATCH_SIZE):
            for receipt in self._ingest(items=stories)["results"]:
                if not (error := receipt.get("error")):
                    self.counts["added" if receipt["added"] else "repeated"] += 1
                elif error["reason"] == InvalidInput.reason:
                    self.refuse(error["message"])
                else:
                    raise Unavailable(error["message"])
        if request.feed:
            self._ingest(feed=request.feed, complete_time=request.complete_time)

    def refuse(self, reason: str) -> None:
        """A feed lists the same entry at every poll, so each reason is logged once."""
        self.counts["refused"] += 1
        if reason not in self._reported:
            self._reported.add(reason)
            _log.warning("a story was refused: %s", reason)

    def complete_time(self, feed: str) -> datetime | None:
        reached = self._calls("GetFeed", feed=feed).get("complete_time")
        return datetime.fromisoformat(reached) if reached else None

    def _ingest(self, **fields: Any) -> dict[str, Any]:
        """Waits out a key's rate limit, which would otherwise end a long load."""
        while True:
            try:
                return self._calls("Ingest", **fields)
            except Overloaded:
                time.sleep(1)


def _feeds(
    urls: list[str], queries: list[str], exchange: str, options: "FeedOptions", sender: _Sender
) -> list["ScheduledFeed"]:
    from fourtell_sentiment.feeds.newsapi import NewsApiFeed, NewsApiSettings
    from fourtell_sentiment.feeds.polling import ScheduledFeed, trading_hours
    from fourtell_sentiment.feeds.rss import RssFeed

    feeds = [ScheduledFeed(RssFeed(url, options)) for url in urls]
    for query in queries:
        feed = NewsApiFeed(query, load(NewsApiSettings), options, sender.complete_time)
        feeds.append(ScheduledFeed(feed, trading_hours(exchange)))
    return feeds


@app.command()
@with_option_groups
def ingest(
    *,
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A file of stories with `time`, and `title` or `text`."),
    ] = None,
    rss: Annotated[list[str] | None, typer.Option(metavar="URL", help="An RSS or Atom feed.")] = None,
    newsapi: Annotated[
        list[str] | None, typer.Option(metavar="QUERY", help="A NewsAPI search, with FOURTELL_NEWSAPI_KEY.")
    ] = None,
    exchange: Annotated[
        str, typer.Option(help="NewsAPI is polled only while this exchange is open. `always` polls at all hours.")
    ] = "XNYS",
    every: Annotated[float, typer.Option(min=0.1, metavar="SECONDS", help="The time between polls.")] = 300,
    once: Annotated[bool, typer.Option("--once", help="Poll each feed once, and stop.")] = False,
    known_now: Annotated[
        bool, typer.Option("--known-now", help="Count a file's stories as known now, and not when they were published.")
    ] = False,
    zone: Annotated[
        str,
        typer.Option(
            help="The zone, such as Asia/Kolkata, of times that name none or an ambiguous one. By default, UTC."
        ),
    ] = "",
    user_agent: Annotated[
        str,
        typer.Option(
            envvar="FOURTELL_USER_AGENT", help="The name to give feeds. The SEC wants your firm's name and e-mail."
        ),
    ] = "",
    reading: ColumnOptions,
    namespace: Namespace = "default",
) -> None:
    """Count stories in the sentiment index: from a file, or from feeds until Ctrl-C. A repeat counts once."""
    from fourtell.offline.tables.zones import is_zone
    from fourtell.sentiment.v1.index_pb2 import IngestRequest
    from fourtell.telemetry.logs import start_logs
    from fourtell_sentiment.feeds.fetching import FeedOptions
    from fourtell_sentiment.feeds.files import read_stories
    from fourtell_sentiment.feeds.polling import poll_for_ever

    if not (file or rss or newsapi):
        raise InvalidInput("give a file, --rss or --newsapi")
    if zone and not is_zone(zone):
        raise InvalidInput("--zone: give a name such as America/New_York or CET, or an offset such as +05:30")
    if not (user_agent.isascii() and user_agent.isprintable()):
        raise InvalidInput("--user-agent: write it on one line, in ASCII")
    start_logs("ingest", load(Settings).log_level)
    with calls_to("sentiment", namespace, create=True) as calls:
        sender = _Sender(calls)
        feeds = _feeds(rss or [], newsapi or [], exchange, FeedOptions(sender.refuse, user_agent.strip(), zone), sender)
        if file:
            stories = read_stories(file, reading.columns(), known_now=known_now, zone=zone)
            sender.send(IngestRequest(items=stories))
        if once:
            for feed in feeds:
                feed.poll(sender.send, threading.Event())
        elif feeds:
            poll_for_ever(feeds, sender.send, every, stop_on_signals())
    write_report(sender.counts)
    if once and (errors := [feed.error for feed in feeds if feed.error]):
        raise type(errors[0])("; ".join(map(str, errors)))
