"""Requests a second for one row and for a batch, from each server in each format that it takes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.measuring import markdown
from benchmarks.serving.contenders import mlserver_contender, onnx_contender, peer_forest, weald_contender
from benchmarks.serving.load import load

SETS = ("spam", "tiny", "wide", "many_classes", "categories", "large")
OURS = "Weald"
_BATCH_ROWS, _BATCH_CELLS = 1_000, 250_000
_DIFFERENT_ROWS, _ROUNDS = 100, 3
# An ONNX file holds every class's share for every leaf, and cannot pass 2 GB.
_TRAINING_ROWS_TIMES_CLASSES = 100_000


class Result(NamedTuple):
    set_name: str
    n_rows: int
    server: str
    format: str
    requests_per_second: float
    p99_milliseconds: float


def measure(set_names: Sequence[str] = SETS, data_dir: Path = Path(), seconds: int = 2) -> list[Result]:
    """Each figure is the median of three loads of `seconds`."""
    results: list[Result] = []
    for name in set_names:
        with TemporaryDirectory() as folder:
            results += _measure_set(name, _within_onnx(datasets.load(name, data_dir)), Path(folder), seconds)
    return results


def speedup(results: Sequence[Result], ours: Result) -> float:
    """Against the fastest peer, for the same set and number of rows."""
    peers = [peer for peer in results if peer[:2] == ours[:2] and peer.server != OURS]
    return ours.requests_per_second / max(peer.requests_per_second for peer in peers)


def table(results: Sequence[Result]) -> str:
    """In Markdown."""
    formats = ("JSON", "CSV", "binary")
    peers = list(dict.fromkeys(result.server for result in results if result.server != OURS))
    rows = []
    for (name, n_rows), group in groupby(results, lambda result: result[:2]):
        found = {result.format if result.server == OURS else result.server: result for result in group}
        ours = [
            f"{found[form].requests_per_second:,.0f} ({speedup(results, found[form]):.2f}x)"
            for form in formats
        ]
        rows.append(
            [name, f"{n_rows:,}", *ours, *(f"{found[peer].requests_per_second:,.0f}" for peer in peers)]
        )
    return markdown(["Requests a second", "Rows", *(f"{OURS}, {form}" for form in formats), *peers], rows)


def _within_onnx(split: datasets.Split) -> datasets.Split:
    n_classes = 2 if split.task == "regression" else len(np.unique(split.train_labels))
    n_rows = _TRAINING_ROWS_TIMES_CLASSES // n_classes
    return split._replace(
        train_features=split.train_features[:n_rows], train_labels=split.train_labels[:n_rows]
    )


def _measure_set(name: str, split: datasets.Split, folder: Path, seconds: int) -> Iterator[Result]:
    forest = peer_forest(split)
    contenders = {
        OURS: weald_contender(split, split.categorical_names, folder),
        "FastAPI + ONNX Runtime": onnx_contender(forest, folder),
        "MLServer, batching": mlserver_contender(forest, folder, batching=True),
        "MLServer, no batching": mlserver_contender(forest, folder, batching=False),
    }
    with ExitStack() as stack:
        running = {server: stack.enter_context(starting) for server, starting in contenders.items()}
        for batches in _workloads(split.test_features):
            cases = {
                (server, form): partial(load, contender.server, list(map(write, batches)), seconds)
                for server, contender in running.items()
                for form, write in contender.formats.items()
            }
            # In turns, so that a slow spell of the machine falls on all alike.
            rounds = [[run() for run in cases.values()] for _ in range(_ROUNDS)]
            for case, figures in zip(cases, np.median(rounds, axis=0).tolist(), strict=True):
                yield Result(name, len(batches[0]), *case, *figures)


def _workloads(rows: np.ndarray) -> Iterator[list[np.ndarray]]:
    yield list(rows[:_DIFFERENT_ROWS, np.newaxis])
    width = rows.shape[1]
    yield [np.resize(rows, (min(_BATCH_ROWS, _BATCH_CELLS // width), width))]
