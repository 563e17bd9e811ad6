"""Card features, and the history that they are computed from."""

FEATURES_VERSION = 1
LABELS = ["good", "fraud"]
