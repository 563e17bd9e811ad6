"""Names the features of stored decisions, links refunds to cards, and removes stored secrets."""

import sqlalchemy as sa
from alembic import op

from fourtell.card.v1.card_pb2 import ScoreRequest, ScoreResponse
from fourtell.db.migrations.columns import key, required
from fourtell_card.redaction import REMOVED, without_secret

revision = "0007"
down_revision = "0006"

_BACK = range(1, 9)
# What release 0.1.0 stored with a decision, in its order.
_FIRST_SCHEMA = [
    *("amount", "hour"),
    *(
        f"card_{total}_{window}"
        for window in ("10m", "1h", "6h", "24h", "3d", "7d", "30d")
        for total in ("count", "sum", "mean")
    ),
    *(f"{fact}_{back}" for back in _BACK for fact in ("seconds_since", "amount_before")),
    *("amount_to_habit", "amount_to_recent_median", "mean_24h_to_habit", "recent_max_to_habit"),
    *("new_merchant", "new_category", "travel_km", "travel_kmh", "card_frauds", "card_frauds_14d"),
    *("merchant_fraud_rate_3d", "merchant_fraud_rate_7d", "merchant_fraud_rate_30d", "merchant_frauds"),
    *("merchant_fraud_run", "merchant_fraud_run_days", "merchant_days_since_fraud", "merchant_days_since_good"),
    *(f"_{fact}_before_{back}" for back in _BACK for fact in ("category", "hour")),
]

_payments = sa.table(
    "card_payments",
    *map(sa.column, ("payment", "namespace", "fingerprint", "decision_id")),
    sa.column("attributes", sa.JSON),
)
_decisions = sa.table(
    "decisions", *map(sa.column, ("namespace", "decision_id", "request", "response")), sa.column("details", sa.JSON)
)


def _secrets_in(attributes: dict) -> list[str]:
    return [name for name, value in attributes.items() if without_secret(name, value) != value]


def _remove_from_decision(connection: sa.Connection, payment: sa.Row, secrets: list[str]) -> None:
    ids = {"namespace": payment.namespace, "decision_id": payment.decision_id}
    if not (decision := connection.execute(_decisions.select().filter_by(**ids)).first()):
        return
    request, response = ScoreRequest.FromString(decision.request), ScoreResponse.FromString(decision.response)
    request.attributes.update(dict.fromkeys(secrets, REMOVED))
    # A model may have read one, and given it as a reason.
    inputs = {f"attributes.{name}" for name in secrets}
    for name in inputs & decision.details.get("inputs", {}).keys():
        decision.details["inputs"][name] = None
    for reason in (reason for reason in response.reasons if reason.feature in inputs):
        reason.message = REMOVED
        reason.ClearField("value")
    cleaned = {"request": request.SerializeToString(), "response": response.SerializeToString()}
    connection.execute(_decisions.update().filter_by(**ids).values(**cleaned, details=decision.details))


def _remove_secrets(connection: sa.Connection) -> None:
    after = ""
    query = _payments.select().where(sa.cast(_payments.c.attributes, sa.Text) != "{}").order_by(_payments.c.payment)
    while payments := connection.execute(query.where(_payments.c.payment > after).limit(5000)).all():
        after = payments[-1].payment
        for payment in payments:
            if secrets := _secrets_in(payment.attributes):
                # The fingerprint is a hash of the secret too.
                cleaned = {"attributes": payment.attributes | dict.fromkeys(secrets, REMOVED), "fingerprint": ""}
                connection.execute(_payments.update().filter_by(payment=payment.payment).values(**cleaned))
                _remove_from_decision(connection, payment, secrets)


def upgrade() -> None:
    schemas = op.create_table("card_feature_schemas", *key(sa.Text, "schema_id"), *required(sa.JSON, "names"))
    op.bulk_insert(schemas, [{"schema_id": "1", "names": _FIRST_SCHEMA}])
    op.add_column("card_payments", sa.Column("refunded_card", sa.Text))
    _remove_secrets(op.get_bind())
