import json
import shutil

import numpy as np
import pytest
import xgboost

from fourtell.errors import FourtellError, SetupError
from fourtell.inference.calibration import Calibration
from fourtell.inference.local import LocalInference
from fourtell.inference.model import Model
from fourtell.offline.training.export import best_trees, export_booster
from fourtell_cli.signals import bundle_for, local_model


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(bundle_for("card").path, tmp_path / "bundle")


def edit(bundle, **changes):
    manifest = bundle / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features_version": 0}, "train the model again"),
        ({"format_version": 2}, "bundle format 2"),
        ({"domain": "ponzi"}, "not a card model"),
        ({"checksums": {}}, "damaged"),
        ({"labels": None}, "not a model bundle"),
        ({"labels": ["good", "fraud", "other"]}, "its manifest promises"),
    ],
)
def test_a_bundle_that_would_score_wrongly_is_refused(copy, change, cause):
    edit(copy, **change)
    with pytest.raises(SetupError, match=cause):
        local_model("card", copy).probe()


def test_the_version_follows_the_content_and_a_changed_file_is_refused(copy):
    edit(copy)
    assert bundle_for("card", copy).version == bundle_for("card").version
    edit(copy, thresholds={"review": 0.123, "decline": 0.9})
    assert bundle_for("card", copy).version != bundle_for("card").version
    (copy / "booster.json").write_text("{}")
    with pytest.raises(SetupError, match=r"booster\.json"):
        bundle_for("card", copy)


@pytest.mark.parametrize("scores", [[[np.nan, np.nan]], np.zeros((0, 2))])
def test_a_model_that_answers_wrongly_gives_an_error_and_no_score(scores):
    class Broken(LocalInference):
        def run(self, inputs):
            return np.array(scores)

    bundle = bundle_for("card")
    with pytest.raises(FourtellError, match=bundle.serving_name):
        Model(bundle, Broken(bundle.graph)).probe()


def test_exported_trees_keep_the_intercept_the_early_stop_and_the_missing_branch(tmp_path):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(6000, 4)).astype(np.float32)
    inputs[rng.random(6000) < 0.03, 1] = np.nan
    labels = (inputs[:, 0] + rng.normal(size=6000) + 3 * np.isnan(inputs[:, 1])) > 3.2
    trainer = xgboost.XGBClassifier(n_estimators=200, base_score=0.3, early_stopping_rounds=10)
    trainer.fit(inputs[:4000], labels[:4000], eval_set=[(inputs[4000:5000], labels[4000:5000])], verbose=False)
    export_booster(best_trees(trainer.get_booster()), "x", inputs[5000:], tmp_path / "model.onnx")

    rows = np.concatenate([inputs[5000:], [[1, np.nan, 0, 0], [1, 0, 0, 0]]], dtype=np.float32)
    served = LocalInference(tmp_path / "model.onnx").run({"x": rows})
    assert served == pytest.approx(trainer.predict_proba(rows), abs=1e-5)
    assert served[-2, 1] > 5 * served[-1, 1]


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 2, 20_000)
    true, raw = 1 / (1 + np.exp(-logits)), 1 / (1 + np.exp(-(1.5 * logits + 1)))
    scores = np.column_stack([1 - raw, raw])
    fitted = Calibration.fit(scores, (rng.random(20_000) < true).astype(int))
    assert fitted.apply(scores)[:, 1] == pytest.approx(true, abs=0.02)
