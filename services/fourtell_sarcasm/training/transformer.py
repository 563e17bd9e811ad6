"""The default method: one small encoder, fine-tuned on every source at once."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from pydantic import Field

from fourtell.inference.bundle import Manifest, open_bundle
from fourtell.offline.tables.table import Table
from fourtell.offline.text.examples import Example, Splits, balance_sources, split_examples, unseen
from fourtell.offline.text.finetune import FinetuneOptions, TrainingSet, finetune
from fourtell.offline.text.unlabelled import Files, drop_words, read_unlabelled, splice, variants_of
from fourtell.offline.training.job import Job
from fourtell.text.cost import EXPLAINING_TOKENS
from fourtell.text.handling import TextHandling
from fourtell_sarcasm.constants import FEATURES_VERSIONS, LABELS
from fourtell_sarcasm.examples import read_examples
from fourtell_sarcasm.training.threshold import FALSE_ALARMS, calibrated_manifest

HANDLING = TextHandling(keep_case=True, context_tokens=64, explaining_tokens=EXPLAINING_TOKENS)
_SINCERE_PER_EPOCH = 3000


class Options(FinetuneOptions):
    # Files of unlabelled, sober texts such as news headlines, taken to be sincere.
    sincere: Files = ()
    # Callers often send no context, so the model must also do without it.
    context_dropped: float = Field(default=0.3, ge=0, le=1)
    # The threshold flags this share of sincere validation texts, every source counting the same.
    false_alarms: float = Field(default=FALSE_ALARMS, gt=0, lt=1)


def _with_and_without_context(examples: Sequence[Example], dropped: float) -> Iterator[Example]:
    for example in examples:
        share = dropped if example.context else 1.0
        for context, weight in (("", share), (example.context, 1 - share)):
            if weight:
                yield replace(example, context=context, weight=example.weight * weight)


def earlier_turns(tables: Sequence[Table]) -> Iterator[Example]:
    """The turns before training rows, each with its own context: text of the right kind, which has no labels."""
    for table in tables:
        for turns, split in zip(table.lists("context"), table.splits(), strict=True):
            if split in ("train", ""):
                for context, turn in pairwise(["", *map(HANDLING.clean, turns)]):
                    yield Example(turn, None, "earlier turns", context)


def training_set(splits: Splits, turns: Sequence[Example], options: Options, seed: int) -> TrainingSet:
    rng, everything = random.Random(seed), splits.train + splits.validation + splits.test
    examples = balance_sources(splits.train, options.balance)
    for path in options.sincere:
        sober = unseen(read_unlabelled(path, older_half=True), everything)
        examples += [replace(each, label=0, weight=min(1, _SINCERE_PER_EPOCH / len(sober))) for each in sober]
    if options.has_teacher:
        fresh = unseen([*turns, *(each for path in options.unlabelled for each in read_unlabelled(path))], everything)
        variants = variants_of(examples, (drop_words, splice), options.variants, rng)
        examples += rng.sample(fresh, min(options.teacher_texts, len(fresh))) + variants
    return TrainingSet(
        len(LABELS), HANDLING, list(_with_and_without_context(examples, options.context_dropped)), splits.validation
    )


def train(job: Job) -> Manifest:
    options = job.options(Options).checked()
    teacher = open_bundle(options.teacher, "sarcasm", FEATURES_VERSIONS) if options.teacher else None
    splits = split_examples([example for table in job.tables for example in read_examples(table, HANDLING)], LABELS)
    data = training_set(splits, list(earlier_turns(job.tables)), options, job.seed)
    tuned = finetune(data, teacher, options, job.seed, job.folder)
    manifest = calibrated_manifest("transformer", data.train, splits.validation, tuned.raw, options.false_alarms)
    manifest.settings, manifest.notes = {"encoder": options.encoder} | HANDLING.model_dump(), tuned.notes
    manifest.figures |= {"mean_gap_from_trainer": tuned.export_gap}
    return manifest
