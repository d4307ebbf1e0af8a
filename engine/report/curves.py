"""Error as a forest grows, error as a tree is cut back, and the curves of a bagged LOESS."""

import numpy as np

from engine.models.bagged_loess import BaggedLoess
from engine.report.charts import Axis, Chart, Series
from engine.report.fit import MOST_DOTS
from engine.report.scores import chosen_step, is_weighted
from engine.report.wording import label
from engine.results import PruningStep, Summary
from engine.trees.sample import Sample

_MOST_POINTS = 200
_LEAVES_FOR_A_LOG_SCALE = 50
_SINGLE_CURVES, _POINTS_PER_CURVE = 20, 100


def error_by_trees(summary: Summary) -> Chart | None:
    errors = (summary.oob and summary.oob.error_by_trees) or []
    known = np.array([(n_trees, error) for n_trees, error in enumerate(errors, 1) if error is not None])
    if len(known) < 2:
        return None
    own_votes = ", by the trees' own votes" if summary.classes and summary.options.get("calibrate") else ""
    n_trees, shown = known[_thinned(len(known))].T
    return Chart(
        title="Error by number of trees",
        caption=f"Out of bag{own_votes}. Once the line is flat, more trees add little.",
        x=Axis(title="Trees", scale="count"),
        y=_error_axis(summary, "RMSE"),
        series=[Series.of("Out-of-bag error", "line", n_trees, shown)],
    )


def error_by_size(summary: Summary) -> Chart | None:
    pruning, chosen = summary.pruning, chosen_step(summary)
    if pruning is None or not pruning.path or chosen is None:
        return None
    by_size = pruning.path[::-1]
    best = min(by_size, key=_deciding_error)
    kept = [by_size[index] for index in _thinned(len(by_size))]
    steps = sorted(
        {step.leaves: step for step in (*kept, chosen, best)}.values(), key=lambda step: step.leaves
    )
    leaves = [step.leaves for step in steps]
    series = [Series.of("Chosen", "mark", [chosen.leaves], [_deciding_error(chosen)])]
    if best.error is not None:
        name = "Pruning set" if pruning.validation else "Cross-validation"
        limit = best.error + (pruning.standard_error or 0)
        series += [
            Series.of(name, "line", leaves, list(map(_deciding_error, steps))),
            Series.of("Least + 1 standard error", "guide", [leaves[0], leaves[-1]], [limit, limit]),
        ]
    is_fixed = summary.options.get("ccp_alpha") is not None
    rule = "ccp_alpha chose it." if is_fixed else "It is the smallest within a standard error of the best."
    weights = " These errors count each row by its weight." * is_weighted(summary)
    return Chart(
        title="Error against tree size",
        caption=f"The marked tree is the model. {rule}{weights}",
        x=Axis(title="Leaves", scale="log" if leaves[-1] > _LEAVES_FOR_A_LOG_SCALE else "count"),
        y=_error_axis(summary, "Mean squared error"),
        series=[*series, Series.of("Training", "line", leaves, [step.training_error for step in steps])],
    )


def loess_curves(model: BaggedLoess, sample: Sample | None) -> Chart:
    column = model.schema.columns[0]
    xs = np.unique(np.linspace(model.samples.xs[0], model.samples.xs[-1], _POINTS_PER_CURVE))
    fits = model.curves_at(xs)
    singles = [Series.of("Single curves", "faint", xs, ys) for ys in fits.T[:_SINGLE_CURVES]]
    series = [Series.of("Mean", "line", xs, fits.mean(axis=1)), *singles]
    if sample is not None:
        series.append(Series.of("Rows", "dots", sample.matrix[:MOST_DOTS, 0], sample.targets[:MOST_DOTS]))
    return Chart(
        title="The fitted curve",
        caption=f"The answer is the mean of the curves. Grey shows {len(singles)} of {fits.shape[1]:,}.",
        x=Axis(title=label(column.name), scale=column.type),
        y=Axis(title=label(model.summary.target or "Target")),
        series=series,
    )


def _deciding_error(step: PruningStep) -> float:
    return step.training_error if step.error is None else step.error


def _error_axis(summary: Summary, for_numbers: str) -> Axis:
    return Axis(title="Error rate", scale="percent") if summary.classes else Axis(title=for_numbers)


def _thinned(length: int) -> list[int]:
    """Indexes that are densest at the start, where these curves change most."""
    if length <= _MOST_POINTS:
        return list(range(length))
    return sorted({round(place) - 1 for place in np.geomspace(1, length, _MOST_POINTS).tolist()})
