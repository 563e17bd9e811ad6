"""Stories, and the watchlist, from a user's file."""

from collections.abc import Iterator
from pathlib import Path

from fourtell.messages import problem_with
from fourtell.offline.tables.reader import Columns, read_table
from fourtell.offline.tables.table import Table
from fourtell.sentiment.v1.index_pb2 import Company, Story

_STORY_ALIASES = {
    "title": ("headline",),
    "body": ("text", "description", "summary", "tweet"),
    "url": ("link",),
    "source": ("publisher",),
    "time": ("date", "published", "published_at", "timestamp"),
    "known_time": (),
    "ticker": ("symbol", "entity"),
}
_COMPANY_ALIASES = {"ticker": ("symbol",), "name": ("names", "company", "security")}
_LONGEST_TITLE = 1000


def _checked(table: Table, messages: list) -> list:
    for row, message in enumerate(messages):
        if problem := problem_with(message):
            table.problems.setdefault(row, problem)
    table.require_clean()
    return messages


def read_stories(path: Path, columns: Columns, *, known_now: bool) -> list[Story]:
    """In the order in which they were known. One bad row refuses the file, so nothing is half loaded."""
    table = read_table(path, _STORY_ALIASES, columns)
    table.require("title" if "title" in table else "body", "time")
    times = table.times("time")
    table.flag(times.is_null(), "time", "is empty")
    for name in ("time", "known_time"):
        table.flag((table.times(name) <= 0).fill_null(False), name, "is before 1970")
    table.require_clean()

    def stories() -> Iterator[Story]:
        texts = (table.text(name).fill_null("") for name in ("title", "body", "url", "source", "ticker"))
        for title, body, url, source, ticker, time, known in zip(*texts, times, table.times("known_time"), strict=True):
            if not title:
                cut = len(body) if len(body) <= _LONGEST_TITLE else body.rfind(" ", 0, _LONGEST_TITLE) % _LONGEST_TITLE
                title, body = body[:cut], body[cut:]
            story = Story(title=title, body=body, url=url, source=source, ticker=ticker)
            story.time.FromMicroseconds(time or 0)
            if not known_now:
                story.known_time.FromMicroseconds(known or time or 0)
            yield story

    return sorted(_checked(table, list(stories())), key=lambda story: (story.known_time.seconds, story.time.seconds))


def read_companies(path: Path, columns: Columns) -> list[Company]:
    """A company with several names has a row for each, or a JSON array of them."""
    table = read_table(path, _COMPANY_ALIASES, columns)
    table.require("ticker")
    rows = zip(table.text("ticker").fill_null(""), table.lists("name"), strict=True)
    return _checked(
        table,
        [Company(ticker=ticker.removeprefix("$"), names=filter(None, map(str.strip, names))) for ticker, names in rows],
    )
