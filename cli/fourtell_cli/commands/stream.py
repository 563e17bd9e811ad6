"""`stream`: requests from one Kafka topic, and answers to another."""

import logging
import sys
from typing import Annotated, Literal

import typer

from fourtell.errors import InvalidInput
from fourtell.settings import Settings, load
from fourtell_cli.deployment import api_key
from fourtell_cli.extras import needing_kafka_extra
from fourtell_cli.options import MetricsPort, SignalArgument
from fourtell_cli.running import start_telemetry, stop_on_signals
from fourtell_cli.signals import SIGNALS

app = typer.Typer()


@app.command()
def stream(
    signal: SignalArgument,
    requests: Annotated[
        str, typer.Option(metavar="TOPIC", help="The topic to read. By default, fourtell.SIGNAL.requests.")
    ] = "",
    answers: Annotated[
        str, typer.Option(metavar="TOPIC", help="The topic for answers. By default, fourtell.SIGNAL.answers.")
    ] = "",
    dead_letters: Annotated[
        str,
        typer.Option(
            metavar="TOPIC",
            help="The topic for requests that cannot be scored. By default, fourtell.SIGNAL.dead-letters.",
        ),
    ] = "",
    group: Annotated[str, typer.Option(help="The consumer group. By default, fourtell.SIGNAL.")] = "",
    message_format: Annotated[
        Literal["json", "protobuf"], typer.Option("--format", help="The encoding of the requests and the answers.")
    ] = "json",
    batch_size: Annotated[int, typer.Option(min=1, help="The most requests in one call to the service.")] = 1000,
    metrics_port: MetricsPort = None,
) -> None:
    """Score the requests on a Kafka topic through the signal's service, until SIGTERM. Run several to share a topic."""
    with needing_kafka_extra():
        from fourtell.kafka.clients import KafkaSettings, Sender, open_consumer
        from fourtell.kafka.messages import MessageFormat
        from fourtell.kafka.scoring import BatchScorer
        from fourtell.kafka.stream import Stream

    prefix, settings, kafka = f"fourtell.{signal.value}", load(Settings), load(KafkaSettings)
    requests, answers = requests or f"{prefix}.requests", answers or f"{prefix}.answers"
    dead_letters = dead_letters or f"{prefix}.dead-letters"
    if requests in (answers, dead_letters):
        raise InvalidInput("--requests must differ from --answers and --dead-letters, or it would be read for ever")
    key = api_key(settings)
    start_telemetry("stream", settings, metrics_port)
    stop = stop_on_signals()
    # The thread that calls the service would otherwise wait 5 ms at each step, and leave the service idle.
    sys.setswitchinterval(0.0005)
    scorer = BatchScorer(SIGNALS[signal], settings, key, stop)
    messages = MessageFormat(SIGNALS[signal], message_format, answers, dead_letters)
    consumer = open_consumer(kafka, group or prefix, requests)
    logging.getLogger("fourtell.stream").info("reading %s, and answering on %s", requests, answers)
    Stream(consumer, Sender(kafka), scorer, messages, min(batch_size, scorer.most_items), stop).run()
