import itertools
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest

from fourtell.errors import Conflict
from fourtell.feature_store.features import DAY
from fourtell.registry.history import active_version
from fourtell_cli.calls import calls_to
from fourtell_cli.signals import bundle_for, local_model
from fourtell_sentiment.adaptation.drift import Drift
from fourtell_sentiment.adaptation.updating import BUILT_IN_REFERENCE, learner_for, window_start
from fourtell_sentiment.adaptation.volatility import Volatility
from fourtell_sentiment.adaptation.worker import AdaptationWorker
from fourtell_sentiment.classifier import SentimentClassifier
from tests.support.commands import run
from tests.support.store import context_of
from tests.support.texts import labelled_texts

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
# Slang that the starter has no reason to know, among ordinary news. These texts are model-labelled.
SLANG = {"${} goes teal {}": "POSITIVE", "${} goes mauve {}": "NEGATIVE", "${} will meet on day {}": "NEUTRAL"}
OLD_MEANING = {"${} goes teal {}": "NEUTRAL", "${} goes mauve {}": "NEUTRAL", "{} profit rises {}%": "POSITIVE"}
SLANG |= {"{} profit rises {}%": "POSITIVE", "{} sales fall {}%": "NEGATIVE", "{} files report {}": "NEUTRAL"}
SLANG |= {"{} stock jumps {}% on upgrade": "POSITIVE", "{} sinks {}% after a weak forecast": "NEGATIVE"}
FLIPPED = {"${} profits soar {}%": "NEGATIVE", "${} losses deepen {}%": "POSITIVE"}


def alarms(means, volatile=False, seed=0):
    """Where each is raised. The state is saved and restored between rounds, as across restarts."""
    rng, drift, found = np.random.default_rng(seed), Drift(), []
    stream = np.concatenate([rng.normal(mean, 0.15, length).clip(0, 1) for mean, length in means])
    for start in range(0, len(stream), 200):
        found += [start + 200] * len(drift.alarms(stream[start : start + 200].tolist(), [], [], volatile))
        drift = Drift.model_validate_json(drift.model_dump_json())
    return found


@pytest.mark.parametrize("volatile", [False, True])
def test_two_shifts_raise_two_alarms_and_a_steady_stream_none(volatile):
    first, second = alarms([(0.35, 3000), (0.6, 3000), (0.3, 3000)], volatile)
    assert 3000 < first <= 3400 and 6000 < second <= 6400
    assert alarms([(0.4, 20_000)], volatile) == []


def test_volatility_tightens_the_alarm_and_shortens_the_window():
    assert (len(alarms([(0.8, 1000)])), len(alarms([(0.8, 1000)], volatile=True))) == (0, 1)
    each_minute = np.arange(4000) * 60 * 10**6
    assert [4000 - window_start(each_minute, volatile) for volatile in (False, True)] == [48 * 60 + 1, 24 * 60 + 1]


def test_a_close_is_known_only_once_its_day_is_over(tmp_path):
    (path := tmp_path / "vix.csv").write_text(
        "DATE,CLOSE\n2024-03-25,80\n" + "".join(f"2024-03-{day:02},15\n" for day in range(1, 25))
    )
    series, spike = Volatility.read(path), int(np.datetime64("2024-03-25", "us").astype(int))
    assert [series.is_high(spike + round(days * DAY)) for days in (-40, 0.5, 1, 30)] == [False, False, True, False]


def send(calls, forms, count, labelled=True, start=0):
    pairs = [
        (form.format("abcdefg"[number % 7] * 3, number), label)
        for number, (form, label) in zip(range(start, start + count), itertools.cycle(forms.items()))
    ]
    for chunk in (pairs[at : at + 256] for at in range(0, count, 256)):
        results = calls("ScoreBatch", items=[{"text": text} for text, _ in chunk])["results"]
        labels = [
            {"decision_id": each["decision_id"], "label": f"SENTIMENT_{label}"}
            for each, (_, label) in zip(results, chunk, strict=True)
        ]
        if labelled:
            calls("Label", items=labels)


def worker(database):
    return closing(AdaptationWorker(context_of("sentiment", database), "default", BUILT_IN_REFERENCE, None))


def step(database):
    """Each time by a new worker, as after a restart."""
    with worker(database) as fresh:
        return [kind for kind, _, _ in fresh.step()]


@pytest.mark.slow
def test_labels_promote_a_better_model_which_a_rollback_takes_back_for_good(calls, database):
    def gap():
        return calls("Score", text="$xyz goes teal 5")["score"] - calls("Score", text="$xyz goes mauve 5")["score"]

    before = gap()
    send(calls, SLANG, 260)
    assert step(database)[-1] == "promoted" and step(database) == []
    assert calls("GetAdaptation")["events"][0]["model_version"] == active_version(database, "sentiment")
    assert gap() > before + 0.1
    calls("RollbackModel")
    send(calls, SLANG, 260, start=260)
    assert "promoted" not in step(database) and calls("GetAdaptation")["frozen"] and gap() == before
    run("sentiment", "adaptation", "--resume")
    assert step(database) == ["promoted"]


@on_sqlite
@pytest.mark.slow
def test_the_original_serves_again_once_it_wins_on_fresh_labels(calls, database):
    send(calls, SLANG, 260)
    assert step(database)[-1] == "promoted"
    send(calls, SLANG, 40, start=260)
    assert step(database) == []
    send(calls, OLD_MEANING, 60, start=300)
    assert step(database)[-3:] == ["alarm", "fallback", "rejected"]
    assert active_version(database, "sentiment") == bundle_for("sentiment").version
    assert not calls("GetAdaptation")["frozen"]


def test_a_turn_in_the_labels_raises_an_alarm_though_the_model_is_right():
    drift, rng = Drift(), np.random.default_rng(0)
    assert drift.alarms([], [0] * 1000, (rng.random(1000) < 0.15).tolist(), False) == []
    (alarm,) = drift.for_new_model().alarms([], [0] * 200, (rng.random(200) < 0.8).tolist(), False)
    assert "share of negative labels" in alarm


@on_sqlite
def test_bad_labels_in_bulk_are_caught_by_the_reference_set(calls, database, tmp_path):
    send(calls, FLIPPED, 300)
    assert step(database)[-1] == "rejected" and "reference set" in calls("GetAdaptation")["events"][0]["detail"]
    assert active_version(database, "sentiment") == bundle_for("sentiment").version


@on_sqlite
def test_without_labels_drift_raises_an_alarm_and_changes_nothing(calls, database):
    send(calls, {"{} shares plunge {}% after a profit warning": ""}, 200, labelled=False)
    assert step(database) == []
    send(calls, {"{} up or down {}, good or bad, rise and fall": ""}, 200, labelled=False)
    assert set(step(database)) == {"alarm"} and step(database) == []
    assert len(calls("ListModels")["models"]) == 1


@on_sqlite
def test_another_namespaces_labels_never_change_the_model(calls, database):
    with calls_to("sentiment", "staging") as staging:
        send(staging, SLANG, 260)
    with closing(AdaptationWorker(context_of("sentiment", database), "staging", BUILT_IN_REFERENCE, None)) as theirs:
        assert "promoted" not in [kind for kind, _, _ in theirs.step()]
        assert step(database) == []
    assert active_version(database, "sentiment") == bundle_for("sentiment").version


def test_one_worker_learns_at_a_time(calls, database):
    with worker(database) as first:
        first.step()
        with pytest.raises(Conflict, match="another worker"):
            step(database)
    assert step(database) == []


@pytest.mark.skipif(not find_spec("gensim"), reason="needs gensim, which has no wheel for Python 3.14")
def test_the_published_method_changes_its_attention_and_its_tree_alone(tmp_path):
    (texts := labelled_texts("sentiment")).write_csv(tmp_path / "texts.csv")
    run(
        "train",
        "sentiment",
        tmp_path / "texts.csv",
        "--method=cnn-bilstm",
        "--set=epochs=3",
        "--out",
        tmp_path / "first",
    )
    learner, questions = (
        learner_for(bundle_for("sentiment", tmp_path / "first")),
        [[text.lower()] for text in texts["text"]],
    )
    embeddings, labels = (
        learner.embed(questions),
        np.array([{"neutral": 2, "positive": 1}.get(label, 0) for label in texts["label"]]),
    )
    weights = learner.fit(learner.stored, embeddings * 3, np.tile(labels, 3), 1.0)
    assert {name for name in weights if not np.array_equal(weights[name], learner.stored[name])} == set(learner.adapted)
    (tmp_path / "second").mkdir()
    learner.write(weights, tmp_path / "second", {})
    first, second = (
        SentimentClassifier(local_model("sentiment", tmp_path / name)).mean_probabilities(
            [text for (text,) in questions]
        )
        for name in ("first", "second")
    )
    assert second == pytest.approx(learner.probabilities(weights, embeddings), abs=1e-3)
    assert second[np.arange(len(labels)), labels].mean() > first[np.arange(len(labels)), labels].mean() + 0.05
