"""The life of a service's process: start, readiness, graceful stop."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable

import grpc
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2_grpc

from fourtell.contract import MAX_REQUEST_BYTES, REGISTRY, service_of
from fourtell.db.checkpoints import start_checkpoints
from fourtell.db.keys import Keys
from fourtell.db.schema import open_database
from fourtell.decisions.records import Records
from fourtell.errors import SetupError
from fourtell.inference.bundle import Bundle
from fourtell.registry.manager import ModelManager
from fourtell.registry.servicer import RegistryServicer
from fourtell.rpc.tls import server_credentials
from fourtell.scopes import ADMIN
from fourtell.serving.auth import Access
from fourtell.serving.handlers import Handlers
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.settings import Settings
from fourtell.telemetry import metrics

_log = logging.getLogger(__name__)

_SERVER_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Otherwise a second server would silently share a busy port.
    ("grpc.so_reuseport", 0),
    # Clients ping, to find a frozen replica.
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.keepalive_permit_without_calls", 1),
]
# The health service's name for "this process runs", whatever the state of the store and Triton.
LIVENESS = "liveness"
_PROBE_SECONDS, _PROBE_TIMEOUT_SECONDS = 2.0, 5.0


def run_service(
    bundle: Bundle,
    build: Callable[[ServiceContext], Servicer],
    kind: type[Records],
    settings: Settings,
    port: int,
    health_port: int | None,
) -> None:
    """`bundle` serves until another is promoted."""
    # A call gives up the interpreter lock dozens of times, and would wait 5 ms each time behind background work.
    sys.setswitchinterval(0.0005)
    database = open_database(settings)
    if settings.api_key:
        Keys(database).add(settings.api_key.get_secret_value(), "FOURTELL_API_KEY", scopes=[ADMIN])
    start_checkpoints(database)
    records = kind(settings, database)
    uvloop.run(_serve(ModelManager(records, bundle, build), records, port, health_port))


def _listen(server: grpc.aio.Server, host: str, port: int, credentials: grpc.ServerCredentials | None) -> str:
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError as error:
        raise SetupError(f"cannot listen on {address}: is the port in use?") from error
    return address


async def _serve(host: ModelManager, records: Records, port: int, health_port: int | None) -> None:
    settings, service, registry = records.settings, service_of(records.domain), RegistryServicer(records, host.bundles)
    handlers = Handlers(records.domain, Access(Keys(records.database), records.burst), settings.timeout_seconds)
    readiness = health.aio.HealthServicer()
    services = [handlers.for_service(service, lambda: host.servicer), handlers.for_service(REGISTRY, lambda: registry)]
    limits = {
        "grpc.max_connection_age_ms": round(settings.connection_seconds * 1000),
        "grpc.server.max_pending_requests": settings.unread_calls,
        "grpc.server.max_pending_requests_hard_limit": settings.unread_calls,
    }
    server = grpc.aio.server(handlers=services, options=[*_SERVER_OPTIONS, *limits.items()])
    health_pb2_grpc.add_HealthServicer_to_server(readiness, server)
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(
        handlers.for_reflection([service.full_name, REGISTRY.full_name, health.SERVICE_NAME]), server
    )
    address = _listen(server, settings.host, port, server_credentials(settings))
    # Kubernetes' gRPC probes cannot speak TLS, so health alone is also served in the clear.
    probes = grpc.aio.server(options=_SERVER_OPTIONS)
    health_pb2_grpc.add_HealthServicer_to_server(readiness, probes)
    if health_port:
        _listen(probes, settings.host, health_port, None)

    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await readiness.set("", health_pb2.HealthCheckResponse.NOT_SERVING)
    watcher = asyncio.create_task(_watch_readiness(host, readiness, ("", service.full_name)))
    await readiness.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
    await server.start()
    await probes.start()
    host.start()
    _log.info("listening", extra={"address": address, "model": host.model.bundle.serving_name})

    await stopping.wait()
    watcher.cancel()
    await readiness.enter_graceful_shutdown()
    await asyncio.sleep(settings.drain_seconds)
    await server.stop(settings.grace_seconds)
    await probes.stop(None)
    records.database.engine.dispose()
    _log.info("stopped")


async def _watch_readiness(host: ModelManager, readiness: health.aio.HealthServicer, names: tuple[str, ...]) -> None:
    """Ready means that the store and the model both answer."""

    def probe() -> None:
        parts = host.servicer.parts
        parts.database.ping()
        if parts.settings.triton_url:
            parts.model.probe()

    problem: str | None = None
    while True:
        attempt = asyncio.ensure_future(asyncio.to_thread(probe))
        # A probe that hangs is waited for, rather than joined by more.
        while True:
            await asyncio.wait([attempt], timeout=_PROBE_TIMEOUT_SECONDS)
            found = str(attempt.exception() or "") if attempt.done() else "the store or Triton does not answer"
            if found != problem:
                problem = found
                metrics.READY.set(not found)
                _log.log(logging.WARNING if found else logging.INFO, f"not ready: {found}" if found else "ready")
                for name in names:
                    await readiness.set(name, "NOT_SERVING" if found else "SERVING")
            if attempt.done():
                break
        await asyncio.sleep(_PROBE_SECONDS / 4 if problem else _PROBE_SECONDS)
