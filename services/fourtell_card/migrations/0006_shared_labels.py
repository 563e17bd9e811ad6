"""Moves card's labels to the shared table."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    # A label takes the highest precedence so far, so that whichever stood at any past time still does.
    op.execute("""
        INSERT INTO labels
            (namespace, signal, subject, revision, label, source, author, note, precedence, known_time, decision_id)
        SELECT namespace, 'card', payment, revision, CASE WHEN fraud THEN 'fraud' ELSE 'good' END, source, author, '',
            max(CASE WHEN lower(source) LIKE '%charge%back%' OR lower(source) LIKE '%dispute%' THEN 1 ELSE 0 END)
                OVER (PARTITION BY payment ORDER BY card_labels.known_time, revision),
            card_labels.known_time, decision_id
        FROM card_labels JOIN card_payments USING (payment)
    """)
    op.drop_table("card_labels")
