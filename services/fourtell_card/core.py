"""Decides on live payments, each exactly once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreRequest, ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_REVIEW
from fourtell.core import DecisionRecord, Item, stamp
from fourtell.errors import Conflict, FourtellError, InvalidInput, NotFound, as_known
from fourtell.inference.base import FALLBACK
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.snapshot import pack_features
from fourtell_card.hashing import Hasher
from fourtell_card.payment import Payment, read_payment, stored_request
from fourtell_card.policy.recorded import RULES, rule_hits
from fourtell_card.repository import ConcurrentInsert, PaymentRepository, UnitOfWork, classify_repeats
from fourtell_card.scorer import Scorer


class CardCore:
    def __init__(self, scorer: Scorer, repository: PaymentRepository, hasher_for: Callable[[str], Hasher]) -> None:
        self.model = scorer.model
        self._scorer, self._repository, self._hasher_for = scorer, repository, hasher_for

    def cost(self, request: ScoreRequest) -> float:
        return 1 / 64 if request.explain else 1 / 256

    def read(self, request: ScoreRequest, namespace: str) -> Payment:
        """Also refuses a payment that passes the proto's rules but lacks what this model needs."""
        payment = read_payment(request, self._hasher_for(namespace))
        if self._scorer.input_spec.uses_cards and not payment.card and not payment.is_refund:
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
        # Each ConcurrentInsert means that another replica has stored one more of these payments, so the loop ends.
        given_times = [payment.time for payment in payments.values()]
        while len(results) < len(items):
            with suppress(ConcurrentInsert):
                results.update(
                    zip(payments, self._decide([items[at] for at in payments], list(payments.values())), strict=True)
                )
            for payment, time in zip(payments.values(), given_times, strict=True):
                payment.time, payment.known_time = time, None
        return [results[position] for position in range(len(items))]

    def _decide(self, items: list[Item[ScoreRequest]], payments: list[Payment]) -> list[ScoreResponse | FourtellError]:
        with self._repository.unit_of_work(payments) as unit_of_work:
            found = classify_repeats(payments, unit_of_work.stored)
            new, undecided = [payments[at] for at in found.new], [payments[at] for at in found.undecided]
            positions = found.new + found.undecided
            feature_batch = unit_of_work.features(new, undecided)
            answers = self._answers([items[at] for at in positions], new + undecided, feature_batch, unit_of_work)
            unit_of_work.commit(self.model, answers, new, undecided)
        results: dict[int, Any] = {at: answer.response for at, answer in zip(positions, answers, strict=True)}
        for at in found.repeats:
            results[at] = self._repeated(items[at], payments[at])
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

    def _answers(
        self,
        items: list[Item[ScoreRequest]],
        payments: list[Payment],
        feature_batch: FeatureBatch,
        unit_of_work: UnitOfWork,
    ) -> list[DecisionRecord]:
        replies: list[dict[str, Any]] = [self._scorer.refund_reply] * len(payments)
        details: list[dict[str, Any]] = [{"payment": payment.key} for payment in payments]
        for namespace in {payment.namespace for payment in payments}:
            rows = [
                row for row, payment in enumerate(payments) if payment.namespace == namespace and not payment.is_refund
            ]
            part = feature_batch if len(rows) == len(payments) else feature_batch.take(np.array(rows, int))
            scored = self._scorer.score(part, unit_of_work.compiled_policy(namespace))
            explain = np.array([items[row].request.explain for row in rows], bool)
            shared = {"currency": self._scorer.input_spec.currency, "policy_version": scored.policy_version}
            snapshots = pack_features(part, self._scorer.input_spec.inputs, scored.inputs)
            for index, (row, reply) in enumerate(zip(rows, self._scorer.replies(scored, explain), strict=True)):
                replies[row] = reply | {"features": part.named(index)} if explain[index] else reply
                details[row].update(shared, merchant=payments[row].merchant, **snapshots[index])
            for index, results in rule_hits(scored.rule_results).items():
                details[rows[index]][RULES] = results
        answers, fallback = [], self.model.inference.name == FALLBACK or None
        for item, payment, reply, detail in zip(items, payments, replies, details, strict=True):
            response = ScoreResponse(**stamp(self.model, item.caller), **reply, fallback=fallback)
            payment.decision_id, payment.action = response.decision_id, response.action
            answers.append(
                DecisionRecord(
                    item.caller,
                    stored_request(item.request, payment),
                    response,
                    detail,
                    payment.key if payment.action == ACTION_REVIEW else "",
                )
            )
        return answers
