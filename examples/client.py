"""The Python client. It reads FOURTELL_URL and FOURTELL_API_KEY."""

from fourtell.card.v1.policy_pb2 import Action
from fourtell.client import Client, card, sentiment

with Client(timeout=5) as client:
    reply = client.card.score(card.ScoreRequest(card_id="card-42", amount=42.5, merchant="Corner Shop"))
    print(Action.Name(reply.action), reply.fraud_probability)

    headlines = ["Acme beats earnings estimates", "Globex cuts its outlook"]
    for mood in client.sentiment.stream(sentiment.ScoreRequest(text=text) for text in headlines):
        print(mood.score)
