"""A million rows by 20 columns, on every core and within the default limits, beside CatBoost."""

from functools import partial
from typing import Any

import catboost
import numpy as np
from sklearn.datasets import make_friedman1

import engine
from benchmarks.measuring import figure, markdown, timed
from engine.limits import Limits

_N_ROWS, _N_TEST_ROWS = 1_000_000, 100_000


def _compare(task: str, features: Any, targets: Any) -> list[object]:
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    ours = partial(engine.train, algorithm="boosted_forest", task=task, **dict(Limits()))
    cells: list[object] = [task]
    for fit in ours, kind(verbose=0, allow_writing_files=False).fit:
        seconds, model = timed(partial(fit, features[:_N_ROWS], targets[:_N_ROWS]))
        new = features[_N_ROWS:]
        answers = model.predict(new) if task == "regression" else model.predict_proba(new)[:, 1]
        cells += [figure(seconds), f"{np.mean((answers - targets[_N_ROWS:]) ** 2):.4f}"]
    return cells


if __name__ == "__main__":
    engine.compile_all()
    table, numbers = make_friedman1(_N_ROWS + _N_TEST_ROWS, 20, noise=1, random_state=0)
    rows = [_compare("regression", table, numbers), _compare("classification", table, 1 * (numbers > 14))]
    print(markdown(["Friedman-1", "Weald, s", "Its squared error", "CatBoost, s", "Its squared error"], rows))
