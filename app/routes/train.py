"""POST /train and POST /compare: the routes whose work goes through the job queue."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Response

import engine
from app import examples
from app.dependencies import CurrentRequest, CurrentService
from app.incoming import Incoming
from app.openapi import table_body
from app.routes.replies import created, pointing_at
from app.schemas import Card, CompareFields, TrainFields
from app.store.jobs import Job
from app.submissions import read_submission
from app.training import Training, labelled_data
from engine.data import Dataset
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
async def train(incoming: CurrentRequest, service: CurrentService, prefer: Prefer = None) -> Response:
    """Learn from a table, and add the model to the registry."""
    with service.jobs.place_in_queue():
        training = await service.compute(_read_training, incoming, await incoming.body())
        if "respond-async" in (prefer or "").lower():
            job = await service.jobs.start(partial(training.run, service))
            return pointing_at(incoming, f"/jobs/{job.id}", job, 202, {"Preference-Applied": "respond-async"})
        stored = await incoming.while_connected(service.jobs.run(partial(training.run, service, None)))
        return created(incoming, stored)


@router.post("/compare", openapi_extra=table_body(CompareFields, examples.COMPARE, {"target": "species"}))
async def compare(incoming: CurrentRequest, service: CurrentService) -> Comparison:
    """Cross-validate the forest and the pruned tree beside a perceptron, KNN and naive Bayes."""
    with service.jobs.place_in_queue():
        data, options = await service.compute(_read_comparison, incoming, await incoming.body())
        return await incoming.while_connected(service.jobs.run(partial(engine.compare, data, options)))


def _read_training(incoming: Incoming, body: bytes) -> Training:
    return Training.of(read_submission(incoming, body, TrainFields), incoming.service.settings)


def _read_comparison(incoming: Incoming, body: bytes) -> tuple[Dataset, CompareFields]:
    submission = read_submission(incoming, body, CompareFields)
    return labelled_data(submission, incoming.service.settings), submission.fields
