"""Runs a service's process, from its start to a graceful stop."""

import asyncio
import logging
import sys
from contextlib import suppress
from functools import partial
from signal import SIGINT, SIGTERM

import grpc
import joblib
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2_grpc

from fourtell.contract import MAX_REQUEST_BYTES, REGISTRY
from fourtell.db.checkpoints import start_checkpoints
from fourtell.db.keys import Keys
from fourtell.db.schema import open_database
from fourtell.errors import SetupError, Unavailable
from fourtell.inference.bundle import Bundle
from fourtell.inference.model import Model
from fourtell.registry.manager import ModelManager
from fourtell.registry.quality import start_quality_metrics
from fourtell.registry.replicas import Replica
from fourtell.registry.servicer import RegistryServicer
from fourtell.registry.shadow import Shadow
from fourtell.rpc.tls import server_credentials
from fourtell.scopes import ADMIN
from fourtell.serving.data_plane import DataPlane
from fourtell.serving.grpc_handlers import GrpcHandlers
from fourtell.serving.pool import WorkerPool
from fourtell.serving.readiness import watch_readiness
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.serving.workers import WorkerProcess
from fourtell.settings import Settings
from fourtell.signal import Signal, SignalContext

_log = logging.getLogger(__name__)

_SERVER_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Otherwise gRPC would let a caller send megabytes of a request that nobody has asked to read.
    ("grpc.http2.bdp_probe", 0),
    # Otherwise a second server would silently share a busy port.
    ("grpc.so_reuseport", 0),
    # Clients ping, to find a frozen replica.
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.keepalive_permit_without_calls", 1),
]
# Each worker holds a model, and a connection to the store.
_MOST_WORKERS_BY_DEFAULT = 8
# The health service's name for "this process runs", whatever the state of the store and Triton.
LIVENESS = "liveness"


def run_service(signal: Signal, bundle: Bundle, settings: Settings, port: int, health_port: int | None) -> None:
    """`bundle` serves until another is promoted."""
    # A call gives up the interpreter lock dozens of times, and would wait 5 ms each time behind background work.
    sys.setswitchinterval(0.0005)
    logging.getLogger("grpc._cython.cygrpc").addFilter(_is_worth_logging)
    database = open_database(settings)
    if settings.api_key:
        Keys(database).add(settings.api_key.get_secret_value(), "FOURTELL_API_KEY", scopes=[ADMIN])
    start_checkpoints(database)
    context = SignalContext(signal, settings, database)
    uvloop.run(_serve(context, bundle, port, health_port))


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """gRPC logs an error, with a traceback, for each reply to a caller who has only just left."""
    return not str(record.msg).startswith("ExecuteBatchError")


def _most_workers(context: SignalContext) -> int:
    # SQLite has no row locks, so batches that must see each other would only take turns, or be done twice.
    if context.signal.is_ordered and context.database.is_sqlite:
        return 1
    return context.settings.workers or min(joblib.cpu_count(), _MOST_WORKERS_BY_DEFAULT)


def _start_models(context: SignalContext, bundle: Bundle) -> ModelManager[Servicer]:
    signal, settings, loop = context.signal, context.settings, asyncio.get_running_loop()
    shadow = Shadow(context, lambda: models.current.scheduler.has_backlog)
    most_workers = _most_workers(context)

    def servicer_for(model: Model) -> Servicer:
        pool = WorkerPool(partial(WorkerProcess, context, model.bundle.version), most_workers)
        return signal.servicer(ServiceContext(signal, settings, context.database, model, pool, shadow.offer))

    def retire(servicer: Servicer) -> None:
        loop.call_soon_threadsafe(servicer.context.pool.retire)

    models: ModelManager[Servicer] = ModelManager(context, bundle, servicer_for, shadow, retire)
    return models


def _listen(server: grpc.aio.Server, host: str, port: int, credentials: grpc.ServerCredentials | None) -> str:
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError as error:
        raise SetupError(f"cannot listen on {address}: is the port in use?") from error
    return address


async def _serve(context: SignalContext, bundle: Bundle, port: int, health_port: int | None) -> None:
    settings, service, models = context.settings, context.signal.service, _start_models(context, bundle)
    context.database.limit_write_wait()
    data_plane = DataPlane(context, lambda: models.current, RegistryServicer(context, models.bundles))
    handlers = GrpcHandlers(data_plane, settings.timeout_seconds)
    readiness, replica = health.aio.HealthServicer(), Replica(context.database, context.signal.name)
    services = [handlers.for_service(service), handlers.for_service(REGISTRY), handlers.for_relay([service, REGISTRY])]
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
    for number in (SIGTERM, SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await readiness.set("", health_pb2.HealthCheckResponse.NOT_SERVING)
    await readiness.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
    await server.start()
    await probes.start()
    watcher = asyncio.create_task(watch_readiness(context, models, replica, readiness))
    models.start()
    start_quality_metrics(context, lambda: models.model.bundle)
    _log.info("listening", extra={"address": address, "model": models.model.bundle.serving_name})

    await stopping.wait()
    watcher.cancel()
    await readiness.enter_graceful_shutdown()
    await asyncio.sleep(settings.drain_seconds)
    await server.stop(settings.grace_seconds)
    await probes.stop(None)
    with suppress(Unavailable):
        replica.stop()
    context.database.engine.dispose()
    _log.info("stopped")
