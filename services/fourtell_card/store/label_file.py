"""Labels from a file into the store."""

from fourtell.card_numbers import mask
from fourtell.core import now_micros
from fourtell.errors import FourtellError
from fourtell.offline.tables.table import Table
from fourtell_card.files.columns import ALIASES, LABEL_WORDS
from fourtell_card.records import CardRecords
from fourtell_card.store.labels import NewLabel, attach, payment_key

LABEL_ALIASES = {
    "transaction_id": ALIASES["transaction_id"],
    "decision_id": (),
    "fraud": ("label", *ALIASES["label"]),
    "source": (),
    "known_time": ("label_known_time", "label_time"),
}


def import_labels(records: CardRecords, table: Table, namespace: str) -> dict[str, int]:
    """All or none, in one transaction."""
    table.require("fraud", "decision_id" if "decision_id" in table else "transaction_id")
    verdicts, known_times = table.choices("fraud", LABEL_WORDS), table.times("known_time")
    ids, decision_ids, sources = table.identifiers("transaction_id"), table.text("decision_id"), table.text("source")
    table.flag(verdicts.is_null(), "fraud", "is empty")
    table.flag(known_times > now_micros(), "known_time", "must not be in the future")
    table.require_clean()
    hasher, labels = records.hasher_for(namespace), []
    with records.database.writing() as connection:
        records.database.take_time(connection)
        for given, decision_id, fraud, source, known_time in zip(
            ids, decision_ids, verdicts, sources, known_times, strict=True
        ):
            key = payment_key(connection, hasher, given or "", (decision_id or "").lower())
            labels.append(
                NewLabel(key, bool(fraud), " ".join(mask(source or "file").replace("\0", " ").split())[:64], known_time)
            )
        results = attach(connection, hasher, "command line", labels)
        table.problems |= {row: result for row, result in enumerate(results) if isinstance(result, FourtellError)}
        table.require_clean()
    return {"rows": len(table), "labels_added": results.count(True)}
