"""Cross-validate our forests and pruned tree beside three classic baselines, on the same folds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.data import Dataset
from engine.errors import DataError
from engine.learners.training import for_scoring, learn
from engine.learners.validation.folds import deal_folds, hold_out, with_usable_times
from engine.learners.validation.leaks import find_groups
from engine.models.metrics import mean_auc, score
from engine.options import Algorithm, CompareOptions, TrainOptions
from engine.results import Comparison, Metrics, Score
from engine.run import Run

# From training rows and a matrix: its outcomes, and for classes scores that rank its rows.
Learner = Callable[[Dataset, Floats], tuple[Floats, Floats]]
_HELD_OUT: dict[tuple[bool, bool], Any] = {
    (False, False): "rows",
    (True, False): "groups",
    (False, True): "later rows",
    (True, True): "later rows of other groups",
}
_MOST_ROWS = 50_000  # KNN's time grows with the square of the rows


def compare(data: Dataset, options: CompareOptions, run: Run | None = None) -> Comparison:
    from engine.inspection.baselines import baselines  # scikit-learn takes a second to import

    run, target = run or Run(), data.schema.target
    data = _limit_rows(for_scoring(data, options.time), options)
    ours: list[Algorithm] = ["random_forest", "cart"]
    learners: dict[str, Learner] = {name: partial(_fit_ours, name, options.seed, run) for name in ours}
    learners |= baselines(target.task, options.seed)
    if len(target.classes or ()) != 1:
        learners["boosted_forest"] = partial(_fit_ours, "boosted_forest", options.seed, run)
    splits = deal_folds(data, np.arange(len(data.targets)), options.folds, options.seed)
    scores: dict[str, list[Metrics]] = {name: [] for name in learners}
    for split in splits:
        training, test = map(data.take, split)
        for name, learner in learners.items():
            run.cancel.check()
            outcomes, rankings = learner(training, test.matrix.astype(np.float64))
            scores[name].append(metrics := score(target, test.targets, outcomes))
            metrics.auc = mean_auc(test.targets.astype(np.int64), rankings) if target.classes else None
    return Comparison(
        task=target.task,
        folds=len(splits),
        held_out=_HELD_OUT[data.groups is not None, data.times is not None],
        results=[_over_folds(name, folds) for name, folds in scores.items()],
        warnings=data.warnings + find_groups(data),
    )


def _over_folds(algorithm: str, folds: list[Metrics]) -> Score:
    found = {
        name: [getattr(fold, name) for fold in folds if getattr(fold, name) is not None]
        for name in ("accuracy", "auc", "rmse")
    }
    means = {name: np.mean(values) for name, values in found.items() if values}
    return Score(algorithm=algorithm, std=np.std(found["accuracy"] or found["rmse"]), **means)


def _limit_rows(data: Dataset, options: CompareOptions) -> Dataset:
    data = data if data.weights is None else data.take(data.weights > 0)
    n_rows = len(data.targets)
    if n_rows < options.folds:
        raise DataError(f"{options.folds} folds need at least as many rows, but the table has {n_rows}.")
    if n_rows <= _MOST_ROWS:
        return data
    warning = f"The comparison used a stratified sample of {_MOST_ROWS:,} of the {n_rows:,} rows."
    sample = data.take(
        hold_out(
            replace(data, groups=None, times=None), np.arange(n_rows), _MOST_ROWS / n_rows, options.seed
        ).test
    )
    return replace(sample, warnings=[*data.warnings, warning])


def _fit_ours(
    algorithm: Algorithm, seed: int, run: Run, training: Dataset, matrix: Floats
) -> tuple[Floats, Floats]:
    model = learn(
        with_usable_times(training), TrainOptions(algorithm=algorithm, seed=seed), None, run.stage(0, 0)
    )
    return model.average(matrix, run.threads)
