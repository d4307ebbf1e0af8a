"""POST /predict, where a model's trees vote, and POST /vote, where the caller brings the ballots."""

from collections.abc import Awaitable
from functools import partial

from fastapi import APIRouter, Response

import engine
from app.api import examples
from app.api.dependencies import CurrentRequest
from app.api.openapi import json_body, table_body
from app.api.replies import answered, preferred
from app.api.schemas import PredictFields, Prediction
from app.http.body import (
    Submission,
    decompressed,
    is_small_text,
    open_body,
    read_document,
    read_in_turn,
    read_submission,
)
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
    openapi_extra=table_body(PredictFields, examples.PREDICT, {"model": examples.MODEL}),
)
async def predict(raw: CurrentRequest) -> Response:
    """Answer for each row. Columns match by name, and null means unknown. `Accept: text/csv` gives CSV."""
    body = await raw.body()
    is_text = is_small_text(raw, body)
    submission = read_submission(raw, body, PredictFields) if is_text else await _open(raw, body)
    fields = submission.fields
    version, model = stored = await raw.model(fields.model)
    if preferred(raw.listed(b"accept"), ("application/json", "text/csv")) == "text/csv":
        write = partial(csv_answer, version.id, fields.quantiles)
    else:
        write = partial(json_answer, version.id)
    # A few plain lines are encoded here and now. Any other text needs the general reader, and so a thread.
    is_plain = is_text and not fields.keep
    rows = engine.encode_plain_text(body, model.encoder, fields, raw.service.settings) if is_plain else None
    upload = (await _open(raw, body) if is_text and not rows else submission).upload
    encode = partial(upload.encode, model.encoder, fields, fields.keep)
    return await answered(raw, lambda: PredictionRequest(stored, fields, rows or encode(), write))


@router.post("/vote", response_model=Prediction, openapi_extra=json_body(Ballots, examples.VOTE))
async def vote(raw: CurrentRequest) -> Response:
    """Apply a voting rule to your own ballots."""
    return await read_in_turn(_count_votes, raw, await raw.body())


def _open(raw: RawRequest, body: bytes) -> Awaitable[Submission[PredictFields]]:
    return open_body(read_submission, raw, body, PredictFields)


def _count_votes(raw: RawRequest, body: bytes) -> Response:
    settings, body = raw.service.settings, decompressed(raw, body)
    check_limit(settings, "max_votes", body.count(b","), "votes")
    return json_answer(None, engine.vote(read_document(raw, body, Ballots), settings))
