"""The checks of `fourtell doctor`: one for each hop that a call takes.

The checks of the store and of Triton import their own libraries, which the gateway's image lacks.
"""

import os
import shutil
import socket
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import grpc
import httpx
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fourtell.errors import InvalidInput, SetupError, Unavailable
from fourtell.rpc.channels import open_channel
from fourtell.rpc.tls import check_tls, client_context
from fourtell.settings import HTTP_PORT, Settings
from fourtell_cli.signals import SIGNALS

if TYPE_CHECKING:
    from fourtell.db.database import Database

_SECONDS, _LOW_DISK = 3.0, 100 * 2**20


@dataclass(frozen=True)
class Finding:
    hop: str
    found: str
    # Empty where all is well.
    fix: str = ""


def _store(settings: Settings) -> list[Finding]:
    import sqlalchemy as sa

    from fourtell.db.backend import driver_error
    from fourtell.db.database import Database
    from fourtell.db.revisions import pending_revisions

    database = Database.configured(settings)
    if database.file and not database.file.exists():
        fix = "run `fourtell up`, or set FOURTELL_HOME or FOURTELL_DATABASE_URL"
        return [Finding("store", f"{database.file.parent} has no database", fix)]
    try:
        with database.reading() as connection:
            if pending_revisions(connection):
                return [Finding("store", "its schema is older than this release's", "run `fourtell store migrate`")]
        if database.file and (free := shutil.disk_usage(database.file.parent).free) < _LOW_DISK:
            fix = "free some space, then run `fourtell store prune`"
            return [Finding("store", f"its disk has {free // 2**20} MiB free", fix)]
        database.ping()
        return [Finding("store", f"{database.engine.dialect.name} takes writes"), *_secrets(settings, database)]
    except SetupError as error:
        return [Finding("store", str(error), "upgrade Fourtell, or restore a backup")]
    except (Unavailable, sa.exc.DatabaseError) as error:
        return [_store_failure(driver_error(error))]
    finally:
        database.engine.dispose()


def _store_failure(cause: BaseException) -> Finding:
    from fourtell.db.postgres.connection import ReadOnlyServer

    if isinstance(cause, ReadOnlyServer):
        fix = "promote it, or have FOURTELL_DATABASE_URL name the primary; the URL may list several hosts"
    else:
        fix = "start the database, or fail over if it has hung; check FOURTELL_DATABASE_URL and its disk"
    return Finding("store", str(cause).splitlines()[0], fix)


def _secrets(settings: Settings, database: "Database") -> list[Finding]:
    from fourtell.db.hash_key import check_hash_key
    from fourtell.db.keys import Keys

    try:
        check_hash_key(settings, database)
        found = [Finding("hashing key", "fits the store")]
    except SetupError as error:
        found = [Finding("hashing key", str(error), "restore the key that this store was first used with")]
    if settings.api_key and (principal := Keys(database).find(settings.api_key.get_secret_value())):
        found.append(Finding("API key", f"has {', '.join(sorted(principal.scopes))} in `{principal.namespace}`"))
    elif settings.api_key:
        fix = "make one with `fourtell keys create NAME`"
        found.append(Finding("API key", "FOURTELL_API_KEY is not known, or is revoked", fix))
    return found


def _unreachable(hop: str, address: object, failure: grpc.RpcError, variable: str) -> list[Finding]:
    details = failure.details() or ""
    if failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
        fix = "restart it if it is frozen; otherwise look at the network policy"
        return [Finding(hop, f"{address} does not answer", fix)]
    if "refused" in details or "resol" in details.lower() or "lookup" in details:
        return [Finding(hop, f"nothing listens at {address}", f"start it, or set {variable}")]
    return [Finding(hop, f"{address}: {details}", "check that both ends agree on FOURTELL_TLS_CA, _CERT and _KEY")]


def _triton(settings: Settings) -> list[Finding]:
    if not settings.triton_url:
        return []
    from tritonclient.grpc import service_pb2

    from fourtell.inference.triton import triton_stub

    try:
        ready = triton_stub(settings).ServerReady(service_pb2.ServerReadyRequest(), timeout=_SECONDS).ready
    except grpc.RpcError as failure:
        return _unreachable("triton", settings.triton_url, failure, "FOURTELL_TRITON_URL")
    return [
        Finding("triton", "is ready") if ready else Finding("triton", "a model has not loaded", "read Triton's log")
    ]


def _service(signal_name: str, settings: Settings) -> list[Finding]:
    address = settings.address_of(signal_name)
    try:
        with open_channel(settings, address) as channel:
            status = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=_SECONDS).status
    except grpc.RpcError as failure:
        return _unreachable(signal_name, address, failure, f"FOURTELL_{signal_name.upper()}_ADDRESS")
    if status == health_pb2.HealthCheckResponse.SERVING:
        return [Finding(signal_name, f"is ready at {address}")]
    fix = "mend the store or Triton; its log says which after `not ready`"
    return [Finding(signal_name, "runs, but is not ready", fix)]


def _gateway(settings: Settings) -> list[Finding]:
    url = (settings.url or f"{'https' if settings.uses_tls else 'http'}://127.0.0.1:{HTTP_PORT}").rstrip("/")
    try:
        services = httpx.get(
            f"{url}/readyz", timeout=2 * _SECONDS, verify=client_context(settings), trust_env=False
        ).json()["services"]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError) as error:
        fix = "start it, or set FOURTELL_URL"
        return [Finding("gateway", f"{url} does not answer as a gateway ({type(error).__name__})", fix)]
    if missing := [name for name, ready in services.items() if not ready]:
        fix = "mend those first; then check the gateway's FOURTELL_*_ADDRESS"
        return [Finding("gateway", f"gets no answer from {', '.join(missing)}", fix)]
    return [Finding("gateway", f"is ready at {url}")]


def _collector(settings: Settings) -> list[Finding]:
    endpoint = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    if not endpoint:
        return []
    url = httpx.URL(endpoint if "://" in endpoint else f"http://{endpoint}")
    try:
        socket.create_connection((url.host, url.port or (443 if url.scheme == "https" else 80)), _SECONDS).close()
    except OSError:
        fix = "start it, or mend OTEL_EXPORTER_OTLP_ENDPOINT"
        return [Finding("collector", f"{url.host} takes no connection, so traces are lost; calls are not slowed", fix)]
    return [Finding("collector", "takes connections")]


def examine(settings: Settings, hops: Collection[str]) -> list[Finding]:
    """From the bottom up, so that the first failure is the likeliest cause of the others."""
    try:
        check_tls(settings)
    except SetupError as error:
        return [Finding("TLS", str(error), "point the three variables at the right files")]
    every: dict[str, Callable[[Settings], list[Finding]]] = {"store": _store, "triton": _triton}
    every |= {signal_name: partial(_service, signal_name) for signal_name in SIGNALS}
    every |= {"gateway": _gateway, "collector": _collector}
    if unknown := set(hops) - every.keys():
        raise InvalidInput(f"{min(unknown)} is not a hop; they are {', '.join(every)}")
    checks = [check for name, check in every.items() if name in hops or not hops]
    with ThreadPoolExecutor(len(checks)) as pool:
        return [finding for found in pool.map(lambda check: check(settings), checks) for finding in found]
