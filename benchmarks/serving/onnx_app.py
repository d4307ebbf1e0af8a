"""The peer that people write for themselves: an async pydantic route on ONNX Runtime."""

import os

import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(os.environ["ONNX_MODEL"], options)
app = FastAPI()


class PredictionRequest(BaseModel):
    rows: list[list[float | None]]


class Answer(BaseModel):
    predictions: list[int] | list[float]
    probabilities: list[list[float]] | None


@app.post("/predict")
async def predict(question: PredictionRequest) -> Answer:
    predictions, *shares = session.run(None, {"X": np.array(question.rows, np.float32)})
    return Answer(
        predictions=predictions.ravel().tolist(), probabilities=shares[0].tolist() if shares else None
    )
