"""`feed`: events, sent to a webhook or to a Kafka topic."""

import logging
import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from fourtell.errors import InvalidInput, SetupError, Unavailable
from fourtell.settings import Settings, load
from fourtell_cli.deployment import open_store
from fourtell_cli.extras import needing_kafka_extra
from fourtell_cli.options import MetricsPort, Namespace, ReportFormat
from fourtell_cli.output import write_report
from fourtell_cli.running import start_telemetry, stop_on_signals
from fourtell_cli.signals import SignalName

if TYPE_CHECKING:
    from fourtell.decisions.feed.delivery import Destination
    from fourtell.decisions.feed.settings import FeedSettings

app = typer.Typer(
    name="feed", help="Send held payments, alerts, labels and drift alarms to other systems.", no_args_is_help=True
)


def _destination(settings: "FeedSettings", topic: str | None) -> "Destination":
    from fourtell.decisions.feed.webhook import Webhook

    if topic:
        with needing_kafka_extra():
            from fourtell.kafka.clients import KafkaSettings
            from fourtell.kafka.topic import Topic
        return Topic(load(KafkaSettings), topic)
    if not (settings.webhook_url and settings.webhook_secret):
        raise SetupError("set FOURTELL_FEED_WEBHOOK_URL and FOURTELL_FEED_WEBHOOK_SECRET, or give --topic")
    return Webhook(settings.webhook_url, settings.webhook_secret)


@app.command()
def run(
    topic: Annotated[str | None, typer.Option(help="A Kafka topic. By default, events go to the webhook.")] = None,
    name: Annotated[
        str | None,
        typer.Option(
            help="The feed's name, under which its progress is kept. By default, `webhook` or the topic's name."
        ),
    ] = None,
    signals: Annotated[
        list[SignalName] | None,
        typer.Option("--signal", help="Deliver only this signal's events. By default, those of all."),
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type", help="Deliver only this type of event: flagged, label, withdrawal, drift, alert or retraction."
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Stop when no event is left.")] = False,
    namespace: Namespace = "default",
    metrics_port: MetricsPort = None,
) -> None:
    """Deliver events to a webhook or a Kafka topic, until SIGTERM.

    From a feed's first run on, its events wait in the store until they are delivered.
    """
    from fourtell.decisions.feed.delivery import Delivery
    from fourtell.decisions.feed.outbox import EVENT_TYPES
    from fourtell.decisions.feed.settings import FeedSettings
    from fourtell.decisions.feed.subscriptions import subscribe

    if not re.fullmatch(r"[\w.-]{1,249}", name := name or topic or "webhook", re.ASCII):
        raise InvalidInput("a feed's or a topic's name is made of letters, digits, dots, hyphens and underscores")
    if set(types or ()) - set(EVENT_TYPES):
        raise InvalidInput(f"must be one of {', '.join(EVENT_TYPES)}", field="--type")
    settings = load(FeedSettings)
    destination = _destination(settings, topic)
    database = open_store(namespace, create=True)
    try:
        subscribe(database, namespace, name, [signal.value for signal in signals or ()], types or ())
        delivery = Delivery(database, namespace, name, destination, settings.poll_seconds)
        if once:
            if not delivery.deliver():
                raise Unavailable("not every event was taken; the rest are kept for the next run")
            return
        start_telemetry("feed", load(Settings), metrics_port)
        stop = stop_on_signals()
        logging.getLogger("fourtell.feed").info("delivering the feed `%s`", name)
        while not stop.is_set():
            delivery.deliver(stop.is_set)
            stop.wait(settings.poll_seconds)
    finally:
        database.engine.dispose()


@app.command("list")
def list_feeds(namespace: Namespace = "default", output_format: ReportFormat = "table") -> None:
    """Show each feed, and how many of its events wait."""
    from fourtell.decisions.feed.subscriptions import feed_statuses

    rows = [
        {
            "name": feed.name,
            "signals": feed.signals or ["all"],
            "types": feed.types or ["all"],
            "waiting": feed.waiting,
            "oldest": feed.oldest_time and datetime.fromtimestamp(feed.oldest_time // 10**6, UTC).isoformat(),
        }
        for feed in feed_statuses(open_store(namespace), namespace)
    ]
    write_report({"namespace": namespace, "feeds": rows}, output_format == "json")


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="The name that `feed list` shows.")], namespace: Namespace = "default"
) -> None:
    """Stop keeping events for a feed, and delete those that it has not delivered."""
    from fourtell.decisions.feed.subscriptions import unsubscribe

    print(f"Removed the feed, with {unsubscribe(open_store(namespace), namespace, name):,} undelivered events.")
