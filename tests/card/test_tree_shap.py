import numpy as np
import pytest
import xgboost

from fourtell_card.reasons.tree_shap import tree_shap


@pytest.mark.parametrize("depth", [1, 2, 5, 8, 11])
def test_shares_are_those_that_xgboost_gives(depth, tmp_path):
    """Few inputs, so that paths test one again. The values are few too, so that many lie on a threshold."""
    rng = np.random.default_rng(depth)
    rows = rng.integers(-6, 6, (600, 7)).astype(np.float32) / 3
    labels = rng.normal(rows[:, 0] * rows[:, 1] + np.sin(3 * rows[:, 2])) > 0
    rows[rng.random(rows.shape) < 0.15], rows[:, 6] = np.nan, 1
    settings = {"objective": "binary:logistic", "max_depth": depth, "min_child_weight": 0.1, "gamma": 0.3, "nthread": 1}
    booster = xgboost.train(settings, matrix := xgboost.DMatrix(rows, labels, nthread=1), 12)
    booster.save_model(tmp_path / "booster.json")
    shares = tree_shap(tmp_path / "booster.json", 1)
    np.testing.assert_allclose(shares(rows), booster.predict(matrix, pred_contribs=True)[:, :-1], atol=1e-5)
    np.testing.assert_array_equal(shares(rows[40:41]), shares(rows)[40:41])
    assert not shares(rows)[:, 6].any()
