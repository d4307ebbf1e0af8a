"""What a caller can ask of training. Each learner has its own class."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictFloat, StrictInt, model_validator

from engine.options.common import FAIL_FAST, Algorithm, Amount, Label, Options, Pruning, Task
from engine.options.notes import Description, Tags

Count = Annotated[int, Field(ge=1, le=2**31 - 1)]
Seed = Annotated[int, Field(ge=0, le=2**63 - 1)]
ClassName = Annotated[str, BeforeValidator(str)]


def _read_number(given: Any) -> Any:
    # In a query, as in JSON, 1 is a count and 1.0 is a share.
    if isinstance(given, str) and given.replace(".", "", 1).isdecimal():
        return float(given) if "." in given else int(given)
    return given


CountOrShare = Annotated[
    Annotated[StrictInt, Field(ge=1, le=2**31 - 1)] | Annotated[StrictFloat, Field(gt=0, le=1)],
    BeforeValidator(_read_number),
]


class ColumnOptions(Options):
    """How the columns of a training table are to be understood."""

    task: Literal["auto", "classification", "regression"] = Field(
        default="auto", description="Whether the target holds classes or numbers."
    )
    weight: str | None = Field(default=None, description="A column of row weights.")
    group: str | None = Field(
        default=None,
        description="A column, not learnt from, whose rows belong together, such as a patient's. "
        "Every score holds out whole groups.",
    )
    time: str | None = Field(
        default=None,
        min_length=0,
        description="The column that orders the rows, for the `forward` scores. "
        "By default a column of dates. An empty text turns them off.",
    )
    ignore: list[str] = Field(default=[], fail_fast=True, description="Columns to leave out.")
    categorical: list[str] = Field(
        default=[], fail_fast=True, description="Columns to keep and read as categories."
    )
    numeric: list[str] = Field(default=[], fail_fast=True, description="Columns to keep and read as numbers.")


class LearnerOptions(ColumnOptions):
    algorithm: Algorithm
    seed: Seed = Field(default=0, description="The same table, options and seed give the same model.")
    description: Description | None = Field(default=None, description="Text to keep on the card.")
    tags: Tags = Field(default={}, description='Texts to keep on the card, such as {"team": "risk"}.')

    def _imply_task(self, task: Task, reason: str) -> None:
        if self.task not in ("auto", task):
            raise ValueError(f"{reason} is for {task}, but the other options ask for {self.task}.")
        self.task = task


class BaggingOptions(LearnerOptions):
    bootstrap: bool = Field(default=True, description="Whether each tree or curve draws its own rows.")
    max_samples: CountOrShare | None = Field(
        default=None, description="Rows drawn for each tree or curve: a count or a fraction. By default all."
    )

    @model_validator(mode="after")
    def _require_bootstrap(self) -> Self:
        for name in () if self.bootstrap else ("tune", "max_samples", "calibrate"):
            if getattr(self, name, None):
                raise ValueError(f"{name!r} needs 'bootstrap' to be true.")
        return self


class ClassOptions(LearnerOptions):
    class_weight: Literal["balanced"] | Annotated[dict[ClassName, Amount], FAIL_FAST] | None = Field(
        default=None, description="`balanced`, or a weight for each class that should not count once."
    )
    positive: Label | None = Field(
        default=None,
        description="Of two classes, the one that AUC and `cutoff` speak of. By default the rarer.",
    )

    @model_validator(mode="after")
    def _imply_classes(self) -> Self:
        for name in "class_weight", "positive":
            if getattr(self, name) is not None:
                self._imply_task("classification", repr(name))
        return self


class CalibrationOptions(LearnerOptions):
    calibrate: bool | None = Field(
        default=None,
        description="Smooth and calibrate the answer on out-of-bag rows. By default true where there are "
        "enough of them; false gives the plain average vote.",
    )


class TreeOptions(ClassOptions):
    max_features: CountOrShare | Literal["sqrt", "log2", "all"] | None = Field(
        default=None,
        description="Columns drawn at each node: a count, a fraction or a rule. By default `sqrt` for "
        "classes and a third for numbers, but more in a narrow table; `all` for `cart`.",
    )
    max_depth: Count | None = Field(default=None, description="By default trees are fully grown.")
    min_samples_leaf: Count = Field(default=1, description="The fewest distinct rows in a leaf.")
    min_samples_split: Annotated[int, Field(ge=2, le=2**31 - 1)] | None = Field(
        default=None,
        description="The fewest distinct rows in a node that is split. By default 2, but in a regression "
        "forest it grows with the table, unless you set `min_samples_leaf`, or `calibrate` is false.",
    )
    discount_categories: bool = Field(
        default=True,
        description="Whether a column of over 16 categories loses the gain that chance gives it.",
    )
    criterion: Literal["gini", "entropy", "squared_error"] | None = Field(
        default=None, description="By default `gini` for classes and `squared_error` for numbers."
    )
    pruning: Pruning | None = Field(default=None, description="By default `none`, and `ccp` for `cart`.")
    validation_fraction: float | None = Field(
        default=None, gt=0, lt=1, description="A share of the rows to hold out as the pruning set."
    )
    ccp_alpha: float | None = Field(default=None, ge=0, description="Prune by CCP at this fixed alpha.")

    @model_validator(mode="after")
    def _fill_in_what_follows(self) -> Self:
        if self.ccp_alpha is not None and self.pruning not in (None, "ccp"):
            raise ValueError("'ccp_alpha' needs 'pruning' to be 'ccp'.")
        if self.criterion is not None:
            task: Task = "regression" if self.criterion == "squared_error" else "classification"
            self._imply_task(task, f"The criterion {self.criterion!r}")
        return self


class ForestOptions(TreeOptions, BaggingOptions, CalibrationOptions):
    algorithm: Algorithm = "random_forest"
    n_trees: Count = Field(default=100, description="Trees in the forest.")
    tune: bool = Field(
        default=False, description="Choose `max_features` and `min_samples_leaf` by out-of-bag error."
    )


class BoostingOptions(ClassOptions, CalibrationOptions):
    algorithm: Algorithm = "boosted_forest"
    monotonic: Annotated[dict[str, Literal[-1, 0, 1]], FAIL_FAST] | None = Field(
        default=None,
        description='Such as {"area": 1, "age": -1}: the answer, or the positive class\'s probability, '
        "never moves the other way as the column rises.",
    )


class CartOptions(TreeOptions):
    algorithm: Algorithm = "cart"


class LoessOptions(BaggingOptions):
    algorithm: Algorithm = "bagged_loess"
    n_curves: Count = Field(default=100, description="Curves in a bagged LOESS.")
    span: float = Field(default=0.75, gt=0, le=1, description="The share of rows in each local fit.")
    degree: int = Field(default=2, ge=0, le=2, description="The degree of each local polynomial.")

    def model_post_init(self, _context: Any) -> None:
        if type(self) is LoessOptions:
            self._imply_task("regression", self.algorithm)


class TrainOptions(ForestOptions, BoostingOptions, CartOptions, LoessOptions):
    """Every learner's options side by side, as a query or a form sends them."""

    @model_validator(mode="after")
    def _check_as_the_learner_would(self) -> Self:
        self.task = self.for_learner().task
        return self

    def for_learner(self) -> LearnerOptions:
        """The options in the chosen learner's own class, which must have all that were given."""
        kind = _LEARNERS_OPTIONS[self.algorithm]
        own = kind.model_fields.keys()
        for name in sorted(self.model_fields_set & TrainOptions.model_fields.keys() - own):
            # False only says what is so anyway, as in a cart without a bootstrap.
            if getattr(self, name) is not None and getattr(self, name) is not False:
                owners = " and ".join(algorithms_with(name))
                raise ValueError(f"{name!r} does not apply to {self.algorithm}, only to {owners}.")
        chosen: LearnerOptions = kind(**self.model_dump(include=own & self.model_fields_set))
        return chosen


_KINDS: tuple[Any, ...] = TrainOptions.__bases__
_LEARNERS_OPTIONS = {kind.model_fields["algorithm"].default: kind for kind in _KINDS}


def algorithms_with(option: str) -> list[str]:
    return [algorithm for algorithm, kind in _LEARNERS_OPTIONS.items() if option in kind.model_fields]


class CompareOptions(ColumnOptions):
    folds: int = Field(default=5, ge=2, le=20, description="Folds of the cross-validation.")
    seed: Seed = 0
