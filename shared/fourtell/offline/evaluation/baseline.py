"""A simple baseline model, for comparison in a report."""

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from fourtell.offline.evaluation.predictions import Predictions

_FOLDS = 5


def baseline(predictions: Predictions) -> tuple[str, np.ndarray]:
    """Its name and probabilities. It learns from the evaluated rows themselves, each scored by the other folds."""
    true_labels, classes, plain = predictions.true_labels, len(predictions.labels), predictions.plain_inputs
    groups = np.arange(len(true_labels)) if predictions.groups is None else predictions.groups
    if plain is None or min(len(set(groups[true_labels == label])) for label in range(classes)) < 2 * _FOLDS:
        return "the classes' shares", np.tile(
            np.bincount(true_labels, minlength=classes) / len(true_labels), (len(true_labels), 1)
        )
    if isinstance(plain, np.ndarray):
        name, inputs = (
            "logistic regression on the plain fields",
            SplineTransformer(8).fit_transform(np.nan_to_num(plain)),
        )
        model = LogisticRegression(max_iter=200)
    else:
        hashing = HashingVectorizer(n_features=2**16, ngram_range=(1, 2), alternate_sign=False, norm=None)
        name, inputs = "TF-IDF and logistic regression", hashing.transform(plain)
        model = make_pipeline(TfidfTransformer(sublinear_tf=True), LogisticRegression(C=10, max_iter=200))
    return name, cross_val_predict(
        model, inputs, true_labels, groups=groups, cv=GroupKFold(_FOLDS), method="predict_proba"
    )
