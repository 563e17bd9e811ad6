"""`FOURTELL_CARD_*` environment variables."""

from typing import Annotated

from pydantic import Field, StringConstraints
from pydantic_settings import BaseSettings, SettingsConfigDict

# How long after its payment a label was known, where a file does not say.
LABEL_DELAY_DAYS = 7.0

Currency = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{3}$", to_upper=True)]


class CardSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOURTELL_CARD_", env_ignore_empty=True, use_attribute_docstrings=True)

    rates: dict[Currency, Annotated[float, Field(gt=1e-9, lt=1e6)]] = {}
    """US dollars for one unit of each currency, as JSON: `{"EUR": 1.08, "JPY": 0.0067}`. Rates that were set by date
    take precedence."""
    dispute_days: float = Field(90, ge=0, le=3650)
    """The dispute window. A payment with no chargeback after this many days counts as good."""
