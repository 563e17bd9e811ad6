import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from fourtell.offline.evaluation.metrics import compute_metrics
from fourtell.offline.evaluation.predictions import Predictions
from fourtell.ranking import Ranking


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5), st.integers(1, 3)), max_size=30))
def test_weighted_areas_equal_scikit_learns_with_ties(rows):
    truth, scores, weights = np.array([(0, 2, 1), (1, 3, 1), *rows]).T
    ranking = Ranking(truth, scores.astype(float))
    assert ranking.pr_auc(weights) == pytest.approx(
        metrics.average_precision_score(truth, scores, sample_weight=weights)
    )
    assert ranking.roc_auc(weights) == pytest.approx(metrics.roc_auc_score(truth, scores, sample_weight=weights))


def test_recall_at_one_false_positive_in_a_thousand_and_rows_without_a_score():
    scores = np.array([0.9, 0.8, 0.7, 0.6, 0.5, *[0.1] * 998, np.nan])
    truth = np.array([1, 0, 1, 0, 1, *[0] * 998, 1])
    found = compute_metrics(
        Predictions(["good", "bad"], truth, np.column_stack([1 - scores, scores]), "all", threshold=0.65)
    )
    assert (found["recall_at_fpr_0.001"], found["precision"], found["not_assessed"]) == (2 / 3, 2 / 3, 1)
