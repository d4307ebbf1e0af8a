"""Traversals compare float32s and short offsets. They must still agree with the full nodes."""

import numpy as np
import pytest

import engine
from engine.kernels.predict.aggregate import aggregate_votes
from engine.kernels.predict.votes import N_MOMENTS
from engine.kernels.tree import BIT_SET, LEAF, NODE, Trees
from engine.trees.predictor import NOT_ROUNDED, build_predictor, round_cells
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
    # So many rows are rounded ahead of the traversal.
    assert model.predict(np.tile(asked, 20)[:, None]) == pytest.approx(expected * 20)


def traverse(trees, matrix, rounded=NOT_ROUNDED):
    nodes, compact_nodes, roots, sets, leaf_data, _, vote, link = build_predictor(trees, matrix.shape[1], 0)
    totals, means = np.empty((len(matrix), N_MOMENTS)), np.empty(len(matrix))
    aggregate_votes(
        nodes.view(np.int64),
        compact_nodes,
        roots,
        sets,
        leaf_data,
        vote,
        link,
        np.ones(trees.n_trees),
        matrix,
        rounded,
        totals,
        means,
    )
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

    assert (
        traverse(trees, codes).tolist()
        == traverse(trees, codes, round_cells(codes, 1)).tolist()
        == [10, 20, 10, 10]
    )
