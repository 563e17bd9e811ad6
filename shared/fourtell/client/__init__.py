"""A typed client for the gateway, blocking and asynchronous, with deadlines and safe retries."""

from fourtell import errors
from fourtell.card.v1 import card_pb2 as card
from fourtell.client.asynchronous import AsyncClient
from fourtell.client.blocking import Client
from fourtell.ponzi.v1 import ponzi_pb2 as ponzi
from fourtell.sarcasm.v1 import sarcasm_pb2 as sarcasm
from fourtell.sentiment.v1 import sentiment_pb2 as sentiment

__all__ = ["AsyncClient", "Client", "card", "errors", "ponzi", "sarcasm", "sentiment"]
