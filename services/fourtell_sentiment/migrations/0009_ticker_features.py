"""Adds the stored stories to the feature store."""

import sqlalchemy as sa
from alembic import op

from fourtell.feature_store.store import FeatureStore
from fourtell_sentiment.index.ticker_features import TICKERS, ticker_events

revision = "0009"
down_revision = "0006"


def upgrade() -> None:
    connection, store = op.get_bind(), FeatureStore(TICKERS)
    scores = sa.text("SELECT * FROM story_scores ORDER BY time").execution_options(yield_per=5000)
    for rows in connection.execute(scores).mappings().partitions():
        store.add(connection, ticker_events(rows))
