"""Converted models beside their own library, and pandas frames beside polars'."""

from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import xgboost
from sklearn import ensemble

import weald
from benchmarks.measuring import best_seconds, figure, markdown

N_COLUMNS, N_TRAINING_ROWS, N_BATCH_ROWS, N_FRAME_ROWS = 20, 20_000, 100_000, 500_000
TASKS = {"numbers": 0, "2 classes": 2, "5 classes": 5}
# A regressor and a classifier of each, with its defaults, on every core.
LIBRARIES: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
    "scikit-learn forest": (
        partial(ensemble.RandomForestRegressor, max_features="sqrt", n_jobs=-1),
        partial(ensemble.RandomForestClassifier, n_jobs=-1),
    ),
    "scikit-learn histogram boosting": (
        ensemble.HistGradientBoostingRegressor,
        ensemble.HistGradientBoostingClassifier,
    ),
    "XGBoost": (xgboost.XGBRegressor, xgboost.XGBClassifier),
    "LightGBM": (partial(lightgbm.LGBMRegressor, verbose=-1), partial(lightgbm.LGBMClassifier, verbose=-1)),
}


def table(n_rows: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(n_rows)
    features = random.normal(size=(n_rows, N_COLUMNS))
    signal = (
        np.sin(features[:, :8]).sum(axis=1) + features[:, 8] * features[:, 9] + random.normal(size=n_rows)
    )
    return features, signal.argsort().argsort() * n_classes // n_rows if n_classes else signal


def converted(library: str, task: str) -> list[str]:
    n_classes, rows = TASKS[task], table(N_BATCH_ROWS, 0)[0]
    fitted = LIBRARIES[library][n_classes > 0]().fit(*table(N_TRAINING_ROWS, n_classes))
    method = "predict_proba" if n_classes else "predict"
    theirs, ours = (partial(getattr(model, method), rows) for model in (fitted, weald.convert(fitted)))
    gap, seconds = np.abs(theirs() - ours()).max(), [best_seconds(theirs), best_seconds(ours)]
    return [
        library,
        task,
        *(figure(1e3 * each) for each in seconds),
        figure(seconds[0] / seconds[1]),
        f"{gap:.0e}",
    ]


def frames() -> list[list[str]]:
    """Ten trees, so that reading the frame is as large a part of the time as it is likely to be."""
    features, targets = table(N_FRAME_ROWS, 2)
    columns = {f"x{index}": np.ascontiguousarray(cells) for index, cells in enumerate(features.T)} | {
        "y": targets
    }
    train = partial(weald.train, target="y", n_trees=10, progress=False)
    both, rows = (pl.DataFrame(columns), pd.DataFrame(columns)), []
    for name, work in ("Training", train), ("Predicting", train(both[0]).predict_proba):
        seconds = [best_seconds(partial(work, frame), 3) for frame in both]
        rows.append([name, *map(figure, [*seconds, seconds[1] / seconds[0]])])
    return rows


def main() -> None:
    header = [f"Predicting {N_BATCH_ROWS:,} rows", "Task", "Library, ms", "Weald, ms", "Ratio", "Largest gap"]
    print(markdown(header, [converted(library, task) for library in LIBRARIES for task in TASKS]), end="\n\n")
    print(markdown([f"{N_FRAME_ROWS:,} rows x {N_COLUMNS}", "polars, s", "pandas, s", "Ratio"], frames()))


if __name__ == "__main__":
    main()
