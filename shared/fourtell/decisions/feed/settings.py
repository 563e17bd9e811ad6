"""`FOURTELL_FEED_*` environment variables."""

from pydantic import PositiveFloat, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.settings import SecretUrl


class FeedSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOURTELL_FEED_", env_ignore_empty=True)

    # Where `fourtell feed run` posts events, and the key that it signs them with.
    webhook_url: SecretUrl | None = None
    webhook_secret: SecretStr | None = None
    # How often an empty outbox is read, and the first pause after a failure.
    poll_seconds: PositiveFloat = 0.5
