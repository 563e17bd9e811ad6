"""What a card bundle's manifest says beyond the common fields."""

from pydantic import BaseModel

from fourtell.feature_store.declarations import Declaration

# The name of the graph's one input.
INPUT = "features"
PAIR = "merchant_and_category"
BOOSTER = "booster.json"


class Periods(BaseModel):
    """The split by time, in microseconds since 1970. Rows in the gap before a boundary are only history."""

    validation_from: int
    test_from: int
    gap: int = 0


class InputSpec(BaseModel):
    currency: str
    # Such a model says so in every reply, and never declines.
    simulated: bool = False
    uses_cards: bool
    label_delay_days: float
    # The columns of the graph's input, in order. Features are read by these names.
    inputs: list[str]
    # The user's own features among them.
    declared_features: list[Declaration] = []
    # For an input that is text: the values that the model knows. It reads a value's place in the list.
    vocabularies: dict[str, list[str]] = {}
    # For a number attribute that training seldom saw missing: what stands in when it is.
    stand_ins: dict[str, float] = {}
    # How much of the model rests on each attribute that training seldom saw missing.
    reliance: dict[str, float] = {}
    # Pairs of a share of the validation rows, and the probability that this share reached.
    score_shares: list[tuple[float, float]] = []
    periods: Periods
    # Fingerprints of a few training rows, by which `evaluate` recognises the training file.
    training_marks: list[int] = []
