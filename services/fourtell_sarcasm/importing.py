"""A Hugging Face classifier of sarcasm or irony as a sarcasm model."""

from pydantic import Field

from fourtell.inference.bundle import Manifest
from fourtell.offline.text.importing import ImportOptions, import_classifier
from fourtell.offline.training.job import Job
from fourtell.text.cost import EXPLAINING_TOKENS
from fourtell.text.handling import TextHandling
from fourtell_sarcasm.constants import FEATURES_VERSION, LABELS
from fourtell_sarcasm.examples import LABEL_WORDS

_WORDS = LABEL_WORDS | {"irony": 1, "ironic": 1, "non irony": 0, "not ironic": 0, "non sarcastic": 0}
_HANDLING = TextHandling(keep_case=True, explaining_tokens=EXPLAINING_TOKENS)


class Options(ImportOptions):
    threshold: float = Field(default=0.5, gt=0, lt=1)


def import_model(source: str, job: Job) -> Manifest:
    options = job.options(Options)
    manifest = import_classifier("sarcasm", FEATURES_VERSION, source, LABELS, _WORDS, _HANDLING, options, job.folder)
    manifest.thresholds = {"sarcastic": options.threshold}
    return manifest
