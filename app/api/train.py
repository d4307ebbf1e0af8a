"""POST /train and POST /compare: the routes whose work goes through the job queue."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Response

import engine
from app.api import examples
from app.api.dependencies import CurrentRequest
from app.api.openapi import table_body
from app.api.replies import created, pointing_at
from app.api.schemas import Card, CompareFields, TrainFields
from app.errors import RequestError
from app.http.body import Submission, read_submission
from app.http.request import RawRequest
from app.store.job_records import Job
from app.store.registry import Stored
from engine import Dataset, Encoder, Run, Table, prepare
from engine.errors import WealdError
from engine.options import TrainOptions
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
async def train(raw: CurrentRequest, prefer: Prefer = None) -> Response:
    """Learn from a table, and add the model to the registry."""
    with raw.service.jobs.place_in_queue():
        training = await raw.service.compute(_read_training, raw, await raw.body())
        if "respond-async" in (prefer or "").lower():
            job = await raw.service.jobs.start(training)
            return pointing_at(raw, f"/jobs/{job.id}", job, 202, {"Preference-Applied": "respond-async"})
        stored = await raw.while_connected(raw.service.jobs.run(partial(training, None)))
        return created(raw, stored)


@router.post("/compare", openapi_extra=table_body(CompareFields, examples.COMPARE, {"target": "species"}))
async def compare(raw: CurrentRequest) -> Comparison:
    """Cross-validate the forest and the pruned tree beside a perceptron, KNN and naive Bayes."""
    with raw.service.jobs.place_in_queue():
        comparison = await raw.service.compute(_read_comparison, raw, await raw.body())
        return await raw.while_connected(raw.service.jobs.run(comparison))


def _read_training(raw: RawRequest, body: bytes) -> Callable[[str | None, Run], Stored]:
    """All that a queued job keeps: the request's bytes and cells are let go."""
    submission = read_submission(raw, body, TrainFields)
    fields, data = submission.fields, _labelled_data(raw, submission)
    options = TrainOptions(**fields.model_dump(include=set(TrainOptions.model_fields), exclude_unset=True))
    return partial(raw.service.train, fields.name, data, options, _pruning_set(submission, data))


def _read_comparison(raw: RawRequest, body: bytes) -> Callable[[Run], Comparison]:
    submission = read_submission(raw, body, CompareFields)
    return partial(engine.compare, _labelled_data(raw, submission), submission.fields)


def _labelled_data(
    raw: RawRequest, submission: Submission[TrainFields] | Submission[CompareFields]
) -> Dataset:
    fields = submission.fields
    table = submission.upload.table(fields, [fields.target] if fields.target else [])
    return prepare(table, fields, target=fields.target, labels=fields.labels, limits=raw.service.settings)


def _pruning_set(submission: Submission[TrainFields], data: Dataset) -> Dataset | None:
    fields, rows = submission.fields, submission.fields.validation_rows
    if submission.validation and rows is not None:
        raise RequestError("Send the pruning set once: as 'validation_rows', or as the part 'validation'.")
    try:
        if submission.validation:
            table = submission.validation.table(fields, [fields.target] if fields.target else [])
        elif rows is not None:
            are_objects = rows and isinstance(rows[0], dict)
            table = Table.from_rows(rows, None if are_objects else submission.upload.columns, fields)
        elif fields.validation_labels is not None:
            raise RequestError("'validation_labels' needs 'validation_rows'.")
        else:
            return None
        return Encoder(data.schema).encode_labelled(table, fields.validation_labels)
    except WealdError as error:
        raise type(error)(f"In the pruning set: {error}", error.places) from None
