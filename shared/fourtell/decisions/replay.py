"""Scores stored decisions again, and says what differs."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fourtell.decisions.labels import Label, label_histories
from fourtell.decisions.log import Decision, decisions_in_trace, load_decisions
from fourtell.errors import FourtellError, InvalidInput, NotFound
from fourtell.inference.histograms import SCORE
from fourtell.messages import error_message, to_json
from fourtell.registry.v1.registry_pb2 import Replayed, ReplayRequest, ReplayResponse
from fourtell.signal import Rescorer, SignalContext

_TOLERANCE = 1e-4
_MOST_IN_A_TRACE = 100
_SHOWN = ("stage_ms", "inference")
# These say how an answer was given, and not what it was.
_CARRIED_OVER = ("decision_id", "trace_id", "fallback")


def _differences(then: Any, now: Any, path: str) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for name in sorted(then.keys() | now.keys()):
            yield from _differences(then.get(name), now.get(name), f"{path}.{name}".lstrip("."))
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for position, pair in enumerate(zip(then, now, strict=True)):
            yield from _differences(*pair, f"{path}[{position}]")
    elif abs(then - now) > _TOLERANCE if isinstance(then, float) and isinstance(now, float) else then != now:
        yield path


def _replayed(context: SignalContext, decision: Decision, response: Any, history: Sequence[Label]) -> Replayed:
    stored = to_json(decision.response)
    again = {"error": to_json(error_message(response))} if isinstance(response, FourtellError) else to_json(response)
    again |= {name: stored[name] for name in _CARRIED_OVER if name in stored}
    differences = list(_differences(stored, again, ""))
    found = Replayed(decision_id=decision.decision_id, identical=not differences, differences=differences)
    found.decision_time.FromMicroseconds(decision.time)
    if context.rescoring.prediction(decision.response).predicted:
        (values,) = context.rescoring.drift_values([decision])
        found.details["features"] = {
            name: value for name, value in values.items() if name != SCORE and math.isfinite(value)
        }
    for struct, document in (
        (found.request, to_json(decision.request)),
        (found.stored, stored),
        (found.replayed, again),
        (
            found.details,
            {
                name: decision.details[name]
                for name in (*_SHOWN, *context.signal.shown_details)
                if name in decision.details
            },
        ),
    ):
        struct.update(document)
    found.labels.extend(label.as_message() for label in history)
    return found


def _rescored(rescorer_of: Callable[[str], Rescorer], decision: Decision) -> Any:
    """A model that cannot be run gives an error in place of the response, so that what was stored is still shown."""
    try:
        return rescorer_of(decision.model_version)([decision])[0]
    except InvalidInput as refusal:
        return refusal


def replay(
    context: SignalContext, rescorer_of: Callable[[str], Rescorer], namespace: str, request: ReplayRequest
) -> ReplayResponse:
    """`rescorer_of` takes a model's version."""
    signal, decision_id = context.signal, request.decision_id
    if request.transaction_id:
        decision_id = signal.decision_id_of(context, namespace, request.transaction_id) or ""
    with context.database.reading() as connection:
        if request.trace_id:
            decisions = decisions_in_trace(connection, signal, namespace, request.trace_id, _MOST_IN_A_TRACE)
        else:
            decisions = load_decisions(connection, signal, [(namespace, decision_id)])
        subjects = [context.labelling.subject_of(decision) for decision in decisions]
        histories = label_histories(connection, signal.name, namespace, subjects)
    if not decisions:
        raise NotFound(f"no {signal.name} decision has that id")
    return ReplayResponse(
        decisions=[
            _replayed(context, decision, _rescored(rescorer_of, decision), histories[subject])
            for decision, subject in zip(decisions, subjects, strict=True)
        ]
    )
