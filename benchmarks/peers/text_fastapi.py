"""A transformers pipeline of FinBERT's size behind FastAPI. Calls that are waiting run as one batch."""

import asyncio

from fastapi import FastAPI
from pydantic import BaseModel
from transformers import pipeline

app = FastAPI()
# Its head is untrained, which costs the same.
classify = pipeline("text-classification", "google-bert/bert-base-uncased", model_kwargs={"num_labels": 3})
waiting: list[tuple[str, asyncio.Future]] = []
turn = asyncio.Lock()


class Text(BaseModel):
    text: str


@app.post("/score/{batch_size}")
async def score(batch_size: int, body: Text) -> dict:
    waiting.append((body.text, answer := asyncio.get_running_loop().create_future()))
    async with turn:
        if not answer.done():
            texts, answers = zip(*waiting[:batch_size], strict=True)
            del waiting[:batch_size]
            for future, result in zip(
                answers, await asyncio.to_thread(classify, list(texts), batch_size=batch_size), strict=True
            ):
                future.set_result(result)
    return answer.result()
