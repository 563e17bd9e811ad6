"""Wires the card service, and answers its calls other than scoring."""

from functools import partial

from fourtell.card.v1 import card_pb2 as card
from fourtell.card.v1 import policy_pb2 as policy
from fourtell.core import Caller, now_micros
from fourtell.decisions.labels import NewLabel
from fourtell.decisions.log import latest_decisions, load_decisions
from fourtell.errors import Conflict, InvalidInput
from fourtell.messages import optional_field
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.v1.common_pb2 import Receipt
from fourtell_card.constants import LABELS
from fourtell_card.core import CardCore
from fourtell_card.hashing import HASHED
from fourtell_card.labelling import precedence_of
from fourtell_card.payment import Payment, read_payment
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import REFUND, Scorer
from fourtell_card.store.as_of import features_as_of
from fourtell_card.store.context import CardStore
from fourtell_card.store.labels import label_payments
from fourtell_card.store.policies import get_policy, set_policy
from fourtell_card.store.repository import SqlPaymentRepository

# How many decisions are searched for the attributes that a policy's rules read.
_RECENT = 1000


class CardServicer(Servicer):
    def __init__(self, context: ServiceContext) -> None:
        scorer = Scorer(context.model).warmed()
        self._database = context.database
        self._repository = SqlPaymentRepository(CardStore(context), scorer.input_spec.currency)
        self._core = CardCore(scorer, self._repository, self._repository.hasher_for)
        super().__init__(self._core, context)

    def Record(self, request: card.RecordRequest, caller: Caller) -> card.RecordResponse:
        def read(item: card.ScoreRequest) -> Payment:
            if not item.transaction_id:
                raise InvalidInput("value is required, so that the payment counts once", field="transaction_id")
            return self._core.read(item, caller.namespace)

        def store(payments: list[Payment]) -> list[Receipt | Conflict]:
            results = self._repository.record(payments)
            return [result if isinstance(result, Conflict) else Receipt(added=result) for result in results]

        return card.RecordResponse(results=receipts(request.items, read, store))

    def Label(self, request: card.LabelRequest, caller: Caller) -> card.LabelResponse:
        hasher = self._repository.hasher_for(caller.namespace)
        with self._database.writing() as connection:

            def read(item: card.PaymentLabel) -> NewLabel:
                key = hasher("payment", item.transaction_id)
                if item.decision_id:
                    found = load_decisions(connection, self.context.signal, [(caller.namespace, item.decision_id)])
                    key = self.context.labelling.subject_of(found[0]) if found else ""
                return NewLabel(
                    key,
                    LABELS[item.fraud],
                    item.source,
                    precedence=precedence_of(item.source),
                    known_time=item.known_time.ToMicroseconds() if item.HasField("known_time") else None,
                    seen_labels=optional_field(item, "seen_labels"),
                )

            results = receipts(request.items, read, partial(label_payments, connection, caller))
        return card.LabelResponse(results=results)

    def GetDecision(self, request: card.GetDecisionRequest, caller: Caller) -> card.GetDecisionResponse:
        key = self._repository.hasher_for(caller.namespace)("payment", request.transaction_id)
        found = self._repository.archive.decision(caller.namespace, key, request.decision_id, explain=True)
        found.history.extend(
            self._repository.archive.history(
                caller.namespace, found.payment.card_id.removeprefix(HASHED), found.decision.decision_id
            )
        )
        return found

    def GetFeatures(self, request: card.GetFeaturesRequest, caller: Caller) -> card.GetFeaturesResponse:
        payment = read_payment(request.payment, self._repository.hasher_for(caller.namespace))
        if payment.is_refund:
            raise InvalidInput(REFUND, field="payment.amount")
        payment.time = now_micros() if payment.time is None else payment.time
        known_time = request.known_time.ToMicroseconds() if request.HasField("known_time") else payment.time
        with self._database.reading() as connection:
            feature_batch = features_as_of(
                connection, payment, known_time, self._repository.settings, self._repository.currency
            )
        return card.GetFeaturesResponse(features=feature_batch.named(0))

    def SetPolicy(self, request: policy.SetPolicyRequest, caller: Caller) -> policy.SetPolicyResponse:
        with self._database.writing() as connection:
            version = set_policy(
                connection, self._repository.hasher_for(caller.namespace), caller.key_name, request.policy
            )
        return policy.SetPolicyResponse(version=version, warnings=self._warnings(request.policy, caller))

    def GetPolicy(self, request: policy.GetPolicyRequest, caller: Caller) -> policy.GetPolicyResponse:
        with self._database.reading() as connection:
            found = get_policy(connection, caller.namespace, optional_field(request, "version"))
        found.warnings.extend(self._warnings(found.policy, caller))
        return found

    def _warnings(self, checked: policy.Policy, caller: Caller) -> list[str]:
        compiled = CompiledPolicy(policy.Policy(rules=checked.rules))
        if not compiled.attributes:
            return []
        with self._database.reading() as connection:
            recent = latest_decisions(connection, self.context.signal, caller.namespace, _RECENT, now_micros())
        seen = [decision.request.attributes.keys() for decision in recent]
        return compiled.warnings(seen, f"none of the last {len(recent):,} payments")
