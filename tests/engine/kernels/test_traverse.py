"""Traversals compare float32s and short offsets. They must still agree with the full nodes."""

from unittest.mock import Mock

import numpy as np
import pytest

import engine
from engine.kernels.predict.votes import N_MOMENTS
from engine.kernels.tree import BIT_SET, LEAF, NODE, Trees
from engine.trees.counting import make_counters
from engine.trees.predictor import build_predictor
from tests.engine import naive

STEPS = np.arange(-300.0, 300.0)
COLUMNS = {
    "whole numbers": STEPS * 2,
    "decimals": STEPS * 0.02,
    "ids": 1e15 + STEPS,
    "neighbouring floats": -1 + STEPS * 2.0**-52,
    "round float32's last whole number": 2.0**24 + STEPS,
    "past float32's greatest": STEPS * 1e37,
    "below float32's least": STEPS * 1e-46,
    "the least floats": STEPS * 5e-324,
}


@pytest.mark.parametrize("name", COLUMNS)
def test_values_at_and_beside_every_threshold_go_the_printed_way(name):
    random = np.random.default_rng(0)
    cells = np.append(COLUMNS[name], [np.nan] * 50)
    model = engine.train(cells[:, None], random.normal(size=len(cells)), n_trees=2, calibrate=False)
    trees = naive.trees_of(model)
    thresholds = np.array([node.threshold for node in trees[0] if node.threshold is not None])
    beside = [np.nextafter(thresholds, side) for side in (-np.inf, np.inf)]
    asked = np.concatenate([thresholds, *beside, [np.nan, 0.0, -0.0, 1e300, -1e300, 1e-300]])

    expected = [naive.average(trees, {"x0": None if np.isnan(cell) else cell}) for cell in asked.tolist()]
    assert model.predict(asked[:, None]) == pytest.approx(expected)
    assert [model.predict(cell[None]).item() for cell in asked[:, None]] == pytest.approx(expected)
    # So many rows are rounded ahead of a traversal, and are otherwise put to bitmaps.
    many = np.tile(asked, 20)[:, None]
    assert traverse(model.trees, many) == pytest.approx(expected * 20)
    assert model.predict(many) == pytest.approx(expected * 20)


def traverse(trees, matrix, n_categories=0):
    n_categories = np.full(matrix.shape[1], n_categories, np.int32)
    counters = make_counters(build_predictor(trees, n_categories, 0), Mock(choose=lambda _: None))
    totals, means = np.empty((len(matrix), N_MOMENTS)), np.empty(len(matrix))
    counters.for_many(matrix, totals, means)
    return means


def test_a_wide_tables_long_offsets_are_taken_whole():
    features = np.random.default_rng(0).normal(size=(5_000, 3))
    model = engine.train(features, features.sum(axis=1), n_trees=2, calibrate=False)
    wide = np.pad(features[:40], [(0, 0), (0, 65_000)])

    assert model.trees.nodes["offset"].max() > 2**11
    assert (traverse(model.trees, wide) == model.predict(features[:40])).all()


def test_categories_that_a_float32_would_confuse_are_told_apart():
    nodes = np.array([(0, 1, 0, BIT_SET), (10, 0, 0, LEAF), (20, 0, 0, LEAF)], NODE)
    sets = np.zeros(2**19 + 32, np.int32)
    sets[2**19] = 0b10
    trees = Trees(nodes, np.array([0, 3]), np.ones(2), sets, np.empty(0))
    codes = 2.0**24 + np.arange(4.0)[:, None]

    for n_copies in 1, 10, 10_000:
        assert (
            traverse(trees, np.tile(codes, (n_copies, 1)), 2**24 + 4).tolist() == [10, 20, 10, 10] * n_copies
        )


@pytest.mark.parametrize("n_numbers", [2, 40, 70, 300])
@pytest.mark.parametrize("n_levels", [32, 33])
def test_a_row_alone_gets_the_answer_that_it_gets_in_a_batch(n_numbers, n_levels):
    frame, labels, options = naive.random_table(0, 500, 0, n_levels, n_numbers)
    model = engine.train(frame, labels, n_trees=3, calibrate=False, max_features=0.5, **options)
    matrix, trees = model.encoder.matrix_of(frame[:40]), naive.trees_of(model)
    alone = [model.average(row[None], 1)[0].item() for row in matrix]

    assert alone == model.average(matrix, 1)[0].tolist()
    assert alone == pytest.approx([naive.average(trees, row) for row in frame[:40].rows(named=True)])
