"""Reads requests from a topic, scores them in batches, and writes the answers to another.

One batch is scored at a time, which keeps each partition's order. Meanwhile the batch before it is written and the one
after it is read. An offset is stored, and so committed, only once the brokers have every answer up to it.
"""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from confluent_kafka import Consumer, KafkaException, TopicPartition
from opentelemetry import trace

from fourtell.errors import FourtellError, SetupError, TooLarge
from fourtell.kafka.clients import Outgoing, Sender
from fourtell.kafka.messages import MessageFormat, trace_headers
from fourtell.kafka.scoring import Backoff, BatchScorer, Stopped
from fourtell.telemetry import metrics
from fourtell.telemetry.tracing import consumer_span, outgoing

_log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.2


@dataclass(frozen=True)
class _ScoredBatch:
    messages: Sequence[Any]
    requests: Sequence[Any]
    results: Sequence[Any]
    # For the answers to messages that came without one.
    trace_context: dict[str, str]


@dataclass
class Stream:
    consumer: Consumer
    sender: Sender
    scorer: BatchScorer
    format: MessageFormat
    batch_size: int
    stop: threading.Event

    def run(self) -> None:
        """Until `stop` is set. It then finishes the batches in hand, unless that would mean waiting for an outage."""
        with ThreadPoolExecutor(1, "score") as scoring, suppress(Stopped):
            try:
                pending: Future[_ScoredBatch] | None = None
                while pending or not self.stop.is_set():
                    messages = [] if self.stop.is_set() else self._read(wait=not pending)
                    requests = list(map(self.format.request, messages))
                    scored = pending.result() if pending else None
                    pending = scoring.submit(self._score, messages, requests) if messages else None
                    if scored:
                        self._write(scored)
                        self._store_offsets(scored.messages)
            finally:
                self.stop.set()
                self.consumer.close()

    def _read(self, *, wait: bool) -> list[Any]:
        """What has arrived. It never waits to fill a batch."""
        if (first := self.consumer.poll(_IDLE_SECONDS if wait else 0)) is None:
            return []
        received = [first, *self.consumer.consume(self.batch_size - 1, 0)]
        for error in filter(None, (message.error() for message in received)):
            if error.fatal():
                raise SetupError(f"the Kafka consumer cannot go on: {error.str()}")
            _log.warning("Kafka: %s", error.str())
        return [message for message in received if not message.error()]

    def _score(self, messages: Sequence[Any], requests: Sequence[Any]) -> _ScoredBatch:
        parents = {trace_headers(message).get("traceparent", "") for message in messages}
        with trace.use_span(consumer_span(f"process {messages[0].topic()}", parents), end_on_exit=True):
            return _ScoredBatch(messages, requests, self.scorer.score(requests), outgoing())

    def _outgoing(self, batch: _ScoredBatch, position: int) -> Outgoing:
        message, result = batch.messages[position], batch.results[position]
        if isinstance(result, FourtellError):
            return self.format.dead_letter(message, result)
        trace_context = trace_headers(message) or batch.trace_context
        return self.format.answer(message, batch.requests[position], result, trace_context)

    def _write(self, batch: _ScoredBatch) -> None:
        """Until the brokers have an answer or a dead letter for every message."""
        unsent = {position: self._outgoing(batch, position) for position in range(len(batch.messages))}
        dead = {position for position, result in enumerate(batch.results) if isinstance(result, FourtellError)}
        backoff = Backoff(self.stop)
        while unsent:
            sent = zip(unsent, self.sender.send(list(unsent.values())), strict=True)
            failures = {position: failure for position, failure in sent if failure}
            unsent = {position: unsent[position] for position in failures}
            for position, failure in failures.items():
                if isinstance(failure, TooLarge):
                    unsent[position] = self.format.dead_letter(batch.messages[position], failure, with_content=False)
                    dead.add(position)
            if failures:
                backoff.wait(next(iter(failures.values())))
        metrics.STREAM_MESSAGES.labels("answered").inc(len(batch.messages) - len(dead))
        metrics.STREAM_MESSAGES.labels("dead_letter").inc(len(dead))
        if dead:
            _log.warning("%d messages went to %s", len(dead), self.format.dead_letters_topic)

    def _store_offsets(self, messages: Sequence[Any]) -> None:
        following = {(message.topic(), message.partition()): message.offset() + 1 for message in messages}
        for (topic, partition), offset in following.items():
            # The partition may have gone to another consumer, which then reads these messages again.
            with suppress(KafkaException):
                self.consumer.store_offsets(offsets=[TopicPartition(topic, partition, offset)])
