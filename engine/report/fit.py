"""The model's answers for its sampled rows, beside the true ones."""

from typing import NamedTuple

from engine.arrays import Floats
from engine.models.forest import Forest
from engine.report.charts import Axis, Chart, Series
from engine.trees.sample import Sample

MOST_DOTS = 1_000


class Judged(NamedTuple):
    actual: Floats
    predicted: Floats
    rows: str  # what these rows are, for a caption


def judged_rows(model: Forest, sample: Sample) -> Judged:
    if sample.left_out.any():
        found = model.score_sample(sample)
        return Judged(sample.targets[found.covered], found.rows["prediction"], "out-of-bag rows")
    predicted, _ = model.average(sample.matrix, None)
    return Judged(sample.targets, predicted, "training rows, which flatter the model")


def predicted_against_actual(judged: Judged) -> Chart:
    actual, predicted = judged.actual[:MOST_DOTS], judged.predicted[:MOST_DOTS]
    ends = [actual.min(), actual.max()]
    return Chart(
        title="Predicted against actual",
        caption=f"{len(actual):,} {judged.rows}.",
        x=Axis(title="Actual"),
        y=Axis(title="Predicted"),
        series=[
            Series.of("A perfect answer", "guide", ends, ends),
            Series.of("Rows", "dots", actual, predicted),
        ],
    )
