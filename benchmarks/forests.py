"""Training, prediction, memory, size and accuracy through `engine`, beside the peers."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import engine
from benchmarks import datasets
from benchmarks.contenders import TRAINERS, Contender, Predict, UnsuitedError
from benchmarks.datasets import Split
from benchmarks.measuring import (
    best_seconds,
    command_line,
    figure,
    in_new_process,
    markdown,
    peak_bytes,
    timed,
)
from benchmarks.runtimes import RUNTIMES

OURS, REFERENCE = "Weald", "scikit-learn"
_MOST_SEEDS, _SECONDS_FOR_SEEDS = 5, 4
_SINGLE_ROWS = 30


@dataclass
class Figures:
    fit: float | None = None  # seconds
    batch: float | None = None  # microseconds a row
    one_row: float | None = None  # microseconds
    peak: float | None = None  # MB
    size: float | None = None  # MB
    serial: float | None = None  # the share of a fit's work that one thread does alone
    scores: list[float] = field(default_factory=list)


Results = dict[str, dict[str, Figures]]  # by set, then by library


def score(split: Split, predictions: Any) -> float:
    """Accuracy, or R squared."""
    misses = np.ravel(predictions) - split.test_labels
    return float(
        np.mean(misses == 0)
        if split.task == "classification"
        else 1 - np.mean(misses**2) / split.test_labels.var()
    )


def _serial_share(elapsed: float, processor_seconds: float) -> float:
    """By Amdahl's law, from how long the other cores stood idle."""
    n_cores = engine.all_cores()
    return (n_cores * elapsed - processor_seconds) / max(n_cores - 1, 1) / processor_seconds


def _prediction_times(contender: Contender, ways: Sequence[Predict]) -> Figures:
    """The best of several ways to predict, such as on one thread or on all."""
    features = contender.split.test_features
    rows, singles = (
        contender.convert(features),
        [contender.convert(row[None]) for row in features[:_SINGLE_ROWS]],
    )
    batch = min(best_seconds(partial(predict, rows), 0.4) for predict in ways)
    one_row = min(best_seconds(lambda: [predict(row) for row in singles], 0.2) for predict in ways)  # noqa: B023
    return Figures(batch=batch / len(features) * 1e6, one_row=one_row / len(singles) * 1e6)


def _measure_library(library: str, split: Split) -> dict[str, Figures]:
    contender, features, labels = TRAINERS[library](split), split.train_features, split.train_labels
    rows = contender.convert(split.test_features)

    def fit(seed: int) -> tuple[float, float, Any]:
        """A library's own copy of the table counts as its memory, but not as its time."""
        converted, start = contender.convert(features), time.process_time()
        elapsed, model = timed(partial(contender.fit, converted, labels, seed))
        return elapsed, _serial_share(elapsed, time.process_time() - start), model

    try:
        contender.warm_up()
    except UnsuitedError:
        return {}
    seconds, scores, peaks, shares = [], [], [], []
    while len(seconds) < _MOST_SEEDS and sum(seconds) < _SECONDS_FOR_SEEDS:
        model = ways = None  # frees the last one
        peak, (elapsed, share, model) = peak_bytes(partial(fit, len(seconds)))
        seconds, peaks, ways = [*seconds, elapsed], [*peaks, peak], contender.ways_to_predict(model)
        shares.append(share)
        scores.append(score(split, contender.outcomes(ways[-1](rows))))
    times, size = _prediction_times(contender, ways), contender.size(model)
    found = {
        library: replace(
            times,
            fit=np.median(seconds),
            peak=peaks[0] / 1e6,
            size=size and size / 1e6,
            serial=np.median(shares),
            scores=scores,
        )
    }
    for runtime, compile_forest in RUNTIMES.items() if library == REFERENCE else ():
        with suppress(UnsuitedError):
            ways = compile_forest(model)
            found[runtime] = replace(_prediction_times(contender, ways), scores=[score(split, ways[0](rows))])
    return found


def measure(set_names: Sequence[str], data_dir: Path) -> Results:
    results: Results = {}
    for name in set_names:
        split, results[name] = datasets.load(name, data_dir), {}
        for library in TRAINERS:
            print(f"{name}: {library}", file=sys.stderr)
            results[name] |= in_new_process(_measure_library, library, split)
        print(table({name: results[name]}), file=sys.stderr)
    return results


def _lead(by_library: dict[str, Figures], measure: str) -> tuple[float, str]:
    """How many times our figure the best peer's is, and which peer that is."""
    figures = {library: value for library, found in by_library.items() if (value := getattr(found, measure))}
    ours, peer = figures.pop(OURS), min(figures, key=figures.__getitem__)
    return figures[peer] / ours, peer


def advantages(results: Results, measure: str) -> dict[str, float]:
    return {name: _lead(by_library, measure)[0] for name, by_library in results.items()}


def table(results: Results) -> str:
    header = [
        "Set",
        "Library",
        "Fit, s",
        "Batch, µs a row",
        "One row, µs",
        "Peak, MB",
        "File, MB",
        "Test score",
    ]
    rows = []
    for name, by_library in results.items():
        for library, found in by_library.items():
            cells = [
                figure(getattr(found, measure)) for measure in ("fit", "batch", "one_row", "peak", "size")
            ]
            spread = f" ± {np.std(found.scores, ddof=1):.4f}" if len(found.scores) > 1 else ""
            rows.append([name, library, *cells, f"{np.mean(found.scores):.4f}{spread}"])
    return markdown(header, rows)


def leads(results: Results) -> str:
    """A line for each set: Weald's own figures, and its lead over the best peer in each."""
    rows = []
    for name, by_library in results.items():
        ours, cells = by_library[OURS], []
        for measure in "fit", "batch", "one_row":
            lead, peer = _lead(by_library, measure)
            cells += [figure(getattr(ours, measure)), f"{figure(lead)}x {peer}"]
        best = max(np.mean(found.scores) for library, found in by_library.items() if library != OURS)
        rows.append([name, *cells, f"{ours.serial:.0%}", f"{np.mean(ours.scores):.3f}", f"{best:.3f}"])
    times = ["Fit, s", "Lead", "Batch, µs a row", "Lead", "One row, µs", "Lead"]
    return markdown(["Table", *times, "Fit on one thread", "Score", "Best peer's"], rows)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("sets", nargs="*", default=list(datasets.REAL))
    arguments = parser.parse_args()
    results = measure(arguments.sets, arguments.data_dir)
    print(table(results), leads(results), sep="\n\n")
