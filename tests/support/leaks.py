"""A search of everything that a stack leaves behind."""

import re

from harness.processes import KEY
from tests.support.store import every_row

CARD_NUMBER = "4539148803436467"
_SECRET = re.compile(rf"{KEY}|\bft_[\w-]{{43}}|" + "[ -]?".join(CARD_NUMBER))


def assert_nothing_leaked(up, collector):
    places = {
        "store": every_row(up.database_url),
        "log": up.log.read_text(),
        "spans": [span.text for span in collector.spans],
    }
    assert {name: found[0] for name, place in places.items() if (found := _SECRET.search(str(place)))} == {}
