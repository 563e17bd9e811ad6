"""The stack that a team would assemble for the same job: FastAPI, Feast's online store, XGBoost and a decision log.

Each payment reads its card's features, is scored, updates those features, and commits a row.
"""

import os
import sqlite3
import uuid
from datetime import UTC, datetime

import numpy as np
import xgboost
from fastapi import FastAPI
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, RepoConfig, ValueType
from feast.types import Float64
from pydantic import BaseModel

app = FastAPI()
booster = xgboost.Booster({"nthread": 1}, model_file=os.environ["BOOSTER"])
card = Entity(name="card", join_keys=["card_id"], value_type=ValueType.STRING)
history = FeatureView(
    name="history",
    entities=[card],
    schema=[Field(name="payments", dtype=Float64), Field(name="spent", dtype=Float64)],
    source=FileSource(path="history.parquet", timestamp_field="time"),
)
online = {"type": "sqlite", "path": "online.db"}
store = FeatureStore(
    config=RepoConfig(
        project="card",
        provider="local",
        registry="registry.db",
        online_store=online,
        entity_key_serialization_version=3,
    )
)
store.apply([card, history])
log = sqlite3.connect("decisions.db", check_same_thread=False)
log.executescript("PRAGMA journal_mode = WAL; CREATE TABLE decisions (id TEXT PRIMARY KEY, payment TEXT, score REAL)")


class Payment(BaseModel):
    card_id: str
    amount: float


@app.post("/score")
async def score(payment: Payment) -> dict[str, float]:
    key = {"card_id": payment.card_id}
    found = store.get_online_features(["history:payments", "history:spent"], [key]).to_dict()
    payments, spent = found["payments"][0] or 0.0, found["spent"][0] or 0.0
    row = np.full((1, booster.num_features()), np.nan, np.float32)
    row[0, :3] = payment.amount, payments, spent
    probability = float(booster.inplace_predict(row)[0])
    updated = key | {"payments": payments + 1, "spent": spent + payment.amount, "time": datetime.now(UTC)}
    store.write_to_online_store("history", inputs={name: [value] for name, value in updated.items()})
    with log:
        log.execute(
            "INSERT INTO decisions VALUES (?, ?, ?)", (uuid.uuid4().hex, payment.model_dump_json(), probability)
        )
    return {"fraud_probability": probability}
