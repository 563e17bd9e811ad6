"""Training, importing and evaluating text classifiers."""
