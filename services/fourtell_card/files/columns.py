"""The column names that are understood."""

from fourtell.card.v1.card_pb2 import OUTCOME_AUTHORISED, OUTCOME_CANCELLED, Outcome
from fourtell.offline.tables import cells

ALIASES = {
    "transaction_id": ("trans_num", "txn_id", "tx_id", "payment_id", "charge_id"),
    "card_id": (
        # A fingerprint stays with its card, while a processor may give a card a new id for each payment.
        *("card_fingerprint", "card_id", "cc_num", "card_number", "card", "card_token", "card_hash", "pan"),
        # In a file that has no card, the customer stands in for one.
        *("customer_id", "account_id"),
    ),
    "customer_id": ("user_id", "buyer_id", "shopper_id", "account_id"),
    "device_id": ("device_fingerprint",),
    "ip": ("ip_address", "customer_ip", "client_ip"),
    "email": ("email_address", "customer_email"),
    "bin": ("card_bin", "iin"),
    "entities": (),
    "amount": ("amt", "tx_amount", "transaction_amount", "transaction_amt", "txn_amount"),
    # For a statement that has its credits in a column of their own.
    "credit_amount": (),
    "currency": ("currency_code", "ccy"),
    "time": (
        "trans_date_trans_time",
        "tx_datetime",
        "timestamp",
        "datetime",
        "transaction_time",
        "created_at",
        "created",
        "unix_time",
    ),
    "date": ("transaction_date", "txn_date", "trans_date", "payment_date"),
    "merchant": ("merchant_id", "terminal_id", "merchant_name"),
    "category": ("merchant_category", "mcc"),
    "latitude": ("merch_lat", "merchant_latitude", "lat"),
    "longitude": ("merch_long", "merchant_longitude", "lon", "lng", "long"),
    "time_zone": ("tz",),
    "attributes": (),
    "explain": (),
    "known_time": (),
    "label": ("is_fraud", "tx_fraud", "fraud", "class", "fraud_label"),
    "label_known_time": ("label_time",),
    "payment_outcome": ("authorization_outcome", "authorisation_outcome"),
    # Part of the label: what kind of fraud it was.
    "fraud_pattern": ("fraud_type",),
    "dispute_reason": (),
    "dispute_status": (),
    "split": (),
}
LABEL_WORDS = cells.YES_OR_NO | {"fraud": 1, "fraudulent": 1, "good": 0, "legit": 0, "legitimate": 0, "genuine": 0}
OUTCOME_WORDS = {
    prefix + name.removeprefix("OUTCOME_").lower(): number
    for prefix in ("", "outcome_")
    for name, number in Outcome.items()
    if number
} | {"authorized": OUTCOME_AUTHORISED, "canceled": OUTCOME_CANCELLED}

# Columns that only the store's own export has.
MERCHANT_NAME, RATES, FLAG_CHANGES = " merchant_name", " rates", " changes of "

# A column that a table has if its labels come from disputes: the time after which none could be in them.
LABELS_AS_OF = " labels_as_of"
