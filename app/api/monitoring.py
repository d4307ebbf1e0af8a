"""Watching a model: its scores on new rows, whether it beats another, and whether its inputs have drifted."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

import engine
from app.api import examples
from app.api.dependencies import CurrentRequest, StoredModel
from app.api.openapi import table_body
from app.api.schemas import ComparedEvaluation, EvaluateFields, TableDrift, TrafficDrift
from app.http.body import Submission, open_body, read_in_turn, read_submission
from app.http.request import RawRequest
from engine.options import PredictOptions

router = APIRouter(tags=["Monitor"])
_PLAIN = PredictOptions()
_BYTES_PER_SCORED_NUMBER = 120  # the answers, and what sorting and ranking them takes
Since = Annotated[
    datetime | None,
    Query(description="In ISO 8601, and in UTC unless it names a zone. By default all traffic."),
]


@router.post("/models/{model}/evaluate", openapi_extra=table_body(EvaluateFields, examples.EVALUATE, {}))
async def evaluate(stored: StoredModel, raw: CurrentRequest) -> ComparedEvaluation:
    """Score the model on rows whose labels are known, and with `against` compare it with another."""
    submission = await open_body(read_submission, raw, await raw.body(), EvaluateFields)
    against = submission.fields.against
    versions = [stored] if against is None else [stored, await raw.model(against)]
    models = [version.model for version in versions]
    if against is not None:
        engine.require_comparable(*models)
    label = partial(_read_labelled, submission, models)
    datasets = await (raw.reading.run(label) if raw.reading else raw.service.turns.run(raw.claim, label))

    def score() -> ComparedEvaluation:
        scores = ComparedEvaluation(**dict(models[0].evaluate(datasets[0], raw.service.settings)))
        if against is not None:
            scores.comparison = engine.compare_paired(models[0], datasets[0], models[1], datasets[1])
            scores.against = versions[1].version.id
        return scores

    n_rows = len(datasets[0].matrix)
    n_numbers = n_rows * max(1 + len(model.classes or ()) for model in models)
    await raw.claim.hold(
        "answer", n_numbers * _BYTES_PER_SCORED_NUMBER + sum(d.matrix.nbytes for d in datasets[1:])
    )
    return await raw.service.turns.run(
        raw.claim, score, effort=sum(model.effort(n_rows, _PLAIN) for model in models)
    )


@router.get("/models/{model}/drift")
async def get_drift(stored: StoredModel, raw: CurrentRequest, since: Since = None) -> TrafficDrift:
    """The rows that this version has answered, against those that it learnt from."""
    since = since and since.replace(tzinfo=since.tzinfo or UTC)
    report, start = await raw.service.turns.run(raw.claim, raw.service.traffic.report, stored, since)
    return TrafficDrift(**dict(report), model=stored.version.id, since=start and start.isoformat())


@router.post("/models/{model}/drift", openapi_extra=table_body(engine.ReadOptions, examples.EVALUATE, {}))
async def measure_drift(stored: StoredModel, raw: CurrentRequest) -> TableDrift:
    """A table, against the rows that the model learnt from. It does not count as traffic."""
    model = stored.model
    engine.reference_of(model)  # a model without one refuses before the table is sent
    rows = await read_in_turn(_read_rows, raw, await raw.body(), model)
    effort = model.effort(len(rows.matrix), _PLAIN)
    report = await raw.service.turns.run(raw.claim, engine.drift, model, rows, effort=effort)
    return TableDrift(**dict(report), model=stored.version.id)


def _read_labelled(
    submission: Submission[EvaluateFields], models: list[engine.Model]
) -> list[engine.Dataset]:
    """The same table, as each model reads it."""
    fields = submission.fields
    table = submission.upload.table(fields, models[0].schema.names)
    return [model.encoder.encode_labelled(table, fields.labels) for model in models]


def _read_rows(raw: RawRequest, body: bytes, model: engine.Model) -> engine.Encoded:
    submission = read_submission(raw, body, engine.ReadOptions)
    return model.encoder.encode(
        submission.upload.table(submission.fields, model.schema.names), keeps_blank=False
    )
