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
    groups = predictions.row_groups
    if plain is None or min(len(set(groups[true_labels == label])) for label in range(classes)) < 2 * _FOLDS:
        shares = np.bincount(true_labels, minlength=classes) / len(true_labels)
        return "the classes' shares", np.tile(shares, (len(true_labels), 1))
    if isinstance(plain, np.ndarray):
        name = "logistic regression on the plain fields"
        inputs = SplineTransformer(8).fit_transform(np.nan_to_num(plain))
        model = LogisticRegression(max_iter=200)
    else:
        name = "TF-IDF and logistic regression"
        hashing = HashingVectorizer(n_features=2**16, ngram_range=(1, 2), alternate_sign=False, norm=None)
        inputs = hashing.transform(plain)
        model = make_pipeline(TfidfTransformer(sublinear_tf=True), LogisticRegression(C=10, max_iter=200))
    folds = GroupKFold(_FOLDS)
    return name, cross_val_predict(model, inputs, true_labels, groups=groups, cv=folds, method="predict_proba")
