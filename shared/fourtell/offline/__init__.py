"""Work on files, with no server: reading them, training and evaluation."""
