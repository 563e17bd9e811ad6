"""The `sentiment` commands for the watchlist and the index."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fourtell.errors import InvalidInput, NotFound
from fourtell_cli import options
from fourtell_cli.calls import call_once, calls_to
from fourtell_cli.reading import FileOptions

app = typer.Typer()

Time = Annotated[
    str | None, typer.Option(metavar="TIME", help="A date or time in ISO 8601. One without an offset is in UTC.")
]
Ticker = Annotated[str, typer.Argument(help="By default, all stories.")]
Interval = Annotated[str, typer.Option(help="Such as 15m, 1h, 1d or 1w.")]
Exchange = Annotated[str, typer.Option(help="Follow its sessions, such as XNYS: a day runs from close to close.")]
ModelVersion = Annotated[str, typer.Option(help="One model's scores throughout, after `rebuild`.")]
Revised = Annotated[bool, typer.Option("--revised", help="Count stories when published, however late they came.")]
Format = Annotated[Literal["table", "csv", "jsonl"], typer.Option("--format", help="The format of the output.")]
Out = Annotated[Path | None, typer.Option(dir_okay=False, help="Export to a .csv, .jsonl or .parquet file.")]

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


def _moment(written: str | None, option: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(written) if written else None
    except ValueError:
        raise InvalidInput(f"{option}: write a time such as 2026-01-31 or 2026-01-31T14:05:00Z") from None
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


def _times(start: str | None, end: str | None, as_of: str | None) -> dict[str, datetime | None]:
    return {
        "start_time": _moment(start, "--start"),
        "end_time": _moment(end, "--end"),
        "as_of": _moment(as_of, "--as-of"),
    }


def _duration(interval: str) -> timedelta:
    if not (length := re.fullmatch(r"(\d{1,6})([mhdw])", interval.lower())):
        raise InvalidInput("--interval: write a number and m, h, d or w")
    return timedelta(**{_UNITS[length[2]]: int(length[1])})


def _pages(method: str, namespace: str, **fields: Any) -> Iterator[dict[str, Any]]:
    with calls_to("sentiment", namespace) as calls:
        yield (page := calls(method, **fields))
        while page["next_page_token"]:
            yield (page := calls(method, page_token=page["next_page_token"], **fields))


def _write(name: str, rows: list[dict[str, Any]], columns: Sequence[str], output_format: str, out: Path | None) -> None:
    from fourtell_cli import output

    rows = [{column: row[column] for column in columns} for row in rows]
    if out:
        output.write_file(rows, columns, out)
    elif output_format == "csv":
        output.write_csv(rows, columns)
    elif output_format == "jsonl":
        output.write_jsonl(rows)
    else:
        output.write_report({name: rows or "none"}, as_json=False)


@app.command()
def watchlist(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A file with `ticker` and `name`, or an exchange's list."),
    ] = None,
    add: Annotated[list[str] | None, typer.Option(metavar="TICKER[=NAME]", help="Add a company, or a name.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TICKER", help="Take a company off the list.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Erase the list.")] = False,
    mapped: options.Mapped = None,
    read_as: options.ReadAs = None,
    namespace: options.Namespace = "default",
) -> None:
    """Show the companies that are looked for, replace them with a file's, or add and remove some."""
    from fourtell_cli.output import write_report
    from fourtell_sentiment.feeds.files import read_companies

    if sum(map(bool, (file, add or remove, clear))) > 1:
        raise InvalidInput("give a file, or --add and --remove, or --clear")
    if file or clear:
        companies = read_companies(file, FileOptions(mapped, read_as=read_as).columns()) if file else []
        with calls_to("sentiment", namespace, create=bool(file)) as calls:
            calls("SetWatchlist", companies=companies, clear=clear)
        size = len({company.ticker for company in companies})
    elif add or remove:
        pairs = (each.partition("=") for each in add or ())
        added = [
            {"ticker": ticker.strip().removeprefix("$"), "names": [name] if name else []} for ticker, _, name in pairs
        ]
        with calls_to("sentiment", namespace, create=bool(add)) as calls:
            reply = calls("UpdateWatchlist", add=added, remove=remove)
        if reply["not_found"]:
            raise NotFound(f"{', '.join(reply['not_found'])} was not on the watchlist; any other change was made")
        size = reply["size"]
    else:
        write_report(call_once("sentiment", "GetWatchlist", namespace), as_json=False)
        return
    hint = " `fourtell sentiment rebuild` finds new ones in earlier stories." if file or add else ""
    print(f"Companies on the watchlist: {size:,}.{hint}")


@app.command()
def index(
    ticker: Ticker = "",
    interval: Interval = "1d",
    exchange: Exchange = "",
    start: Time = None,
    end: Time = None,
    as_of: Time = None,
    revised: Revised = False,
    model_version: ModelVersion = "",
    output_format: Format = "table",
    out: Out = None,
    namespace: options.Namespace = "default",
) -> None:
    """Show a ticker's mood over time. Each reading holds what was known when its interval closed."""
    series = {"interval": _duration(interval), "exchange": exchange, "revised": revised, "model_version": model_version}
    readings = call_once("sentiment", "GetIndex", namespace, ticker=ticker, **series, **_times(start, end, as_of))[
        "readings"
    ]
    _write("readings", readings, (*_READING, "session") if exchange else _READING, output_format, out)


@app.command()
def export(
    out: Annotated[Path, typer.Option(dir_okay=False, help="A .parquet or .csv file.")],
    tickers: Annotated[list[str] | None, typer.Argument(help="By default, every ticker that has a story.")] = None,
    interval: Interval = "1d",
    exchange: Exchange = "",
    start: Time = None,
    end: Time = None,
    as_of: Time = None,
    revised: Revised = False,
    model_version: ModelVersion = "",
    namespace: options.Namespace = "default",
) -> None:
    """Write many tickers' readings as one table, with a row for each ticker and interval."""
    import polars as pl

    from fourtell.files import staged_file

    if (suffix := out.suffix.lower()) not in (".parquet", ".csv"):
        raise InvalidInput("--out: the name must end in .parquet or .csv")
    series = {"interval": _duration(interval), "exchange": exchange, "revised": revised, "model_version": model_version}
    time = pl.Datetime("us", "UTC")
    schema: dict[str, Any] = {"ticker": pl.String, "start_time": time, "end_time": time}
    schema |= {"session": pl.Date, "mean_score": pl.Float64, "volume": pl.Int64, "weight": pl.Float64}
    schema |= {"spread": pl.Float64, "model_versions": pl.String, "closed": pl.Boolean}
    with staged_file(out) as staged:
        pages = _pages("ExportIndex", namespace, tickers=tickers, **series, **_times(start, end, as_of))
        table = pl.concat(pl.read_csv(io.StringIO(page["csv"]), schema=schema) for page in pages)
        table = table if exchange else table.drop("session")
        if suffix == ".csv":
            table.write_csv(staged, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        else:
            table.write_parquet(staged)
    print(f"Wrote {len(table):,} readings of {table['ticker'].n_unique():,} tickers to {out}.")


@app.command()
def stories(
    ticker: Ticker = "",
    start: Time = None,
    end: Time = None,
    as_of: Time = None,
    revised: Revised = False,
    model_version: ModelVersion = "",
    output_format: Format = "table",
    out: Out = None,
    namespace: options.Namespace = "default",
) -> None:
    """List the stories behind a ticker's readings, each with its score, relevance and decision id."""
    series = {"revised": revised, "model_version": model_version}
    pages = _pages("ListStories", namespace, ticker=ticker, page_size=_PAGE_SIZE, **series, **_times(start, end, as_of))
    _write("stories", [story for page in pages for story in page["stories"]], _STORY, output_format, out)


@app.command()
def label(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file with `decision_id` and `label`.")],
    source: Annotated[str, typer.Option(help="The labels' source.")] = "analyst",
    mapped: options.Mapped = None,
    read_as: options.ReadAs = None,
    namespace: options.Namespace = "default",
) -> None:
    """Attach labels to decisions, such as those that `stories` listed. Rows with no label are passed over."""
    from fourtell_sentiment.feeds.files import read_labels

    labels, failures = read_labels(file, FileOptions(mapped, read_as=read_as).columns(), source), []
    with calls_to("sentiment", namespace) as calls:
        for first in range(0, len(labels), _PAGE_SIZE):
            some = labels[first : first + _PAGE_SIZE]
            for item, receipt in zip(some, calls("Label", items=some)["results"], strict=True):
                if error := receipt.get("error"):
                    failures.append(f"{item.decision_id}: {error['message']}")
    print(f"Labelled {len(labels) - len(failures):,} decisions.")
    if failures:
        raise InvalidInput(f"{len(failures):,} labels were refused, the first on {failures[0]}")


@app.command()
def rebuild(
    version: Annotated[str, typer.Argument(help="A stored model. By default, the active one.")] = "",
    namespace: options.Namespace = "default",
) -> None:
    """Find newly watched companies in the stored stories, and score them all with one model. First scores are kept."""
    reply: dict[str, Any] = {"remaining": True, "model_version": version, "cursor": ""}
    scored = added = 0
    with calls_to("sentiment", namespace) as calls:
        while reply["remaining"]:
            reply = calls("RebuildIndex", model_version=reply["model_version"], cursor=reply["cursor"])
            scored, added = scored + reply["scored"], added + reply["mentions_added"]
    print(f"Scored {scored:,} stories, and added {added:,} mentions.", end=" ")
    print(f"Read this model's series with --model-version {reply['model_version']}.")
