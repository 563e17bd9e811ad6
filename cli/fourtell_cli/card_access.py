"""Opens what the card commands work on: a model, the stored payments, and the lists and features of a deployment."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from fourtell.card.v1.policy_pb2 import Policy
from fourtell.feature_store.declarations import check_declarations, read_declarations
from fourtell.offline.tables.table import Table
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.source import CardSource
from fourtell_card.files.backtest import PolicyContext
from fourtell_card.files.rates import attach_rates
from fourtell_card.hashing import HASHED
from fourtell_card.policy.compiled import CompiledPolicy, Listed
from fourtell_card.scorer import Scorer
from fourtell_card.store.context import CardStore
from fourtell_card.store.declared import declared_now
from fourtell_card.store.export import export
from fourtell_card.store.lists import look_up_lists
from fourtell_card.store.repository import SqlPaymentRepository
from fourtell_cli.deployment import serving_bundle, signal_context
from fourtell_cli.signals import local_model


def local_scorer(model: Path | None = None) -> Scorer:
    return Scorer(local_model("card", model), threads=0)


def open_payments(
    namespace: str, model: Path | None = None, *, create: bool = False
) -> tuple[SqlPaymentRepository, Scorer]:
    """The store's payments, and the model that its services use, unless another is named."""
    context = signal_context("card", namespace, create=create)
    scorer = local_scorer(model or serving_bundle(context).path)
    return SqlPaymentRepository(CardStore(context), scorer.input_spec.currency), scorer


def stored_payments(repository: SqlPaymentRepository, namespace: str) -> Table:
    table = export(repository.database, namespace, repository.store.settings.dispute_days)
    attach_rates([table], repository.store.rates.of(namespace))
    return table


def deployment_of(store: CardStore, namespace: str) -> PolicyContext:
    def look_up(tests: Collection[tuple[str, str]], payments: PaymentColumns) -> Listed:
        with store.database.reading() as connection:
            return look_up_lists(connection, store.hasher_for(namespace), tests, payments)

    return PolicyContext(declared_now(store), store.hasher_for(namespace), look_up)


def deployment_for_file(policy: Policy, features: Path | None, namespace: str) -> PolicyContext:
    """The store is opened only for a policy that names its lists or its hashes."""
    needs_store = HASHED in f"{policy.block}{policy.allow}" or CompiledPolicy(policy).list_tests
    deployment = (
        deployment_of(CardStore(signal_context("card", namespace)), namespace) if needs_store else PolicyContext()
    )
    if not features:
        return deployment
    check_declarations(CardSource(), declared := read_declarations(features).features)
    return replace(deployment, declared=declared)
