"""The classes that a model predicts, and the versions of the features that it may read."""

LABELS = ["negative", "neutral", "positive"]
# New bundles get this version. Bundles of every released version are still served.
FEATURES_VERSION = 3
FEATURES_VERSIONS = range(2, FEATURES_VERSION + 1)
