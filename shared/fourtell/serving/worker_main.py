"""A worker process: loads one model, then scores the batches that its service sends over a socket."""

import socket
import sys
from contextlib import suppress
from signal import SIG_IGN, SIGINT, SIGTERM, signal

from fourtell.core import Core
from fourtell.db.checkpoints import start_checkpoints
from fourtell.db.database import Database
from fourtell.errors import FourtellError
from fourtell.inference.choice import serving_model
from fourtell.memory import skip_unused_imports, trim_memory
from fourtell.registry.cache import BundleCache
from fourtell.registry.probing import prepare_to_score
from fourtell.serving.batches import score_batch
from fourtell.serving.framing import framed, read_message
from fourtell.signal import SignalContext, installed_signals
from fourtell.telemetry.logs import start_logs
from fourtell.telemetry.tracing import start_tracing


def _load(context: SignalContext, version: str) -> Core:
    start_checkpoints(context.database)
    model = serving_model(BundleCache(context).bundle(version), context.settings, context.signal.falls_back)
    prepare_to_score(context, model)
    core = context.signal.core(context, model)
    context.database.limit_write_wait()
    trim_memory()
    return core


def work(service: socket.socket) -> None:
    received = service.makefile("rb")
    signal_name, settings, version = read_message(received)
    start_logs(signal_name, settings.log_level)
    start_tracing(signal_name)
    context = SignalContext(installed_signals()[signal_name], settings, Database.configured(settings))
    try:
        core = _load(context, version)
    except FourtellError as error:
        service.sendall(framed(error))
        return
    service.sendall(framed(None))
    while True:
        batch = read_message(received)
        try:
            service.sendall(framed(score_batch(core, context.signal.request_type, batch)))
        except FourtellError as error:
            service.sendall(framed(error))


if __name__ == "__main__":
    # The service stops its workers itself, once the calls that are running have been answered.
    signal(SIGINT, SIG_IGN)
    signal(SIGTERM, SIG_IGN)
    skip_unused_imports()
    sys.setswitchinterval(0.0005)
    with suppress(EOFError, ConnectionError):
        work(socket.socket(fileno=int(sys.argv[1])))
