"""`backtest`, and the `card` commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fourtell.errors import InvalidInput, NotFound
from fourtell.progress import note
from fourtell_card.settings import LABEL_DELAY_DAYS
from fourtell_cli import options
from fourtell_cli.calls import call_once, calls_to
from fourtell_cli.deployment import serving_bundle, signal_context
from fourtell_cli.reading import FileOptions, table_for
from fourtell_cli.signals import local_model

if TYPE_CHECKING:
    from collections.abc import Collection

    from fourtell.card.v1.policy_pb2 import Policy
    from fourtell.offline.tables.table import Table
    from fourtell_card.features.columns import PaymentColumns
    from fourtell_card.files.backtest import Deployment
    from fourtell_card.policy.compiled import Listed
    from fourtell_card.scorer import Scorer
    from fourtell_card.store.context import CardStore
    from fourtell_card.store.repository import SqlPaymentRepository

app = typer.Typer()
card = typer.Typer(name="card", help="Card history, labels and policy.", no_args_is_help=True)
app.add_typer(card)

_ITEMS_A_CALL, _REFUSALS_SHOWN = 1000, 20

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


def _stored_payments(repository: "SqlPaymentRepository", namespace: str) -> "Table":
    from fourtell_card.files.rates import attach_rates
    from fourtell_card.store.export import export

    table = export(repository.database, namespace, repository.store.settings.dispute_days)
    attach_rates([table], repository.store.rates.of(namespace))
    return table


def _deployment(store: "CardStore", namespace: str) -> "Deployment":
    from fourtell_card.files.backtest import Deployment
    from fourtell_card.store.declared import declared_now
    from fourtell_card.store.lists import look_up_lists

    def look_up(tests: "Collection[tuple[str, str]]", payments: "PaymentColumns") -> "Listed":
        with store.database.reading() as connection:
            return look_up_lists(connection, store.hasher_for(namespace), tests, payments)

    return Deployment(declared_now(store), store.hasher_for(namespace), look_up)


def _deployment_for_file(policy: "Policy", features: Path | None, namespace: str) -> "Deployment":
    """The store is opened only for a policy that names its lists or its hashes."""
    from dataclasses import replace

    from fourtell.feature_store.declarations import check_declarations, read_declarations
    from fourtell_card.features.source import CardSource
    from fourtell_card.files.backtest import Deployment
    from fourtell_card.hashing import HASHED
    from fourtell_card.policy.compiled import CompiledPolicy
    from fourtell_card.store.context import CardStore

    needs_store = HASHED in f"{policy.block}{policy.allow}" or CompiledPolicy(policy).list_tests
    deployment = _deployment(CardStore(signal_context("card", namespace)), namespace) if needs_store else Deployment()
    if not features:
        return deployment
    check_declarations(CardSource(), declared := read_declarations(features).features)
    return replace(deployment, declared=declared)


@app.command()
def backtest(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="Labelled payments. By default, those in the store."),
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="By default, the store's policy, or for a file the built-in one."
        ),
    ] = None,
    features: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="For a file: declared features that rules read.")
    ] = None,
    model: options.ModelPath = None,
    split: options.Split = None,
    output_format: options.ReportFormat = "table",
    mapped: options.Mapped = None,
    dropped: options.Dropped = None,
    read_as: options.ReadAs = None,
    disputes: options.Disputes = None,
    rates: options.Rates = None,
    namespace: options.Namespace = "default",
) -> None:
    """Show what a card model and a policy would have done to past payments."""
    from fourtell.card.v1.policy_pb2 import Policy
    from fourtell_card.files.backtest import backtest as run
    from fourtell_card.policy.compiled import CompiledPolicy
    from fourtell_card.policy.file import read_policy
    from fourtell_card.store.policies import get_policy
    from fourtell_cli.output import write_report

    tested, reading = (
        read_policy(policy) if policy else Policy(),
        FileOptions(mapped, dropped, read_as, disputes, rates),
    )
    if file:
        scorer, deployment = _scorer(model), _deployment_for_file(tested, features, namespace)
    elif features or reading != FileOptions():
        raise InvalidInput("--features, --disputes, --rates and the options about columns are for a file")
    else:
        repository, scorer = _on_the_store(namespace, model)
        deployment = _deployment(repository.store, namespace)
        with repository.database.reading() as connection:
            tested = tested if policy else get_policy(connection, namespace, None).policy
    if policy:
        declared = [each.name for each in (*deployment.declared, *scorer.input_spec.declared_features)]
        CompiledPolicy(tested, declared=declared).check()
    table = table_for("card", file, reading, scorer.model.manifest) if file else _stored_payments(repository, namespace)
    write_report(run(table, scorer, tested, deployment, split), output_format == "json")


@card.command()
def backfill(
    file: options.File,
    model: options.ModelPath = None,
    mapped: options.Mapped = None,
    dropped: options.Dropped = None,
    read_as: options.ReadAs = None,
    disputes: options.Disputes = None,
    label_delay_days: Annotated[
        float, typer.Option(min=0, max=3650, help="Days until a label was known, if the file does not say.")
    ] = LABEL_DELAY_DAYS,
    namespace: options.Namespace = "default",
) -> None:
    """Add past payments, and their labels, to the history. Running it twice adds nothing."""
    from fourtell_card.store import backfilling
    from fourtell_cli.output import write_report

    repository, scorer = _on_the_store(namespace, model, create=True)
    table = table_for("card", file, FileOptions(mapped, dropped, read_as, disputes), scorer.model.manifest)
    write_report(backfilling.backfill(repository, scorer.input_spec, table, namespace, label_delay_days), as_json=False)


@card.command()
def label(
    file: options.File,
    mapped: options.Mapped = None,
    read_as: options.ReadAs = None,
    namespace: options.Namespace = "default",
) -> None:
    """Attach labels from a file of disputes, or from one with `transaction_id` or `decision_id`, and `fraud`."""
    from fourtell.offline.tables.notes import shown
    from fourtell_card.files.labels import read_labels
    from fourtell_cli.output import write_report

    labelled = read_labels(file, FileOptions(mapped, read_as=read_as).columns())
    lines, labels = [line for line, _ in labelled], [label for _, label in labelled]
    with calls_to("card", namespace) as call:
        receipts = [
            receipt
            for start in range(0, len(labels), _ITEMS_A_CALL)
            for receipt in call("Label", items=labels[start : start + _ITEMS_A_CALL])["results"]
        ]
    counts = {
        f"labels_{name}": sum(name in each and each[name] for each in receipts) for name in ("added", "outranked")
    }
    write_report({"rows": len(labels)} | counts, as_json=False)
    if refused := [row for row, receipt in enumerate(receipts) if "error" in receipt]:
        for row in refused[:_REFUSALS_SHOWN]:
            payment = shown(labels[row].transaction_id or labels[row].decision_id)
            note(f"{file}, row {lines[row]}, {receipts[row]['error']['message']} (it is {payment})")
        raise InvalidInput(f"{len(refused):,} labels were refused, and the others are stored")


@card.command()
def erase(
    entity: Annotated[str, typer.Option(help="Its kind, such as customer, device, ip or email.")] = "card",
    namespace: options.Namespace = "default",
) -> None:
    """Delete an entity's payments, refunds, decisions and labels. Its id is read from standard input, not logged."""
    import sys

    if not (written := (typer.prompt("Id", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()).strip()):
        raise InvalidInput(f"give the {entity}'s id on standard input")
    if not (erased := call_once("card", "Erase", namespace, entity=entity, id=written)["payments"]):
        raise NotFound(f"the namespace `{namespace}` has no payment by that {entity}")
    print(f"Erased {erased:,} payments, with their decisions and labels.")


@card.command("set-rates")
def set_rates(
    file: options.File,
    mapped: options.Mapped = None,
    read_as: options.ReadAs = None,
    namespace: options.Namespace = "default",
) -> None:
    """Put exchange rates by date in force on every replica, from a file with `date`, `currency` and `usd_per_unit`."""
    from fourtell_card.files.rates import read_rates

    rates = read_rates(file, FileOptions(mapped, read_as=read_as).columns())
    with calls_to("card", namespace, create=True) as call:
        for start in range(0, len(rates), _ITEMS_A_CALL):
            call("SetRates", rates=[rate.as_message() for rate in rates[start : start + _ITEMS_A_CALL]])
    print(f"Stored {len(rates):,} rates, for {len({rate.currency for rate in rates})} currencies.")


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
    version: Annotated[int | None, typer.Argument(min=0, max=2**31 - 1, help="By default, the one in force.")] = None,
    namespace: options.Namespace = "default",
) -> None:
    """Print a policy, in the form that `set-policy` takes."""
    import yaml

    found = call_once("card", "GetPolicy", namespace, version=version)
    print(f"# Policy {found['version']}")
    for rule in found["rule_hits"]:
        print(f"# Hits: {rule['hits']:,} for {json.dumps(rule['name'])}")
    for rule in found["built_in_rules"]:
        print(f"# Built in: {rule['name']} ({rule['when']})")
    for warning in found["warnings"]:
        note(f"Warning: {warning}")
    print(yaml.safe_dump(found["policy"], sort_keys=False, allow_unicode=True), end="")


@card.command("list-policies")
def list_policies(namespace: options.Namespace = "default") -> None:
    """List the policy's latest versions, with who set each and when."""
    from fourtell_cli.output import write_report

    write_report({"policies": call_once("card", "ListPolicies", namespace)["policies"]}, as_json=False)


@card.command()
def train(
    out: options.Out,
    method: options.Method = None,
    dropped: Annotated[
        list[str] | None, typer.Option("--drop", metavar="ATTRIBUTE", help="An attribute to leave out.")
    ] = None,
    settings: options.MethodSettings = None,
    seed: options.Seed = 0,
    namespace: options.Namespace = "default",
) -> None:
    """Train on the store's payments that are past their dispute window, with its declared features."""
    from tempfile import TemporaryDirectory

    from fourtell.feature_store.declarations import DeclarationFile
    from fourtell_card.files.columns import drop_attributes
    from fourtell_card.store.declared import declared_now
    from fourtell_cli.bundling import train_bundle

    def read() -> list["Table"]:
        table = _stored_payments(repository, namespace)
        drop_attributes(table, dropped or ())
        return [table]

    repository, scorer = _on_the_store(namespace)
    # A payment that names no currency is in that of the model that serves it.
    with TemporaryDirectory() as folder:
        declared = DeclarationFile(features=list(declared_now(repository.store)))
        (features := Path(folder, "features.json")).write_text(declared.model_dump_json())
        usual = {"currency": scorer.input_spec.currency, "features": str(features)}
        train_bundle("card", method, read, out, usual | options.pairs("--set", settings), seed)
