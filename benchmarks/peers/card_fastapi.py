"""The card model alone, behind FastAPI. It is sent its features."""

import os

import numpy as np
import xgboost
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
booster = xgboost.Booster({"nthread": 1}, model_file=os.environ["BOOSTER"])


class Row(BaseModel):
    features: list[float | None]


@app.post("/score")
async def score(row: Row) -> dict[str, float]:
    return {"fraud_probability": float(booster.inplace_predict(np.array([row.features], np.float32))[0])}
