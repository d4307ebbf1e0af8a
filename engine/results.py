"""What the engine tells its caller. The service answers with these as they are."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from engine.options import Algorithm, Label, Pruning, Task
from engine.options.notes import Description, Tags

# A card may come from an uploaded file, and the report computes with its numbers.
Size = Annotated[int, Field(ge=0, lt=2**53)]
Loss = Annotated[float, Field(ge=0, le=1e250)]


class Result(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


def optional(description: str) -> Any:
    """A field that is left out of the answer where it does not apply."""
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class ClassMetrics(Result):
    label: Label
    precision: float | None = Field(description="Null if the class was never predicted.")
    recall: float | None = Field(description="Null if no row has the class.")
    n_rows: Size


class Cutoff(Result):
    cutoff: float
    precision: float | None = Field(
        description="Of the flagged rows, those that are positive. Null if none is flagged."
    )
    recall: float = Field(description="Of the positive rows, those that are flagged.")
    flagged: float = Field(description="The share of all rows whose probability is at least the cutoff.")
    lift: float | None = Field(description="Precision over the positive rows' share.")


class Metrics(Result):
    n_rows: Size = Field(description="Rows that were scored.")
    baseline: float | None = Field(default=None, description="A constant guess's accuracy or RMSE.")
    accuracy: float | None = optional("The share of rows that were classed rightly.")
    per_class: list[ClassMetrics] | None = optional("In the order of `classes`.")
    confusion_matrix: list[list[Size]] | None = optional("Rows are true classes, columns predicted ones.")
    log_loss: float | None = optional("With probabilities clipped at 1e-15.")
    brier_score: float | None = optional("The squared error of the probabilities, summed over the classes.")
    auc: float | None = optional("For more than two classes, the mean of each against the rest.")
    positive: Label | None = optional("Of two classes, the one that the next two speak of.")
    average_precision: float | None = optional("The area under the curve of precision against recall.")
    cutoffs: list[Cutoff] | None = optional("What each `cutoff` in /predict would give.")
    rmse: float | None = optional("Root mean squared error.")
    mae: float | None = optional("Mean absolute error.")
    r2: float | None = optional("The share of the variance that is explained.")


class OutOfBag(Metrics):
    coverage: float = Field(description="The share of rows that at least one tree left out.")
    error_by_trees: list[Loss | None] | None = optional(
        "RMSE, or their own votes' error rate, for the first 1, 2, ... trees."
    )


class Forward(Metrics):
    column: str = Field(description="The one that orders the rows.")
    clearly_worse: bool = Field(description="Than the out-of-bag scores, which then flatter the model.")


class Evaluation(Metrics):
    warnings: list[str]


class PairedComparison(Result):
    metric: Literal["log_loss", "rmse"]
    difference: float = Field(description="The model's score less the other's, so below 0 is better.")
    low: float = Field(description="The lower end of its 95% interval.")
    high: float = Field(description="The upper end.")
    verdict: Literal["better", "worse", "unclear"]


DriftReason = Literal["distribution", "missing", "unseen"]


class ColumnDrift(Result):
    name: str
    distance: float = Field(description="The largest share of rows that has moved, from 0 to 1.")
    reasons: list[DriftReason] = Field(description="What has drifted. Empty if nothing has.")
    importance: float = Field(description="As on the card.")
    missing: float = Field(description="The share of rows without a value.")
    training_missing: float
    unseen: float | None = optional("The share of rows with a category that training never saw.")


class PredictionDrift(Result):
    distance: float | None = Field(default=None, description="From the answers in training, from 0 to 1.")
    shares: list[float] | None = optional("How often each of `classes` was the likeliest.")
    training_shares: list[float] | None = optional("The same in training.")


class Drift(Result):
    n_rows: Size
    drifted: list[str] = Field(description="The columns that have moved, the most important first.")
    expected_accuracy: float | None = Field(
        default=None, description="By the probabilities. Null for numbers, and if they are not calibrated."
    )
    columns: list[ColumnDrift] = Field(description="Those in `drifted`, and then the others by importance.")
    predictions: PredictionDrift
    warnings: list[str]


class PruningStep(Result):
    alpha: float
    leaves: Size
    training_error: Loss = Field(description="Error rate, or mean squared error, by the rows' weights.")
    error: Loss | None = Field(description="The same on the pruning set, or by cross-validation.")


class PruningReport(Result):
    method: Pruning
    leaves_before: Size
    leaves: Size
    n_rows: Size | None = optional("The rows that the trees grew on, if others were held out to prune them.")
    error: Loss | None = optional(
        "For cross-validated CCP: the chosen tree's error rate or mean squared error. Every row counts once."
    )
    alpha: float | None = optional("For CCP on a single tree: the chosen alpha.")
    standard_error: Loss | None = optional("Of the least `error` in `path`.")
    path: list[PruningStep] | None = optional("For CCP on a single tree: the whole sequence.")
    validation: Metrics | None = optional("On the pruning set, which also chose the tree.")


class Trial(Result):
    max_features: Size
    min_samples_leaf: Size
    n_trees: Size
    error: Loss = Field(description="Error rate or RMSE out of bag, or with `time` on the latest rows.")
    projected_loss: float = Field(description="The Brier score or mean squared error to expect of all trees.")


class Tuning(Result):
    max_features: Size
    min_samples_leaf: Size
    trials: list[Trial]


class ColumnSummary(Result):
    name: str
    type: str = Field(description="`numeric`, `categorical`, or a kind of date or time.")
    categories: list[Label] | None = optional("The first hundred.")
    min: float | None = optional("The least training value of a numeric column.")
    max: float | None = optional("The greatest.")


class PermutationImportance(Result):
    mean: float = Field(description="The rise in the out-of-bag Brier score or mean squared error.")
    standard_error: Loss


class DependenceCurve(Result):
    grid: list[float]  # the column's values, as they are encoded
    means: list[
        list[Annotated[float, Field(ge=-1e250, le=1e250)]]
    ]  # at each: the number, or the classes' shares


class Inspection(Result):
    """What a model's sampled rows showed. A file may hold this, and never holds the rows."""

    permutation: dict[str, PermutationImportance] | None
    dependence: dict[str, DependenceCurve]


class TrainingData(Result):
    sha256: str = Field(pattern="^[0-9a-f]{64}$", description="Of the table as it was sent.")


class Lineage(Result):
    """Where a model came from."""

    data: TrainingData | None = Field(default=None, description="Null if the table did not come as bytes.")
    weald_version: str | None = Field(default=None, max_length=64, description="The release that trained it.")
    description: Description | None = None
    tags: Tags = {}


class Summary(Lineage):
    """A model's card, less what the registry adds."""

    algorithm: Algorithm
    task: Task
    target: str | None
    classes: list[Label] | None
    n_rows: Size
    columns: list[ColumnSummary]
    options: dict[str, Any] = Field(description="Those that apply, with defaults filled in.")
    reading: dict[str, str | int] | None = optional("The `encoding`, `header_row` and `sheet`, if given.")
    n_nodes: Size | None = optional("In all trees.")
    oob: OutOfBag | None = None
    forward: Forward | None = Field(
        default=None, description="Of a model that learnt from the earlier rows, on the latest fifth."
    )
    importance: dict[str, float] = Field(description="Shares of the fall in impurity, largest first.")
    pruning: PruningReport | None = optional("Only for a pruned model.")
    tuning: Tuning | None = optional("Only with `tune`.")
    warnings: list[str]
    inspection: Inspection | None = Field(default=None, exclude=True)  # from its file, and not on the card


class Explanation(Result):
    base: float
    contributions: dict[str, float]


class ShapValues(NamedTuple):
    names: list[str]  # of the columns
    bases: NDArray[np.float64]
    contributions: NDArray[np.float64]  # rows x columns


@dataclass(slots=True)
class Answer:
    """Predictions for a batch of rows, or the outcome of a vote. A plain class: this is the hot path."""

    predictions: list[Any]  # labels or numbers; None is an abstention
    classes: list[Any] | None = None
    probabilities: NDArray[np.float64] | None = None  # rows x classes
    quantiles: NDArray[np.float64] | None = None  # rows x levels
    shap_values: ShapValues | None = None
    ranking: list[int] | None = None  # item indexes, best first
    warnings: list[str] = field(default_factory=list)
    kept: dict[str, Any] | None = None  # the columns that `keep` names, as they came
    numbers: NDArray[np.float64] | None = None  # a regression's `predictions`, as one column

    @property
    def explanations(self) -> list[Explanation] | None:
        """`shap_values` as an object for each row, made anew each time."""
        if (found := self.shap_values) is None:
            return None
        return [
            Explanation(base=base, contributions=dict(zip(found.names, row, strict=True)))
            for base, row in zip(found.bases.tolist(), found.contributions.tolist(), strict=True)
        ]


class TreeNode(Result):
    weight: float = Field(description="Of the training rows that reached the node.")
    prediction: Label
    shares: dict[str, float] | None = optional("The classes present, and their shares of the weight.")
    column: str | None = optional("The column that is split; a leaf has none.")
    threshold: float | None = optional("`x <= threshold` goes left. Absent if only `missing` decides.")
    right_categories: list[Label | None] | None = optional("These go right, and all others left.")
    missing: Literal["left", "right"] | None = optional("Where a missing or unseen value goes.")
    rule: str | None = optional("What sends a row left, in words.")
    left: Size | None = optional("An index into `nodes`.")
    right: Size | None = optional("An index into `nodes`.")
    cut: bool | None = optional("True where the tree splits further, below the depth asked for.")


class TreeView(Result):
    n_leaves: Size
    depth: Size
    oob_error: Loss | None = Field(description="The tree's own out-of-bag error rate or RMSE.")
    nodes: list[TreeNode] = Field(description="Root first.")


class Importance(Result):
    impurity: dict[str, float]
    permutation: dict[str, PermutationImportance] | None
    warnings: list[str]


class Dependence(Result):
    column: str
    type: str
    values: list[Label | None] = Field(description="Numbers, categories, or dates in ISO 8601.")
    classes: list[Label] | None
    predictions: list[float] | None = optional("For regression: the mean prediction at each value.")
    probabilities: list[list[float]] | None = optional("For classes: the mean shares at each value.")


class Score(Result):
    algorithm: str
    accuracy: float | None = optional("The mean over the folds.")
    auc: float | None = optional("The mean over the folds. For classes, this is the score to judge by.")
    rmse: float | None = optional("The mean over the folds.")
    std: float = Field(description="Of the accuracy or the RMSE, over the folds.")


class Comparison(Result):
    task: Task
    folds: Size
    held_out: Literal["rows", "groups", "later rows", "later rows of other groups"] = Field(
        description="What each fold was scored on."
    )
    results: list[Score]
    warnings: list[str]
