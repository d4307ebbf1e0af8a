import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

import engine
from engine.data import Table, prepare
from engine.errors import DataError
from engine.options import CompareOptions
from tests.engine import naive


def compare(features, labels, **given):
    options = CompareOptions(**given)
    return {
        score.algorithm: score
        for score in engine.compare(prepare(Table.of(features), options, labels=labels), options).results
    }


def test_scaling_lets_every_classifier_do_well_on_wine():
    scores = compare(*load_wine(return_X_y=True))

    assert list(scores) == ["random_forest", "cart", "perceptron", "knn", "naive_bayes", "boosted_forest"]
    assert min(score.accuracy for score in scores.values()) > 0.85
    assert scores["knn"].accuracy > 0.93  # about 0.7 on the raw columns


def test_baselines_take_categories_and_blanks():
    codes = np.arange(120) % 6
    frame = pl.DataFrame({"kind": [f"k{code}" for code in codes], "x": [1.0, None, 1.0, 1.0, 1.0] * 24})

    assert {score.accuracy for score in compare(frame, codes % 2).values()} == {1}


def test_regression_compares_those_that_apply():
    frame, targets, options = naive.random_table(0, 200, 0)
    scores = compare(frame, targets, **options)

    assert list(scores) == ["random_forest", "cart", "knn", "boosted_forest"]
    assert all(0.8 < score.rmse < targets.std() for score in scores.values())


def test_fewer_rows_than_folds_are_refused():
    with pytest.raises(DataError, match="5 folds"):
        compare(np.eye(3), ["a", "b", "a"])
