"""Tries a draft policy beside the one in force, on the latest decisions and the features that were stored with them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.card.v1.policy_pb2 import BacktestPolicyResponse, Tally
from fourtell.conditions.condition import Result
from fourtell.core import now_micros
from fourtell.decisions.labels import label_histories
from fourtell.decisions.log import Decision, latest_decisions
from fourtell_card.entities import LINKING_FIELDS, OWN_ENTITY
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.definitions import FEATURE_NAMES
from fourtell_card.features.stored import FRAUD
from fourtell_card.labelling import GOOD
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import ScoredBatch, Scorer
from fourtell_card.store.context import CardStore
from fourtell_card.store.decided_features import stored_features
from fourtell_card.store.lists import look_up_lists

_CHANGES_SHOWN = 20


@dataclass(frozen=True)
class PolicyTrial:
    store: CardStore
    scorer: Scorer
    namespace: str
    in_force: CompiledPolicy
    draft: CompiledPolicy

    def report(self, most_decisions: int) -> BacktestPolicyResponse:
        decisions, labels, left_out = self._latest(most_decisions)
        report = BacktestPolicyResponse(payments=len(decisions), warnings=self._hashed_fields())
        if left_out:
            report.warnings.append(f"{left_out:,} payments are left out, since their features are in another currency")
        if not decisions:
            return report
        report.start_time.FromMicroseconds(decisions[-1].time)
        before, after = np.zeros((2, len(decisions)), int)
        holds, lacking = {key: np.zeros(len(decisions), bool) for key in self.draft.rules}, Counter[str]()
        read_features = self._features_of_own_rules()
        for rows, features in self._batches(decisions):
            before[rows], scored = self._score(self.in_force, features).actions, self._score(self.draft, features)
            after[rows] = scored.actions
            for key, results in scored.rule_results.items():
                holds[key][rows] = results == Result.HOLDS
            lacking.update(dict.fromkeys(read_features - {*features.schema.names}, len(rows)))

        def tally(chosen: np.ndarray) -> Tally:
            found = Counter(labels[chosen])
            return Tally(payments=found.total(), frauds=found[FRAUD], good=found[GOOD])

        for action in np.union1d(before, after).tolist():
            report.actions.add(action=action or None, in_force=tally(before == action), draft=tally(after == action))
        for key, rule in self.draft.rules.items():
            report.rules.add(name=rule.name, hits=tally(holds[key]))
        _add_changes(report, decisions, before.tolist(), after.tolist())
        report.warnings.extend(
            f"at least {count:,} payments were stored without {name}, so no rule on it holds for them"
            for name, count in sorted(lacking.items())
        )
        return report

    def _latest(self, limit: int) -> tuple[list[Decision], np.ndarray, int]:
        """The decisions that can be tried, newest first, their labels, and how many others cannot."""
        context, currency = self.store.context, self.scorer.input_spec.currency
        with self.store.database.reading() as connection:
            latest = latest_decisions(connection, context.signal, self.namespace, limit, now_micros() + 1)
            payments = [decision for decision in latest if decision.request.amount >= 0]
            usable = [decision for decision in payments if decision.details["currency"] == currency]
            subjects = list(map(context.signal.subject_of, usable))
            histories = label_histories(connection, "card", self.namespace, subjects)
        labels = [histories[subject][-1].label if histories[subject] else "" for subject in subjects]
        return usable, np.array(labels, object), len(payments) - len(usable)

    def _batches(self, decisions: Sequence[Decision]) -> Iterator[tuple[list[int], FeatureBatch]]:
        """The positions and the features of the decisions that share each feature schema."""
        by_schema, fields = defaultdict(list), self.in_force.fields | self.draft.fields
        for row, decision in enumerate(decisions):
            by_schema[decision.details.get("schema")].append(row)
        for rows in by_schema.values():
            yield rows, stored_features(self.store, self.scorer, [decisions[row] for row in rows], fields)

    def _score(self, policy: CompiledPolicy, features: FeatureBatch) -> ScoredBatch:
        hasher = self.store.hasher_for(self.namespace)
        with self.store.database.reading() as connection:
            listed = look_up_lists(connection, hasher, policy.list_tests, features.payments)
        return self.scorer.score(features, policy, listed)

    def _features_of_own_rules(self) -> set[str]:
        own = list(self.draft.conditions.values())[: len(self.draft.policy.rules)]
        return {name for condition in own for name in condition.fields} & {*FEATURE_NAMES, *self.draft.declared}

    def _hashed_fields(self) -> list[str]:
        return [
            f"the rule `{self.draft.rules[key].name}` cannot be tested, since {field} is stored only as a hash"
            for key, condition in self.draft.conditions.items()
            for field in sorted(condition.compared_fields)
            if field in LINKING_FIELDS or field.startswith(OWN_ENTITY)
        ]


def _add_changes(
    report: BacktestPolicyResponse, decisions: Sequence[Decision], before: list[int], after: list[int]
) -> None:
    changes = [change for change in zip(decisions, before, after, strict=True) if change[1] != change[2]]
    report.changed = len(changes)
    for decision, in_force, draft in changes[:_CHANGES_SHOWN]:
        shown = {name: getattr(decision.request, name) for name in ("amount", "currency", "merchant")}
        report.changes.add(decision_id=decision.decision_id, in_force=in_force or None, draft=draft or None, **shown)
