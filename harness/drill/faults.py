"""The drill's faults. Each is a context manager, within which the fault lasts."""

import signal
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from harness.drill.callers import Callers
from harness.drill.deployment import Deployment, Part
from harness.later_release import EXPAND_DECISIONS, EXPAND_EVENTS, write_later_release
from harness.processes import SIGNAL_NAMES, frozen, wait_for


@dataclass(frozen=True)
class Fault:
    name: str
    cause: Callable[[], AbstractContextManager[float | None]]
    # The signals that must be answering while it lasts. The others must resume once it is over.
    served: Collection[str] = ()
    # Those of which not one call may fail.
    unharmed: Collection[str] = ()


class Faults:
    """A fault may yield the time from which service is expected, if that is not when it began."""

    def __init__(self, deployment: Deployment, callers: Callers, hold_seconds: float) -> None:
        self._deployment, self._callers, self._hold_seconds = deployment, callers, hold_seconds

    def in_order(self) -> list[Fault]:
        deployment, every = self._deployment, SIGNAL_NAMES
        cards, gateways = deployment.services["card"], deployment.gateways
        return [
            Fault("upgrade", self._upgrade, every, every),
            Fault("rollback", self._rollback, every, every),
            Fault("replica killed", lambda: self._killed(cards[0]), every),
            Fault("replica frozen", lambda: frozen(cards[1].processes()), every),
            Fault("Triton frozen", self._triton_frozen, ["card"], ["card"]),
            Fault("Triton killed", lambda: self._killed(deployment.triton), ["card"], ["card"]),
            Fault("gateway killed", lambda: self._killed(gateways[0])),
            Fault("gateway frozen", lambda: frozen(gateways[1].processes())),
            Fault("PgBouncer killed", self._pooler_killed),
            Fault("PostgreSQL killed", self._primary_restarted),
            Fault("PostgreSQL frozen", lambda: frozen(deployment.primary.processes())),
            Fault("failover from a dead primary", self._failover_from_crash, every),
            Fault("failover from a hung primary", self._failover_from_hang, every),
        ]

    def _roll(self, parts: list[Part], **variables: object) -> None:
        every = self._callers.ports
        for part in parts:
            # As Kubernetes takes a pod out of its Service while it drains.
            self._callers.ports = [port for port in every if port != part.port]
            part.stop(signal.SIGTERM)
            part.start(**variables)
            self._callers.ports = every
            # A gateway tries a lost replica again each second.
            time.sleep(1.5)

    def _replaceable(self) -> list[Part]:
        """A lone replica stays, and so serves from the newer schema throughout."""
        return [part for parts in self._deployment.services.values() if len(parts) > 1 for part in parts]

    @contextmanager
    def _upgrade(self) -> Iterator[None]:
        """To a made-up release that adds a column to two tables that every payment writes."""
        release = write_later_release(self._deployment.home / "later", "90.0.0", EXPAND_DECISIONS, EXPAND_EVENTS)
        variables = self._deployment.variables_for(release)
        self._deployment.migrate(**variables)
        self._roll([*self._replaceable(), *self._deployment.gateways], **variables)
        yield

    @contextmanager
    def _rollback(self) -> Iterator[None]:
        self._roll(self._replaceable())
        yield

    @contextmanager
    def _killed(self, part: Part) -> Iterator[None]:
        part.stop(signal.SIGKILL)
        yield
        part.start()

    @contextmanager
    def _triton_frozen(self) -> Iterator[None]:
        payments = self._callers.calls["card"]
        wait_for(lambda: not any("fallback" in (call.reply or {}) for call in payments[-100:]), "Triton to be in use")
        # The server alone: Triton's Python backend may abort if a model's process is frozen while it holds their lock.
        with frozen(self._deployment.triton.processes()[:1]):
            yield

    @contextmanager
    def _pooler_killed(self) -> Iterator[None]:
        self._deployment.pooler.stop()
        yield
        self._deployment.pooler.start()

    @contextmanager
    def _primary_restarted(self) -> Iterator[None]:
        self._deployment.primary.crash()
        yield
        self._deployment.primary.start()

    @contextmanager
    def _failover_from_crash(self) -> Iterator[float]:
        self._deployment.primary.crash()
        yield self._promote()
        self._deployment.replace_standby()

    @contextmanager
    def _failover_from_hang(self) -> Iterator[float]:
        """The former primary stays frozen, with its connections open, until service has resumed without it."""
        hung = self._deployment.primary
        with frozen(hung.processes()):
            yield self._promote()
            hung.destroy()

    def _promote(self) -> float:
        time.sleep(self._hold_seconds)
        promoted = time.monotonic()
        self._deployment.promote()
        return promoted
