"""Decides on live payments, each exactly once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreRequest, ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_REVIEW
from fourtell.conditions.condition import Result
from fourtell.core import DecisionRecord, Item, stamp
from fourtell.errors import Conflict, FourtellError, InvalidInput, NotFound, as_known
from fourtell.feature_store.events import Stale
from fourtell.inference.base import FALLBACK
from fourtell.messages import optional_time
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.snapshot import pack_features
from fourtell_card.hashing import Hasher, hex_of
from fourtell_card.payment import Payment, read_payment, stored_request
from fourtell_card.policy.recorded import RULES, rule_hits
from fourtell_card.repeats import classify_repeats
from fourtell_card.repository import Decided, PaymentRepository, UnitOfWork
from fourtell_card.scorer import Scorer


class _Answer(NamedTuple):
    # Fields of the response.
    reply: dict[str, Any]
    details: dict[str, Any]
    snapshot: bytes | None


class CardCore:
    def __init__(self, scorer: Scorer, repository: PaymentRepository, hasher_for: Callable[[str], Hasher]) -> None:
        self.model = scorer.model
        self._scorer, self._repository, self._hasher_for = scorer, repository, hasher_for

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        return (1 / 64 if request.explain else 1 / 256) + len(request.attributes.fields) / 4096

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse | FourtellError]:
        results: dict[int, ScoreResponse | FourtellError] = {}
        payments: dict[int, Payment] = {}
        for position, item in enumerate(items):
            try:
                payment = read_payment(item.request, self._hasher_for(item.caller.namespace))
                payments[position] = self._scorer.checked(payment)
            except InvalidInput as problem:
                results[position] = problem
        valid, is_retry = [items[position] for position in payments], False
        # A batch is only stale because another writer has got further, so the loop ends.
        while len(results) < len(items):
            try:
                results.update(zip(payments, self._decide(valid, list(payments.values()), is_retry), strict=True))
            except Stale:
                is_retry = True
                for item, payment in zip(valid, payments.values(), strict=True):
                    # It takes its times from the clock again.
                    payment.time, payment.known_time = optional_time(item.request, "time"), None
        return [results[position] for position in range(len(items))]

    def _decide(
        self, items: list[Item[ScoreRequest]], payments: list[Payment], is_retry: bool
    ) -> list[ScoreResponse | FourtellError]:
        with self._repository.unit_of_work(payments, is_retry=is_retry) as unit_of_work:
            found = classify_repeats(payments, unit_of_work.stored)
            new, undecided = [payments[at] for at in found.new], [payments[at] for at in found.undecided]
            policies = [unit_of_work.compiled_policy(name) for name in {payment.namespace for payment in payments}]
            wanted = set(self._scorer.input_spec.inputs).union(*(policy.fields for policy in policies))
            positions, decided = found.new + found.undecided, Decided()
            if positions:
                features = unit_of_work.features(new, undecided, wanted)
                decided = self._decided([items[at] for at in positions], new + undecided, features, unit_of_work)
                unit_of_work.commit(self.model, decided)
        results: dict[int, Any] = {at: record.response for at, record in zip(positions, decided.records, strict=True)}
        for at in found.repeats:
            results[at] = self._repeated(items[at], payments[at])
        if answered := [at for at in found.repeats if isinstance(results[at], ScoreResponse)]:
            self._repository.note_repeats([(items[at].caller, results[at].decision_id) for at in answered])
        results |= found.conflicts
        return [results[at] for at in range(len(items))]

    def _repeated(self, item: Item[ScoreRequest], payment: Payment) -> ScoreResponse | FourtellError:
        """Never raises: the rest of the batch is committed by now, and would be scored again."""
        try:
            reply = self._repository.first_reply(payment, item.request.explain)
        except NotFound:
            return Conflict("was used for a payment whose decision is no longer kept", field="transaction_id")
        except Exception as error:
            return as_known(error)
        reply.trace_id = item.caller.trace_id
        return reply

    def _decided(
        self, items: list[Item[ScoreRequest]], payments: list[Payment], features: FeatureBatch, unit_of_work: UnitOfWork
    ) -> Decided:
        decided, answers = Decided(), [_Answer(self._scorer.refund_reply, {}, None)] * len(payments)
        for namespace in {payment.namespace for payment in payments}:
            rows = [row for row, each in enumerate(payments) if each.namespace == namespace and not each.is_refund]
            part = features if len(rows) == len(payments) else features.take(np.array(rows, int))
            explain = [items[row].request.explain for row in rows]
            for row, answer in zip(rows, self._answers(decided, namespace, part, explain, unit_of_work), strict=True):
                answers[row] = answer
        decided.records = list(map(self._record, items, payments, answers))
        return decided

    def _answers(
        self, decided: Decided, namespace: str, features: FeatureBatch, explain: list[bool], unit_of_work: UnitOfWork
    ) -> Iterator[_Answer]:
        """For one namespace's payments. Their schema and their rule hits are added to `decided`."""
        policy, input_spec = unit_of_work.compiled_policy(namespace), self._scorer.input_spec
        scored = self._scorer.score(features, policy, unit_of_work.listed(namespace, policy, features))
        schema, snapshots = pack_features(features, input_spec.inputs, scored.inputs)
        decided.schemas.add(schema)
        hits = rule_hits(scored.rule_results)
        decided.rule_hits.update(
            (namespace, policy.version, key) for each in hits.values() for key in each if each[key] == Result.HOLDS
        )
        shared = {"currency": input_spec.currency, "policy_version": policy.version, "schema": schema.id}
        amounts = features.payments.amount.tolist()
        for row, reply in enumerate(self._scorer.replies(scored, np.array(explain, bool))):
            details = shared | {"amount": amounts[row]}
            if row in hits:
                details[RULES] = hits[row]
            if explain[row]:
                reply["features"] = features.named(row)
            yield _Answer(reply, details, snapshots[row])

    def _record(self, item: Item[ScoreRequest], payment: Payment, answer: _Answer) -> DecisionRecord:
        fallback = self.model.inference.name == FALLBACK or None
        response = ScoreResponse(**stamp(self.model, item.caller), **answer.reply, fallback=fallback)
        details = answer.details | {"payment": hex_of(payment.key)}
        if details.get("amount") == payment.amount and response.action != ACTION_REVIEW:
            # The request has it. Only the review queue, which is ordered by it, does without the request.
            del details["amount"]
        if payment.redacted.merchant != item.request.merchant:
            # The block list goes by a key that the stored name no longer gives.
            details["merchant"] = hex_of(payment.entities.get("merchant", 0))
        return DecisionRecord(item.caller, stored_request(item.request, payment), response, details, answer.snapshot)
