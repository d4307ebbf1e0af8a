"""POST /predict, where a model's trees vote, and POST /vote, where the caller brings the ballots."""

from functools import lru_cache, partial

from fastapi import APIRouter, Response

import engine
from app import examples, prediction
from app.answers import csv_answer, json_answer
from app.dependencies import CurrentRequest
from app.incoming import Incoming
from app.openapi import json_body, table_body
from app.prediction import Question
from app.routes.replies import preferred
from app.schemas import PredictFields, Prediction
from app.submissions import decompressed, is_small_json, open_body, read_document, read_submission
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
async def predict(incoming: CurrentRequest) -> Response:
    """Answer for each row. Columns match by name, and null means unknown. `Accept: text/csv` gives CSV."""
    service, body = incoming.service, await incoming.body()
    submission = await open_body(read_submission, incoming, body, PredictFields)
    fields = submission.fields
    version, model = await service.model(fields.model)
    if _wants_csv(incoming.headers.get(b"accept", b"")):
        write = partial(csv_answer, version.id, fields.quantiles)
    else:
        write = partial(json_answer, version.id)
    question = Question(model, fields, partial(submission.upload.encode, model.encoder, fields), write)
    return await prediction.predict(service, question, is_small_json(incoming, body))


@router.post("/vote", response_model=Prediction, openapi_extra=json_body(Ballots, examples.VOTE))
async def vote(incoming: CurrentRequest) -> Response:
    """Apply a voting rule to your own ballots."""
    return await incoming.service.compute(_count_votes, incoming, await incoming.body())


@lru_cache(maxsize=64)
def _wants_csv(accept: bytes) -> bool:
    return preferred(accept.decode("latin-1"), ("application/json", "text/csv")) == "text/csv"


def _count_votes(incoming: Incoming, body: bytes) -> Response:
    settings, body = incoming.service.settings, decompressed(incoming, body)
    check_limit(settings, "max_votes", body.count(b","), "votes")
    return json_answer(None, engine.vote(read_document(Ballots, body, settings), settings))
