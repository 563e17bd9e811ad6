import numpy as np
import pytest
import torch

from fourtell.text.encoder import TOKENIZER, Encoder

pytest.importorskip("gensim", reason="needs gensim, which has no wheel for Python 3.14")

from fourtell_sarcasm.papers.cu_gwo_ensemble import graph, pipeline, words
from fourtell_sarcasm.papers.cu_gwo_ensemble.selection import feature_scores, select_features
from fourtell_sarcasm.papers.cu_gwo_ensemble.wolves import Clans, Optimum, grey_wolf_search
from tests.support.commands import report
from tests.support.texts import labelled_texts

# Each has its least value, 0, away from the middle of the range, where grey wolf is drawn whatever the function.
FUNCTIONS = {
    "sphere": lambda x: ((x - 0.7) ** 2).sum(),
    "rastrigin": lambda x: ((10.24 * (x - 0.7)) ** 2 + 10 - 10 * np.cos(2 * np.pi * 10.24 * (x - 0.7))).sum(),
    "rosenbrock": lambda x: (100 * ((4 * x[1:] - 2) - (4 * x[:-1] - 2) ** 2) ** 2 + (3 - 4 * x[:-1]) ** 2).sum(),
}


def random_search(fitness, start, epochs, rng):
    """The baseline, on the same budget."""
    tried = np.concatenate([start, rng.random((epochs * len(start), start.shape[1]))])
    scores = np.array([fitness(position) for position in tried])
    return Optimum(tried[scores.argmin()], float(scores.min()))


SEARCHES = {
    "cu-gwo": lambda *arguments: grey_wolf_search(*arguments, Clans()),
    "grey wolf": lambda *arguments: grey_wolf_search(*arguments, None),
    "random": random_search,
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_on_equal_budgets_wolves_beat_random_search_and_clans_keep_up(function):
    medians = {}
    for name, search in SEARCHES.items():
        best = []
        for seed in range(7):
            rng, tried = np.random.default_rng(seed), []

            def counted(position, tried=tried):
                assert ((position >= 0) & (position <= 1)).all()
                tried.append(function(position))
                return tried[-1]

            found = search(counted, rng.random((20, 8)), 60, rng)
            assert (len(tried), found.fitness, function(found.position)) == (20 * 61, min(tried), min(tried))
            best.append(found.fitness)
        medians[name] = np.median(best)
    assert max(medians["cu-gwo"], medians["grey wolf"]) < medians["random"] / 2
    assert medians["cu-gwo"] < 3 * medians["grey wolf"]


def test_the_scores_and_the_search_find_the_features_that_matter():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(240, 20))
    labels = (features[:, 3] - features[:, 11] > 0).astype(int)
    assert [set(np.argsort(scores)[-2:]) for scores in feature_scores(features, labels).values()] == [{3, 11}] * 4
    chosen = set(select_features(features, labels, rng))
    assert {3, 11} <= chosen and len(chosen) < 10


@pytest.mark.parametrize(("padding", "filled"), [("zero", slice(-2, None)), ("end", slice(2))])
def test_features_are_the_mean_vector_and_the_padded_words(tmp_path, padding, filled):
    tokenizer = words.learn_tokenizer(["great outage", "great"])
    tokenizer.save(str(tmp_path / TOKENIZER))
    encoder = Encoder(tmp_path)
    tensors = encoder.tensors(encoder.windows(["the great #fail, outage!", "the"], ["great great", ""]), 16)
    features, empty = pipeline.run(graph.TextFeatures(np.arange(6.0)[:, None], padding), tensors)
    assert (features[0], features[1:][filled].tolist(), np.count_nonzero(features[1:])) == (4.5, [4, 5], 2)
    assert not empty.any()


def test_glove_puts_words_of_like_company_together_and_reads_a_file(tmp_path):
    vectors = torch.from_numpy(words.glove([[0, 2, 3], [1, 2, 3], [4, 5, 6]] * 20, 7, seed=0))
    assert torch.cosine_similarity(vectors[0], vectors[1], dim=0) > torch.cosine_similarity(
        vectors[0], vectors[4], dim=0
    )
    (tmp_path / "glove.txt").write_text("great 1 2\noutage 3 4\n")
    assert words.from_file(["outage", "new"], tmp_path / "glove.txt").tolist() == [[3, 4], [0, 0]]


@pytest.mark.slow
def test_the_reproduction_runs_every_variant_and_fits_nothing_to_test_rows(tmp_path, monkeypatch):
    frame = labelled_texts("sarcasm")
    split_features = [text.startswith(("Acme", "oh great, Acme")) for text in frame["text"]]
    frame.with_columns(split=np.where(split_features, "test", "train")).write_csv(tmp_path / "texts.csv")
    seen, fit = set(), pipeline.fit

    def watched(examples, corpus, *rest):
        seen.update(word for example in (*examples, *corpus) for word in example.text.split())
        return fit(examples, corpus, *rest)

    monkeypatch.setattr(pipeline, "fit", watched)
    quick = ["--set=seeds=1", "--set=encoder=sentence-transformers/all-MiniLM-L6-v2"]
    results = report("reproduce", "cu-gwo-ensemble", tmp_path / "texts.csv", "--protocol=honest", *quick)["results"]
    assert len(results) == 8 and all(row["roc_auc"] > 0.9 for row in results)
    assert "globex" in seen and "acme" not in seen
