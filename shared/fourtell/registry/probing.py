"""Who tries a model before it serves: the process that follows the registry for a model on Triton, and the process
that scores for a model that runs in process. So a service, whose workers score, never loads a graph of its own."""

import threading
import time

from fourtell.inference.model import Model
from fourtell.signal import SignalContext

_RECONNECT_SECONDS = 1.0


def probe_on_triton(context: SignalContext, model: Model) -> None:
    """Loads the model on Triton if need be, and raises unless it answers. Without Triton it does nothing."""
    if context.settings.triton_url:
        model.probe()


def prepare_to_score(context: SignalContext, model: Model) -> None:
    """For the process that will score with the model. Raises if it must run there, and cannot."""
    if not context.settings.triton_url:
        model.probe()
    elif context.signal.falls_back:
        model.inference.prepare()
        threading.Thread(target=_keep_prepared, args=[model], name="triton", daemon=True).start()


def _keep_prepared(model: Model) -> None:
    """Brings a model that has fallen back to this process back to Triton."""
    while True:
        time.sleep(_RECONNECT_SECONDS)
        model.inference.prepare()
