"""What is watched for drift in a text."""

from collections.abc import Sequence

import numpy as np

from fourtell.inference.histograms import SCORE, ReferenceHistogram, profile_of


def text_measures(cleaned: str) -> dict[str, float]:
    size = max(len(cleaned), 1)
    return {
        "words": len(cleaned.split()),
        "digit_share": sum(map(str.isdigit, cleaned)) / size,
        "tags": cleaned.count("$") + cleaned.count("#"),
    }


def text_profile(cleaned: Sequence[str], scores: np.ndarray) -> dict[str, ReferenceHistogram]:
    rows = [text_measures(text) for text in cleaned]
    return profile_of({SCORE: scores} | {name: np.array([row[name] for row in rows], float) for name in rows[0]})
