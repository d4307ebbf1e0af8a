"""The service's answers. A field that is not listed here, as from a later release, is an attribute too."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Label = bool | int | float | str


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow")


class Scores(Reply):
    """Those that do not apply to the task are None."""

    n_rows: int
    baseline: float | None = None
    accuracy: float | None = None
    log_loss: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    confusion_matrix: list[list[int]] | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None


class Comparison(Reply):
    metric: str
    difference: float
    low: float
    high: float
    verdict: Literal["better", "worse", "unclear"]


class Evaluation(Scores):
    comparison: Comparison | None = None
    warnings: list[str]


class Version(Reply):
    id: str
    name: str
    version: int
    aliases: list[str]
    created: str
    algorithm: str
    task: str
    target: str | None
    n_rows: int
    oob: Scores | None


class Column(Reply):
    name: str
    type: str


class Card(Version):
    classes: list[Label] | None
    columns: list[Column]
    options: dict[str, Any]
    forward: Scores | None = None
    importance: dict[str, float]
    warnings: list[str]


class Explanation(Reply):
    base: float
    contributions: dict[str, float]


class Prediction(Reply):
    model: str
    predictions: list[Any]
    classes: list[Label] | None = None
    probabilities: list[list[float]] | None = None
    quantiles: list[list[float]] | None = None
    explanations: list[Explanation] | None = None
    kept: list[dict[str, Any]] | None = None
    warnings: list[str]


class Rise(Reply):
    mean: float
    standard_error: float


class Importance(Reply):
    impurity: dict[str, float]
    permutation: dict[str, Rise] | None
    warnings: list[str]


class Dependence(Reply):
    column: str
    values: list[Label | None]
    predictions: list[float] | None = None
    probabilities: list[list[float]] | None = None


class ColumnDrift(Reply):
    name: str
    distance: float | None = None
    missing: float | None = None
    training_missing: float | None = None


class Drift(Reply):
    n_rows: int
    drifted: list[str]
    columns: list[ColumnDrift]
    expected_accuracy: float | None = None


class Alias(Reply):
    name: str
    alias: str
    version: int
    model: str


class Job(Reply):
    id: str
    state: str
    progress: float
    model: str | None
    error: str | None
