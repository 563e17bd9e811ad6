"""Scores stored decisions again, and says what differs."""

import math
from collections.abc import Iterator
from typing import Any

from fourtell.decisions.log import Decision, decisions_in_trace, load_decisions
from fourtell.decisions.records import Records
from fourtell.errors import FourtellError, InvalidInput, NotFound
from fourtell.inference.histograms import SCORE
from fourtell.messages import error_message, to_json
from fourtell.registry.cache import BundleCache
from fourtell.registry.v1.registry_pb2 import Replayed, ReplayRequest, ReplayResponse

_TOLERANCE = 1e-4
_MOST_IN_A_TRACE = 100
_SHOWN = ("stage_ms", "inference", "policy_version", "sarcasm_decision_id")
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


def _replayed(records: Records, decision: Decision, response: Any) -> Replayed:
    stored = to_json(decision.response)
    again = {"error": to_json(error_message(response))} if isinstance(response, FourtellError) else to_json(response)
    again |= {name: stored[name] for name in _CARRIED_OVER if name in stored}
    differences = list(_differences(stored, again, ""))
    found = Replayed(decision_id=decision.decision_id, identical=not differences, differences=differences)
    found.decision_time.FromMicroseconds(decision.time)
    if records.outcome(decision.response).called:
        (measures,) = records.measures([decision])
        found.details["features"] = {
            name: value for name, value in measures.items() if name != SCORE and math.isfinite(value)
        }
    for struct, document in (
        (found.request, to_json(decision.request)),
        (found.stored, stored),
        (found.replayed, again),
        (found.details, {name: decision.details[name] for name in _SHOWN if name in decision.details}),
    ):
        struct.update(document)
    return found


def _again(bundles: BundleCache, decision: Decision) -> Any:
    """A model that this release cannot run must not hide what was stored."""
    try:
        return bundles.rescorer(decision.model_version)([decision])[0]
    except InvalidInput as refusal:
        return refusal


def replay(records: Records, bundles: BundleCache, namespace: str, request: ReplayRequest) -> ReplayResponse:
    with records.database.reading() as connection:
        if request.trace_id:
            decisions = decisions_in_trace(connection, records.domain, namespace, request.trace_id, _MOST_IN_A_TRACE)
        else:
            decision_id = request.decision_id or records.decision_of(connection, namespace, request.transaction_id)
            decisions = load_decisions(connection, records.domain, [(namespace, decision_id or "")])
    if not decisions:
        raise NotFound(f"no {records.domain} decision has that id")
    return ReplayResponse(decisions=[_replayed(records, each, _again(bundles, each)) for each in decisions])
