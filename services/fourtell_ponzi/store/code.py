"""Stores each piece of code once, however many decisions were made on it."""

import hashlib
import zlib
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from fourtell.core import DecisionRecord
from fourtell.db.bulk import in_chunks, insert_rows
from fourtell.decisions.log import Decision
from fourtell_ponzi.store.tables import LAST_USED_STEP, code_texts

# Stands in a stored request or chain read for the code. Neither hex nor a listing can begin like this.
_REFERENCE = "code:"
_SHORTEST = 256


def set_code_aside(connection: sa.Connection, records: Sequence[DecisionRecord], now: int) -> list[DecisionRecord]:
    """The records with references in place of their code, which is stored if it is new."""
    texts: dict[tuple[str, str], str] = {}

    def refer(namespace: str, text: str) -> str:
        if len(text) < _SHORTEST:
            return text
        digest = hashlib.sha256(text.encode()).hexdigest()
        texts[namespace, digest] = text
        return _REFERENCE + digest

    slim = [replace(each, **_with_code(each, partial(refer, each.caller.namespace))) for each in records]
    for namespace in sorted({namespace for namespace, _ in texts}):
        digests = sorted(digest for owner, digest in texts if owner == namespace)
        these = (code_texts.c.namespace == namespace) & code_texts.c.digest.in_(digests)
        # Before the search, so that `prune` cannot delete a row that has been found.
        stale = code_texts.update().where(these, code_texts.c.last_used < now - LAST_USED_STEP)
        connection.execute(stale.values(last_used=now))
        stored = set(connection.scalars(sa.select(code_texts.c.digest).where(these)))
        rows = [
            {"namespace": namespace, "digest": digest, "last_used": now}
            | {"compressed": zlib.compress(texts[namespace, digest].encode())}
            for digest in digests
            if digest not in stored
        ]
        insert_rows(connection, code_texts, rows, "ON CONFLICT DO NOTHING")
    return slim


def with_their_code(connection: sa.Connection, decisions: Sequence[Decision]) -> list[Decision]:
    """Stored decisions, with their requests and chain reads as they were."""
    wanted: dict[str, set[str]] = {decision.namespace: set() for decision in decisions}

    def note(namespace: str, text: str) -> str:
        if text.startswith(_REFERENCE):
            wanted[namespace].add(text.removeprefix(_REFERENCE))
        return text

    for decision in decisions:
        _with_code(decision, partial(note, decision.namespace))
    if not any(wanted.values()):
        return list(decisions)
    texts = {
        (namespace, _REFERENCE + row.digest): zlib.decompress(row.compressed).decode()
        for namespace, digests in wanted.items()
        for some in in_chunks(sorted(digests))
        for row in connection.execute(
            code_texts.select().filter_by(namespace=namespace).where(code_texts.c.digest.in_(some))
        )
    }

    def restore(namespace: str, text: str) -> str:
        return texts.get((namespace, text), text)

    return [replace(each, **_with_code(each, partial(restore, each.namespace))) for each in decisions]


def _with_code(decision: DecisionRecord | Decision, change: Callable[[str], str]) -> dict[str, Any]:
    """A decision's request and details, with `change` applied to every text that may be code."""
    request, details = copy(decision.request), dict(decision.details)
    if (form := request.WhichOneof("contract")) in ("bytecode", "opcodes"):
        setattr(request, form, change(getattr(request, form)))
    if reads := details.get("chain_reads"):
        details["chain_reads"] = {key: change(read) if isinstance(read, str) else read for key, read in reads.items()}
    return {"request": request, "details": details}
