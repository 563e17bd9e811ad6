"""Sentiment's columns in a file, and its labelled examples."""

from fourtell.offline.tables.table import Table
from fourtell.offline.text.examples import Example
from fourtell.text.clean import clean

ALIASES = {
    "text": ("headline", "sentence", "title", "tweet"),
    "entity": ("ticker",),
    "time": ("date",),
    "label": ("sentiment",),
    "split": (),
    "block": (),
    "find_entities": (),
    "explain": (),
}
# No digits: published sets number these three classes in different orders.
LABEL_WORDS = {"negative": 0, "neutral": 1, "positive": 2, "bearish": 0, "bullish": 2}
LABEL_WORDS |= {"sentiment_negative": 0, "sentiment_neutral": 1, "sentiment_positive": 2}


def read_examples(table: Table, *, keep_case: bool = False) -> list[Example]:
    table.require("text")
    columns = (table.text("text"), table.text("entity"), table.splits(), table.text("block"))
    return [
        Example(cleaned, label, table.name, target=clean(entity or ""), split=split, group=block or "")
        for text, entity, split, block, label in zip(*columns, table.labels(LABEL_WORDS), strict=True)
        if (cleaned := clean(text or "", keep_case=keep_case))
    ]
