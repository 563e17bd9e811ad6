"""`backtest`, and the `card` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fourtell.errors import InvalidInput, NotFound, Unavailable
from fourtell.progress import note
from fourtell_card.settings import LABEL_DELAY_DAYS
from fourtell_cli import options
from fourtell_cli.calls import call_once, calls_to
from fourtell_cli.deployment import serving_bundle, signal_context
from fourtell_cli.options import table_for
from fourtell_cli.signals import local_model

if TYPE_CHECKING:
    from fourtell.offline.tables.table import Table
    from fourtell_card.scorer import Scorer
    from fourtell_card.store.repository import SqlPaymentRepository

app = typer.Typer()
card = typer.Typer(name="card", help="Card history, labels and policy.", no_args_is_help=True)
app.add_typer(card)

_LABELS_A_CALL, _REFUSALS_SHOWN = 1000, 20

PolicyFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="YAML or JSON.")]


def _scorer(model: Path | None = None) -> "Scorer":
    from fourtell_card.scorer import Scorer

    return Scorer(local_model("card", model), threads=0)


def _on_the_store(
    namespace: str, model: Path | None = None, *, create: bool = False
) -> tuple["SqlPaymentRepository", "Scorer"]:
    """With the model that the store's services use, unless another is named."""
    from fourtell_card.store.context import CardStore
    from fourtell_card.store.repository import SqlPaymentRepository

    context = signal_context("card", namespace, create=create)
    scorer = _scorer(model or serving_bundle(context).path)
    return SqlPaymentRepository(CardStore(context), scorer.input_spec.currency), scorer


def _stored_payments(repository: "SqlPaymentRepository", namespace: str, *, early_labels: bool) -> "Table":
    from fourtell_card.store.export import export

    return export(repository.database, namespace, repository.settings.dispute_days, early_labels=early_labels)


@app.command()
def backtest(
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Labelled payments. Omitted, those in the store.")
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Omitted, the store's policy, or for a file the built-in one."),
    ] = None,
    model: options.ModelPath = None,
    split: options.Split = None,
    output_format: options.ReportFormat = "table",
    mapped: options.Mapped = None,
    namespace: options.Namespace = "default",
) -> None:
    """Show what a card model and a policy would have done to past payments."""
    from fourtell.card.v1.policy_pb2 import Policy
    from fourtell_card.files.backtest import backtest as run
    from fourtell_card.hashing import HASHED
    from fourtell_card.policy.compiled import CompiledPolicy
    from fourtell_card.policy.file import read_policy
    from fourtell_cli.output import write_report

    candidate = read_policy(policy) if policy else None
    if file:
        if candidate and HASHED in f"{candidate.block}{candidate.allow}":
            raise InvalidInput(f"{policy} lists hashed ids, which a file's ids cannot match: backtest on the store")
        scorer = _scorer(model)
        table, compiled_policy = (
            table_for("card", file, mapped),
            CompiledPolicy(Policy() if candidate is None else candidate),
        )
    else:
        repository, scorer = _on_the_store(namespace, model)
        table = _stored_payments(repository, namespace, early_labels=True)
        with repository.database.reading() as connection:
            compiled_policy = repository.policies.in_force(connection, namespace)
        if candidate is not None:
            compiled_policy = CompiledPolicy(candidate, 0, repository.hasher_for(namespace))
    write_report(run(table, scorer, compiled_policy, split), output_format == "json")


@card.command()
def backfill(
    file: options.File,
    mapped: options.Mapped = None,
    dropped: options.Dropped = None,
    label_delay_days: Annotated[
        float, typer.Option(min=0, max=3650, help="When a label was known, if the file does not say.")
    ] = LABEL_DELAY_DAYS,
    namespace: options.Namespace = "default",
) -> None:
    """Add past payments, and their labels, to the history. Running it twice adds nothing."""
    from fourtell_card.store import backfilling
    from fourtell_cli.output import write_report

    table, (repository, scorer) = table_for("card", file, mapped, dropped), _on_the_store(namespace, create=True)
    write_report(backfilling.backfill(repository, scorer.input_spec, table, namespace, label_delay_days), as_json=False)


@card.command()
def label(file: options.File, mapped: options.Mapped = None, namespace: options.Namespace = "default") -> None:
    """Attach labels from a file with `transaction_id` or `decision_id`, and `fraud`."""
    from fourtell.offline.tables.reader import Columns, read_table
    from fourtell_card.files.labels import LABEL_ALIASES, read_labels
    from fourtell_cli.output import write_report

    table = read_table(file, LABEL_ALIASES, Columns(options.pairs("--map", mapped)))
    labels = read_labels(table)
    with calls_to("card", namespace) as call:
        receipts = [
            receipt
            for start in range(0, len(labels), _LABELS_A_CALL)
            for receipt in call("Label", items=labels[start : start + _LABELS_A_CALL])["results"]
        ]
    counts = {
        f"labels_{name}": sum(name in each and each[name] for each in receipts) for name in ("added", "outranked")
    }
    write_report({"rows": len(labels)} | counts, as_json=False)
    if refused := [row for row, receipt in enumerate(receipts) if "error" in receipt]:
        for row in refused[:_REFUSALS_SHOWN]:
            note(f"{file}, row {table.lines[row]}, {receipts[row]['error']['message']}")
        raise InvalidInput(f"{len(refused):,} labels were refused, and the others are stored")


@card.command()
def erase(namespace: options.Namespace = "default") -> None:
    """Delete a card's payments, refunds, decisions and labels. Its id is read from standard input, not logged."""
    import sys

    from fourtell_card.store.context import CardStore
    from fourtell_card.store.retention import erase_card

    if not (
        card_id := (typer.prompt("Card id", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()).strip()
    ):
        raise InvalidInput("give the card's id on standard input")
    store = CardStore(signal_context("card", namespace))
    erased = erase_card(store.database, store.hasher_for(namespace), card_id)
    if not store.database.empty_log():
        raise Unavailable(
            "the card is deleted, but a long read, such as a backup, keeps its rows on disk: run this again"
        )
    if not erased:
        raise NotFound(f"the namespace `{namespace}` has no payment by that card")
    print(f"Erased {erased:,} payments, with their decisions and labels.")


@card.command("set-policy")
def set_policy(file: PolicyFile, namespace: options.Namespace = "default") -> None:
    """Put a policy in force on every replica."""
    from fourtell_card.policy.file import read_policy

    policy = read_policy(file)
    with calls_to("card", namespace, create=True) as call:
        reply = call("SetPolicy", policy=policy)
    print(f"Policy {reply['version']} is in force.")
    for warning in reply["warnings"]:
        note(f"Warning: {warning}")


@card.command("get-policy")
def get_policy(
    version: Annotated[int | None, typer.Argument(min=0, max=2**31 - 1, help="Omitted, the one in force.")] = None,
    namespace: options.Namespace = "default",
) -> None:
    """Print a policy, in the form that `set-policy` takes."""
    import yaml

    found = call_once("card", "GetPolicy", namespace, version=version)
    print(f"# Policy {found['version']}")
    for rule in found["built_in_rules"]:
        print(f"# Built in: {rule['name']} ({rule['when']})")
    for warning in found["warnings"]:
        note(f"Warning: {warning}")
    print(yaml.safe_dump(found["policy"], sort_keys=False, allow_unicode=True), end="")


@card.command()
def train(
    out: options.Out,
    method: options.Method = None,
    dropped: Annotated[list[str] | None, typer.Option("--drop", metavar="ATTRIBUTE", help="One to leave out.")] = None,
    settings: options.MethodSettings = None,
    seed: options.Seed = 0,
    namespace: options.Namespace = "default",
) -> None:
    """Train on the store's payments that are past their dispute window."""
    from fourtell_card.files.columns import drop_attributes
    from fourtell_cli.bundling import train_bundle

    def read() -> list["Table"]:
        table = _stored_payments(repository, namespace, early_labels=False)
        drop_attributes(table, dropped or ())
        return [table]

    repository, scorer = _on_the_store(namespace)
    # A payment that names no currency is in that of the model that serves it.
    chosen = {"currency": scorer.input_spec.currency} | options.pairs("--set", settings)
    train_bundle("card", method, read, out, chosen, seed)
