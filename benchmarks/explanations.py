"""Exact explanations: of diamonds' default model, and beside the shap package."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import engine
from benchmarks import datasets
from benchmarks.contenders import Weald
from benchmarks.measuring import best_seconds, command_line, figure, markdown, timed
from engine.options import PredictOptions

_MANY_ROWS = 10_000


class MillisecondsPerRow(NamedTuple):
    one_row: float
    many_rows: float


def explain_diamonds(data_dir: Path, threads: int | None = None) -> MillisecondsPerRow:
    """For one row and for 10,000, with the default model and limits."""
    split = datasets.load("diamonds", data_dir)
    model = Weald(split).fit(split.train_features, split.train_labels, 0)
    rows = model.encoder.matrix_of(split.test_features[:_MANY_ROWS])
    explain = partial(model.answer, options=PredictOptions(explain=True), threads=threads)
    one_row = best_seconds(partial(explain, rows[:1]))
    many_rows, _ = timed(partial(explain, rows))
    return MillisecondsPerRow(one_row * 1e3, many_rows / _MANY_ROWS * 1e3)


def beside_shap() -> str:
    import shap

    rows = []
    for n_rows, n_columns in (5_000, 10), (5_000, 100):
        features, targets = make_friedman1(n_rows, n_columns, noise=1, random_state=0)
        theirs = RandomForestRegressor(max_features=n_columns // 3, n_jobs=-1, random_state=0).fit(
            features, targets
        )
        ours = engine.train(features, targets, max_features=n_columns // 3, calibrate=False)
        asked = features[:20]
        explainer, options = shap.TreeExplainer(theirs), PredictOptions(explain=True)
        slow = best_seconds(partial(explainer.shap_values, asked, check_additivity=False))
        quick = best_seconds(partial(ours.answer, asked, options, threads=1))
        n_nodes = sum(tree.tree_.node_count for tree in theirs.estimators_)
        times = [figure(seconds / len(asked) * 1e3) for seconds in (slow, quick)]
        rows.append(
            [
                f"{n_rows:,} x {n_columns}",
                f"{n_nodes:,}",
                f"{ours.summary.n_nodes:,}",
                *times,
                f"{slow / quick:.1f}x",
            ]
        )
    header = [
        "SHAP on Friedman-1, one thread",
        "shap's nodes",
        "Weald's nodes",
        "shap, ms a row",
        "Weald, ms a row",
        "Lead",
    ]
    return markdown(header, rows)


if __name__ == "__main__":
    folder = command_line(__doc__).parse_args().data_dir
    engine.compile_all()
    times = [
        [name, *map(figure, explain_diamonds(folder, threads))]
        for name, threads in (("One thread", 1), ("All cores", None))
    ]
    print(markdown(["Diamonds, ms a row", "One row", f"{_MANY_ROWS:,} rows"], times), end="\n\n", flush=True)
    print(beside_shap())
