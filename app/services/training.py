"""From a submitted table to a model in the registry."""

from dataclasses import dataclass

import engine
from app.api.schemas import CompareFields, TrainFields
from app.errors import RequestError
from app.http.body import Submission
from app.services.service import Service
from app.store.catalogue import OnAdd
from app.store.registry import Stored
from engine import Dataset, Encoder, Table, prepare
from engine.errors import WealdError
from engine.limits import Limits
from engine.options import TrainOptions


@dataclass(frozen=True)
class Training:
    """All that a queued job keeps: the request's bytes and cells are let go."""

    name: str | None
    options: TrainOptions
    data: Dataset
    validation: Dataset | None

    @classmethod
    def of(cls, submission: Submission[TrainFields], limits: Limits) -> "Training":
        fields = submission.fields
        data = labelled_data(submission, limits)
        options = TrainOptions(
            **fields.model_dump(include=set(TrainOptions.model_fields), exclude_unset=True)
        )
        return cls(fields.name, options, data, _pruning_set(submission, data))

    def run(self, service: Service, on_add: OnAdd | None, run: engine.Run) -> Stored:
        model = engine.fit(self.data, self.options, self.validation, run)
        run.cancel.check()
        stored = service.registry.add(self.name, model, on_add)
        service.metrics.trained_rows.inc(model.summary.n_rows)
        return stored


def labelled_data(submission: Submission[TrainFields] | Submission[CompareFields], limits: Limits) -> Dataset:
    fields = submission.fields
    table = submission.upload.table(fields, _header_names(fields))
    return prepare(table, fields, target=fields.target, labels=fields.labels, limits=limits)


def _header_names(fields: TrainFields | CompareFields) -> list[str]:
    return [] if fields.target is None else [fields.target]


def _pruning_set(submission: Submission[TrainFields], data: Dataset) -> Dataset | None:
    fields = submission.fields
    if submission.validation and fields.validation_rows is not None:
        raise RequestError("Send the pruning set once: as 'validation_rows', or as the part 'validation'.")
    try:
        table = _pruning_table(submission)
        return (
            None if table is None else Encoder(data.schema).encode_labelled(table, fields.validation_labels)
        )
    except WealdError as error:
        raise type(error)(f"In the pruning set: {error}", error.places) from None


def _pruning_table(submission: Submission[TrainFields]) -> Table | None:
    fields = submission.fields
    if submission.validation:
        return submission.validation.table(fields, _header_names(fields))
    if fields.validation_rows is not None:
        are_objects = any(isinstance(row, dict) for row in fields.validation_rows[:1])
        return Table.from_rows(
            fields.validation_rows, None if are_objects else submission.upload.columns, fields
        )
    if fields.validation_labels is not None:
        raise RequestError("'validation_labels' needs 'validation_rows'.")
    return None
