"""`FOURTELL_FEED_*` environment variables."""

from pydantic import PositiveFloat, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.settings import SecretUrl


class FeedSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOURTELL_FEED_", env_ignore_empty=True, use_attribute_docstrings=True)

    webhook_url: SecretUrl | None = None
    """Where `feed run` posts events."""
    webhook_secret: SecretStr | None = None
    """The secret with which each event is signed, in the header `Fourtell-Signature`."""
    poll_seconds: PositiveFloat = 0.5
    """How often an empty outbox is read. It is also the first pause after a failed delivery."""
