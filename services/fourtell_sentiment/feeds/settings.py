"""`FOURTELL_NEWSAPI_*` environment variables."""

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class NewsApiSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOURTELL_NEWSAPI_", env_ignore_empty=True)

    key: SecretStr
    url: str = "https://newsapi.org"
