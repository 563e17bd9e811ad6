"""Keeps gRPC health in step with whether the store, the model and the workers all answer."""

import asyncio
import logging

from grpc_health.v1 import health

from fourtell.registry.manager import ModelManager
from fourtell.registry.probing import probe_on_triton
from fourtell.registry.replicas import Replica
from fourtell.serving.servicer import Servicer
from fourtell.signal import SignalContext
from fourtell.telemetry import metrics

_log = logging.getLogger(__name__)

_PROBE_SECONDS, _PROBE_TIMEOUT_SECONDS = 2.0, 5.0


async def watch_readiness(
    context: SignalContext, models: ModelManager[Servicer], replica: Replica, readiness: health.aio.HealthServicer
) -> None:
    def probe() -> None:
        context.database.ping()
        probe_on_triton(context, models.model)
        replica.report(models.model.bundle.version)

    names = ("", context.signal.service.full_name)
    problem: str | None = None
    while True:
        attempt = asyncio.ensure_future(asyncio.to_thread(probe))
        # A probe that hangs is waited for, rather than joined by more.
        while True:
            await asyncio.wait([attempt], timeout=_PROBE_TIMEOUT_SECONDS)
            found = str(attempt.exception() or "") if attempt.done() else "the store or Triton does not answer"
            found = found or models.current.context.pool.problem()
            if found != problem:
                problem = found
                metrics.READY.set(not found)
                _log.log(logging.WARNING if found else logging.INFO, f"not ready: {found}" if found else "ready")
                for name in names:
                    await readiness.set(name, "NOT_SERVING" if found else "SERVING")
            if attempt.done():
                break
        await asyncio.sleep(_PROBE_SECONDS / 4 if problem else _PROBE_SECONDS)
