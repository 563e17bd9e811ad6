"""What a model and a policy would have done to past payments."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE, ACTION_REVIEW, Action, Policy
from fourtell.feature_store.declarations import Declaration
from fourtell.offline.tables.table import Table
from fourtell.progress import note
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.files.held_out import held_out
from fourtell_card.files.reading import IN_DISPUTE_WINDOW, PaymentFile
from fourtell_card.files.scoring import read_for, score_in_chunks
from fourtell_card.hashing import FILE_HASHER, Hasher
from fourtell_card.policy.compiled import CompiledPolicy, Listed
from fourtell_card.scorer import Scorer

_ACTIONS: dict[str, int] = {name.removeprefix("ACTION_").lower(): number for name, number in Action.items() if number}
_ACTIONS["no action"] = 0


@dataclass(frozen=True)
class PolicyContext:
    """What a policy may read beside the payments. The defaults are for a file that is tested on its own."""

    declared: Sequence[Declaration] = ()
    hasher: Hasher = FILE_HASHER
    look_up_lists: Callable[[Collection[tuple[str, str]], PaymentColumns], Listed] = lambda tests, payments: {}


def _warn(policy: CompiledPolicy, file: PaymentFile) -> None:
    for warning in policy.warnings([file.payments.attributes], "no payment here"):
        note(f"Warning: {warning}")
    for key, condition in policy.conditions.items():
        for field in sorted(condition.compared_fields):
            if field in file.payments.ids and not file.payments.ids[field].any():
                note(f"Warning: the rule `{policy.rules[key].name}` cannot be tested: {field} is stored only as a hash")


def backtest(table: Table, scorer: Scorer, policy: Policy, context: PolicyContext, split: str | None) -> dict[str, Any]:
    """Assumes that a review or a challenge stops a fraud. A payment with no label counts as neither good nor fraud."""
    table.require("label")
    declared = [each.name for each in (*context.declared, *scorer.input_spec.declared_features)]
    compiled_policy = CompiledPolicy(policy, 0, context.hasher, declared)
    file = read_for(scorer, table, compiled_policy, context.declared, context.hasher)
    evaluated = held_out(scorer, file, file.known_labels(), split, context.declared)
    true_labels, recent = evaluated.true_labels[evaluated.rows], evaluated.inside_dispute_window[evaluated.rows]
    amounts = np.nan_to_num(evaluated.feature_batch.payments.amount[evaluated.rows])
    if recent.any():
        note(f"Not taken for good, and left out of the costs, as {IN_DISPUTE_WINDOW}: {recent.sum():,} payments")
    _warn(compiled_policy, file)
    chunks, hits, fraud_hits = [], Counter[str](), Counter[str]()
    look_up = partial(context.look_up_lists, compiled_policy.list_tests)
    for rows, scored in score_in_chunks(scorer, compiled_policy, evaluated.feature_batch, evaluated.rows, look_up):
        chunks.append(scored.actions)
        causes = [(index, cause["message"]) for index, cause in scored.causes.items()]
        causes += [(index, f"monitored rule: {name}") for index, names in scored.monitored.items() for name in names]
        for index, cause in causes:
            hits[cause] += 1
            fraud_hits[cause] += int(evaluated.true_labels[rows[index]] == 1)
    actions = np.concatenate(chunks)
    fraud, good, held = true_labels == 1, true_labels == 0, actions > ACTION_APPROVE
    turned_away, reviews = good & (actions == ACTION_DECLINE), int((actions == ACTION_REVIEW).sum())

    def money(rows: np.ndarray) -> float:
        return round(float(amounts[rows].sum()), 2)

    report: dict[str, Any] = {
        "model": {"name": scorer.model.manifest.method, "version": scorer.model.bundle.version},
        "evaluated_on": evaluated.which,
        "currency": scorer.input_spec.currency,
        "payments": len(actions),
        "without_label": int(np.isnan(true_labels).sum()),
        "inside_dispute_window": int(recent.sum()),
        "frauds": int(fraud.sum()),
        "frauds_caught": int((fraud & held).sum()),
        "money_saved": money(fraud & held),
        "money_lost": money(fraud & ~held),
        "good_declined": int(turned_away.sum()),
        "good_cards_declined": len(
            set(evaluated.feature_batch.payments.keys("card")[evaluated.rows[turned_away]]) - {0}
        ),
        "good_money_declined": money(turned_away),
        "reviews": reviews,
        "review_share": reviews / len(actions),
    }
    if policy.HasField("costs") and not recent.all():
        # A recent review has its cost already, while the fraud that it stopped may not be known yet.
        costs, settled = policy.costs, ~recent
        loss = np.where(fraud, amounts + costs.fraud_fee, 0)
        cost = loss * ~held + costs.review * (actions == ACTION_REVIEW) + costs.false_decline * turned_away
        report["cost"] = round(float(cost[settled].sum()), 2)
        report["cost_of_approving_all"] = round(float(loss[settled].sum()), 2)
    report["actions"] = [
        {
            "action": name,
            "payments": int(rows.sum()),
            "frauds": int((rows & fraud).sum()),
            "good": int((rows & good).sum()),
        }
        for name, number in _ACTIONS.items()
        if (rows := actions == number).any()
    ]
    report["lists_and_rules"] = [
        {"cause": cause, "payments": count, "frauds": fraud_hits[cause]} for cause, count in hits.most_common()
    ]
    return report
