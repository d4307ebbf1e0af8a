"""What ten times the rows cost, in training and in prediction."""

import ctypes
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from sklearn.datasets import make_friedman1

import engine
from benchmarks import datasets
from benchmarks.measuring import figure, in_new_process, markdown, peak_bytes, run_times, timed

TABLES: dict[str, Callable[[int], tuple]] = {
    "dense": datasets.dense,
    "Friedman-1": partial(make_friedman1, noise=1, random_state=0),
}
_SIZES = 10_000, 100_000, 1_000_000
_ROUNDS, _LEAST_SECONDS = 5, 2.0
_FITS = "First fit, s", "Later fits, s", "With memory kept, s"
_HEADER = "Rows", *_FITS, "Peak, MB", "Predict, s", "By their own forest, s", "n log n"
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def _keep_freed_memory() -> None:
    """Otherwise only a small run can use the last one's pages again, and a large one pays for new ones."""
    mallopt = ctypes.CDLL("libc.so.6").mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, -1)


def _mean_seconds(work: Callable[[], object]) -> float:
    """The best of several runs would flatter a short one, which can fit into a quiet spell of the machine."""
    return float(np.mean(run_times(work, _LEAST_SECONDS, least_runs=1)))


def _costs(name: str, n_rows: int) -> list[float]:
    engine.warm_up()
    features, labels = TABLES[name](2 * n_rows)[:2]
    train, new_rows = partial(engine.train, features[:n_rows], labels[:n_rows]), features[n_rows:]
    peak, (first_fit, model) = peak_bytes(partial(timed, train))
    fixed = engine.train(features[: _SIZES[0]], labels[: _SIZES[0]])
    predicting = [_mean_seconds(partial(forest.predict, new_rows)) for forest in (fixed, model)]
    del model
    later_fit = _mean_seconds(train)
    _keep_freed_memory()
    train()
    return [first_fit, later_fit, _mean_seconds(train), peak / 1e6, *predicting]


def table(name: str) -> str:
    # In turns, so that a slow spell of the machine falls on all sizes alike.
    rounds = [[in_new_process(_costs, name, n_rows) for n_rows in _SIZES] for _ in range(_ROUNDS)]
    costs = dict(zip(_SIZES, np.median(rounds, axis=0), strict=True))
    rows = [[f"{n_rows:,} of {name}", *map(figure, found), ""] for n_rows, found in costs.items()]
    for small, large in pairwise(_SIZES):
        ratios = [*(costs[large] / costs[small]), large * np.log(large) / (small * np.log(small))]
        rows.append([f"{small:,} to {large:,}", *(f"{figure(ratio)}x" for ratio in ratios)])
    return markdown(_HEADER, rows)


if __name__ == "__main__":
    for name in TABLES:
        print(table(name), end="\n\n", flush=True)
