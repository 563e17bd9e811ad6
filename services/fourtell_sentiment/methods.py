"""Trainable methods, one module each."""

# The first is the default.
METHODS = ("transformer", "cnn-bilstm")
# Those that `fourtell reproduce` can run.
PUBLISHED = ("cnn-bilstm",)
