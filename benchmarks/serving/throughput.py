"""Requests a second for one row and for a batch, from Weald and from the lean server."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.measuring import markdown
from benchmarks.serving.contenders import lean_contender, weald_contender
from benchmarks.serving.load import load

SETS = ("spam", "letter", "diamonds", "flights")
FORMATS = ("JSON", "CSV", "binary")
_BATCH_ROWS, _DIFFERENT_ROWS, _ROUNDS = 1_000, 100, 3
_TRAINING_ROWS = slice(50_000)  # which keeps the making of the peer's forest short


class Result(NamedTuple):
    """The rates are requests a second."""

    set_name: str
    n_rows: int
    lean: float
    ours: dict[str, float]  # by format


def one_row(data_dir: Path) -> dict[str, float]:
    """Weald's requests a second over the lean server's, for each table. Both take the same JSON."""
    return _ratios(data_dir, 1)


def thousand_rows(data_dir: Path) -> dict[str, float]:
    """The same for a batch, from the same run of the servers."""
    return _ratios(data_dir, _BATCH_ROWS)


@cache
def measure(
    data_dir: Path, set_names: Sequence[str] = SETS, formats: Sequence[str] = FORMATS, seconds: int = 1
) -> list[Result]:
    """Each figure is the median of three loads of `seconds`."""
    results: list[Result] = []
    for name in set_names:
        with TemporaryDirectory() as folder:
            split = datasets.load(name, data_dir)
            features, labels = split.train_features[_TRAINING_ROWS], split.train_labels[_TRAINING_ROWS]
            split = split._replace(train_features=features, train_labels=labels)
            results += _measure_set(name, split, Path(folder), formats, seconds)
    return results


def table(results: Sequence[Result]) -> str:
    """In Markdown."""
    rows = (
        [
            name,
            f"{n_rows:,}",
            f"{lean:,.0f}",
            *(f"{rate:,.0f} ({rate / lean:.2f}x)" for rate in ours.values()),
        ]
        for name, n_rows, lean, ours in results
    )
    header = ["Requests a second", "Rows", "Lean server", *(f"Weald, {form}" for form in results[0].ours)]
    return markdown(header, rows)


def _ratios(data_dir: Path, n_rows: int) -> dict[str, float]:
    results = measure(data_dir, formats=("JSON",))
    return {found.set_name: found.ours["JSON"] / found.lean for found in results if found.n_rows == n_rows}


def _measure_set(
    name: str, split: datasets.Split, folder: Path, formats: Sequence[str], seconds: int
) -> Iterator[Result]:
    with lean_contender(split, folder) as lean, weald_contender(split, folder) as ours:
        cases = [(lean, "JSON"), *((ours, form) for form in formats)]
        for batches in _workloads(split.test_features):
            loads = [
                partial(load, server, list(map(writers[form], batches)), seconds)
                for (server, writers), form in cases
            ]
            # In turns, so that a slow spell of the machine falls on all alike.
            rounds = [[run()[0] for run in loads] for _ in range(_ROUNDS)]
            theirs, *rates = np.median(rounds, axis=0).tolist()
            yield Result(name, len(batches[0]), theirs, dict(zip(formats, rates, strict=True)))


def _workloads(rows: np.ndarray) -> Iterator[list[np.ndarray]]:
    yield list(rows[:_DIFFERENT_ROWS, np.newaxis])
    yield [np.resize(rows, (_BATCH_ROWS, rows.shape[1]))]
