"""The default method: one small encoder that reads a text as a whole, or for the entity that is marked in it."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fourtell.inference.bundle import VALIDATION_LOSS, Manifest, open_bundle
from fourtell.inference.calibration import Calibration
from fourtell.offline.text.examples import (
    Example,
    Splits,
    balance_sources,
    labels_of,
    rows_by_source,
    split_examples,
    unseen,
)
from fourtell.offline.text.finetune import FinetuneOptions, TrainingSet, finetune
from fourtell.offline.text.unlabelled import read_unlabelled, variants_of
from fourtell.offline.training.job import Job
from fourtell.text.cost import EXPLAINING_TOKENS
from fourtell.text.measures import text_profile
from fourtell_sentiment.classifier import POLARITY
from fourtell_sentiment.constants import FEATURES_VERSION, FEATURES_VERSIONS, LABELS
from fourtell_sentiment.examples import read_examples
from fourtell_sentiment.features import CASHTAG, SentimentHandling, marked
from fourtell_sentiment.training.edits import EDITS

HANDLING = SentimentHandling(
    explaining_tokens=EXPLAINING_TOKENS,
    keep_case=True,
    reads_marks=True,
    hides_names=True,
    compares_figures=True,
    follows_articles=True,
)
# Where a text's entities agree, their label is the whole text's too. Where it has one cashtag, its label is that
# ticker's too. Such a text is marked in this share of its draws.
_MARKED_SHARE = 0.55


def _marked_examples(examples: Sequence[Example]) -> Iterator[Example]:
    """Each example with its entity marked, or without, or both ways with its weight shared between them."""
    labels_by_text = defaultdict(set)
    for example in examples:
        labels_by_text[example.text].add(example.label)
    for example in examples:
        cashtags = set(CASHTAG.findall(example.text))
        name = example.target or (cashtags.pop() if len(cashtags) == 1 else "")
        share = 0.0 if not name else _MARKED_SHARE if len(labels_by_text[example.text]) == 1 else 1.0
        for names, weight in (([name], share), ([], 1 - share)):
            if weight:
                yield replace(example, text=marked(example.text, names), weight=example.weight * weight)


def _teacher_texts(
    splits: Splits, labelled: list[Example], options: FinetuneOptions, rng: random.Random
) -> list[Example]:
    candidates = (example for path in options.unlabelled for example in read_unlabelled(path))
    fresh = unseen(candidates, splits.train + splits.validation + splits.test)
    texts = list(_marked_examples(rng.sample(fresh, min(options.teacher_texts, len(fresh)))))
    # Most variants are of labelled texts, which are the more varied.
    originals = labelled + [replace(example, weight=example.weight / 4) for example in texts]
    return texts + variants_of(originals, EDITS, options.variants, rng)


def _model_inputs(examples: Sequence[Example]) -> list[Example]:
    """Marked examples in the form that the model reads."""
    return [replace(example, text=HANDLING.model_input(example.text)) for example in examples]


def _training_set(splits: Splits, options: FinetuneOptions, seed: int) -> TrainingSet:
    examples = list(_marked_examples(balance_sources(splits.train, options.balance)))
    if options.has_teacher:
        examples += _teacher_texts(splits, examples, options, random.Random(seed))
    validation = [replace(each, text=marked(each.text, [each.target])) for each in splits.validation]
    return TrainingSet(len(LABELS), HANDLING, _model_inputs(examples), _model_inputs(validation))


def _calibrate(raw: np.ndarray, validation: Sequence[Example]) -> tuple[Calibration, float]:
    """A calibration, and its log loss. A source that lacks a class would make it seem rare, so it is left out."""
    classes = Counter(source for source, _ in {(example.source, example.label) for example in validation})
    is_whole = np.array([classes[example.source] == len(LABELS) for example in validation])
    chosen = is_whole if is_whole.any() else ~is_whole
    raw, labels = raw[chosen], labels_of(validation)[chosen]
    calibration = Calibration.fit(raw, labels)
    return calibration, calibration.log_loss(raw, labels)


def train(job: Job) -> Manifest:
    options = job.options(FinetuneOptions).checked()
    teacher = open_bundle(options.teacher, "sentiment", FEATURES_VERSIONS) if options.teacher else None
    splits = split_examples([each for table in job.tables for each in read_examples(table, keep_case=True)], LABELS)
    data = _training_set(splits, options, job.seed)
    tuned = finetune(data, teacher, options, job.seed, job.folder)
    calibration, loss = _calibrate(tuned.raw, splits.validation)
    return Manifest(
        domain="sentiment",
        method="transformer",
        features_version=FEATURES_VERSION,
        labels=LABELS,
        calibration=calibration,
        settings={"encoder": options.encoder} | HANDLING.model_dump(),
        training_data=rows_by_source(splits.train + [each for each in data.train if each.label is None]),
        notes=tuned.notes,
        profile=text_profile([each.text for each in splits.validation], calibration.apply(tuned.raw) @ POLARITY),
        figures={VALIDATION_LOSS: loss, "mean_gap_from_trainer": tuned.export_gap},
    )
