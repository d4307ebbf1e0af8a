"""What a caller can ask for. The service's schemas extend these."""

from engine.options.common import Algorithm, Label, Options, Pruning, Task, Voting
from engine.options.prediction import Ballots, PredictOptions, VotingOptions
from engine.options.training import (
    BaggingOptions,
    BoostingOptions,
    CartOptions,
    ClassOptions,
    ColumnOptions,
    CompareOptions,
    ForestOptions,
    LearnerOptions,
    LoessOptions,
    TrainOptions,
    TreeOptions,
    algorithms_with,
)

__all__ = [
    "Algorithm",
    "BaggingOptions",
    "Ballots",
    "BoostingOptions",
    "CartOptions",
    "ClassOptions",
    "ColumnOptions",
    "CompareOptions",
    "ForestOptions",
    "Label",
    "LearnerOptions",
    "LoessOptions",
    "Options",
    "PredictOptions",
    "Pruning",
    "Task",
    "TrainOptions",
    "TreeOptions",
    "Voting",
    "VotingOptions",
    "algorithms_with",
]
