"""A Hugging Face classifier, such as FinBERT, as a sentiment model."""

from fourtell.inference.bundle import Manifest
from fourtell.offline.text.importing import ImportOptions, import_classifier
from fourtell.offline.training.job import Job
from fourtell.text.cost import EXPLAINING_TOKENS
from fourtell_sentiment.constants import FEATURES_VERSION, LABELS
from fourtell_sentiment.examples import LABEL_WORDS
from fourtell_sentiment.features import SentimentHandling

_HANDLING = SentimentHandling(keep_case=True, explaining_tokens=EXPLAINING_TOKENS, follows_articles=True)


def import_model(source: str, job: Job) -> Manifest:
    return import_classifier(
        "sentiment", FEATURES_VERSION, source, LABELS, LABEL_WORDS, _HANDLING, job.options(ImportOptions), job.folder
    )
