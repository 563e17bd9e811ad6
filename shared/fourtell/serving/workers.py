"""A service's handles on its workers, each of which scores one batch at a time with one model."""

import asyncio
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from fourtell.errors import FourtellError, Unavailable
from fourtell.inference.model import Model
from fourtell.serving.batches import Batch, BatchResult, score_batch
from fourtell.serving.framing import await_message, framed, read_message
from fourtell.signal import SignalContext


class Worker(Protocol):
    @property
    def is_alive(self) -> bool: ...

    async def score(self, batch: Batch) -> BatchResult: ...

    def stop(self) -> None: ...


class WorkerProcess:
    """Runs `worker_main` in a process of its own, which ends when this end of its socket is closed."""

    def __init__(self, context: SignalContext, version: str) -> None:
        """Waits until the model is loaded, and raises if it cannot be."""
        self._socket, theirs = socket.socketpair()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        with theirs:
            command = [sys.executable, "-P", "-m", "fourtell.serving.worker_main", str(theirs.fileno())]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        threading.Thread(target=self._process.wait, name="worker", daemon=True).start()
        with self._stopping_on_failure(), self._socket.makefile("rb") as replies:
            self._socket.sendall(framed((context.signal.name, context.settings, version)))
            problem = read_message(replies)
        if problem:
            self.stop()
            raise problem
        self._is_stopped = False

    @property
    def is_alive(self) -> bool:
        return not self._is_stopped and self._process.returncode is None

    async def score(self, batch: Batch) -> BatchResult:
        with self._stopping_on_failure():
            reader, writer = self._streams = self._streams or await asyncio.open_unix_connection(sock=self._socket)
            writer.write(framed(batch))
            reply = await await_message(reader)
        if isinstance(reply, FourtellError):
            raise reply
        return reply

    def stop(self) -> None:
        self._is_stopped = True
        (self._streams[1] if self._streams else self._socket).close()

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        """That includes being cancelled. The store then rolls back whatever the process had begun."""
        try:
            yield
        except (EOFError, OSError, asyncio.CancelledError) as error:
            self._process.kill()
            self.stop()
            if isinstance(error, asyncio.CancelledError):
                raise
            raise Unavailable("a worker process has died; the service's log may say why") from None


class WorkerThread:
    """Scores in this process, for a command that works straight on the store."""

    is_alive = True

    def __init__(self, context: SignalContext, model: Model) -> None:
        self._core, self._request_type = context.signal.core(context, model), context.signal.request_type

    async def score(self, batch: Batch) -> BatchResult:
        return await asyncio.to_thread(score_batch, self._core, self._request_type, batch)

    def stop(self) -> None:
        return
