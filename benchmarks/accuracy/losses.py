"""Each learner's loss and time on each table, and their ratios to LightGBM's."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import engine
from benchmarks.accuracy.learners import LEARNERS, REFERENCE, Learner
from benchmarks.accuracy.tables import CLASSES, Source, split
from benchmarks.measuring import figure, geometric_mean, markdown

_ROWS_TO_WARM_UP = 1_200


class Problem(NamedTuple):
    task: str
    features: pd.DataFrame
    targets: Any  # numbers, or the indexes of classes
    n_training: int  # the first rows


class Figures(NamedTuple):
    loss: float  # Brier score or mean squared error
    log_loss: float | None
    training: float  # seconds of processor time
    predicting: float


Results = dict[str, dict[str, Figures]]  # by table, then by learner
CONSTANT = "A constant guess"


def pose(source: Source, training: pd.DataFrame, test: pd.DataFrame) -> Problem:
    features = pd.concat([training, test], ignore_index=True)
    targets = features.pop(source.target).to_numpy()
    targets = np.unique(targets, return_inverse=True)[1] if source.task == CLASSES else targets.astype(float)
    texts = features.select_dtypes(exclude=["number", "bool"])
    features = features.astype(dict.fromkeys(features, float) | dict.fromkeys(texts, "category"))
    return Problem(source.task, features, targets, len(training))


def losses(problem: Problem, answers: Any) -> tuple[float, float | None]:
    truths = problem.targets[problem.n_training :]
    if problem.task != CLASSES:
        return float(np.mean((answers - truths) ** 2)), None
    is_true = truths[:, None] == np.unique(problem.targets[: problem.n_training])
    own = np.maximum((answers * is_true).sum(axis=1), 1e-15)
    return float(((answers - is_true) ** 2).sum(axis=1).mean()), float(-np.log(own).mean())


def _on_the_processor(work: Callable[[], Any]) -> tuple[float, Any]:
    start, outcome = time.process_time(), work()
    return time.process_time() - start, outcome


def run(problem: Problem, learner: Learner) -> Figures:
    n_rows = problem.n_training
    known, new = (learner.convert(part) for part in (problem.features[:n_rows], problem.features[n_rows:]))
    training, model = _on_the_processor(lambda: learner.fit(known, problem.targets[:n_rows]))
    predict = model.predict_proba if problem.task == CLASSES else model.predict
    with engine.limit_threads(1):
        predicting = min(_on_the_processor(lambda: predict(new))[0] for _ in range(3))
    return Figures(*losses(problem, predict(new)), training, predicting)


def _constant_guess(problem: Problem) -> Figures:
    known = problem.targets[: problem.n_training]
    guess = np.unique(known, return_counts=True)[1] / len(known) if problem.task == CLASSES else known.mean()
    return Figures(*losses(problem, guess), 0, 0)


def measure(sources: Sequence[Source], names: Sequence[str], data_dir: Path) -> Results:
    results: Results = {}
    engine.compile_all()
    for source in sources:
        problem = pose(source, *split(source, data_dir))
        found = results[source.name] = {CONSTANT: _constant_guess(problem)}
        for name in names:
            if name == "ChimeraBoost":  # which compiles what a table needs at its first use
                few = problem._replace(n_training=min(_ROWS_TO_WARM_UP, problem.n_training))
                run(few, LEARNERS[name](problem.task, problem.features))
            found[name] = run(problem, LEARNERS[name](problem.task, problem.features))
            print(source.name, name, found[name], file=sys.stderr)
    return results


def _ratios(results: Results, name: str, field: str) -> list[float]:
    pairs = ((getattr(found[name], field), getattr(found[REFERENCE], field)) for found in results.values())
    return [own / reference for own, reference in pairs if own is not None]


def summary(results: Results, names: Sequence[str]) -> str:
    rows = []
    for name in names:
        loss, log_loss, *times = (geometric_mean(_ratios(results, name, field)) for field in Figures._fields)
        wins = sum(ratio < 1 for ratio in _ratios(results, name, "loss"))
        n_worse = sum(
            (found[name].log_loss or 0) > (found[CONSTANT].log_loss or 0) for found in results.values()
        )
        rows.append([name, f"{loss:.3f}", f"{log_loss:.3f}", *map(figure, times), wins, n_worse])
    header = ["Against LightGBM", "Loss", "Log loss", "Training time", "Prediction time"]
    return markdown([*header, "Tables won", "Log loss above a constant guess's"], rows)


def by_table(results: Results, names: Sequence[str]) -> str:
    others = [name for name in names if name != REFERENCE]
    rows = [
        [table, *(f"{found[name].loss / found[REFERENCE].loss:.3f}" for name in others)]
        for table, found in results.items()
    ]
    return markdown(["Loss against LightGBM's", *others], rows)
