"""What a caller can ask of prediction and voting."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from engine.options.common import FAIL_FAST, Amount, Label, Options, Voting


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
    explain_class: Label | None = Field(
        default=None, description="Explain this class's probability in every row, not the predicted one's."
    )
    cutoff: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Predict the positive class where its probability is at least this.",
    )

    @model_validator(mode="after")
    def _explain_a_named_class(self) -> Self:
        if self.explain_class is not None:
            self.explain = True
        return self


class Ballots(VotingOptions):
    """The caller's own votes."""

    voting: Voting = Field(default="majority", description="The rule that combines the votes.")
    ballots: list[Annotated[list[Label | None], FAIL_FAST]] = Field(
        min_length=1,
        fail_fast=True,
        description="One list for each item, one entry for each voter; null casts no vote.",
    )
    weights: Annotated[list[Amount], FAIL_FAST] | None = Field(
        default=None, description="For `weighted`: one for each voter."
    )
    history: Annotated[list[tuple[Amount, Amount]], FAIL_FAST] | None = Field(
        default=None, description="For `bayesian`: [correct, total] for each voter."
    )
    classes: Annotated[list[Label], FAIL_FAST] | None = Field(
        default=None, description="All classes, if ballots lack some."
    )
