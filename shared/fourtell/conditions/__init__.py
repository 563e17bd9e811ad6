"""CEL conditions that users write, in rules and in the filters of features."""
