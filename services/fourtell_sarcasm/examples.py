"""Sarcasm's columns in a file, and its labelled examples."""

from fourtell.offline.tables.cells import YES_OR_NO
from fourtell.offline.tables.table import Table
from fourtell.offline.text.examples import Example
from fourtell.text.handling import TextHandling
from fourtell_sarcasm.features import context_text

ALIASES = {
    "text": ("headline", "tweet", "response", "utterance", "comment"),
    "context": ("parent_comment",),
    "label": ("is_sarcastic", "sarcastic", "sarcasm"),
    "explain": (),
    "split": (),
    "block": (),
    "rephrase": (),
}
LABEL_WORDS = YES_OR_NO | {"sarcastic": 1, "sarcasm": 1, "sincere": 0, "not sarcastic": 0, "not sarcasm": 0}


def read_examples(table: Table, handling: TextHandling) -> list[Example]:
    """A writer's plain `rephrase` of a sarcastic training text is added as a sincere example."""
    table.require("text")
    columns = (table.text("text"), table.lists("context"), table.text("rephrase"), table.splits(), table.text("block"))
    examples = []
    for text, turns, rephrase, split, block, label in zip(*columns, table.labels(LABEL_WORDS), strict=True):
        if cleaned := handling.clean(text or ""):
            context = context_text(turns, handling)
            examples.append(Example(cleaned, label, table.name, context, split=split, group=block or ""))
        if rephrase and split == "train":
            examples.append(Example(handling.clean(rephrase), 0, table.name, split=split))
    return examples
