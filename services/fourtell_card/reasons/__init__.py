"""The reasons for a model's score, as codes and sentences."""
