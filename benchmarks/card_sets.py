"""Prepares card data sets for `figures.sh`.

python -m benchmarks.card_sets DATA/card OUT
"""

from pathlib import Path

import polars as pl
import typer


def main(data: Path, out: Path) -> None:
    charges, truth = (
        pl.read_csv(data / f"psp_export/{name}.csv.gz", infer_schema=False) for name in ("charges", "truth")
    )
    labelled = charges.join(truth, "id", maintain_order="left").with_columns(label=pl.col("pattern") != "good")
    labelled.rename({"pattern": "fraud_pattern"}).write_parquet(out / "psp.parquet")
    # It has no cards, and each user buys once.
    pl.read_parquet(data / "ecommerce_fraud_part.parquet").rename({"user_id": "card_id"}).write_parquet(
        out / "ecommerce.parquet"
    )
    # The starter is measured on the first months of these two.
    sparkov, handbook = (pl.read_parquet(data / f"{name}_transactions.parquet") for name in ("sparkov", "handbook"))
    sparkov.filter(pl.col("trans_date_trans_time").cast(str) < "2019-04-01").write_parquet(
        out / "sparkov-start.parquet"
    )
    handbook.head(300_000).drop("TX_FRAUD_SCENARIO").write_parquet(out / "handbook-start.parquet")


if __name__ == "__main__":
    typer.run(main)
