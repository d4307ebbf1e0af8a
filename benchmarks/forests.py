"""Training, prediction, memory, size and accuracy through `engine`, beside the peers."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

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
_SINGLE_ROWS, _ROWS_TO_WARM_UP = 30, 300


@dataclass
class Figures:
    fit: float | None = None  # seconds
    batch: float | None = None  # microseconds a row
    one_row: float | None = None  # microseconds
    peak: float | None = None  # MB
    size: float | None = None  # MB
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

    def fit(seed: int) -> tuple[float, Any]:
        """A library's own copy of the table counts as its memory, but not as its time."""
        return timed(partial(contender.fit, contender.convert(features), labels, seed))

    try:
        contender.fit(contender.convert(features[:_ROWS_TO_WARM_UP]), labels[:_ROWS_TO_WARM_UP], 0)
    except UnsuitedError:
        return {}
    seconds, scores, peaks = [], [], []
    while len(seconds) < _MOST_SEEDS and sum(seconds) < _SECONDS_FOR_SEEDS:
        model = ways = None  # frees the last one
        peak, (elapsed, model) = peak_bytes(partial(fit, len(seconds)))
        seconds, peaks, ways = [*seconds, elapsed], [*peaks, peak], contender.ways_to_predict(model)
        scores.append(score(split, contender.outcomes(ways[-1](rows))))
    times, size = _prediction_times(contender, ways), contender.size(model)
    found = {
        library: replace(
            times, fit=np.median(seconds), peak=peaks[0] / 1e6, size=size and size / 1e6, scores=scores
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


def advantages(results: Results, measure: str, peers: Sequence[str] | None = None) -> dict[str, float]:
    """For each set, how many times our figure the best peer's is."""
    ratios = {}
    for name, by_library in results.items():
        theirs = [
            getattr(by_library[peer], measure)
            for peer in peers or by_library.keys() - {OURS}
            if peer in by_library
        ]
        if any(theirs):
            ratios[name] = min(filter(None, theirs)) / getattr(by_library[OURS], measure)
    return ratios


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
        ratios = [advantages({name: by_library}, measure)[name] for measure in ("fit", "batch", "one_row")]
        ratios += [advantages({name: by_library}, measure, [REFERENCE])[name] for measure in ("peak", "size")]
        rows.append([name, "**Weald's lead**", *(f"**{figure(ratio)}x**" for ratio in ratios), ""])
    return markdown(header, rows)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("sets", nargs="*", default=list(datasets.REAL))
    arguments = parser.parse_args()
    print(table(measure(arguments.sets, arguments.data_dir)))
