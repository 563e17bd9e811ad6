"""The default: one small encoder, fine-tuned on every source at once."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from fourtell.inference.bundle import Manifest, open_bundle
from fourtell.offline.text.distil import taught_by, teacher_note, unlabelled_texts
from fourtell.offline.text.examples import Example, balance_sources, divide, unseen_among
from fourtell.offline.text.finetune import SEARCH, FinetuneOptions, finetune
from fourtell.offline.training.job import Job
from fourtell.text.clean import clean
from fourtell_sarcasm.examples import read_examples
from fourtell_sarcasm.features import FEATURES_VERSION, LABELS
from fourtell_sarcasm.training.threshold import FALSE_ALARMS, calibrated_manifest

__all__ = ["SEARCH", "Options", "train"]

_SINCERE_PER_EPOCH, _REMINDER, _TURN_WORDS = 3000, 0.3, range(4, 41)


class Options(FinetuneOptions):
    # A file of unlabelled, sober texts such as news headlines, taken to be sincere.
    sincere: Path | None = None
    # Callers often send no context, so the model must also do without it.
    context_dropped: float = Field(default=0.3, ge=0, le=1)
    # The threshold flags this share of sincere validation texts, every source counting the same.
    false_alarms: float = Field(default=FALSE_ALARMS, gt=0, lt=1)


def _thinned(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """The labels have been learned by the time the teacher is heard, and a reminder of them is enough."""
    return rng.sample(examples, round(len(examples) * _REMINDER))


def _conversation(job: Job, limit: int, labelled: Sequence[Example]) -> list[str]:
    """The earlier turns of training rows: text of the right kind, which has no labels."""
    turns = (
        clean(turn)
        for table in job.tables
        for context, split in zip(table.lists("context"), table.splits(), strict=True)
        if split in ("train", "")
        for turn in context
    )
    fresh = [turn for turn in unseen_among(turns, labelled) if len(turn.split()) in _TURN_WORDS]
    return random.Random(job.seed).sample(fresh, min(limit, len(fresh)))


def train(job: Job) -> Manifest:
    options = job.options(Options)
    labelled = [example for table in job.tables for example in read_examples(table)]
    division, notes, sober, taught = divide(labelled, LABELS), [options.model_card_note], [], []
    if options.sincere:
        source = options.sincere.name.split(".")[0]
        sober = [Example(clean(text), "", 0, source) for text in unlabelled_texts(options.sincere, older_half=True)]
    if options.teacher:
        teacher = open_bundle(options.teacher, "sarcasm", FEATURES_VERSION)
        taught = taught_by(teacher, _conversation(job, options.teacher_texts, labelled), "earlier turns")
        notes.append(teacher_note(teacher))

    def draw_epoch(rng: random.Random, share: Sequence[Example]) -> list[Example]:
        examples = [
            replace(example, side="") if rng.random() < options.context_dropped else example
            for example in division.train
        ]
        if share:
            examples = _thinned(examples, rng)
        return [*balance_sources(examples, 0.4), *rng.sample(sober, min(len(sober), _SINCERE_PER_EPOCH)), *share]

    tuned = finetune(draw_epoch, division.validation, len(LABELS), options, job.seed, job.folder, taught)
    manifest = calibrated_manifest(
        "transformer", division.train + sober + taught, division.validation, tuned.raw, options.false_alarms
    )
    manifest.settings, manifest.notes = {"encoder": options.encoder}, notes
    manifest.figures |= {"mean_gap_from_trainer": tuned.int8_gap}
    return manifest
