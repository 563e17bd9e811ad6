"""What trainers share. Needs the `train` extra; serving never imports it."""
