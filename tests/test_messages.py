import pytest

from fourtell.card.v1.card_pb2 import GetFeaturesRequest
from fourtell.errors import InvalidInput
from fourtell.messages import from_json


@pytest.mark.parametrize("time", ["2026-01-31T14:05:00", "2026-01-31 14:05", "2026-01-31T14:05:00.250", "2026-01-31"])
def test_a_time_without_an_offset_is_told_to_add_one(time):
    for document in ({"known_time": time}, {"payment": {"time": time}}):
        with pytest.raises(InvalidInput, match="time: has no UTC offset: add one"):
            from_json(document, GetFeaturesRequest())
