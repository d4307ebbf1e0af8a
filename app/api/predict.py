"""POST /predict, where a model's trees vote, and POST /vote, where the caller brings the ballots."""

from functools import partial

from fastapi import APIRouter, Response

import engine
from app.api import examples
from app.api.dependencies import CurrentRequest
from app.api.openapi import json_body, table_body
from app.api.replies import answered, encoded, preferred
from app.api.schemas import PredictFields, Prediction
from app.http.body import decompressed, open_body, read_document, read_in_turn, read_submission
from app.http.request import RawRequest
from app.http.responses import csv_answer, json_answer
from app.services.prediction import PredictionRequest
from engine.limits import check_limit
from engine.options import Ballots

router = APIRouter(tags=["Predict"])
PATH = "/predict"


@router.post(
    PATH,
    response_model=Prediction,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    openapi_extra=table_body(PredictFields, examples.PREDICT, {"model": "penguins"}),
)
async def predict(raw: CurrentRequest) -> Response:
    """Answer for each row. Columns match by name, and null means unknown. `Accept: text/csv` gives CSV."""
    submission = await open_body(read_submission, raw, await raw.body(), PredictFields)
    fields = submission.fields
    version, model = await raw.model(fields.model)
    rows = await encoded(raw, submission.upload.encode, model.encoder, fields)
    if preferred(raw.listed(b"accept"), ("application/json", "text/csv")) == "text/csv":
        write = partial(csv_answer, version.id, fields.quantiles)
    else:
        write = partial(json_answer, version.id)
    return await answered(raw, PredictionRequest(model, fields, rows, write))


@router.post("/vote", response_model=Prediction, openapi_extra=json_body(Ballots, examples.VOTE))
async def vote(raw: CurrentRequest) -> Response:
    """Apply a voting rule to your own ballots."""
    return await read_in_turn(_count_votes, raw, await raw.body())


def _count_votes(raw: RawRequest, body: bytes) -> Response:
    settings, body = raw.service.settings, decompressed(raw, body)
    check_limit(settings, "max_votes", body.count(b","), "votes")
    return json_answer(None, engine.vote(read_document(raw, body, Ballots), settings))
