"""Training, prediction, memory, size and accuracy through `engine`, beside the peers."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.contenders import TRAINERS, FellBackError, Predict, onnx_sessions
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

OURS, REFERENCE, ONNX = "Weald", "scikit-learn", "ONNX Runtime"
_N_SEEDS, _MOST_ROWS_FOR_SEEDS = 3, 1_000_000
_SINGLE_ROWS = 100
# An ONNX file holds every class's share for every leaf, and cannot pass 2 GB.
_MOST_ONNX_VALUES = 12_000_000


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


def _prediction_times(ways: Sequence[Predict], rows: Any) -> Figures:
    """The best of several ways to predict, such as on one thread or on all."""
    singles = [rows[at : at + 1] for at in range(min(_SINGLE_ROWS, len(rows)))]
    batch = min(best_seconds(partial(predict, rows)) for predict in ways)
    one_row = min(best_seconds(lambda: [predict(row) for row in singles], 0.3) for predict in ways)  # noqa: B023
    return Figures(batch=batch / len(rows) * 1e6, one_row=one_row / len(singles) * 1e6)


def _measure_library(library: str, name: str, split: Split) -> dict[str, Figures]:
    trainer = TRAINERS[library](split.task, datasets.CATEGORICAL.get(name, []))
    features, rows = split.train_features, np.asarray(split.test_features, trainer.dtype)

    def fit(seed: int) -> tuple[float, Any]:
        """A library's own float32 copy counts as its memory, but not as its time."""
        return timed(partial(trainer.fit, np.asarray(features, trainer.dtype), split.train_labels, seed))

    try:
        trainer.fit(features[:300].astype(trainer.dtype), split.train_labels[:300], 0).predict(
            rows[:2]
        )  # loads the code
    except FellBackError:
        return {}
    seconds, scores, peaks = [], [], []
    for seed in range(_N_SEEDS if len(features) <= _MOST_ROWS_FOR_SEEDS else 1):
        model = None  # frees the last one
        peak, (elapsed, model) = peak_bytes(partial(fit, seed))
        seconds, peaks = [*seconds, elapsed], [*peaks, peak]
        scores.append(score(split, model.predict(rows)))
    times = _prediction_times(trainer.ways_to_predict(model), rows)
    found = {
        library: replace(
            times, fit=np.median(seconds), peak=peaks[0] / 1e6, size=trainer.size(model) / 1e6, scores=scores
        )
    }
    if library == REFERENCE and sum(tree.tree_.value.size for tree in model.estimators_) <= _MOST_ONNX_VALUES:
        sessions = onnx_sessions(model)
        found[ONNX] = replace(_prediction_times(sessions, rows), scores=[score(split, sessions[0](rows))])
    return found


def measure(set_names: Sequence[str], data_dir: Path) -> Results:
    results: Results = {}
    for name in set_names:
        split, results[name] = datasets.load(name, data_dir), {}
        for library in TRAINERS:
            print(f"{name}: {library}", file=sys.stderr)
            results[name] |= in_new_process(_measure_library, library, name, split)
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
    parser.add_argument("sets", nargs="*", default=list(datasets.SETS))
    arguments = parser.parse_args()
    print(table(measure(arguments.sets, arguments.data_dir)))
