"""Reaches the deployment that the settings name: its gateway, or its store."""

from typing import TYPE_CHECKING, Any

from fourtell.core import DEFAULT_NAMESPACE
from fourtell.errors import DeadlineExceeded, FourtellError, SetupError, Unavailable
from fourtell.settings import Settings, load
from fourtell.signal import SignalContext
from fourtell_cli.signals import SIGNALS, bundle_for

if TYPE_CHECKING:
    from fourtell.client import Client
    from fourtell.db.database import Database
    from fourtell.inference.bundle import Bundle

# A promotion may load a model on Triton and score thousands of stored decisions.
_CALL_SECONDS, _CHECK_SECONDS = 600, 2


def api_key(settings: Settings) -> str:
    """FOURTELL_API_KEY, or else the key that `up` left in the home folder."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    if not (key_file := settings.home / "api.key").exists():
        raise SetupError("FOURTELL_API_KEY must hold a key for the deployment")
    return key_file.read_text().strip()


def gateway_client(settings: Settings) -> "Client":
    from fourtell.client import Client
    from fourtell.rpc.tls import client_context

    return Client(settings.url, api_key(settings), timeout=_CALL_SECONDS, tls=client_context(settings))


def _key_at_gateway(settings: Settings) -> dict[str, Any]:
    """`GetKey` from the first service that is up."""
    with gateway_client(settings) as client:
        for name in SIGNALS:
            try:
                return client.post(f"{name}/get-key", {}, timeout=_CHECK_SECONDS)
            except (Unavailable, DeadlineExceeded) as error:
                failure = error
    raise failure


def _check_against_gateway(settings: Settings, own_id: str, namespace: str | None) -> None:
    """Raises if the store is not the gateway's, so that a command cannot change one and leave its user the other."""
    where = "FOURTELL_DATABASE_URL" if settings.database_url else str(settings.database_file)
    refusal = f"this command works on the store itself, and {where} is not the store of {settings.url}"
    fix = "Set FOURTELL_DATABASE_URL and FOURTELL_HASH_KEY as that deployment has them, or unset FOURTELL_URL"
    try:
        key = _key_at_gateway(settings)
    except FourtellError as error:
        # A database that was named on purpose must stay within reach while its gateway is down.
        if settings.database_url:
            return
        raise SetupError(f"{refusal}, as far as can be told ({error}). {fix}") from None
    if key.get("store_id", "") != own_id:
        raise SetupError(f"{refusal}. {fix}")
    if namespace == DEFAULT_NAMESPACE != key["namespace"]:
        raise SetupError(f"FOURTELL_API_KEY is of the namespace `{key['namespace']}`: give that as --namespace")


def find_store(settings: Settings, namespace: str | None = None, *, create: bool = False) -> bool:
    """Whether the store exists. It may be missing only for a command that would `create` it."""
    from fourtell.db.database import Database
    from fourtell.db.schema import store_exists, store_id

    exists = store_exists(settings)
    if not exists and not (create and not settings.url):
        where = "FOURTELL_DATABASE_URL's database" if settings.database_url else settings.home
        remote = f"this command needs the store of {settings.url}, and " if settings.url else ""
        raise SetupError(f"{remote}{where} holds no Fourtell store: check FOURTELL_DATABASE_URL and FOURTELL_HOME")
    if settings.url:
        database = Database.configured(settings)
        try:
            _check_against_gateway(settings, store_id(database), namespace)
        finally:
            database.engine.dispose()
    return exists


def open_store(namespace: str | None = None, *, create: bool = False) -> "Database":
    """`create` is for commands that put something in, and so may come before the first start."""
    from fourtell.db.schema import open_database
    from fourtell.progress import note

    existed = find_store(settings := load(Settings), namespace, create=create)
    database = open_database(settings)
    if not existed:
        note(f"Created a new store in {database.engine.url.database}")
    return database


def signal_context(signal_name: str, namespace: str | None = None, *, create: bool = False) -> SignalContext:
    return SignalContext(SIGNALS[signal_name], load(Settings), open_store(namespace, create=create))


def serving_bundle(context: SignalContext) -> "Bundle":
    """The one that the store's services use, or would start with."""
    from fourtell.registry.cache import BundleCache
    from fourtell.registry.history import active_version

    active = active_version(context.database, context.signal.name)
    return BundleCache(context).bundle(active) if active else bundle_for(context.signal.name)
