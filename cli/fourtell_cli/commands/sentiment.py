"""The `sentiment` commands, and `adapt`."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fourtell.errors import FourtellError, InvalidInput, SetupError
from fourtell.settings import Settings, load
from fourtell_cli import options
from fourtell_cli.calls import call_once, calls_to
from fourtell_cli.deployment import signal_context
from fourtell_cli.stopping import stop_on_signals

app = typer.Typer()
sentiment = typer.Typer(name="sentiment", help="The watchlist, the index and adaptation.", no_args_is_help=True)
app.add_typer(sentiment)

Time = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601. Without an offset, UTC.")]
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_READING = ("start_time", "mean_score", "volume", "spread", "model_versions")


def _moment(written: str | None, option: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(written) if written else None
    except ValueError:
        raise InvalidInput(f"{option}: write a time such as 2026-01-31 or 2026-01-31T14:05:00Z") from None
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


@sentiment.command()
def watchlist(
    file: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False, help="With `ticker` and `name`.")] = None,
    mapped: options.Mapped = None,
    namespace: options.Namespace = "default",
) -> None:
    """Replace the companies that are looked for, or with no file, show them."""
    from fourtell.offline.tables.reader import Columns
    from fourtell_cli.output import write_report
    from fourtell_sentiment.feeds.files import read_companies

    companies = read_companies(file, Columns(options.pairs("--map", mapped))) if file else None
    with calls_to("sentiment", namespace, create=bool(file)) as call:
        if file:
            call("SetWatchlist", companies=companies)
        write_report(call("GetWatchlist"), as_json=False)


@sentiment.command()
def index(
    ticker: Annotated[str, typer.Argument(help="Omitted, all stories.")] = "",
    interval: Annotated[str, typer.Option(help="Such as 15m, 1h, 1d or 1w.")] = "1d",
    start: Time = None,
    end: Time = None,
    as_of: Time = None,
    model_version: Annotated[str, typer.Option(help="One model's scores throughout, after `rebuild`.")] = "",
    output_format: Annotated[Literal["table", "csv", "jsonl"], typer.Option("--format")] = "table",
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Export to a .csv, .jsonl or .parquet file.")] = None,
    namespace: options.Namespace = "default",
) -> None:
    """Show a ticker's mood over time, as it was known at some moment."""
    from fourtell_cli import output

    if not (length := re.fullmatch(r"(\d{1,6})([mhdw])", interval.lower())):
        raise InvalidInput("--interval: write a number and m, h, d or w")
    readings = call_once(
        "sentiment",
        "GetIndex",
        namespace,
        ticker=ticker,
        interval=timedelta(**{_UNITS[length[2]]: int(length[1])}),
        start_time=_moment(start, "--start"),
        end_time=_moment(end, "--end"),
        as_of=_moment(as_of, "--as-of"),
        model_version=model_version,
    )["readings"]
    if out:
        output.write_file(readings, _READING, out)
    elif output_format == "csv":
        output.write_csv(readings, _READING)
    elif output_format == "jsonl":
        output.write_jsonl(readings)
    else:
        output.write_report({"readings": readings or "none"}, as_json=False)


@sentiment.command()
def rebuild(
    version: Annotated[str, typer.Argument(help="A stored model. Omitted, the active one.")] = "",
    namespace: options.Namespace = "default",
) -> None:
    """Score every stored story with one model. The scores that they first got are kept too."""
    reply: dict[str, Any] = {"remaining": True, "model_version": version, "cursor": ""}
    scored = 0
    with calls_to("sentiment", namespace) as calls:
        while reply["remaining"]:
            reply = calls("RebuildIndex", model_version=reply["model_version"], cursor=reply["cursor"])
            scored += reply["scored"]
    print(f"Scored {scored:,} stories. Read the series with --model-version {reply['model_version']}.")


@sentiment.command()
def adaptation(
    freeze: Annotated[
        bool | None, typer.Option("--freeze/--resume", help="Hold updates back, or let them go on.")
    ] = None,
    output_format: options.ReportFormat = "table",
    namespace: options.Namespace = "default",
) -> None:
    """Show the drift alarms and the updates."""
    from fourtell_cli.output import write_report

    if freeze is not None:
        call_once("sentiment", "SetAdaptation", namespace, frozen=freeze)
    write_report(call_once("sentiment", "GetAdaptation", namespace), output_format == "json")


@app.command()
def adapt(
    volatility: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="With `date` and `close`. It is read again each round."),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Labelled texts that no update may get worse on.")
    ] = None,
    every: Annotated[float, typer.Option(min=0.1, max=120, metavar="SECONDS", help="Between rounds.")] = 60,
    once: Annotated[bool, typer.Option("--once", help="One round, and stop.")] = False,
    metrics_port: Annotated[int | None, typer.Option(min=1, max=65535)] = None,
    namespace: options.Namespace = "default",
) -> None:
    """Watch sentiment for drift, learn from its labels, and promote the updates that win. Only `default` promotes."""
    import logging
    from contextlib import closing

    from fourtell.telemetry.logs import start_logs
    from fourtell.telemetry.metrics import serve_metrics
    from fourtell_sentiment.adaptation.updating import BUILT_IN_REFERENCE
    from fourtell_sentiment.adaptation.worker import Worker

    start_logs("adapt", (settings := load(Settings)).log_level)
    if metrics_port:
        serve_metrics(settings.host, metrics_port)
    context = signal_context("sentiment", namespace, create=True)
    with closing(Worker(context, namespace, reference or BUILT_IN_REFERENCE, volatility)) as worker:
        if once:
            worker.step()
            return
        stop = stop_on_signals()
        while not stop.is_set():
            try:
                worker.step()
            except SetupError:
                raise
            except FourtellError as error:
                logging.getLogger("fourtell.adapt").warning("this round was skipped: %s", error)
            stop.wait(every)
