"""What the routes take and give, where the engine's own options and results need adding to."""

from typing import Any, Self

from pydantic import BaseModel, Field, SkipValidation, model_validator

from app.store.catalogue import AliasMove
from app.store.job_records import Job
from app.store.registry import Stored
from app.store.versions import NAME, Version
from engine import KeepOptions, ReadOptions
from engine.options import Algorithm, CompareOptions, Label, Options, PredictOptions, Task, TrainOptions
from engine.results import (
    Drift,
    Evaluation,
    Explanation,
    Forward,
    Lineage,
    OutOfBag,
    PairedComparison,
    PruningReport,
    Summary,
    optional,
)

NAME_PATTERN = f"^{NAME}$"
NAME_HELP = "Up to 64 letters, digits, `_` and `-`. A name in use gets a new version. By default one is made."
REFERENCE_HELP = "`name` (the newest version), `name@3` or `name@alias`."

Cell = Label | None
Rows = list[dict[str, Cell] | list[Cell]]  # not a union of lists, which generated clients cannot tell apart
# The engine checks cells and labels, much faster and naming the row.
Labels = list[SkipValidation[Cell]]


class JsonTable(BaseModel):
    rows: Rows = Field(description="A list of objects, or a list of arrays.")
    columns: list[str] | None = Field(default=None, description="The names of the arrays' entries.")


class Labelled(Options):
    target: str | None = Field(default=None, description="The column to predict.")
    labels: Labels | None = Field(
        default=None, description="In place of `target`: its values, one for each row."
    )

    @model_validator(mode="after")
    def _require_target_or_labels(self) -> Self:
        if (self.target is None) == (self.labels is None):
            raise ValueError(
                "Send either 'target', the column to predict, or 'labels', its values as a list."
            )
        return self


class TrainFields(ReadOptions, TrainOptions, Labelled):
    name: str | None = Field(default=None, pattern=NAME_PATTERN, description=NAME_HELP)
    validation_rows: list[SkipValidation[dict[str, Cell] | list[Cell]]] | None = Field(
        default=None, description="The pruning set, shaped like `rows`."
    )
    validation_labels: Labels | None = Field(
        default=None, description="With `labels`: those of the pruning set."
    )


class CompareFields(ReadOptions, CompareOptions, Labelled):
    pass


class ModelField(Options):
    model: str = Field(description=REFERENCE_HELP)


class PredictFields(ReadOptions, KeepOptions, PredictOptions, ModelField):
    pass


class EvaluateFields(ReadOptions):
    labels: Labels | None = Field(
        default=None, description="The true values, one for each row, if the table lacks the target column."
    )
    against: str | None = Field(default=None, description=f"A model to compare it with: {REFERENCE_HELP}")


class ComparedEvaluation(Evaluation):
    comparison: PairedComparison | None = optional("With `against`.")
    against: str | None = optional("The id of the version that it was compared with.")


class TableDrift(Drift):
    model: str = Field(description="The id of the version.")


class TrafficDrift(TableDrift):
    since: str | None = Field(description="Where the counts start: `since`, taken back to a whole period.")


class Promotion(Options):
    version: int = Field(ge=1, lt=10**18, strict=True, description="The version that the alias is to mean.")
    force: bool = Field(default=False, description="Even if it predicts another target, or has another task.")


class Alias(BaseModel):
    name: str
    alias: str
    version: int
    model: str = Field(description="The id of that version.")


class Promoted(Alias):
    new_columns: list[str] = Field(description="Those that it needs, and the alias's last version did not.")
    warnings: list[str]


class AliasHistory(Alias):
    history: list[AliasMove] = Field(description="Newest first, up to the last 1,000.")


class Identity(BaseModel):
    id: str
    name: str
    version: int
    aliases: list[str]
    created: str = Field(description="In ISO 8601.")
    file_bytes: int


class Card(Summary, Identity):
    @classmethod
    def of(cls, stored: Stored) -> Self:
        return cls(**_identity(stored.version), **dict(stored.model.summary))


class Outline(Lineage):
    algorithm: Algorithm
    task: Task
    target: str | None
    n_rows: int
    oob: OutOfBag | None = Field(description="The main scores only.")
    forward: Forward | None = optional("The main scores only.")
    pruning: PruningReport | None = optional("The main scores only: those of a tree without out-of-bag rows.")


class ListedModel(Outline, Identity):
    @classmethod
    def of(cls, version: Version) -> Self:
        return cls(**_identity(version), **dict(Outline.model_validate_json(version.outline)))


class ModelList(BaseModel):
    models: list[ListedModel]
    total: int = Field(description="Before `limit` and `offset`.")


class JobList(BaseModel):
    jobs: list[Job] = Field(description="Newest first.")


class Prediction(BaseModel):
    model: str | None = Field(description="The version that answered. Null for a vote.")
    predictions: list[Cell] = Field(description="One for each row. An abstention is null.")
    classes: list[Label] | None = optional("Sorted. Only for classes.")
    probabilities: list[list[float]] | None = optional("For each row, in the order of `classes`.")
    quantiles: list[list[float]] | None = optional("For each row, at the levels asked for.")
    explanations: list[Explanation] | None = optional("With `explain`.")
    kept: list[dict[str, Cell]] | None = optional("With `keep`: those columns of each row, as they came.")
    ranking: list[int] | None = optional("For a vote by `rating`: item indexes, best first.")
    warnings: list[str]


def _identity(version: Version) -> dict[str, Any]:
    return {
        "id": version.id,
        "name": version.name,
        "version": version.number,
        "aliases": version.aliases,
        "created": version.created,
        "file_bytes": version.saved.file_bytes,
    }
