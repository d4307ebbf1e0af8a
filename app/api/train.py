"""POST /train and POST /compare: the routes whose work goes through the job queue."""

import hashlib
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
from app.http.body import Submission, read_in_turn, read_submission
from app.http.request import RawRequest
from app.store.job_records import Job
from app.store.registry import Stored
from engine import Dataset, Encoder, Run, Table, prepare
from engine.errors import WealdError
from engine.options import TrainOptions
from engine.results import Comparison

router = APIRouter(tags=["Train"])
_COPIES_TO_COMPARE = 4  # the table, a fold of it, and scikit-learn's scaled copies
# Only for the document: FastAPI would read the first of several lines alone.
Prefer = Annotated[str | None, Header(description="`respond-async` answers at once, with a job to follow.")]


@router.post(
    "/train",
    status_code=201,
    response_model=Card,
    responses={202: {"model": Job, "description": "With `Prefer: respond-async`."}},
    openapi_extra=table_body(TrainFields, examples.TRAIN, {"target": "species", "name": examples.MODEL}),
)
async def train(raw: CurrentRequest, prefer: Prefer = None) -> Response:
    """Learn from a table, and add the model to the registry."""
    name, training, size = await _read_job(raw, _read_training)
    if _wants_job(raw.listed(b"prefer")):
        job = await raw.service.jobs.start(raw.claim, size, name, training)
        return pointing_at(raw, f"/jobs/{job.id}", job, 202, {"Preference-Applied": "respond-async"})
    return created(raw, await raw.service.jobs.run(raw.claim, size, partial(training, None)))


@router.post("/compare", openapi_extra=table_body(CompareFields, examples.COMPARE, {"target": "species"}))
async def compare(raw: CurrentRequest) -> Comparison:
    """Cross-validate the forest and the pruned tree beside a perceptron, KNN and naive Bayes."""
    comparison, size = await _read_job(raw, _read_comparison)
    return await raw.service.jobs.run(raw.claim, size, comparison)


def _wants_job(prefer: str) -> bool:
    return "respond-async" in (choice.partition(";")[0].strip() for choice in prefer.lower().split(","))


async def _read_job[T](raw: RawRequest, read: Callable[[RawRequest, bytes], T]) -> T:
    raw.service.jobs.require_room()  # a full queue refuses before the table is sent
    return await read_in_turn(read, raw, await raw.body())


def _read_training(
    raw: RawRequest, body: bytes
) -> tuple[str | None, Callable[[str | None, Run], Stored], int]:
    """The model's name, all that a queued job keeps, and its size. The request's cells are let go."""
    submission = read_submission(raw, body, TrainFields)
    fields, data = submission.fields, _labelled_data(raw, submission)
    options = TrainOptions(**fields.model_dump(include=set(TrainOptions.model_fields), exclude_unset=True))
    validation = _pruning_set(submission, data)
    size = _size_of(data) + (_size_of(validation) if validation else 0)
    sha256 = hashlib.sha256(submission.content).hexdigest()
    return fields.name, partial(raw.service.train, fields.name, sha256, data, options, validation), size


def _read_comparison(raw: RawRequest, body: bytes) -> tuple[Callable[[Run], Comparison], int]:
    submission = read_submission(raw, body, CompareFields)
    data = _labelled_data(raw, submission)
    return partial(engine.compare, data, submission.fields), _COPIES_TO_COMPARE * _size_of(data)


def _size_of(data: Dataset) -> int:
    return data.matrix.nbytes + 2 * data.targets.nbytes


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
