"""The schemas that name the features stored with decisions."""

from collections.abc import Iterable

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell_card.features.batch import FeatureSchema
from fourtell_card.store.tables import feature_schemas


class Schemas:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored: dict[str, FeatureSchema] = {}

    def with_id(self, schema_id: str) -> FeatureSchema:
        if schema_id not in self._stored:
            with self._database.reading() as connection:
                names = connection.scalars(sa.select(feature_schemas.c.names).filter_by(schema_id=schema_id)).one()
            self._stored[schema_id] = FeatureSchema(names)
        return self._stored[schema_id]

    def store(self, connection: sa.Connection, schemas: Iterable[FeatureSchema]) -> None:
        """In the transaction of the decisions that use them. One counts as stored once a later one finds it there."""
        for schema in sorted(schemas, key=lambda schema: schema.id):
            if schema.id in self._stored:
                continue
            if connection.scalar(sa.select(feature_schemas.c.schema_id).filter_by(schema_id=schema.id)):
                self._stored[schema.id] = schema
            else:
                insert = self._database.upsert(feature_schemas).on_conflict_do_nothing()
                connection.execute(insert, {"schema_id": schema.id, "names": schema.names})
