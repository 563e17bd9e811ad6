"""Has a large model label texts that nobody has, for a small one to learn from."""

from collections.abc import Sequence
from pathlib import Path

from fourtell.inference.bundle import Bundle, DataSource
from fourtell.inference.local import LocalInference
from fourtell.inference.model import Model
from fourtell.offline.tables.reader import read_table
from fourtell.offline.text.examples import Example
from fourtell.progress import progress
from fourtell.text.encoder import Encoder
from fourtell.text.reading import read_texts

_AT_ONCE = 1000


def unlabelled_texts(path: Path, *, older_half: bool = False) -> list[str]:
    """As written. Taking the older half of a dated file leaves the later dates to test on."""
    table = read_table(path, {"text": ("headline", "title"), "date": ("time",)})
    table.require("text")
    if older_half and "date" in table:
        dates = table.times("date")
        table = table.take((dates <= dates.median()).fill_null(False))
    return table.text("text").drop_nulls().to_list()


def taught_by(teacher: Bundle, texts: Sequence[str], source: str) -> list[Example]:
    """`texts` are in the form that the teacher reads. Each gets its calibrated probabilities as the target."""
    model, encoder = Model(teacher, LocalInference(teacher.graph, threads=0)), Encoder(teacher.path)
    examples = []
    for start in progress(range(0, len(texts), _AT_ONCE), "Asking the teacher"):
        chunk = texts[start : start + _AT_ONCE]
        for text, reading in zip(
            chunk, read_texts(encoder, model.probabilities, chunk, [""] * len(chunk)), strict=True
        ):
            examples.append(Example(text, "", int(reading.mean().argmax()), source, target=tuple(reading.mean())))
    return examples


def teacher_note(teacher: Bundle) -> str:
    sources: list[DataSource] = teacher.manifest.training_data
    return (
        f"Its teacher was {teacher.manifest.settings.get('encoder', teacher.manifest.method)}, fine-tuned on "
        f"{', '.join(source.name for source in sources) or 'data that is not stated'}. "
        "Texts without labels were model-labelled by that teacher."
    )
