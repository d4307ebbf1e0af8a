"""CART, the voting rules, LOESS, intervals and tuning."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeClassifier

import engine
from benchmarks import datasets
from benchmarks.forests import score
from benchmarks.measuring import (
    best_seconds,
    command_line,
    figure,
    markdown,
    timed,
)
from engine.options import PredictOptions
from engine.trees.cutting import Subtrees
from engine.trees.pruning import Sequence


def cart(_: Path) -> str:
    features, labels, _ = datasets.dense()
    seconds, model = timed(lambda: engine.train(features, labels, algorithm="cart", pruning="none"))
    rows = [
        ("scikit-learn's full tree", timed(lambda: DecisionTreeClassifier().fit(features, labels))[0]),
        ("Weald's full tree", seconds),
        (
            "Its whole CCP sequence",
            timed(lambda: Sequence(Subtrees(model.trees, 2, np.zeros(28, np.int32))))[0],
        ),
        (
            "Weald's default: eleven trees, and CCP",
            timed(lambda: engine.train(features, labels, algorithm="cart"))[0],
        ),
    ]
    return markdown(["CART on 200,000 x 28", "Seconds"], [(name, figure(value)) for name, value in rows])


def voting(folder: Path) -> str:
    split = datasets.load("letter", folder)
    model = engine.train(split.train_features, split.train_labels, task="classification")
    rules = ["average", "majority", "unanimous", "threshold", "weighted", "bayesian", "rating"]
    asked = [PredictOptions(voting=rule, threshold=0.6 if rule == "threshold" else None) for rule in rules]
    seconds = [best_seconds(partial(model.answer, split.test_features, options), 0.3) for options in asked]
    return markdown(
        ["Voting on letter", *rules],
        [["Time against `average`", *(f"{s / seconds[0]:.2f}" for s in seconds)]],
    )


def loess(_: Path) -> str:
    random = np.random.default_rng(0)
    xs = random.uniform(0, 6, (10_000, 1))
    ys = np.sin(xs[:, 0]) + random.normal(size=len(xs))
    seconds, model = timed(lambda: engine.train(xs, ys, algorithm="bagged_loess"))
    rows = [
        ("Train", figure(seconds)),
        ("Answer 1,000 points", figure(timed(lambda: model.predict(xs[:1000]))[0])),
    ]
    return markdown(["100 LOESS curves on 10,000 rows", "Seconds"], rows)


def intervals(_: Path) -> str:
    features, targets = make_friedman1(10_000, noise=1, random_state=0)
    tables = {
        "diamonds": (datasets.from_r("ggplot2/diamonds"), "price"),
        "Friedman-1": (pl.DataFrame(features).with_columns(y=targets), "y"),
        "CPSSW8 earnings": (datasets.from_r("AER/CPSSW8"), "earnings"),
    }
    rows = []
    for name, (frame, target) in tables.items():
        shuffled, n_test = frame.sample(fraction=1, shuffle=True, seed=0), len(frame) // 5
        model, test = engine.train(shuffled[n_test:], target=target), shuffled[:n_test]
        asked = PredictOptions(quantiles=[0.05, 0.25, 0.75, 0.95])
        found, truths = (
            model.answer(model.encoder.matrix_of(test), asked).quantiles.T,
            test[target].to_numpy(),
        )
        rows.append(
            [name, *(f"{np.mean((found[at] <= truths) & (truths <= found[-1 - at])):.1%}" for at in (0, 1))]
        )
    return markdown(["Held-out rows covered", "90% interval", "50% interval"], rows)


def tuning(folder: Path) -> str:
    rows = []
    for name in datasets.TUNED:
        split, runs = datasets.load(name, folder), []
        given = {"task": split.task, "categorical": split.categorical_names}
        for tune in False, True:
            seconds, model = timed(
                partial(engine.train, split.train_features, split.train_labels, tune=tune, **given)
            )
            runs.append((seconds, f"{score(split, model.predict(split.test_features)):.4f}"))
        chosen = model.summary.tuning
        rows.append(
            [
                name,
                runs[0][1],
                runs[1][1],
                chosen.max_features,
                chosen.min_samples_leaf,
                f"{runs[1][0] / runs[0][0]:.1f}x",
            ]
        )
    return markdown(
        ["`tune` on", "Default score", "Tuned score", "`max_features`", "`min_samples_leaf`", "Time"], rows
    )


PARTS: dict[str, Callable[[Path], str]] = {
    part.__name__: part for part in (cart, voting, loess, intervals, tuning)
}

if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    arguments = parser.parse_args()
    engine.compile_all()
    for part in arguments.parts:
        print(PARTS[part](arguments.data_dir), end="\n\n", flush=True)
