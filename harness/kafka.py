"""librdkafka's mock cluster, which speaks Kafka's protocol on loopback, and `fourtell stream` against it."""

import json
import threading
import uuid
from collections import Counter
from contextlib import contextmanager

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from harness.needs import skip_if_quick
from harness.processes import COMMAND, environment, running, wait_for, wait_while_alive

# The mock gives every topic this many.
PARTITIONS = 4
REQUESTS, ANSWERS, DEAD_LETTERS = (f"fourtell.card.{name}" for name in ("requests", "answers", "dead-letters"))
# So that the group soon does without a consumer that was killed.
_QUICK_SESSIONS = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300, "auto.commit.interval.ms": 100}


class Kafka:
    def __init__(self):
        skip_if_quick()
        self._cluster = Producer({"test.mock.num.brokers": 3, "log_level": 0})
        self.brokers = ",".join(f"{each.host}:{each.port}" for each in self._cluster.list_topics().brokers.values())
        # Compressed, since the mock keeps only the last 5 MB of a partition.
        options = {"compression.type": "zstd", "queue.buffering.max.messages": 0, "log_level": 0}
        self._producer = Producer({"bootstrap.servers": self.brokers} | options)

    def send(self, topic, messages):
        """Each message is the keywords of `Producer.produce`."""
        for message in messages:
            self._producer.produce(topic, **message)
        assert self._producer.flush(60) == 0

    @contextmanager
    def reading(self, topic):
        """A list that a thread fills with all the topic's messages."""
        self._producer.list_topics(topic)
        options = {"bootstrap.servers": self.brokers, "group.id": uuid.uuid4().hex, "fetch.wait.max.ms": 20}
        consumer, received, stop = Consumer(options), [], threading.Event()
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(PARTITIONS)])

        def read():
            while not stop.is_set():
                received.extend(message for message in consumer.consume(5000, 0.02) if not message.error())

        thread = threading.Thread(target=read)
        thread.start()
        try:
            yield received
        finally:
            stop.set()
            thread.join()
            consumer.close()

    def committed(self, topic, group):
        """How many of the topic's messages the group will not read again."""
        consumer = Consumer({"bootstrap.servers": self.brokers, "group.id": group})
        found = consumer.committed([TopicPartition(topic, number) for number in range(PARTITIONS)], 10)
        consumer.close()
        return sum(max(0, partition.offset) for partition in found)

    @contextmanager
    def stream(self, signal_name, port, home, *arguments, options=None, **variables):
        """`fourtell stream`, which scores through the service on `port`."""
        variables |= {
            f"FOURTELL_{signal_name.upper()}_ADDRESS": f"127.0.0.1:{port}",
            "FOURTELL_KAFKA_BROKERS": self.brokers,
            "FOURTELL_KAFKA_OPTIONS": json.dumps(_QUICK_SESSIONS | (options or {})),
        }
        log = home / f"stream-{uuid.uuid4().hex}.log"
        with running([*COMMAND, "stream", signal_name, *arguments], environment(home, **variables), log) as process:
            wait_while_alive(process, log, lambda: "answering on" in log.read_text(), "fourtell stream")
            process.log = log
            yield process


def as_messages(payments):
    return [{"key": payment["card_id"], "value": json.dumps(payment)} for payment in payments]


def answers_despite_a_kill(kafka, port, home, payments, *arguments):
    """Kills the consumer a quarter of the way through, and starts two that share the rest.

    Gives how often each pair of a message's place and a decision id is on the answers' topic.
    """
    kafka.send(REQUESTS, as_messages(payments))
    with kafka.reading(ANSWERS) as answers:

        def answered():
            return Counter(
                (dict(each.headers())["fourtell-source"], json.loads(each.value())["decision_id"])
                for each in answers[:]
            )

        with kafka.stream("card", port, home, *arguments) as doomed:
            wait_for(lambda: len(answers) >= len(payments) / 4, "the first answers", 600)
            doomed.kill()
            assert len(answers) < len(payments), "the consumer had finished before it was killed"
        with kafka.stream("card", port, home, *arguments), kafka.stream("card", port, home, *arguments):
            wait_for(lambda: kafka.committed(REQUESTS, "fourtell.card") == len(payments), "the last offset", 600)
        wait_for(lambda: len({source for source, _ in answered()}) == len(payments), "every answer", 30)
        return answered()
