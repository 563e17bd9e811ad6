#!/usr/bin/env sh
curl --silent --fail-with-body "${FOURTELL_URL:-http://127.0.0.1:8080}/v1/card/score" \
  -H "Authorization: Bearer $FOURTELL_API_KEY" \
  -d '{"card_id": "card-42", "amount": 42.5, "merchant": "Corner Shop"}'
