"""Rows that are reordered for large trees must get the answers that they would get in their own order."""

import numpy as np
import pytest

import engine
from engine import parallel
from engine.trees import ordering as ordering


def reorder_always(monkeypatch):
    for name in "_MOST_NODES_CACHED", "_LEAST_ROWS":
        monkeypatch.setattr(ordering, name, 0)
    monkeypatch.setattr(parallel, "_CELLS_PER_BLOCK", 5_000)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.float32])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_scores_and_answers_do_not_depend_on_the_order(monkeypatch, task, layout):
    random = np.random.default_rng(0)
    features = layout(random.normal(size=(3_001, 4)))
    labels = (features.sum(axis=1) + random.normal(size=3_001)).round().clip(-1, 1)
    features[random.random(features.shape) < 0.1] = np.nan

    def outcomes():
        model = engine.train(features, labels, task=task, n_trees=12)
        exact = [*model.average(features, threads=3), model.stats.residuals or ()]
        return model, [list(map(np.ravel, part)) for part in exact]

    plain, expected = outcomes()
    assert ordering.choose_row_order(plain.predictor, features, 1).order is None
    reorder_always(monkeypatch)
    reordered, found = outcomes()

    assert (np.diff(ordering.choose_row_order(reordered.predictor, features, 1).order) < 0).any()
    np.testing.assert_equal(found, expected)
    assert reordered.stats.records == pytest.approx(plain.stats.records)
    assert reordered.summary.oob.coverage == plain.summary.oob.coverage < 1
    assert reordered.summary.oob.error_by_trees == pytest.approx(plain.summary.oob.error_by_trees)
