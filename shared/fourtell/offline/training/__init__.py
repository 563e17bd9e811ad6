"""Code that all trainers share. It needs the `train` extra; serving never imports it."""
