"""Choose `max_features` and `min_samples_leaf` by out-of-bag error, or with `time` on the latest rows.

Small, plain forests screen the candidates. The best of them and the defaults are then grown in full, and the
defaults stay unless their error is clearly the higher.
"""

import numpy as np

from engine.arrays import Int32s
from engine.data import Dataset
from engine.kernels.grow.workspace import Plan, Ranked
from engine.learners.fitting import Fitted, grow_forest, score_forest
from engine.learners.validation.folds import LATEST_SHARE, hold_out
from engine.models.metrics import spread_of
from engine.options import ForestOptions
from engine.results import Trial, Tuning
from engine.run import Run
from engine.trees.scoring import Scores, score_out_of_bag

_LEAF_SIZES = (1, 4, 12)
_FEATURE_FACTORS = (1, 3)  # a forest's cost grows with `max_features`, which bounds how far to look
_SCREENING_SHARE, _LEAST_SCREENING_TREES = 0.08, 8


def tune(
    data: Dataset, table: Ranked, plan: Plan, options: ForestOptions, run: Run
) -> tuple[Plan, Fitted | None, Tuning]:
    """The chosen plan, and its forest if that has learnt from all rows."""
    n_trees, candidates = options.n_trees, _candidates(plan, options, data.matrix.shape[1])
    n_screening = min(n_trees, max(_LEAST_SCREENING_TREES, round(n_trees * _SCREENING_SHARE)))
    latest = None if data.times is None else hold_out(data, table.rows, LATEST_SHARE, plan.seed)
    known = table if latest is None else table._replace(rows=latest.training)

    def fit(candidate: Plan, size: int, calibrates: bool, stage: Run) -> Fitted:
        own = candidate._replace(n_draws=-(-candidate.n_draws * len(known.rows) // len(table.rows)))
        fitted = score_forest(data, known, own, grow_forest(data, known, own, size, stage), calibrates, stage)
        scores = fitted.scores if latest is None else _score_rows(fitted, data, table, latest.test, stage)
        return fitted._replace(plan=candidate, scores=scores)

    trials, calibrates = [], options.calibrate is not False
    for place, candidate in enumerate(candidates):
        stage = run.stage(0.3 * place / len(candidates), 0.3 * (place + 1) / len(candidates))
        trials.append(_trial(fit(candidate, n_screening, False, stage), table, n_trees))
    best = fit(plan, n_trees, calibrates, run.stage(0.3, 0.55))
    finals = [_trial(best, table, n_trees)]
    if candidates:
        challenger = candidates[int(np.argmin([trial.projected_loss for trial in trials]))]
        rival = fit(challenger, n_trees, calibrates, run.stage(0.55, 1))
        finals.append(_trial(rival, table, n_trees))
        best = rival if _is_clearly_better(rival, best) else best
    chosen = best.plan
    tuning = Tuning(
        max_features=chosen.max_features, min_samples_leaf=chosen.min_samples_leaf, trials=trials + finals
    )
    return chosen, best if latest is None else None, tuning


def _score_rows(fitted: Fitted, data: Dataset, table: Ranked, rows: Int32s, run: Run) -> Scores:
    """By all trees, as if each had left the rows out."""
    left_out = np.full((fitted.grown.trees.n_trees, -(-len(rows) // 8)), 255, np.uint8)
    return score_out_of_bag(
        fitted.predictor, left_out, data.matrix[rows], table.targets[rows], table.n_classes, run
    )


def _candidates(plan: Plan, options: ForestOptions, n_features: int) -> list[Plan]:
    """Plans other than the default one. What the caller has set stays as it is."""
    factors = _FEATURE_FACTORS if options.max_features is None else (1,)
    sizes = (plan.min_samples_leaf,) if "min_samples_leaf" in options.model_fields_set else _LEAF_SIZES
    counts = sorted({min(plan.max_features * factor, n_features) for factor in factors})
    plans = [
        plan._replace(
            max_features=count, min_samples_leaf=size, min_samples_split=max(2 * size, plan.min_samples_split)
        )
        for count in counts
        for size in sizes
    ]
    return [candidate for candidate in plans if candidate != plan]


def _is_clearly_better(rival: Fitted, usual: Fitted) -> bool:
    """By more than the standard error of the difference. One seed leaves the same rows out of both."""
    assert rival.scores is not None
    assert usual.scores is not None
    differences = usual.scores.rows["squared_error"] - rival.scores.rows["squared_error"]
    if not differences.any():
        return False
    standard_error = spread_of(differences) / len(differences) ** 0.5
    return bool(differences.mean() > standard_error)


def _trial(fitted: Fitted, table: Ranked, n_trees: int) -> Trial:
    assert fitted.scores is not None  # `tune` needs a bootstrap
    rows = fitted.scores.rows
    error = rows["loss"].sum() / max(len(rows), 1)
    # The squared error of a mean of n votes is a constant plus the votes' variance over n. Without this,
    # a small forest would favour whatever makes single trees steady. Calibration has taken that noise out.
    rows = rows[rows["n_votes"] > 1]
    variances = rows["variance"] * rows["n_votes"] / (rows["n_votes"] - 1) * (not len(fitted.predictor.link))
    projected = rows["squared_error"] - variances / rows["n_votes"] + variances / n_trees
    return Trial(
        max_features=fitted.plan.max_features,
        min_samples_leaf=fitted.plan.min_samples_leaf,
        n_trees=fitted.grown.trees.n_trees,
        error=error if table.n_classes else error**0.5,
        projected_loss=projected.sum() / max(len(rows), 1),
    )
