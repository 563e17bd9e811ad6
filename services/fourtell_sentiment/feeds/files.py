"""Reads stories, a watchlist and labels from a user's files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import polars as pl
from google.protobuf.message import Message

from fourtell.offline.tables.moments import join_date_parts, written_times
from fourtell.offline.tables.reader import Columns, read_table
from fourtell.offline.tables.table import Table
from fourtell.sentiment.v1.index_pb2 import Company, Story
from fourtell.sentiment.v1.sentiment_pb2 import SENTIMENT_NEGATIVE, TextLabel
from fourtell.validation import problem_with
from fourtell_sentiment.examples import LABEL_WORDS
from fourtell_sentiment.feeds.dates import at_days_end
from fourtell_sentiment.feeds.entries import title_and_body

M = TypeVar("M", bound=Message)

_PUBLISHED = ("published", "published_at", "pub_date", "timestamp", "datetime", "created_at")
_STORY_ALIASES = {
    "title": ("headline", "headlines"),
    "body": ("text", "description", "summary", "tweet"),
    "url": ("link",),
    "source": ("publisher",),
    "guid": (),
    "time": _PUBLISHED,
    "date": _PUBLISHED,
    "zone": ("time_zone", "tz"),
    "known_time": (),
    "ticker": ("symbol", "entity", "stock"),
}
# As the SEC and the exchanges of New York, London, Sydney and Mumbai head their lists.
_COMPANY_ALIASES = {
    "ticker": ("symbol", "act_symbol", "tidm", "asx_code", "code"),
    "name": (
        "names",
        "company",
        "company_name",
        "security_name",
        "security",
        "title",
        "issuer_name",
        "name_of_company",
    ),
    "test_issue": (),
}


def _checked(table: Table, messages: list[M]) -> list[M]:
    for row, message in enumerate(messages):
        if problem := problem_with(message):
            table.problems.setdefault(row, problem)
    table.require_clean()
    return messages


def _times(table: Table, field: str, zone: str, date_field: str = "") -> pl.Series:
    written = written_times(table, field, table.text("zone") if "zone" in table else None, date_field)
    zone = table.zone_in_header(field) or table.zone_in_header(date_field) or zone or table.conventions.zone or ""
    times = table.times(field, zone, written)
    table.flag((times <= 0).fill_null(False), field, "is before 1970", written)
    return at_days_end(times, written, zone, table.conventions.dates)


def read_stories(path: Path, columns: Columns, *, known_now: bool, zone: str = "") -> list[Story]:
    """In the order in which they were known. One bad row refuses the file, so nothing is half loaded."""
    table = read_table(path, _STORY_ALIASES, columns)
    table.require("body" if "body" in table else "title")
    join_date_parts(table)
    table.require("date" if "date" in table else "time")
    times, known_times = _times(table, "time", zone, "date"), _times(table, "known_time", zone)
    table.flag(times.is_null(), "time", "is empty")
    table.require_clean()

    def stories() -> Iterator[Story]:
        texts = (table.text(name).fill_null("") for name in ("title", "body", "url", "source", "guid", "ticker"))
        for title, body, url, source, guid, ticker, time, known_time in zip(*texts, times, known_times, strict=True):
            title, body = title_and_body(title, body)
            story = Story(title=title, body=body, url=url, source=source, guid=guid, ticker=_plain_ticker(ticker))
            story.time.FromMicroseconds(time)
            if not known_now:
                story.known_time.FromMicroseconds(known_time or time)
            yield story

    return sorted(_checked(table, list(stories())), key=lambda story: (story.known_time.seconds, story.time.seconds))


def _plain_ticker(listed: str) -> str:
    """Lists write a class as BRK/B, a preferred share as ABR$D or ABR^D, a warrant as X+ and a unit as X=."""
    ticker = re.sub(r"(?<=\w)[$^]", ".P", listed.removeprefix("$"))
    ticker = re.sub(r"[/ ](?=[A-Z]{1,2}$)", ".", ticker)
    return re.sub(r"=$", ".U", re.sub(r"\+$", ".WT", ticker)).replace("&", "")


def read_companies(path: Path, columns: Columns) -> list[Company]:
    """A company with several names has a row for each, or a JSON array of them."""
    table = read_table(path, _COMPANY_ALIASES, columns)
    table.require("ticker")
    # Nasdaq's lists end with a line that dates them, and hold made-up securities for its own tests.
    is_footer = table.text("ticker").fill_null("").str.starts_with("File Creation Time")
    table = table.take(~is_footer & (table.text("test_issue").fill_null("") != "Y"))
    rows = zip(table.text("ticker").fill_null(""), table.lists("name"), strict=True)
    companies = [
        Company(ticker=_plain_ticker(ticker), names=filter(None, map(str.strip, names))) for ticker, names in rows
    ]
    return _checked(table, companies)


def read_labels(path: Path, columns: Columns, source: str) -> list[TextLabel]:
    """From the rows that have a label, in a list of stories that someone has gone through."""
    table = read_table(path, {"decision_id": (), "label": ("sentiment",)}, columns)
    table.require("decision_id", "label")
    table = table.take(table.text("label").is_not_null())
    rows = zip(table.text("decision_id").fill_null(""), table.labels(LABEL_WORDS), strict=True)
    labels = [
        TextLabel(decision_id=decision_id, label=SENTIMENT_NEGATIVE + label, source=source)  # type: ignore[arg-type]
        for decision_id, label in rows
    ]
    return _checked(table, labels)
