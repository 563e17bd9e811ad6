"""A raw gRPC stub."""

import os

import grpc

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.card.v1.card_pb2_grpc import CardServiceStub

with grpc.insecure_channel(os.environ.get("FOURTELL_CARD_ADDRESS", "127.0.0.1:50051")) as channel:
    reply = CardServiceStub(channel).Score(
        ScoreRequest(card_id="card-42", amount=42.5, merchant="Corner Shop"),
        metadata=(("authorization", f"Bearer {os.environ['FOURTELL_API_KEY']}"),),
        timeout=5,
    )
    print(reply)
