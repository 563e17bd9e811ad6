"""`FOURTELL_KAFKA_*` environment variables, and the consumers and producers that they configure."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.errors import SetupError, TooLarge, Unavailable

_log = logging.getLogger(__name__)

Headers = list[tuple[str, Any]]

# The partitioner is that of Kafka's own clients, so that a key goes to the partition that they would choose.
_PRODUCER = {"linger.ms": 2, "message.timeout.ms": 30_000, "compression.type": "lz4", "partitioner": "murmur2_random"}
_CONSUMER = {"auto.offset.reset": "earliest", "auto.commit.interval.ms": 1000}
# Nothing is lost only with these, so they cannot be overridden. An offset is committed once it has been stored.
_SAFE_PRODUCER = {"enable.idempotence": True, "acks": "all"}
_SAFE_CONSUMER = {"enable.auto.commit": True, "enable.auto.offset.store": False}


class KafkaSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOURTELL_KAFKA_", env_ignore_empty=True, use_attribute_docstrings=True
    )

    brokers: str
    """The brokers, as `host:port`, with commas between several."""
    options: dict[str, str | int | bool] = Field({}, repr=False)
    """More librdkafka properties, as JSON: `{"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN"}`."""


def _client(kind: Any, settings: KafkaSettings, defaults: dict[str, Any], fixed: dict[str, Any]) -> Any:
    ours = {"bootstrap.servers": settings.brokers, "client.id": "fourtell"}
    try:
        return kind(ours | defaults | settings.options | fixed, logger=_log)
    except KafkaException as error:
        raise SetupError(f"FOURTELL_KAFKA_OPTIONS: {error.args[0].str()}") from None


def open_consumer(settings: KafkaSettings, group: str, topic: str) -> Consumer:
    consumer = _client(Consumer, settings, _CONSUMER, _SAFE_CONSUMER | {"group.id": group})
    consumer.subscribe([topic])
    return consumer


@dataclass(frozen=True, slots=True)
class Outgoing:
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Headers = field(default_factory=list)


class Sender:
    def __init__(self, settings: KafkaSettings) -> None:
        self._producer: Producer = _client(Producer, settings, _PRODUCER, _SAFE_PRODUCER)

    def send(self, messages: Sequence[Outgoing]) -> list[TooLarge | Unavailable | None]:
        """Waits until the brokers have each message, or have failed to take it. Gives each one's failure, or None."""
        failures: list[TooLarge | Unavailable | None] = [None] * len(messages)

        def report(position: int, error: KafkaError | None, _: object = None) -> None:
            if error:
                kind = TooLarge if error.code() == KafkaError.MSG_SIZE_TOO_LARGE else Unavailable
                failures[position] = kind(f"Kafka did not take a message for {messages[position].topic}: {error.str()}")

        for position, message in enumerate(messages):
            try:
                self._producer.produce(
                    message.topic,
                    message.value,
                    message.key,
                    headers=message.headers,
                    on_delivery=partial(report, position),
                )
            except KafkaException as refusal:
                if (error := refusal.args[0]).code() == KafkaError._FATAL:
                    raise SetupError(f"the Kafka producer cannot go on: {error.str()}") from None
                report(position, error)
        self._producer.flush()
        return failures
