"""Trainable methods, one module each."""

# The first is the default.
METHODS = ("transformer", "cu-gwo-ensemble")
# Those that `fourtell reproduce` can run.
PUBLISHED = ("cu-gwo-ensemble",)
