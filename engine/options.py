"""What a caller can ask of training, prediction and voting. The service's schemas extend these."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_validator,
)

Label = StrictBool | StrictInt | StrictFloat | StrictStr
Task = Literal["classification", "regression"]
Algorithm = Literal["random_forest", "cart", "bagged_loess"]
Pruning = Literal["none", "rep", "pep", "ccp"]
Voting = Literal["average", "majority", "unanimous", "threshold", "weighted", "bayesian", "rating"]
Count = Annotated[int, Field(ge=1, le=2**31 - 1)]
Seed = Annotated[int, Field(ge=0, le=2**63 - 1)]
ClassName = Annotated[str, BeforeValidator(str)]
Amount = Annotated[float, Field(ge=0, le=1e100)]
# Or a long list of wrong entries would make an error for each, and fill the memory.
_FAIL_FAST = Field(fail_fast=True)


def _read_number(given: Any) -> Any:
    # In a query, as in JSON, 1 is a count and 1.0 is a share.
    if isinstance(given, str) and given.replace(".", "", 1).isdecimal():
        return float(given) if "." in given else int(given)
    return given


CountOrShare = Annotated[
    Annotated[StrictInt, Field(ge=1, le=2**31 - 1)] | Annotated[StrictFloat, Field(gt=0, le=1)],
    BeforeValidator(_read_number),
]


class Options(BaseModel):
    """Refuses an unknown field, and names the nearest known one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                [nearest] = get_close_matches(str(name)[:80], cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"Unknown field {name!r:.80}. The nearest known one is {nearest!r}.")
        return given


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
        for name in () if self.bootstrap else ("tune", "max_samples"):
            if getattr(self, name, None):
                raise ValueError(f"{name!r} needs 'bootstrap' to be true.")
        return self


class TreeOptions(LearnerOptions):
    max_features: CountOrShare | Literal["sqrt", "log2", "all"] | None = Field(
        default=None,
        description="Columns drawn at each node: a count, a fraction or a rule. "
        "By default `sqrt` for classes, a third for numbers, and `all` for `cart`.",
    )
    max_depth: Count | None = Field(default=None, description="By default trees are fully grown.")
    min_samples_leaf: Count = Field(default=1, description="The fewest distinct rows in a leaf.")
    criterion: Literal["gini", "entropy", "squared_error"] | None = Field(
        default=None, description="By default `gini` for classes and `squared_error` for numbers."
    )
    class_weight: Literal["balanced"] | Annotated[dict[ClassName, Amount], _FAIL_FAST] | None = Field(
        default=None, description="`balanced`, or a weight for each class that should not count once."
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
        if self.class_weight is not None:
            self._imply_task("classification", "'class_weight'")
        return self


class ForestOptions(TreeOptions, BaggingOptions):
    algorithm: Algorithm = "random_forest"
    n_trees: Count = Field(default=100, description="Trees in the forest.")
    tune: bool = Field(
        default=False, description="Choose `max_features` and `min_samples_leaf` by out-of-bag error."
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


class TrainOptions(ForestOptions, CartOptions, LoessOptions):
    """Every learner's options side by side, as a query or a form sends them."""

    @model_validator(mode="after")
    def _check_as_the_learner_would(self) -> Self:
        self.task = self.for_learner().task
        return self

    def for_learner(self) -> LearnerOptions:
        """The options in the chosen learner's own class, which must have all that were given."""
        kinds: dict[str, Any] = {kind.model_fields["algorithm"].default: kind for kind in _LEARNERS_OPTIONS}
        own = kinds[self.algorithm].model_fields.keys()
        for name in sorted(self.model_fields_set & TrainOptions.model_fields.keys() - own):
            # False only says what is so anyway, as in a cart without a bootstrap.
            if getattr(self, name) is not None and getattr(self, name) is not False:
                owners = " and ".join(owner for owner, kind in kinds.items() if name in kind.model_fields)
                raise ValueError(f"{name!r} does not apply to {self.algorithm}, only to {owners}.")
        chosen: LearnerOptions = kinds[self.algorithm](**self.model_dump(include=own & self.model_fields_set))
        return chosen


_LEARNERS_OPTIONS: tuple[Any, ...] = TrainOptions.__bases__


class VotingOptions(Options):
    voting: Voting = Field(default="average", description="The rule that combines the votes.")
    threshold: float | None = Field(
        default=None, ge=0, le=1, description="For `threshold`: the share of the votes that a winner needs."
    )
    prior_votes: Amount | None = Field(
        default=None, description="For `rating`: how many votes of `prior_mean` every item starts with."
    )
    prior_mean: float | None = Field(
        default=None, ge=-1e100, le=1e100, description="For `rating`: by default the overall mean."
    )

    @model_validator(mode="after")
    def _refuse_options_of_other_rules(self) -> Self:
        if (self.voting == "threshold") != (self.threshold is not None):
            raise ValueError("'threshold' and the voting rule 'threshold' go together: send both or neither.")
        if self.voting != "rating" and (self.prior_votes is not None or self.prior_mean is not None):
            raise ValueError("'prior_votes' and 'prior_mean' apply only to the voting rule 'rating'.")
        return self


class PredictOptions(VotingOptions):
    quantiles: list[Annotated[float, Field(ge=0, le=1)]] | None = Field(
        default=None, min_length=1, max_length=101, description="For regression, such as [0.05, 0.95]."
    )
    explain: bool = Field(default=False, description="Add each column's share in each answer (TreeSHAP).")


class Ballots(VotingOptions):
    """The caller's own votes."""

    voting: Voting = Field(default="majority", description="The rule that combines the votes.")
    ballots: list[Annotated[list[Label | None], _FAIL_FAST]] = Field(
        min_length=1,
        fail_fast=True,
        description="One list for each item, one entry for each voter; null casts no vote.",
    )
    weights: Annotated[list[Amount], _FAIL_FAST] | None = Field(
        default=None, description="For `weighted`: one for each voter."
    )
    history: Annotated[list[tuple[Amount, Amount]], _FAIL_FAST] | None = Field(
        default=None, description="For `bayesian`: [correct, total] for each voter."
    )
    classes: Annotated[list[Label], _FAIL_FAST] | None = Field(
        default=None, description="All classes, if ballots lack some."
    )


class CompareOptions(ColumnOptions):
    folds: int = Field(default=5, ge=2, le=20, description="Folds of the cross-validation.")
    seed: Seed = 0
