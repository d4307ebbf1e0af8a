"""Bitmaps are a quicker way to the leaves that a traversal finds."""

import numpy as np
import pytest

import engine
from engine.kernels.tree import BIT_SET, LIST_SET
from engine.options import PredictOptions
from engine.trees import bitmaps
from tests.engine import naive

KINDS = {
    "a forest": {"n_trees": 7},
    "stumps": {"n_trees": 5, "max_depth": 1},
    "a single tree": naive.FULL_TREE,
    "a boosted forest": {"algorithm": "boosted_forest"},
}


def assert_both_ways_agree(model, matrix, monkeypatch, n_trees=None):
    compiled = bitmaps.compile_trees(
        model.trees.between(0, n_trees or model.trees.n_trees), model.schema.n_categories
    )
    votes = model.classes and model.summary.algorithm == "random_forest"
    asked = [PredictOptions(voting=rule) for rule in (["average", "weighted"] if votes else ["average"])]

    def answers(chosen):
        monkeypatch.setattr(model._bitmaps, "choose", lambda _: chosen)
        found = [
            model.answer(matrix[:n_rows], options, threads=1)
            for n_rows in (16, 37, 512, 513, None)
            for options in asked
        ]
        return [(answer.predictions, np.asarray(answer.probabilities).tolist()) for answer in found]

    assert compiled
    assert answers(compiled) == answers(None)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [0, 2, 5, 12])
def test_bitmaps_give_the_same_bits_as_traversals(kind, n_classes, monkeypatch):
    frame, labels, options = naive.random_table(0, 600, n_classes, n_levels=11, n_numbers=3)
    model = engine.train(frame, labels, **options, **KINDS[kind])
    matrix = model.encoder.matrix_of(naive.random_table(1, 1_300, n_classes, n_levels=13, n_numbers=3)[0])
    matrix[::7, 0], matrix[1::9, 1], matrix[2::9, 1] = np.nan, np.inf, -np.inf

    assert_both_ways_agree(model, matrix, monkeypatch)


@pytest.mark.parametrize("n_trees", [1, 4])
def test_long_sets_and_lists_take_several_steps(n_trees, monkeypatch):
    frame, labels, options = naive.random_table(0, 4_000, 0, n_levels=700)
    model = engine.train(frame, labels, n_trees=4, discount_categories=False, **options)

    assert {BIT_SET, LIST_SET} <= set(model.trees.nodes["kind"])
    assert_both_ways_agree(model, model.encoder.matrix_of(frame), monkeypatch, n_trees)


def test_trees_without_a_split_need_no_step(monkeypatch):
    model = engine.train(np.zeros((30, 2)), np.arange(30) / 7, n_trees=3)

    assert_both_ways_agree(model, np.eye(600, 2), monkeypatch)


def test_the_program_is_written_only_after_enough_rows_and_used_only_for_enough():
    features = np.random.default_rng(0).random((3_000, 4))
    model = engine.train(features, features.sum(axis=1), min_samples_split=2)
    plan = bitmaps.BitmapPlan(model.trees, model.schema.n_categories)

    assert not any(plan.choose(16) for _ in range(1_000))
    assert plan.choose(512) is None
    assert plan.choose(100_000)
    assert plan.choose(512)
    assert plan.choose(16) is None


@pytest.mark.parametrize("limit", ["MOST_STEPS", "_MOST_STEPS_IN_ALL", "_MOST_BITMAPS"])
def test_trees_that_need_too_much_room_are_traversed(limit, monkeypatch):
    frame, labels, options = naive.random_table(0, 600, 0)
    model = engine.train(frame, labels, n_trees=3, **options)
    monkeypatch.setattr(bitmaps, limit, 20)

    assert bitmaps.BitmapPlan(model.trees, model.schema.n_categories).choose(10**6) is None


def test_deep_trees_on_wide_sparse_counts_go_by_bitmaps(monkeypatch):
    random = np.random.default_rng(0)
    counts = random.poisson(0.02, (2_600, 600)).astype(float)
    counts[random.random(counts.shape) < 0.002] = np.nan
    model = engine.train(counts[:2_000], random.integers(0, 2, 2_000), n_trees=30, max_features=5)

    assert bitmaps.BitmapPlan(model.trees, model.schema.n_categories).choose(100_000)
    assert_both_ways_agree(model, counts[2_000:], monkeypatch)
