"""Finds the companies that a text mentions, by ticker and by name."""

from fourtell_sentiment.entities.mentions import Mention
from fourtell_sentiment.entities.tickers import ticker_of
from fourtell_sentiment.entities.watchlist import Watchlist

__all__ = ["Mention", "Watchlist", "ticker_of"]
