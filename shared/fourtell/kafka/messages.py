"""Reads a request from a Kafka message, and writes its answer or its dead letter."""

import hashlib
from base64 import b32encode
from dataclasses import dataclass
from typing import Any, Literal

import orjson
from google.protobuf.message import DecodeError

from fourtell.card_numbers import mask
from fourtell.errors import FourtellError, InvalidInput
from fourtell.kafka.clients import Headers, Outgoing
from fourtell.messages import error_message, from_json, to_json
from fourtell.signal import Signal

Format = Literal["json", "protobuf"]

_TRACE_HEADERS = ("traceparent", "tracestate")


def _without_card_numbers(content: bytes | None) -> bytes | None:
    return content and mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _source(message: Any) -> str:
    return f"{message.topic()}/{message.partition()}/{message.offset()}"


def trace_headers(message: Any) -> dict[str, str]:
    headers = message.headers() or ()
    return {name: value.decode("ascii", "replace") for name, value in headers if value and name in _TRACE_HEADERS}


@dataclass(frozen=True)
class MessageFormat:
    signal: Signal
    format: Format
    answers_topic: str
    dead_letters_topic: str

    def request(self, message: Any) -> Any:
        """The request, or the `InvalidInput` that says why the message is not one."""
        try:
            request = self._parse(message.value())
        except InvalidInput as problem:
            return problem
        if (id_field := self.signal.request_id_field) and not getattr(request, id_field):
            # The same whenever this message is read again, and different in a topic that has been made anew.
            digest = hashlib.blake2b(f"{_source(message)}/{message.timestamp()[1]}".encode(), digest_size=15).digest()
            setattr(request, id_field, "kafka-" + b32encode(digest).decode())
        return request

    def _parse(self, value: bytes | None) -> Any:
        if not value:
            raise InvalidInput("the message is empty")
        kind = self.signal.request_type
        try:
            return from_json(orjson.loads(value), kind()) if self.format == "json" else kind.FromString(value)
        except orjson.JSONDecodeError as error:
            raise InvalidInput(f"the message is not JSON: {error}") from None
        except DecodeError:
            raise InvalidInput(f"the message is not a valid {kind.DESCRIPTOR.full_name}") from None

    def answer(self, message: Any, request: Any, response: Any, trace_context: dict[str, str]) -> Outgoing:
        headers: Headers = [*trace_context.items(), ("fourtell-source", _source(message))]
        id_field = self.signal.request_id_field
        ids = {id_field: mask(getattr(request, id_field))} if id_field else {}
        headers += [("fourtell-transaction-id", value) for value in ids.values()]
        value = orjson.dumps(ids | to_json(response)) if self.format == "json" else response.SerializeToString()
        return Outgoing(self.answers_topic, _without_card_numbers(message.key()), value, headers)

    def dead_letter(self, message: Any, error: FourtellError, *, with_content: bool = True) -> Outgoing:
        problem = error_message(error)
        headers: Headers = [*trace_headers(message).items(), ("fourtell-source", _source(message))]
        headers += [
            ("fourtell-reason", problem.reason),
            ("fourtell-error", problem.message),
            ("fourtell-field", problem.field),
        ]
        key, value = (message.key(), message.value()) if with_content else (None, None)
        return Outgoing(self.dead_letters_topic, _without_card_numbers(key), _without_card_numbers(value), headers)
