"""The five classifiers of /compare on scikit-learn's bundled iris, wine and breast cancer tables."""

from sklearn.datasets import load_breast_cancer, load_iris, load_wine

import engine
from benchmarks.measuring import markdown
from engine.data import Table, prepare
from engine.options import CompareOptions

if __name__ == "__main__":
    rows, options = [], CompareOptions()
    for name, load in {"iris": load_iris, "wine": load_wine, "breast cancer": load_breast_cancer}.items():
        features, labels = load(return_X_y=True)
        scores = engine.compare(prepare(Table.of(features), options, labels=labels), options).results
        rows.append([name, *(f"{score.accuracy:.3f} ± {score.std:.3f}" for score in scores)])
    print(markdown(["Accuracy", *(f"`{score.algorithm}`" for score in scores)], rows))
