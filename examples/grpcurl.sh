#!/usr/bin/env sh
# gRPC by reflection, with no proto files.
grpcurl -plaintext -expand-headers -H 'authorization: Bearer ${FOURTELL_API_KEY}' \
  -d '{"card_id": "card-42", "amount": 42.5, "merchant": "Corner Shop"}' \
  "${FOURTELL_CARD_ADDRESS:-127.0.0.1:50051}" fourtell.card.v1.CardService/Score
