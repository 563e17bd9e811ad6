"""Posts events to a URL, each signed with an HMAC of its body."""

import hmac
import logging
from collections.abc import Iterator, Sequence
from itertools import islice

import httpx
import orjson
from pydantic import SecretStr

from fourtell.decisions.feed.delivery import Body
from fourtell.errors import Unavailable

_TIMEOUT_SECONDS = 10.0
# A connection is only kept if its reply is read to the end, which is worth doing for a short one.
_REPLY_CHUNKS_READ = 2


class Webhook:
    """No message from here holds the URL, which often has a secret in it."""

    def __init__(self, url: SecretStr, secret: SecretStr | None) -> None:
        self._url, self._secret = url, secret
        # httpx logs each URL at INFO.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        self._client = httpx.Client(headers={"content-type": "application/json"}, timeout=_TIMEOUT_SECONDS)

    def send(self, bodies: Sequence[Body]) -> Iterator[Body]:
        for body in bodies:
            self._post(body)
            yield body

    def _post(self, body: Body) -> None:
        content, headers = orjson.dumps(body), {"idempotency-key": body["id"]}
        if self._secret:
            signature = hmac.new(self._secret.get_secret_value().encode(), content, "sha256").hexdigest()
            headers["fourtell-signature"] = f"sha256={signature}"
        try:
            with self._client.stream("POST", self._url.get_secret_value(), content=content, headers=headers) as reply:
                list(islice(reply.iter_raw(), _REPLY_CHUNKS_READ))
        except (httpx.HTTPError, httpx.InvalidURL):
            raise Unavailable("the webhook cannot be reached") from None
        if not reply.is_success:
            raise Unavailable(f"the webhook answered with HTTP {reply.status_code}")
