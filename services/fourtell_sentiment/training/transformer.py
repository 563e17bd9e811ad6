"""The default: one small encoder that reads a text as a whole, or for the entity that is marked in it."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fourtell.errors import InvalidInput
from fourtell.inference.bundle import VALIDATION_LOSS, DataSource, Manifest, open_bundle
from fourtell.inference.calibration import Calibration
from fourtell.offline.text.distil import taught_by, teacher_note, unlabelled_texts
from fourtell.offline.text.examples import Example, divide, unseen_among
from fourtell.offline.text.finetune import SEARCH, FinetuneOptions, finetune
from fourtell.offline.training.job import Job
from fourtell.text.clean import clean
from fourtell.text.measures import text_profile
from fourtell_sentiment.examples import read_examples
from fourtell_sentiment.features import FEATURES_VERSION, LABELS, READS_MARKS, marked

__all__ = ["SEARCH", "Options", "train"]

# Where a text's entities agree, their label is the whole text's too, and teaches reading without one.
_ENTITY_DROPPED = 0.4
# Where a text has one cashtag, its label is that ticker's too.
_CASHTAG_MARKED = 0.5
_CASHTAG = re.compile(r"\$[a-z]+")


# In a headline in sentence case, capitalised words are mostly names.
_NAME, _NAME_MARKED = re.compile(r"\b[A-Z][\w&]+(?: [A-Z][\w&]+){0,2}"), 0.25


class Options(FinetuneOptions):
    # A file of headlines for the teacher to label.
    unlabelled: Path | None = None


def _lesson(path: Path, limit: int, labelled: Sequence[Example], rng: random.Random) -> list[str]:
    written = {clean(text): text for text in unlabelled_texts(path)}
    fresh, lesson = unseen_among(written, labelled), []
    for text in rng.sample(fresh, min(limit, len(fresh))):
        names = _NAME.findall(written[text])
        lesson.append(marked(text, [clean(rng.choice(names))] if names and rng.random() < _NAME_MARKED else []))
    return lesson


def _as_read(example: Example, entity: str) -> Example:
    return replace(example, text=marked(example.text, [entity]), side="")


def train(job: Job) -> Manifest:
    options = job.options(Options)
    labelled = [example for table in job.tables for example in read_examples(table)]
    division, notes, taught = divide(labelled, LABELS), [options.model_card_note], []
    if bool(options.teacher) != bool(options.unlabelled):
        raise InvalidInput("--set teacher and --set unlabelled go together")
    if options.teacher and options.unlabelled:
        teacher = open_bundle(options.teacher, "sentiment", FEATURES_VERSION)
        lesson = _lesson(options.unlabelled, options.teacher_texts, labelled, random.Random(job.seed))
        taught = taught_by(teacher, lesson, options.unlabelled.name.split(".")[0])
        notes.append(teacher_note(teacher))
    labels_of = defaultdict(set)
    for example in division.train:
        labels_of[example.text].add(example.label)

    def entity_of(example: Example, rng: random.Random) -> str:
        if example.side:
            return "" if len(labels_of[example.text]) == 1 and rng.random() < _ENTITY_DROPPED else example.side
        cashtags = set(_CASHTAG.findall(example.text))
        return cashtags.pop() if len(cashtags) == 1 and rng.random() < _CASHTAG_MARKED else ""

    def draw_epoch(rng: random.Random, share: Sequence[Example]) -> list[Example]:
        return [_as_read(example, entity_of(example, rng)) for example in division.train] + list(share)

    validation = [_as_read(example, example.side) for example in division.validation]
    tuned = finetune(draw_epoch, validation, len(LABELS), options, job.seed, job.folder, taught)
    rows = Counter(example.source for example in division.train + taught)
    labels = np.array([example.label for example in division.validation])
    calibration = Calibration.fit(tuned.raw, labels)
    return Manifest(
        domain="sentiment",
        method="transformer",
        features_version=FEATURES_VERSION,
        labels=LABELS,
        calibration=calibration,
        settings={"encoder": options.encoder, READS_MARKS: True},
        training_data=[DataSource(name=name, rows=count) for name, count in rows.items()],
        notes=notes,
        profile=text_profile(
            [example.text for example in division.validation], calibration.apply(tuned.raw) @ (-1, 0, 1)
        ),
        figures={VALIDATION_LOSS: calibration.log_loss(tuned.raw, labels), "mean_gap_from_trainer": tuned.int8_gap},
    )
