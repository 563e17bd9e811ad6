"""What a model and a policy would have done to past payments."""

from collections import Counter
from typing import Any

import numpy as np

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE, ACTION_REVIEW
from fourtell.offline.tables.table import Table
from fourtell.progress import note
from fourtell_card.files.reading import IN_DISPUTE_WINDOW
from fourtell_card.files.scoring import held_out, read_for, score_in_chunks
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import Scorer

_ACTIONS = {"approve": ACTION_APPROVE, "review": ACTION_REVIEW, "decline": ACTION_DECLINE, "no action": 0}


def backtest(table: Table, scorer: Scorer, compiled_policy: CompiledPolicy, split: str | None) -> dict[str, Any]:
    """Assumes that a review finds the truth. A payment with no label is counted, as neither good nor fraud."""
    table.require("label")
    file = read_for(scorer, table, compiled_policy.attributes)
    evaluated = held_out(scorer, file, file.known_labels(), split)
    true_labels, recent = evaluated.true_labels[evaluated.rows], evaluated.inside_dispute_window[evaluated.rows]
    amounts = np.nan_to_num(evaluated.feature_batch.payments.amount[evaluated.rows])
    if recent.any():
        note(f"Not taken for good, and left out of the costs, as {IN_DISPUTE_WINDOW}: {recent.sum():,} payments")
    for warning in compiled_policy.warnings([file.payments.attributes], "no payment here"):
        note(f"Warning: {warning}")
    chunks, hits, fraud_hits = [], Counter[str](), Counter[str]()
    for rows, scored in score_in_chunks(scorer, compiled_policy, evaluated.feature_batch, evaluated.rows):
        chunks.append(scored.actions)
        for index, cause in scored.causes.items():
            hits[cause["message"]] += 1
            fraud_hits[cause["message"]] += int(evaluated.true_labels[rows[index]] == 1)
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
        "good_cards_declined": len(set(evaluated.feature_batch.payments.card[evaluated.rows[turned_away]]) - {""}),
        "good_money_declined": money(turned_away),
        "reviews": reviews,
        "review_share": reviews / len(actions),
    }
    if compiled_policy.policy.HasField("costs") and not recent.all():
        # A recent review has its cost already, while the fraud that it stopped may not be known yet.
        costs, settled = compiled_policy.policy.costs, ~recent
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
