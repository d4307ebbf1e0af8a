"""POST /train and POST /compare: the routes whose work goes through the job queue."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Response

import engine
from app.api import examples
from app.api.dependencies import CurrentRequest, CurrentService
from app.api.replies import created, pointing_at
from app.api.schemas import Card, CompareFields, TrainFields
from app.http.body import read_submission
from app.http.openapi import table_body
from app.http.request import RawRequest
from app.services.training import Training, labelled_data
from app.store.job_records import Job
from engine import Dataset
from engine.results import Comparison

router = APIRouter(tags=["Train"])
Prefer = Annotated[str | None, Header(description="`respond-async` answers at once, with a job to follow.")]


@router.post(
    "/train",
    status_code=201,
    response_model=Card,
    responses={202: {"model": Job, "description": "With `Prefer: respond-async`."}},
    openapi_extra=table_body(TrainFields, examples.TRAIN, {"target": "species", "name": "penguins"}),
)
async def train(raw: CurrentRequest, service: CurrentService, prefer: Prefer = None) -> Response:
    """Learn from a table, and add the model to the registry."""
    with service.jobs.place_in_queue():
        training = await service.compute(_read_training, raw, await raw.body())
        if "respond-async" in (prefer or "").lower():
            job = await service.jobs.start(partial(training.run, service))
            return pointing_at(raw, f"/jobs/{job.id}", job, 202, {"Preference-Applied": "respond-async"})
        stored = await raw.while_connected(service.jobs.run(partial(training.run, service, None)))
        return created(raw, stored)


@router.post("/compare", openapi_extra=table_body(CompareFields, examples.COMPARE, {"target": "species"}))
async def compare(raw: CurrentRequest, service: CurrentService) -> Comparison:
    """Cross-validate the forest and the pruned tree beside a perceptron, KNN and naive Bayes."""
    with service.jobs.place_in_queue():
        data, options = await service.compute(_read_comparison, raw, await raw.body())
        return await raw.while_connected(service.jobs.run(partial(engine.compare, data, options)))


def _read_training(raw: RawRequest, body: bytes) -> Training:
    return Training.of(read_submission(raw, body, TrainFields), raw.service.settings)


def _read_comparison(raw: RawRequest, body: bytes) -> tuple[Dataset, CompareFields]:
    submission = read_submission(raw, body, CompareFields)
    return labelled_data(submission, raw.service.settings), submission.fields
