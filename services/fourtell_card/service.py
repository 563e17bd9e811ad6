"""Wires the card service, and answers its calls on payments other than scoring."""

from functools import partial

from fourtell.card.v1 import card_pb2 as card
from fourtell.card.v1 import rates_pb2
from fourtell.core import Caller, now_micros
from fourtell.decisions.labels import NewLabel
from fourtell.errors import Conflict, InvalidInput, Unavailable
from fourtell.inference.model import Model
from fourtell.memory import reuse_freed_memory
from fourtell.messages import optional_field, optional_time
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.signal import SignalContext
from fourtell.v1.common_pb2 import Receipt
from fourtell_card.constants import LABELS
from fourtell_card.core import CardCore
from fourtell_card.entities import ENTITY_FIELDS
from fourtell_card.hashing import hex_of
from fourtell_card.labelling import precedence_of
from fourtell_card.payment import Payment, read_payment
from fourtell_card.policy_calls import PolicyCalls
from fourtell_card.rates import checked_rate, day_of
from fourtell_card.scorer import REFUND, Scorer
from fourtell_card.store.context import CardStore
from fourtell_card.store.declared import check_declared
from fourtell_card.store.labels import label_payments
from fourtell_card.store.outcomes import NewOutcome, report_outcomes
from fourtell_card.store.rates import set_rates
from fourtell_card.store.repository import SqlPaymentRepository
from fourtell_card.store.retention import erase


def serving_core(context: SignalContext, model: Model) -> CardCore:
    reuse_freed_memory()
    scorer, store = Scorer(model).warmed(), CardStore(context)
    return CardCore(scorer, SqlPaymentRepository(store, scorer.input_spec.currency), store.hasher_for)


class CardServicer(Servicer, PolicyCalls):
    def __init__(self, context: ServiceContext) -> None:
        self._scorer, self._store = Scorer(context.model), CardStore(context)
        check_declared(self._store, self._scorer.input_spec, now=True)
        self._repository = SqlPaymentRepository(self._store, self._scorer.input_spec.currency)
        super().__init__(context, CardCore.cost)

    def Record(self, request: card.RecordRequest, caller: Caller) -> card.RecordResponse:
        def read(item: card.ScoreRequest) -> Payment:
            if not item.transaction_id:
                raise InvalidInput("value is required, so that the payment counts once", field="transaction_id")
            return self._scorer.checked(read_payment(item, self._store.hasher_for(caller.namespace)))

        def store(payments: list[Payment]) -> list[Receipt | Conflict]:
            results = self._repository.record(payments)
            return [result if isinstance(result, Conflict) else Receipt(added=result) for result in results]

        return card.RecordResponse(results=receipts(request.items, read, store))

    def Label(self, request: card.LabelRequest, caller: Caller) -> card.LabelResponse:
        with self._store.database.writing() as connection:

            def read(item: card.PaymentLabel) -> NewLabel:
                key = self._store.payment_key(connection, caller.namespace, item.transaction_id, item.decision_id)
                return NewLabel(
                    hex_of(key),
                    LABELS[item.fraud],
                    item.source,
                    precedence=precedence_of(item.source),
                    known_time=optional_time(item, "known_time"),
                    seen_labels=optional_field(item, "seen_labels"),
                )

            store = partial(label_payments, self._repository.features, connection, caller)
            return card.LabelResponse(results=receipts(request.items, read, store))

    def ReportOutcome(self, request: card.ReportOutcomeRequest, caller: Caller) -> card.ReportOutcomeResponse:
        with self._store.database.writing() as connection:

            def read(item: card.PaymentOutcome) -> NewOutcome:
                key = self._store.payment_key(connection, caller.namespace, item.transaction_id, item.decision_id)
                return NewOutcome(key, item.outcome, optional_time(item, "known_time"))

            store = partial(report_outcomes, self._repository.features, connection)
            return card.ReportOutcomeResponse(results=receipts(request.items, read, store))

    def GetDecision(self, request: card.GetDecisionRequest, caller: Caller) -> card.GetDecisionResponse:
        return self._repository.archive.decision(caller.namespace, request.transaction_id, request.decision_id)

    def GetFeatures(self, request: card.GetFeaturesRequest, caller: Caller) -> card.GetFeaturesResponse:
        payment = read_payment(request.payment, self._store.hasher_for(caller.namespace))
        if payment.is_refund:
            raise InvalidInput(REFUND, field="payment.amount")
        payment.time = now_micros() if payment.time is None else payment.time
        known_time = optional_time(request, "known_time")
        payment.known_time = payment.time if known_time is None else known_time
        return card.GetFeaturesResponse(features=self._repository.features_as_of(payment).named(0))

    def SetRates(self, request: rates_pb2.SetRatesRequest, caller: Caller) -> rates_pb2.SetRatesResponse:
        new_rates = [checked_rate(rate.currency, day_of(rate.date), rate.usd_per_unit) for rate in request.rates]
        with self._store.database.writing() as connection:
            set_rates(connection, caller.namespace, new_rates)
        return rates_pb2.SetRatesResponse()

    def GetRates(self, request: rates_pb2.GetRatesRequest, caller: Caller) -> rates_pb2.GetRatesResponse:
        with self._store.database.reading() as connection:
            known, day = self._store.rates.refresh(connection, caller.namespace), day_of(request.date)
        currencies = sorted({*known.undated, *known.dated})
        return rates_pb2.GetRatesResponse(rates=[known.on_day(currency, day).as_message() for currency in currencies])

    def Erase(self, request: card.EraseRequest, caller: Caller) -> card.EraseResponse:
        # A field's name, such as `device_id`, stands for its kind.
        kind, hasher = ENTITY_FIELDS.get(request.entity, request.entity), self._store.hasher_for(caller.namespace)
        erased = erase(self._store, self._repository.features, hasher, kind, request.id)
        if not self._store.database.empty_log():
            raise Unavailable("it is deleted, but a long read, such as a backup, keeps its rows on disk: ask again")
        return card.EraseResponse(payments=erased)
