"""Requests for each signal. The texts were written for these tests, and are model-labelled."""

from datetime import UTC, datetime, timedelta

NOON = datetime(2024, 3, 4, 12, tzinfo=UTC)
# Returns what slot 0 holds, or stores the caller's value there.
_SMALL_CONTRACT = "0x608060405234801561001057600080fd5b5036156100215760003560005500005b60005460005260206000f3"
GOOD_NEWS = "Acme beats earnings estimates and raises its outlook"
BAD_NEWS = "Acme shares plunge after profit warning and job cuts"
DULL_NEWS = "Acme will hold its annual meeting on Tuesday"
SARCASM = "Oh great, another outage. Just what I needed today."

PROBABILITY = {
    "card": "fraud_probability",
    "ponzi": "ponzi_probability",
    "sentiment": "score",
    "sarcasm": "sarcasm_probability",
}


def at(**after):
    return (NOON + timedelta(**after)).isoformat()


def payment(**fields):
    usual = {"card_id": "card-1", "amount": 42.5, "time": at(), "merchant": "Corner Shop", "category": "grocery_pos"}
    return {name: value for name, value in (usual | fields).items() if value is not None}


def samples(signal_name, card_id="card-1"):
    return {
        "card": [
            payment(card_id=card_id, amount=amount, time=at(hours=9 + step))
            for step, amount in enumerate([40, 310, 330])
        ],
        "ponzi": [{"bytecode": _SMALL_CONTRACT + "5b33600155" * repeats} for repeats in (0, 3, 40)],
        "sentiment": [{"text": GOOD_NEWS}, {"text": BAD_NEWS, "entity": "Acme"}, {"text": (DULL_NEWS + ". ") * 30}],
        "sarcasm": [
            {"text": SARCASM},
            {"text": DULL_NEWS},
            {"text": "Sure, that will work.", "context": ["Let us buy at the top."]},
        ],
    }[signal_name]
