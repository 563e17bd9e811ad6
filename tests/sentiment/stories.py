"""Stories for the index's tests, and the calls that send and count them."""

from datetime import UTC, datetime, timedelta

MONDAY = datetime(2024, 3, 4, tzinfo=UTC)


def story(title, hours=9, **fields):
    """Published and known so many hours into a Monday."""
    time = MONDAY + timedelta(hours=hours)
    return {"title": title, "time": time, "known_time": time} | fields


def added(calls, *stories):
    return [receipt.get("added", "error") for receipt in calls("Ingest", items=stories)["results"]]


def readings(calls, ticker="ACME", **fields):
    return calls("GetIndex", ticker=ticker, **fields)["readings"]


def volumes(calls, ticker="ACME", **fields):
    return [reading["volume"] for reading in readings(calls, ticker, **fields)]
