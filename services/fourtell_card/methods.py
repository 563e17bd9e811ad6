"""Trainable methods, one module each."""

# The first is the default.
METHODS = ("xgboost", "sequence", "bert-lstm", "deep-ensemble")
# Those that `fourtell reproduce` can run.
PUBLISHED = ("bert-lstm", "deep-ensemble")
