"""A topic as the destination of a decision feed."""

from collections.abc import Iterator, Sequence

import orjson

from fourtell.decisions.feed.delivery import Body
from fourtell.errors import Unavailable
from fourtell.kafka.clients import KafkaSettings, Outgoing, Sender


class Topic:
    def __init__(self, settings: KafkaSettings, name: str) -> None:
        self._sender, self._name = Sender(settings), name

    def send(self, bodies: Sequence[Body]) -> Iterator[Body]:
        failures = self._sender.send([self._message(body) for body in bodies])
        for body, failure in zip(bodies, failures, strict=True):
            if failure:
                raise Unavailable(str(failure))
            yield body

    def _message(self, body: Body) -> Outgoing:
        """Events about one decision, or one alert, share a key, and so stay in order."""
        key = body.get("decision_id") or body.get("retracts") or body["id"]
        headers = [("idempotency-key", body["id"]), ("fourtell-type", body["type"])]
        return Outgoing(self._name, key.encode(), orjson.dumps(body), headers)
