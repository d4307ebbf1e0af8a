"""Weald against published values: Breiman's Table 2, rpart's trees and R's loess."""

import math
from pathlib import Path

import numpy as np
import polars as pl

import engine
from benchmarks.measuring import command_line, markdown

# Test error in percent, from "Random Forests" (Breiman, 2001), as secondary sources transcribe it.
TABLE_2 = {
    "glass": 20.6,
    "breast-cancer-699": 2.9,
    "diabetes": 24.2,
    "sonar": 15.9,
    "ionosphere": 7.1,
    "letter": 3.5,
}
_PLAIN = {"task": "classification", "calibrate": False}
_N_REPEATS, _LETTER_TEST_ROWS = 100, 5_000


def _read(folder: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(folder / f"{name}.csv", null_values="NA", infer_schema_length=None)


def _test_error(features: np.ndarray, labels: np.ndarray, is_test: np.ndarray, seed: int) -> float:
    """Of the forest with the lower out-of-bag error, among those with m = 1 and m = int(log2 M + 1)."""
    forests = [
        engine.train(features[~is_test], labels[~is_test], max_features=count, seed=seed, **_PLAIN)
        for count in (1, int(math.log2(features.shape[1]) + 1))
    ]
    best = max(forests, key=lambda forest: forest.summary.oob.accuracy)
    return 100 * float(np.mean(best.predict(features[is_test]) != labels[is_test]))


def breiman(folder: Path) -> str:
    rows = []
    for name, published in TABLE_2.items():
        frame = _read(folder, name).drop("Id", strict=False)
        target, n_rows = frame.columns[0 if name == "letter" else -1], len(frame)
        features, labels = frame.drop(target).cast(pl.Float64).to_numpy(), frame[target].to_numpy()
        if name == "letter":
            tests = [np.arange(n_rows) >= n_rows - _LETTER_TEST_ROWS]
        else:
            tests = [
                np.random.default_rng(seed).permutation(n_rows) < n_rows / 10 for seed in range(_N_REPEATS)
            ]
        error = np.mean([_test_error(features, labels, is_test, seed) for seed, is_test in enumerate(tests)])
        rows.append([name, published, f"{error:.1f}", f"{error - published:+.1f}"])
    return markdown(["Test error, %", "Breiman", "Weald", "Difference"], rows)


def _top_of_tree(frame: pl.DataFrame, target: str, min_rows: int) -> tuple[list[str], list[float]]:
    """The first three rules, and the last three alphas."""
    options = {"target": target, "algorithm": "cart", "min_samples_leaf": min_rows}
    nodes = engine.view_tree(engine.train(frame, pruning="none", **options), 0, 2).nodes[:3]
    path = engine.train(frame, **options).summary.pruning.path
    return [f"{node.column} {node.threshold:g}" for node in nodes], [step.alpha for step in path[-3:]]


def r_values(folder: Path) -> str:
    def numbers(values: object, digits: int) -> str:
        return ", ".join(f"{value:.{digits}f}" for value in np.ravel(values))

    ozone = _read(folder, "ozone")
    rules, alphas = _top_of_tree(_read(folder, "diabetes"), "diabetes", 10)
    rows = [
        ["diabetes: root, right child", "glucose 127.5, mass 29.95", ", ".join(rules[::2])],
        ["diabetes: last alphas x 768", "4.667, 28.000, 65.000", numbers(np.multiply(alphas, 768), 3)],
    ]
    rules, alphas = _top_of_tree(ozone, "ozone", 5)
    rows.append(["ozone: root, children", "temperature 82.5, wind 7.15, wind 10.6", ", ".join(rules)])
    rows.append(["ozone: last alphas", "62.615, 107.518, 531.523", numbers(alphas, 3)])
    curves = {
        (1, 0.5): "66.770343, 72.612382, 79.063466, 88.430960, 88.199538, 85.224113",
        (2, 0.75): "66.684103, 72.559213, 79.006448, 89.438935, 89.302120, 81.029840",
    }
    for (degree, span), expected in curves.items():
        options = {"algorithm": "bagged_loess", "bootstrap": False, "degree": degree, "span": span}
        curve = engine.train(ozone["ozone", "temperature"], target="temperature", **options)
        found = curve.predict(pl.DataFrame({"ozone": [5, 20, 40, 80, 120, 160]}))
        rows.append([f"ozone: LOESS of degree {degree}, span {span}", expected, numbers(found, 6)])
    return markdown(["Value", "R", "Weald"], rows)


if __name__ == "__main__":
    data_dir = command_line(__doc__).parse_args().data_dir
    print(breiman(data_dir), r_values(data_dir), sep="\n\n")
