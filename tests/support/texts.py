"""Small sets of made-up, model-labelled texts that any method can learn."""

import itertools

import polars as pl

_FIRMS = ["Acme", "Globex", "Initech", "Umbrella", "Hooli", "Vandelay", "Wonka", "Stark"]
_WHEN = ["today", "this quarter", "again", "in Europe", "on Monday", "after the merger", "as expected", "this year"]
_SAYINGS = {
    "sentiment": {"positive": "{} profits soar {}", "negative": "{} losses deepen {}", "neutral": "{} meets staff {}"},
    "sarcasm": {"1": "oh great, {} broke {}, just lovely", "0": "{} published its report {}"},
}


def labelled_texts(signal_name):
    sayings = itertools.product(_FIRMS, _WHEN, _SAYINGS[signal_name].items())
    return pl.DataFrame([{"text": form.format(firm, when), "label": label} for firm, when, (label, form) in sayings])
