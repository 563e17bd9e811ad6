"""`backtest`, and the `card` commands."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from fourtell.errors import InvalidInput, NotFound
from fourtell.progress import note
from fourtell_card.settings import LABEL_DELAY_DAYS
from fourtell_cli import options
from fourtell_cli.calls import call_once, calls_to, in_parts, send_labels
from fourtell_cli.output import write_report
from fourtell_cli.reading import ColumnOptions, FileOptions, table_for

if TYPE_CHECKING:
    from fourtell.offline.tables.table import Table

app = typer.Typer()
card = typer.Typer(name="card", help="Card history, labels and policy.", no_args_is_help=True)
app.add_typer(card)

_REFUSALS_SHOWN = 20


@app.command()
@options.with_option_groups
def backtest(
    *,
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="Labelled payments. By default, those in the store."),
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="The policy to try. By default, the store's, or for a file the built-in one.",
        ),
    ] = None,
    features: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="For a file: declared features that rules read.")
    ] = None,
    model: options.ModelPath = None,
    split: options.Split = None,
    output_format: options.ReportFormat = "table",
    reading: FileOptions,
    namespace: options.Namespace = "default",
) -> None:
    """Show what a card model and a policy would have done to past payments."""
    from fourtell.card.v1.policy_pb2 import Policy
    from fourtell_card.files.backtest import backtest as run
    from fourtell_card.policy.compiled import CompiledPolicy
    from fourtell_card.policy.file import read_policy
    from fourtell_card.store.policies import get_policy
    from fourtell_cli.card_access import (
        deployment_for_file,
        deployment_of,
        local_scorer,
        open_payments,
        stored_payments,
    )

    tested = read_policy(policy) if policy else Policy()
    if file:
        scorer, deployment = local_scorer(model), deployment_for_file(tested, features, namespace)
    elif features or reading != FileOptions():
        raise InvalidInput("--features, --disputes, --rates and the options about columns are for a file")
    else:
        repository, scorer = open_payments(namespace, model)
        deployment = deployment_of(repository.store, namespace)
        with repository.database.reading() as connection:
            tested = tested if policy else get_policy(connection, namespace, None).policy
    if policy:
        declared = [each.name for each in (*deployment.declared, *scorer.input_spec.declared_features)]
        CompiledPolicy(tested, declared=declared).check()
    table = table_for("card", file, reading, scorer.model.manifest) if file else stored_payments(repository, namespace)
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
    from fourtell_cli.card_access import open_payments

    repository, scorer = open_payments(namespace, model, create=True)
    table = table_for("card", file, FileOptions(mapped, dropped, read_as, disputes), scorer.model.manifest)
    write_report(backfilling.backfill(repository, scorer.input_spec, table, namespace, label_delay_days))


@card.command()
@options.with_option_groups
def label(file: options.File, reading: ColumnOptions, namespace: options.Namespace = "default") -> None:
    """Attach labels from a file of disputes, or from one with `transaction_id` or `decision_id`, and `fraud`."""
    from fourtell.offline.tables.notes import shown
    from fourtell_card.files.labels import read_labels

    labelled = read_labels(file, reading.columns())
    lines, labels = [line for line, _ in labelled], [label for _, label in labelled]
    receipts = send_labels("card", namespace, labels)
    counts = {
        f"labels_{name}": sum(name in each and each[name] for each in receipts) for name in ("added", "outranked")
    }
    write_report({"rows": len(labels)} | counts)
    if refused := [row for row, receipt in enumerate(receipts) if "error" in receipt]:
        for row in refused[:_REFUSALS_SHOWN]:
            payment = shown(labels[row].transaction_id or labels[row].decision_id)
            note(f"{file}, row {lines[row]}, {receipts[row]['error']['message']} (it is {payment})")
        raise InvalidInput(f"{len(refused):,} labels were refused, and the others are stored")


@card.command()
def erase(
    entity: Annotated[
        str, typer.Option(help="The kind of entity, such as card, customer, device, ip or email.")
    ] = "card",
    namespace: options.Namespace = "default",
) -> None:
    """Delete an entity's payments, refunds, decisions and labels. Its id is read from standard input, not logged."""
    if not (written := (typer.prompt("Id", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()).strip()):
        raise InvalidInput(f"give the {entity}'s id on standard input")
    if not (erased := call_once("card", "Erase", namespace, entity=entity, id=written)["payments"]):
        raise NotFound(f"the namespace `{namespace}` has no payment by that {entity}")
    print(f"Erased {erased:,} payments, with their decisions and labels.")


@card.command("set-rates")
@options.with_option_groups
def set_rates(file: options.File, reading: ColumnOptions, namespace: options.Namespace = "default") -> None:
    """Put exchange rates by date in force on every replica, from a file with `date`, `currency` and `usd_per_unit`."""
    from fourtell_card.files.rates import read_rates

    rates = read_rates(file, reading.columns())
    with calls_to("card", namespace, create=True) as call:
        for part in in_parts(rates):
            call("SetRates", rates=[rate.as_message() for rate in part])
    print(f"Stored {len(rates):,} rates, for {len({rate.currency for rate in rates})} currencies.")


@card.command("set-policy")
def set_policy(file: options.YamlFile, namespace: options.Namespace = "default") -> None:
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
    version: Annotated[
        int | None, typer.Argument(min=0, max=2**31 - 1, help="The policy's version. By default, the one in force.")
    ] = None,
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
    write_report({"policies": call_once("card", "ListPolicies", namespace)["policies"]})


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
    from fourtell.feature_store.declarations import DeclarationFile
    from fourtell_card.files.attributes import drop_attributes
    from fourtell_card.store.declared import declared_now
    from fourtell_cli.bundling import train_bundle
    from fourtell_cli.card_access import open_payments, stored_payments

    def read() -> list["Table"]:
        table = stored_payments(repository, namespace)
        drop_attributes(table, dropped or ())
        return [table]

    repository, scorer = open_payments(namespace)
    with TemporaryDirectory() as folder:
        declared = DeclarationFile(features=list(declared_now(repository.store)))
        (features := Path(folder, "features.json")).write_text(declared.model_dump_json())
        # A payment that names no currency is in that of the model that serves it.
        usual = {"currency": scorer.input_spec.currency, "features": str(features)}
        train_bundle("card", method, read, out, usual | options.pairs("--set", settings), seed)
