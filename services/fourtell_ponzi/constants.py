"""The classes that a model predicts, and the version of the analysis."""

LABELS = ["other", "ponzi"]
# Raise it with any change to what a profile holds, since it keys their cache. Bundles and decisions of every version
# since the first released one are still served and replayed.
FIRST_FEATURES_VERSION, FEATURES_VERSION = 2, 3
FEATURES_VERSIONS = range(FIRST_FEATURES_VERSION, FEATURES_VERSION + 1)
