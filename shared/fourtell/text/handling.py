"""How a bundle wants its text prepared."""

from pydantic import BaseModel, Field

from fourtell.text.clean import clean


class TextHandling(BaseModel, frozen=True):
    """The choices that a bundle states among the `settings` of its manifest.

    Each default is what bundles did before the choice existed, so a bundle that does not state it keeps its scores.
    """

    # Leave letter case to the bundle's tokenizer, instead of lower-casing first.
    keep_case: bool = False
    # The most tokens that are read from the end of the context.
    context_tokens: int = Field(default=28, ge=1)
    # The most tokens that are read to explain an answer. The default is enough to try every word of any window.
    explaining_tokens: int = Field(default=128 * 128, ge=1)

    def clean(self, text: str) -> str:
        return clean(text, keep_case=self.keep_case)
