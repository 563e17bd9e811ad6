"""Writes the simulated payments that the card starter learns from.

python -m datasets.card.simulate simulated_payments.parquet
"""

import random
from pathlib import Path

import polars as pl
import typer

from datasets.card.frauds import ATTACKS, disputed
from datasets.card.populations import DAY, DAYS, Business

# 2022-01-01, long enough ago for every dispute window to have passed.
_START = 1_640_995_200


def _payments(business: Business, count: int) -> list[dict]:
    rng, rows = business.rng, list(business.honest_payments(count))
    budget = round(len(rows) * business.between(0.005, 0.05))
    frauds = list(disputed(business, rows, budget // 6))
    # Each business has its own mix, and may never meet some attacks.
    shares = [rng.gammavariate(0.8, 1) for _ in ATTACKS]
    for attack, share in zip(ATTACKS, shares, strict=True):
        left = budget * share / sum(shares)
        while rng.random() * len(made := list(attack(business))) < left:
            rows += made
            frauds += [(row, attack.__name__) for row in made]
            left -= len(made)
    for row, pattern in frauds:
        known_time = row["time"] + business.label_days * rng.lognormvariate(0, 0.5) * DAY
        row |= {"label": 1, "fraud_pattern": pattern, "label_known_time": known_time}
    return rows


def main(out: Path, businesses: int = 160, payments_each: int = 2500, seed: int = 0) -> None:
    frames = []
    for number in range(businesses):
        business = Business(f"business {number}", random.Random(f"{seed} {number}"))
        frames.append(pl.DataFrame(_payments(business, payments_each), infer_schema_length=None))
    frame = pl.concat(frames, how="diagonal_relaxed").filter(pl.col("time").is_between(0, DAYS * DAY)).sort("time")
    times = pl.col("time", "label_known_time")
    frame.with_columns(((times + _START) * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))).write_parquet(out)


if __name__ == "__main__":
    typer.run(main)
