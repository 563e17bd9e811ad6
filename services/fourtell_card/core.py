"""Decides on live payments, each exactly once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreRequest, ScoreResponse
from fourtell.conditions.condition import Result
from fourtell.core import DecisionRecord, Item, stamp
from fourtell.errors import Conflict, FourtellError, InvalidInput, NotFound, as_known
from fourtell.feature_store.events import Stale
from fourtell.inference.base import FALLBACK
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.snapshot import pack_features
from fourtell_card.hashing import Hasher, hex_of
from fourtell_card.payment import Payment, read_payment, stored_request
from fourtell_card.policy.recorded import RULES, rule_hits
from fourtell_card.repository import Decided, PaymentRepository, UnitOfWork, classify_repeats
from fourtell_card.scorer import Scorer


class CardCore:
    def __init__(self, scorer: Scorer, repository: PaymentRepository, hasher_for: Callable[[str], Hasher]) -> None:
        self.model = scorer.model
        self._scorer, self._repository, self._hasher_for = scorer, repository, hasher_for

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        return 1 / 64 if request.explain else 1 / 256

    def read(self, request: ScoreRequest, namespace: str) -> Payment:
        """Also refuses a payment that passes the proto's rules but lacks what this model needs."""
        payment = read_payment(request, self._hasher_for(namespace))
        if self._scorer.input_spec.uses_cards and "card" not in payment.entities and not payment.is_refund:
            raise InvalidInput("value is required", field="card_id")
        if problem := self._scorer.inputs.problem_with(payment.attributes):
            raise problem
        return payment

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse | FourtellError]:
        results: dict[int, ScoreResponse | FourtellError] = {}
        payments: dict[int, Payment] = {}
        for position, item in enumerate(items):
            try:
                payments[position] = self.read(item.request, item.caller.namespace)
            except InvalidInput as problem:
                results[position] = problem
        given_times, is_retry = [payment.time for payment in payments.values()], False
        # A batch is only stale because another writer has got further, so the loop ends.
        while len(results) < len(items):
            with suppress(Stale):
                answers = self._decide([items[at] for at in payments], list(payments.values()), is_retry)
                results.update(zip(payments, answers, strict=True))
            for payment, time in zip(payments.values(), given_times, strict=True):
                payment.time, payment.known_time, is_retry = time, None, True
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
                self._fill(decided, [items[at] for at in positions], new + undecided, features, unit_of_work)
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

    def _fill(
        self,
        decided: Decided,
        items: list[Item[ScoreRequest]],
        payments: list[Payment],
        features: FeatureBatch,
        unit_of_work: UnitOfWork,
    ) -> None:
        # Each payment's fields of the response, and its details.
        answers: list[tuple[dict[str, Any], dict[str, Any]]] = [(self._scorer.refund_reply, {})] * len(payments)
        for namespace in {payment.namespace for payment in payments}:
            rows = [row for row, each in enumerate(payments) if each.namespace == namespace and not each.is_refund]
            part = features if len(rows) == len(payments) else features.take(np.array(rows, int))
            explain = np.array([items[row].request.explain for row in rows], bool)
            for row, answer in zip(rows, self._answers(decided, namespace, part, explain, unit_of_work), strict=True):
                answers[row] = answer
        fallback = self.model.inference.name == FALLBACK or None
        for item, payment, (reply, details) in zip(items, payments, answers, strict=True):
            response = ScoreResponse(**stamp(self.model, item.caller), **reply, fallback=fallback)
            details = details | {"payment": hex_of(payment.key)}
            if payment.redacted.merchant != item.request.merchant:
                # The block list goes by a key that the stored name no longer gives.
                details["merchant"] = hex_of(payment.entities.get("merchant", 0))
            request = stored_request(item.request, payment)
            decided.records.append(DecisionRecord(item.caller, request, response, details))

    def _answers(
        self, decided: Decided, namespace: str, features: FeatureBatch, explain: np.ndarray, unit_of_work: UnitOfWork
    ) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        policy, input_spec = unit_of_work.compiled_policy(namespace), self._scorer.input_spec
        scored = self._scorer.score(features, policy, unit_of_work.listed(namespace, policy, features))
        schema, snapshots = pack_features(features, input_spec.inputs, scored.inputs)
        decided.schemas.add(schema)
        hits = rule_hits(scored.rule_results)
        decided.rule_hits.update(
            (namespace, policy.version, key) for each in hits.values() for key in each if each[key] == Result.HOLDS
        )
        shared = {"currency": input_spec.currency, "policy_version": policy.version, "schema": schema.id}
        columns = (
            self._scorer.replies(scored, explain),
            explain.tolist(),
            snapshots,
            features.payments.amount.tolist(),
        )
        for row, (reply, is_explained, snapshot, amount) in enumerate(zip(*columns, strict=True)):
            details = shared | {"values": snapshot, "amount": amount}
            if row in hits:
                details[RULES] = hits[row]
            yield reply | {"features": features.named(row)} if is_explained else reply, details
