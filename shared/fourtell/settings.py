"""`FOURTELL_*` environment variables."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.errors import SetupError
from fourtell.signal import installed_signals

FIRST_GRPC_PORT = 50051
HTTP_PORT = 8080

S = TypeVar("S", bound=BaseSettings)


def _http_url(url: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", url.get_secret_value()):
        raise ValueError("must begin with http:// or https://")
    return url


# An HTTP URL, which may have a key in it.
SecretUrl = Annotated[SecretStr, AfterValidator(_http_url)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOURTELL_", env_ignore_empty=True, use_attribute_docstrings=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".fourtell")
    """The folder for the SQLite store, the secrets that `up` makes, and the caches. By default it is `~/.fourtell`."""
    database_url: SecretStr | None = None
    """The store, as `postgresql://user:password@host/name` or `sqlite:///path`. A PostgreSQL URL may list several
    hosts. By default the store is a SQLite file in the home folder."""
    triton_url: str | None = None
    """The `host:port` of a Triton server's gRPC endpoint. Without it, each service runs its model in process."""
    triton_repository: Path | None = None
    """A model repository that Triton polls, and that the services write new models to. Without it, they send new models
    to Triton, which must then be in its `explicit` mode."""
    triton_follows: bool = False
    """Set this if `fourtell triton repository --follow` runs beside each Triton replica. The services then only wait
    for a model to be loaded."""
    triton_gpu: bool = False
    """Set this if Triton has a GPU. Neural networks then run on it, and the text models do so in half precision."""
    tls_cert: FilePath | None = None
    """A certificate file, which turns on TLS for every hop. The process uses it both as a server and as a client."""
    tls_key: FilePath | None = None
    """The file with that certificate's private key."""
    tls_ca: FilePath | None = None
    """The certificate file of the authority that signed the peers' certificates."""
    tls_mutual: bool = False
    """Whether the services require a client certificate from that authority."""
    tls_mutual_http: bool = False
    """Whether the gateway requires one too."""
    trace_url: str = Field("", pattern=r"^(https?://.*\{trace_id\}.*)?$")
    """The address of a trace in your tracing tool, with `{trace_id}` in it. The console links to it."""
    url: str | None = None
    """The gateway that the client and the commands call. Without it, commands work directly on the store."""
    api_key: SecretStr | None = None
    """An admin key that servers add to the store when they start. The client and the commands send it."""
    hash_key: SecretStr | None = Field(None, min_length=32)
    """The secret, of 32 characters or more, with which stored ids are hashed. By default it is read from `hash.key` in
    the home folder."""
    host: str = "127.0.0.1"
    """The address that `serve` listens on."""
    timeout_seconds: PositiveFloat = 60.0
    """The deadline of a call that sets none of its own."""
    workers: PositiveInt | None = None
    """The most worker processes that one service may run. By default there is one for each core, up to 8. A service
    starts with one, and stops the others after an idle minute. On SQLite, card has only one."""
    queue_batches: PositiveInt = 512
    """A key's calls are refused while this many batches' worth of its work is waiting."""
    unread_calls: int = Field(2000, ge=16, le=100_000)
    """gRPC cancels new calls while this many have arrived that the service has had no time to read."""
    drain_seconds: float = Field(0.0, ge=0)
    """How long a process goes on taking calls after SIGTERM. A service reports that it is not ready meanwhile."""
    grace_seconds: PositiveFloat = 10.0
    """How long running calls may then take to finish."""
    connection_seconds: PositiveFloat = 60.0
    """The age at which a service closes a gRPC connection, which makes clients look for new replicas."""
    quality_seconds: PositiveFloat = 60.0
    """How often the drift and quality metrics are computed."""
    inference_threads: PositiveInt = 1
    """The number of threads for each model, in process or on Triton."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    """`DEBUG` logs every call, and `INFO` logs each call that fails for a reason other than load. `WARNING` and `ERROR`
    log less."""

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.upper()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @model_validator(mode="after")
    def _whole_tls(self) -> "Settings":
        if bool(self.tls_cert) != bool(self.tls_key):
            raise SetupError("FOURTELL_TLS_CERT and FOURTELL_TLS_KEY go together")
        if (self.tls_mutual or self.tls_mutual_http) and not (self.tls_ca and self.tls_cert):
            raise SetupError("mutual TLS needs FOURTELL_TLS_CA, FOURTELL_TLS_CERT and FOURTELL_TLS_KEY")
        return self

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls_cert or self.tls_ca)

    @property
    def database_file(self) -> Path:
        """The store, unless a URL names another."""
        return self.home / "fourtell.db"

    def address_of(self, signal_name: str) -> str:
        """`FOURTELL_<SIGNAL>_ADDRESS`: where another process finds that service."""
        default = f"127.0.0.1:{installed_signals()[signal_name].port}"
        return os.environ.get(f"FOURTELL_{signal_name.upper()}_ADDRESS") or default

    def model_of(self, signal_name: str) -> Path | None:
        """`FOURTELL_<SIGNAL>_MODEL`: the bundle to use in place of the starter."""
        path = os.environ.get(f"FOURTELL_{signal_name.upper()}_MODEL")
        return Path(path) if path else None


def load(kind: type[S]) -> S:
    """Reads settings from the environment. An error names the variable and never repeats its value."""
    try:
        return kind()
    except ValidationError as error:
        problem = error.errors()[0]
        variable = f"{kind.model_config.get('env_prefix')}{problem['loc'][0]}".upper()
        raise SetupError(f"{variable}: {problem['msg']}") from None
    except ValueError as error:
        raise SetupError(f"a FOURTELL_ variable is not valid JSON: {error}") from None
