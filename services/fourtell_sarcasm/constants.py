"""The classes that a model predicts, and the versions of the features that it may read."""

LABELS = ["sincere", "sarcastic"]
# New bundles get this version. Bundles of every released version are still served.
FEATURES_VERSION = 2
FEATURES_VERSIONS = range(1, FEATURES_VERSION + 1)
