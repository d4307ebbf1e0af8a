"""Cross-validate our forest and pruned tree beside three classic baselines, on the same folds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from engine.arrays import Floats
from engine.data import Dataset
from engine.errors import DataError
from engine.learners.folds import deal_folds, hold_out
from engine.learners.training import fit
from engine.models.metrics import score
from engine.options import Algorithm, CompareOptions, TrainOptions
from engine.results import Comparison, Score
from engine.run import Run

Learner = Callable[[Dataset, Floats], Floats]  # from training rows and a matrix to its outcomes
_MOST_ROWS = 50_000  # KNN's time grows with the square of the rows


def compare(data: Dataset, options: CompareOptions, run: Run | None = None) -> Comparison:
    from engine.inspection.baselines import baselines  # scikit-learn takes a second to import

    run, target = run or Run(), data.schema.target
    data = _limit_rows(data, options)
    ours: list[Algorithm] = ["random_forest", "cart"]
    learners: dict[str, Learner] = {name: partial(_fit_ours, name, options.seed, run) for name in ours}
    learners |= baselines(target.task, options.seed)
    folds, measure = (
        deal_folds(data.targets, options.folds, options.seed),
        "accuracy" if target.classes else "rmse",
    )
    scores: dict[str, list[float]] = {name: [] for name in learners}
    for fold in range(options.folds):
        training, test = data.take(folds != fold), data.take(folds == fold)
        for name, learner in learners.items():
            run.cancel.check()
            outcomes = learner(training, test.matrix.astype(np.float64))
            scores[name].append(getattr(score(target, test.targets, outcomes), measure))
    results = [
        Score(algorithm=name, std=np.std(values), **{measure: np.mean(values)})
        for name, values in scores.items()
    ]
    return Comparison(task=target.task, folds=options.folds, results=results, warnings=data.warnings)


def _limit_rows(data: Dataset, options: CompareOptions) -> Dataset:
    data = data if data.weights is None else data.take(data.weights > 0)
    n_rows = len(data.targets)
    if n_rows < options.folds:
        raise DataError(f"{options.folds} folds need at least as many rows, but the table has {n_rows}.")
    if n_rows <= _MOST_ROWS:
        return data
    warning = f"The comparison used a stratified sample of {_MOST_ROWS:,} of the {n_rows:,} rows."
    sample = data.take(hold_out(data.targets, _MOST_ROWS / n_rows, options.seed))
    return replace(sample, warnings=[*data.warnings, warning])


def _fit_ours(algorithm: Algorithm, seed: int, run: Run, training: Dataset, matrix: Floats) -> Floats:
    model = fit(training, TrainOptions(algorithm=algorithm, seed=seed), run=run.stage(0, 0))
    return model.average(matrix, run.threads)[0]
