"""The `sentiment` commands that read and rebuild the index."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from fourtell.errors import InvalidInput
from fourtell.files import staged_file
from fourtell_cli import options
from fourtell_cli.calls import call_once, calls_to
from fourtell_cli.output import write_report, write_rows

app = typer.Typer()

Ticker = Annotated[
    str, typer.Argument(help="A ticker. By default, all stories count, each by its sentiment as a whole.")
]

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_READING = ("start_time", "mean_score", "volume", "spread", "model_versions", "end_time", "closed", "weight")
_STORY = (
    "time",
    "known_time",
    "title",
    "score",
    "relevance",
    "copies",
    "source",
    "url",
    "model_version",
    "decision_id",
)
_PAGE_SIZE = 1000


@dataclass(frozen=True)
class SeriesOptions:
    """Which stories count, and with which scores."""

    start: Annotated[datetime | None, options.time_option("Only stories from then on.")] = None
    end: Annotated[datetime | None, options.time_option("Only stories before then.")] = None
    as_of: Annotated[datetime | None, options.time_option("Only stories that were known by then.")] = None
    revised: Annotated[
        bool, typer.Option("--revised", help="Count each story when it was published, and not when it became known.")
    ] = False
    model_version: Annotated[str, typer.Option(help="Use this model's scores throughout, after `rebuild`.")] = ""

    def fields(self) -> dict[str, Any]:
        times = {"start_time": self.start, "end_time": self.end, "as_of": self.as_of}
        return times | {"revised": self.revised, "model_version": self.model_version}


@dataclass(frozen=True)
class IntervalOptions:
    """The time that each reading covers."""

    interval: Annotated[str, typer.Option(help="The time that a reading covers, such as 15m, 1h, 1d or 1w.")] = "1d"
    exchange: Annotated[
        str,
        typer.Option(help="Follow the sessions of this exchange, such as XNYS. A day then runs from close to close."),
    ] = ""

    def fields(self) -> dict[str, Any]:
        if not (length := re.fullmatch(r"(\d{1,6})([mhdw])", self.interval.lower())):
            raise InvalidInput("--interval: write a number and m, h, d or w")
        return {"interval": timedelta(**{_UNITS[length[2]]: int(length[1])}), "exchange": self.exchange}


def _pages(method: str, namespace: str, **fields: Any) -> Iterator[dict[str, Any]]:
    with calls_to("sentiment", namespace) as call:
        yield (page := call(method, **fields))
        while page["next_page_token"]:
            yield (page := call(method, page_token=page["next_page_token"], **fields))


def _write(name: str, rows: list[dict[str, Any]], columns: Sequence[str], output_format: str, out: Path | None) -> None:
    rows = [{column: row[column] for column in columns} for row in rows]
    write_rows(rows, columns, output_format, out, show=lambda rows: write_report({name: rows or "none"}))


@app.command()
@options.with_option_groups
def index(
    *,
    ticker: Ticker = "",
    intervals: IntervalOptions,
    series: SeriesOptions,
    output_format: options.RowsFormat = "table",
    out: options.RowsOut = None,
    namespace: options.Namespace = "default",
) -> None:
    """Show a ticker's sentiment over time. Each reading holds what was known when its interval closed."""
    reply = call_once("sentiment", "GetIndex", namespace, ticker=ticker, **intervals.fields(), **series.fields())
    columns = (*_READING, "session") if intervals.exchange else _READING
    _write("readings", reply["readings"], columns, output_format, out)


@app.command()
@options.with_option_groups
def export(
    *,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The .parquet or .csv file to write.")],
    tickers: Annotated[list[str] | None, typer.Argument(help="By default, every ticker that has a story.")] = None,
    intervals: IntervalOptions,
    series: SeriesOptions,
    namespace: options.Namespace = "default",
) -> None:
    """Write many tickers' readings as one table, with a row for each ticker and interval."""
    import polars as pl

    if (suffix := out.suffix.lower()) not in (".parquet", ".csv"):
        raise InvalidInput("--out: the name must end in .parquet or .csv")
    time = pl.Datetime("us", "UTC")
    schema: dict[str, Any] = {"ticker": pl.String, "start_time": time, "end_time": time}
    schema |= {"session": pl.Date, "mean_score": pl.Float64, "volume": pl.Int64, "weight": pl.Float64}
    schema |= {"spread": pl.Float64, "model_versions": pl.String, "closed": pl.Boolean}
    with staged_file(out) as staged:
        pages = _pages("ExportIndex", namespace, tickers=tickers, **intervals.fields(), **series.fields())
        table = pl.concat(pl.read_csv(io.StringIO(page["csv"]), schema=schema) for page in pages)
        table = table if intervals.exchange else table.drop("session")
        if suffix == ".csv":
            table.write_csv(staged, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        else:
            table.write_parquet(staged)
    print(f"Wrote {len(table):,} readings of {table['ticker'].n_unique():,} tickers to {out}.")


@app.command()
@options.with_option_groups
def stories(
    *,
    ticker: Ticker = "",
    series: SeriesOptions,
    output_format: options.RowsFormat = "table",
    out: options.RowsOut = None,
    namespace: options.Namespace = "default",
) -> None:
    """List the stories behind a ticker's readings, each with its score, relevance and decision id."""
    pages = _pages("ListStories", namespace, ticker=ticker, page_size=_PAGE_SIZE, **series.fields())
    _write("stories", [story for page in pages for story in page["stories"]], _STORY, output_format, out)


@app.command()
def rebuild(
    version: Annotated[str, typer.Argument(help="A stored model's version. By default, the active one.")] = "",
    namespace: options.Namespace = "default",
) -> None:
    """Find newly watched companies in the stored stories, and score every story with one model.

    The scores that the stories first got are kept, and the index shows those unless it is given --model-version.
    """
    reply: dict[str, Any] = {"remaining": True, "model_version": version, "cursor": ""}
    scored = added = 0
    with calls_to("sentiment", namespace) as calls:
        while reply["remaining"]:
            reply = calls("RebuildIndex", model_version=reply["model_version"], cursor=reply["cursor"])
            scored, added = scored + reply["scored"], added + reply["mentions_added"]
    print(f"Scored {scored:,} stories, and added {added:,} mentions.", end=" ")
    print(f"Read this model's series with --model-version {reply['model_version']}.")
