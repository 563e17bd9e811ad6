"""Scores stored decisions again, and says what differs."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from fourtell.decisions.differences import differences_between
from fourtell.decisions.labels import Label, label_histories
from fourtell.decisions.log import Decision, ids_in_trace, load_decisions
from fourtell.decisions.withdrawals import withdrawals_of
from fourtell.errors import FourtellError, InvalidInput, NotFound
from fourtell.inference.bundle import Bundle
from fourtell.inference.histograms import SCORE
from fourtell.inference.tolerance import USUAL, tolerance_for
from fourtell.messages import error_message, to_json
from fourtell.registry.v1.registry_pb2 import Replayed, ReplayRequest, ReplayResponse
from fourtell.signal import Rescorer, SignalContext

_MOST_IN_A_TRACE = 100
_SHOWN_DETAILS = ("stage_ms", "inference", "runtime")
# These say how an answer was given, and not what it was.
_CARRIED_OVER = ("decision_id", "trace_id", "fallback")


class Models(Protocol):
    """A signal's stored models, by version."""

    @property
    def rescorer(self) -> Callable[[str], Rescorer]: ...

    def bundle(self, version: str) -> Bundle: ...


def _compared(
    context: SignalContext, models: Models, decision: Decision, stored: dict[str, Any], again: dict[str, Any]
) -> Replayed:
    """Another runtime excuses only small moves in numbers, and in rankings of them. A changed label is a difference."""
    differences, tolerance = list(differences_between(stored, again, USUAL.limit)), USUAL
    runtime = decision.details.get("runtime", "")
    if differences and "error" not in again:
        tolerance = tolerance_for(models.bundle(decision.model_version), decision.details["inference"], runtime)
    found = Replayed(decision_id=decision.decision_id, tolerance=tolerance.limit)
    for each in differences:
        is_small = each.size is not None and each.size <= tolerance.limit
        is_excused = tolerance != USUAL and (is_small or each.field in context.signal.explanations)
        (found.within_tolerance if is_excused else found.differences).append(each.path)
    found.identical = not found.differences
    if tolerance != USUAL:
        sizes = [each.size for each in differences if each.size and each.field not in context.signal.explanations]
        found.note = (
            f"It was answered by {runtime or 'a runtime that was not recorded'}, and replayed in process. "
            f"Numbers may differ by {tolerance.limit:g}, since {tolerance.cause}. "
            f"The largest difference is {max(sizes, default=0):.4f}."
        )
    return found


def _replayed(context: SignalContext, models: Models, decision: Decision, history: Sequence[Label]) -> Replayed:
    stored, response = to_json(decision.response), _rescored(models, decision)
    again = {"error": to_json(error_message(response))} if isinstance(response, FourtellError) else to_json(response)
    again |= {name: stored[name] for name in _CARRIED_OVER if name in stored}
    found = _compared(context, models, decision, stored, again)
    found.decision_time.FromMicroseconds(decision.time)
    found.request.update(to_json(decision.request))
    found.stored.update(stored)
    found.replayed.update(again)
    found.details.update(_shown_details(context, decision))
    found.labels.extend(label.as_message() for label in history)
    return found


def _shown_details(context: SignalContext, decision: Decision) -> dict[str, Any]:
    names = (*_SHOWN_DETAILS, *context.signal.shown_details)
    shown = {name: decision.details[name] for name in names if name in decision.details}
    if context.rescoring.prediction(decision.response).predicted:
        (values,) = context.rescoring.drift_values([decision])
        shown["features"] = {name: value for name, value in values.items() if name != SCORE and math.isfinite(value)}
    return shown


def _rescored(models: Models, decision: Decision) -> Any:
    """A model that cannot be run gives an error in place of the response, so that what was stored is still shown."""
    try:
        return models.rescorer(decision.model_version)([decision])[0]
    except InvalidInput as refusal:
        return refusal


def replay(context: SignalContext, models: Models, namespace: str, request: ReplayRequest) -> ReplayResponse:
    signal, decision_id = context.signal, request.decision_id
    if request.transaction_id:
        decision_id = signal.decision_id_of(context, namespace, request.transaction_id) or ""
    with context.database.reading() as connection:
        ids = ids_in_trace(connection, signal, namespace, request.trace_id) if request.trace_id else [decision_id]
        decisions = load_decisions(connection, signal, [(namespace, each) for each in ids[:_MOST_IN_A_TRACE]])
        decisions.sort(key=lambda decision: decision.decision_id)
        subjects = [signal.subject_of(decision) for decision in decisions]
        histories = label_histories(connection, signal.name, namespace, subjects)
        withdrawals = {subject: withdrawals_of(connection, signal.name, namespace, subject) for subject in subjects}
    if not decisions:
        raise NotFound(f"no {signal.name} decision has that id")
    found = ReplayResponse(total=len(ids))
    for decision, subject in zip(decisions, subjects, strict=True):
        replayed = _replayed(context, models, decision, histories[subject])
        replayed.withdrawn_labels.extend(withdrawals[subject])
        found.decisions.append(replayed)
    return found
