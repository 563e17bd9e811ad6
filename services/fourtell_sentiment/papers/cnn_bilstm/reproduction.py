"""The paper's ablation and baselines."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import optuna
import torch
from pydantic import NonNegativeInt
from sklearn import metrics
from textblob import TextBlob
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from fourtell.errors import InvalidInput
from fourtell.offline.text.examples import Example, unseen
from fourtell.offline.training.job import Job
from fourtell.offline.training.pretrained import load_pretrained
from fourtell.progress import note
from fourtell.text.encoder import Encoder
from fourtell_sentiment.adaptation.volatility import Volatility
from fourtell_sentiment.examples import read_examples
from fourtell_sentiment.papers.cnn_bilstm import pipeline
from fourtell_sentiment.papers.cnn_bilstm.network import Network
from fourtell_sentiment.papers.cnn_bilstm.words import Vocabulary, learn_words

# Whether each has convolutions, the BiLSTM and attention, and the paper's accuracy.
_VARIANTS = {
    "CNN alone": ((True, False, False), 0.62),
    "BiLSTM alone": ((False, True, False), 0.70),
    "both": ((True, True, False), 0.75),
    "both, with attention": ((True, True, True), 0.82),
}
_PAPER = {"accuracy": 0.9753, "f1": 0.9816, "roc_auc": 0.9728}
_LEXICON_NEUTRAL = 0.05


class Options(pipeline.Options):
    # As it is, with no fine-tuning: the paper's .40 can only be such a model. "none" leaves it out.
    distilbert: str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    # Of the paper's Optuna search over the whole network's settings. 0 leaves the search out.
    trials: NonNegativeInt = 0


def _split(examples: list[Example], times: dict[str, int], protocol: str, seed: int) -> list[list[Example]]:
    if times:
        ordered = sorted((each for each in examples if each.text in times), key=lambda each: times[each.text])
    else:
        ordered = random.Random(seed).sample(examples, len(examples))
    first, second = round(0.7 * len(ordered)), round(0.85 * len(ordered))
    parts = [ordered[:first], ordered[first:second], ordered[second:]]
    if protocol == "honest":
        for number in (0, 1):
            parts[number] = unseen(parts[number], (each for part in parts[number + 1 :] for each in part))
    if not all(parts):
        raise InvalidInput("the file has too few rows to split 70/15/15")
    return parts


def _measures(labels: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {"accuracy": float(np.mean(labels == predicted)), "f1": metrics.f1_score(labels, predicted, average="macro")}


def _by_lexicon(polarity: Callable[[str], float], texts: list[str]) -> np.ndarray:
    return np.digitize(list(map(polarity, texts)), (-_LEXICON_NEUTRAL, _LEXICON_NEUTRAL))


def _by_distilbert(name: str, texts: list[str]) -> np.ndarray:
    tokenizer, model = load_pretrained(name, "AutoModelForSequenceClassification")
    batches = (
        tokenizer(texts[at : at + 16], padding=True, truncation=True, return_tensors="pt")
        for at in range(0, len(texts), 16)
    )
    with torch.no_grad():
        return 2 * np.concatenate([model(**batch).logits.argmax(dim=1).numpy() for batch in batches])


def _extra_heads(heads: np.ndarray, test: pipeline.Rows, train: pipeline.Rows) -> dict[str, float]:
    found = {}
    if (known := ~np.isnan(test.extra[:, 0])).any():
        found["log_volatility_error"] = float(np.abs(heads[known, 0] - test.extra[known, 0]).mean())
        found["log_volatility_error_of_the_mean"] = float(
            np.abs(np.nanmean(train.extra[:, 0]) - test.extra[known, 0]).mean()
        )
    if len(set(test.extra[:, 1])) > 1:
        found["urgency_roc_auc"] = metrics.roc_auc_score(test.extra[:, 1], heads[:, 1])
    return found


def _searched(
    vocabulary: Vocabulary, train: pipeline.Rows, validation: pipeline.Rows, options: Options, job: Job
) -> tuple[Network, dict[str, Any]]:
    """The network with the least validation loss of all trials, and its settings."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study, best = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=job.seed)), Network(vocabulary)
    for number in range(options.trials):
        trial = study.ask()
        for name, (low, high) in pipeline.SEARCH.items():
            suggest: Any = trial.suggest_int if isinstance(low, int) else trial.suggest_float
            suggest(name, low, high, log=True)
        torch.manual_seed(job.seed)
        network, tried = Network(vocabulary), options.model_copy(update=trial.params)
        study.tell(trial, loss := pipeline.fit(network, Encoder(job.folder), train, validation, tried, job.seed))
        note(f"Trial {number + 1} of {options.trials}: {trial.params}, validation log loss {loss:.4f}")
        best = network if study.best_trial.number == number else best
    return best, study.best_params


def reproduce(job: Job, protocol: str) -> dict[str, Any]:
    """70/15/15 by time. `published` learns word vectors from every text and keeps repeats. `honest` does neither."""
    options, times = job.options(Options), pipeline.times_by_text(job.tables)
    series = Volatility.read(options.volatility) if options.volatility else None
    train, validation, test = (
        pipeline.rows_of(part, times, series)
        for part in _split(read_examples(job.tables[0]), times, protocol, job.seed)
    )
    corpus = pipeline.corpus_of([train] if protocol == "honest" else [train, validation, test], options)
    vocabulary, results = learn_words(corpus, job.folder, job.seed), []
    encoder = Encoder(job.folder)
    for name, (parts, published) in _VARIANTS.items():
        torch.manual_seed(job.seed)
        network = Network(vocabulary, *parts)
        pipeline.fit(network, encoder, train, validation, options, job.seed)
        probabilities, heads = pipeline.predict(network, encoder, test)
        results.append(
            {"variant": name, "paper_accuracy": published} | _measures(test.labels, probabilities.argmax(axis=1))
        )
    chosen: dict[str, Any] = {}
    if options.trials:
        network, chosen = _searched(vocabulary, train, validation, options, job)
        probabilities, heads = pipeline.predict(network, encoder, test)
        searched = {"variant": "both, with attention, after the search", "paper_accuracy": _PAPER["accuracy"]}
        results.append(searched | _measures(test.labels, probabilities.argmax(axis=1)))
    texts, vader = [example.text for example in test.examples], SentimentIntensityAnalyzer()
    baselines = [
        ("VADER", 0.35, _by_lexicon(lambda text: vader.polarity_scores(text)["compound"], texts)),
        ("TextBlob", 0.18, _by_lexicon(lambda text: TextBlob(text).sentiment.polarity, texts)),
        *([("DistilBERT", 0.40, _by_distilbert(options.distilbert, texts))] if options.distilbert != "none" else []),
    ]
    results += [
        {"variant": name, "paper_accuracy": paper} | _measures(test.labels, predicted)
        for name, paper, predicted in baselines
    ]
    areas = [metrics.roc_auc_score(test.labels == label, probabilities[:, label]) for label in np.unique(test.labels)]
    whole = _measures(test.labels, probabilities.argmax(axis=1)) | {"roc_auc": float(np.mean(areas))}
    return (
        {"split": "by time" if times else "at random, for lack of a time column", "test_rows": len(texts)}
        | whole
        | {f"chosen_{name}": value for name, value in chosen.items()}
        | {f"paper_{name}": value for name, value in _PAPER.items()}
        | _extra_heads(heads, test, train)
        | {"results": results}
    )
