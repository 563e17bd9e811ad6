"""The inputs of a model that must rank sensibly on traffic unlike its own, and the direction of each.

It reads no category, attribute or BIN, since those mean something else at every business. An input that common
sense gives a direction is constrained to it, so that the model cannot learn one data set's narrow bands.
"""

_RISING = [
    *("amount", "amount_to_habit", "amount_to_recent_median", "mean_24h_to_habit"),
    *("card_count_10m", "card_count_1h", "card_sum_1h", "card_sum_24h", "card_mean_24h", "card_declines_1h"),
    *("new_merchant", "new_category", "new_device", "new_ip", "travel_km", "travel_kmh", "card_frauds_14d"),
    *("merchant_fraud_rate_3d", "merchant_fraud_rate_7d", "merchant_fraud_run"),
    *(
        f"{kind}_{feature}"
        for kind in ("customer", "device", "ip", "email")
        for feature in ("cards_1h", "cards_24h", "cards_30d", "count_1h", "sum_24h", "declines_1h", "frauds")
    ),
]
# These tell a new or quiet entity from a busy one, which may make the same payment safer or riskier.
_FREE = [
    *("hour", "card_count_24h", "card_count_7d", "card_count_30d", "card_mean_30d", "seconds_since_1"),
    *("recent_max_to_habit", "merchant_days_since_fraud", "merchant_fraud_run_days"),
    *("seconds_since_3", "customer_count_30d", "device_count_30d", "ip_count_30d", "email_count_30d"),
]
DIRECTIONS = dict.fromkeys(_RISING, 1) | dict.fromkeys(_FREE, 0)
