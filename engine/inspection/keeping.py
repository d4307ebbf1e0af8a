"""Works out what a model's sampled rows show, so that it can travel in a file without them."""

from engine.inspection.importance import importance
from engine.inspection.partial_dependence import trace_curve
from engine.models.model import Model
from engine.results import Inspection
from engine.trees.sample import Sample

# Each column costs some 15,000 predictions, and each class a line in every chart.
_MOST_COLUMNS, _MOST_LINES = 200, 6_000


def inspect_model(model: Model, sample: Sample | None) -> Inspection | None:
    """For the leading columns. Without a sample, it is what the model's file held."""
    if sample is None:
        return model.summary.inspection
    leading = list(model.summary.importance)[:_MOST_COLUMNS]
    traced = leading[: _MOST_LINES // len(model.classes or [0])]
    return Inspection(
        permutation=importance(model, sample, leading).permutation,
        dependence={name: trace_curve(model, sample, name) for name in traced},
    )
