"""`sentiment`: the watchlist, labels and adaptation. The commands that read the index are in `sentiment_index`."""

from pathlib import Path
from typing import Annotated

import typer

from fourtell.errors import InvalidInput, NotFound
from fourtell_cli import options
from fourtell_cli.calls import call_once, calls_to, send_labels
from fourtell_cli.commands import sentiment_index
from fourtell_cli.output import write_report
from fourtell_cli.reading import ColumnOptions

app = typer.Typer(name="sentiment", help="The watchlist, the index, labels and adaptation.", no_args_is_help=True)
app.add_typer(sentiment_index.app)


@app.command()
@options.with_option_groups
def watchlist(
    *,
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A file with `ticker` and `name`, or an exchange's list."),
    ] = None,
    add: Annotated[list[str] | None, typer.Option(metavar="TICKER[=NAME]", help="Add a company, or a name.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TICKER", help="Take a company off the list.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Erase the list.")] = False,
    reading: ColumnOptions,
    namespace: options.Namespace = "default",
) -> None:
    """Show the companies that are looked for, replace them with a file's, or add and remove some."""
    from fourtell_sentiment.entities import ticker_of
    from fourtell_sentiment.feeds.files import read_companies

    if sum(map(bool, (file, add or remove, clear))) > 1:
        raise InvalidInput("give a file, or --add and --remove, or --clear")
    if file or clear:
        companies = read_companies(file, reading.columns()) if file else []
        with calls_to("sentiment", namespace, create=bool(file)) as calls:
            calls("SetWatchlist", companies=companies, clear=clear)
        size = len({ticker_of(company.ticker) for company in companies})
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
        write_report(call_once("sentiment", "GetWatchlist", namespace))
        return
    hint = " `fourtell sentiment rebuild` finds new ones in earlier stories." if file or add else ""
    print(f"Companies on the watchlist: {size:,}.{hint}")


@app.command()
@options.with_option_groups
def label(
    *,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file with `decision_id` and `label`.")],
    source: Annotated[str, typer.Option(help="Who or what gave the labels.")] = "analyst",
    reading: ColumnOptions,
    namespace: options.Namespace = "default",
) -> None:
    """Attach labels to decisions, such as those that `stories` listed. Rows with no label are skipped."""
    from fourtell_sentiment.feeds.files import read_labels

    labels = read_labels(file, reading.columns(), source)
    failures = [
        f"{item.decision_id}: {receipt['error']['message']}"
        for item, receipt in zip(labels, send_labels("sentiment", namespace, labels), strict=True)
        if "error" in receipt
    ]
    print(f"Labelled {len(labels) - len(failures):,} decisions.")
    if failures:
        raise InvalidInput(f"{len(failures):,} labels were refused, the first on {failures[0]}")


@app.command()
def adaptation(
    freeze: Annotated[
        bool | None,
        typer.Option("--freeze/--resume", help="Stop `adapt` from changing the model, or let it do so again."),
    ] = None,
    output_format: options.ReportFormat = "table",
    namespace: options.Namespace = "default",
) -> None:
    """Show the drift alarms and the model updates of `fourtell adapt`."""
    if freeze is not None:
        call_once("sentiment", "SetAdaptation", namespace, frozen=freeze)
    write_report(call_once("sentiment", "GetAdaptation", namespace), output_format == "json")
