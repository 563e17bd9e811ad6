"""Fits the method's stages, one after another."""

import copy
import random
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import BaseModel
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from fourtell.errors import InvalidInput, SetupError
from fourtell.inference.base import Tensors
from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.inference.local import LocalInference
from fourtell.offline.text.examples import Example, labels_of, split_examples
from fourtell.offline.training.export import export_network
from fourtell.offline.training.job import Job
from fourtell.text.classifier import TextClassifier
from fourtell.text.encoder import TOKENIZER, Encoder
from fourtell.text.handling import TextHandling
from fourtell_sarcasm.constants import LABELS
from fourtell_sarcasm.examples import read_examples
from fourtell_sarcasm.papers.cu_gwo_ensemble import graph, words
from fourtell_sarcasm.papers.cu_gwo_ensemble.selection import EPOCHS, POPULATION, select_features
from fourtell_sarcasm.papers.cu_gwo_ensemble.wolves import Clans, grey_wolf_search
from fourtell_sarcasm.training.threshold import FALSE_ALARMS, calibrated_manifest

# The SVM's cost grows with the square of the rows.
_MOST_ROWS = 5000


class Options(BaseModel, extra="forbid"):
    embedding: Literal["word2vec", "glove", "bert"] = "word2vec"
    padding: Literal["zero", "end"] = "zero"
    # GloVe vectors as text. Omitted, they are trained on the texts.
    vectors: Path | None = None
    encoder: str = "google-bert/bert-base-uncased"
    feature_selection: bool = True
    weight_tuning: bool = True


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder
    # With the CNN's last layer as gradient descent left it, and as CU-GWO did.
    untuned: graph.Ensemble
    tuned: graph.Ensemble


def first_windows(encoder: Encoder, examples: Sequence[Example]) -> Tensors:
    windows = {window.text_index: window for window in reversed(encoder.windows([each.text for each in examples]))}
    return encoder.tensors(
        [windows[index] for index in range(len(examples))], max(len(window.ids) for window in windows.values()) + 1
    )


def run(network: torch.nn.Module, tensors: Tensors) -> np.ndarray:
    with torch.no_grad():
        return network(*map(torch.from_numpy, tensors.values())).numpy()


def _embedding(texts: list[str], options: Options, folder: Path, seed: int) -> np.ndarray:
    tokenizer = words.learn_tokenizer(texts)
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    vocabulary = [str(tokenizer.id_to_token(number)) for number in range(tokenizer.get_vocab_size())]
    if len(vocabulary) == len(words.SPECIALS):
        raise InvalidInput("the texts have nothing but stop words")
    if options.embedding == "bert":
        return words.bert(vocabulary, options.encoder)
    if options.embedding == "glove" and options.vectors:
        return words.from_file(vocabulary, options.vectors)
    sentences = [encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=False)]
    return (words.glove if options.embedding == "glove" else words.word2vec)(sentences, len(vocabulary), seed)


def _members(features: np.ndarray, labels: np.ndarray, columns: np.ndarray, seed: int) -> graph.Members:
    chosen = features[:, columns]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        forest = RandomForestClassifier(60, max_depth=10, random_state=seed).fit(chosen, labels)
        svm = SVC(gamma=1 / len(columns)).fit(chosen, labels)
        network = MLPClassifier((32,), alpha=1.0, max_iter=80, random_state=seed).fit(chosen, labels)
    members, sample = graph.Members(columns, forest, svm, network), chosen[:200]
    expected = [
        forest.predict_proba(sample)[:, 1],
        expit(svm.decision_function(sample)),
        network.predict_proba(sample)[:, 1],
    ]
    if np.abs(run(members, {"features": features[:200]}) - np.transpose(expected)).max() > 1e-4:
        raise SetupError("the converted forest, SVM or network differs from its trainer")
    return members


def _cnns(outputs: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> tuple[graph.Cnn, graph.Cnn]:
    inputs, targets, cnn = torch.from_numpy(outputs), torch.from_numpy(labels).float(), graph.Cnn()
    optimiser = torch.optim.Adam(cnn.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(cnn(inputs), targets).backward()
        optimiser.step()
    tuned, learned = copy.deepcopy(cnn), torch.nn.utils.parameters_to_vector(cnn.last.parameters()).detach()

    def place(position: np.ndarray) -> None:
        """A position moves each weight by up to 1 either way."""
        torch.nn.utils.vector_to_parameters(
            learned + torch.from_numpy(2 * position - 1).float(), tuned.last.parameters()
        )

    def loss(position: np.ndarray) -> float:
        place(position)
        with torch.no_grad():
            return float(torch.nn.functional.binary_cross_entropy_with_logits(tuned(inputs), targets))

    start = np.concatenate([np.full((1, len(learned)), 0.5), rng.random((POPULATION - 1, len(learned)))])
    place(grey_wolf_search(loss, start, EPOCHS, rng, Clans()).position)
    return cnn, tuned


def fit(examples: Sequence[Example], corpus: Sequence[Example], options: Options, folder: Path, seed: int) -> Fitted:
    """The vocabulary and the embedding are learned from `corpus`'s texts; everything else from `examples`."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    examples = random.Random(seed).sample(examples, min(len(examples), _MOST_ROWS))
    labels = labels_of(examples)
    if np.bincount(labels, minlength=2).min() < 3:
        raise InvalidInput("cu-gwo-ensemble needs at least three training texts of each class")
    text_features = graph.TextFeatures(
        _embedding([each.text for each in corpus], options, folder, seed), options.padding
    )
    encoder = Encoder(folder)
    scaler = graph.Standardise(raw := run(text_features, first_windows(encoder, examples)))
    features = run(scaler, {"features": raw})
    columns = select_features(features, labels, rng) if options.feature_selection else np.arange(features.shape[1])

    outputs = np.empty((len(labels), 3), np.float32)
    for learned, held_out in StratifiedKFold(3).split(features, labels):
        outputs[held_out] = run(
            _members(features[learned], labels[learned], columns, seed), {"features": features[held_out]}
        )
    members = _members(features, labels, columns, seed)
    return Fitted(
        encoder, *(graph.Ensemble(text_features, scaler, members, cnn).eval() for cnn in _cnns(outputs, labels, rng))
    )


def train(job: Job) -> Manifest:
    options = job.options(Options)
    splits = split_examples(
        [example for table in job.tables for example in read_examples(table, TextHandling())], LABELS
    )
    fitted = fit(splits.train, splits.train, options, job.folder, job.seed)
    sample = first_windows(fitted.encoder, splits.validation[:64])
    export_network(
        fitted.tuned if options.weight_tuning else fitted.untuned, sample, job.folder / GRAPH, varying_width=True
    )
    texts = [example.text for example in splits.validation]
    raw = TextClassifier(fitted.encoder, LocalInference(job.folder / GRAPH).run).mean_probabilities(texts)
    return calibrated_manifest("cu-gwo-ensemble", splits.train, splits.validation, raw, FALSE_ALARMS)
