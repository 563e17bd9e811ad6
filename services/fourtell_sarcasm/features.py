"""What a sarcasm model reads beside a text."""

from collections.abc import Sequence

from fourtell.text.handling import TextHandling


def context_text(turns: Sequence[str], handling: TextHandling) -> str:
    """The turn that the text answers, cleaned: the last one with any words."""
    return next((cleaned for turn in reversed(turns) if (cleaned := handling.clean(turn))), "")
