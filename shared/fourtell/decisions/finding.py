"""Finds decisions by whichever id someone has: a decision's, a transaction's or a trace's."""

import re

from fourtell.decisions.log import ids_in_trace, load_decisions
from fourtell.signal import SignalContext

# 32 hex digits, alone or as the trace id of a W3C `traceparent`, which may still have its header's name.
_HEX_ID = re.compile(r"([0-9a-f]{32})|(?:traceparent\s*[:=]\s*)?[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")


def decision_ids_named(context: SignalContext, namespace: str, written: str) -> list[str]:
    """Sorted, which is the order in which they were made."""
    signal = context.signal
    named = {signal.decision_id_of(context, namespace, each) or "" for each in {written, written.strip()}}
    in_trace: list[str] = []
    with context.database.reading() as connection:
        if match := _HEX_ID.fullmatch(written.strip().lower()):
            named.add(hex_id := match[1] or match[2])
            in_trace = ids_in_trace(connection, signal, namespace, hex_id)
        stored = load_decisions(connection, signal, [(namespace, decision_id) for decision_id in named])
    return sorted({*in_trace, *(decision.decision_id for decision in stored)})
