"""Trainable methods, one module each."""

# The first is the default.
METHODS = ("xgboost", "xgboost-gru")
# Those that `fourtell reproduce` can run.
PUBLISHED = ("xgboost-gru",)
