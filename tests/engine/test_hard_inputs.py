"""Small tables that are known to trip up other forests. Those about HTTP are in tests/app."""

import math

import numpy as np
import polars as pl
import pytest

import engine
from engine.data import Table
from engine.errors import DataError, WealdError
from tests.engine import naive

ONE_TREE = {"n_trees": 1, "bootstrap": False, "max_features": "all"}
AABB = ["a", "a", "b", "b"]


@pytest.fixture(params=[1, 2], ids=["exact", "buckets"])
def grow(request):
    """A single tree is searched exactly, and a forest by candidates: both must be right."""
    return lambda xs, ys, **more: engine.train(table(xs), ys, **ONE_TREE | {"n_trees": request.param} | more)


def table(xs):
    return xs if isinstance(xs, pl.DataFrame) else pl.DataFrame({"x": xs})


@pytest.mark.parametrize(
    ("xs", "ys"),
    [
        ([1700000001, 1700000002, 1700000003, 1700000004], AABB),
        ([1e-9, 2e-9, 3e-9, 4e-9], AABB),
        ([1.0000000000000002, 1.0000000000000004], ["a", "b"]),
        ([1e308, 1.6e308], ["a", "b"]),
        ([0.0, -0.0, 5e-324, 1e-323], AABB),
        ([1, 2, 3, 4], [1e-9, 1e-9, 3e-9, 3e-9]),
        ([7, 7, None, None], AABB),
        (pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}), ["n", "y", "y", "n"]),
        (pl.DataFrame({"a": list("ppqq"), "b": list("pqpq")}), ["n", "y", "y", "n"]),
    ],
)
def test_a_full_tree_gives_back_its_training_rows(grow, xs, ys):
    model = grow(xs, ys)

    assert model.predict(table(xs)).tolist() == ys
    assert math.isfinite(engine.view_tree(model, 0).nodes[0].threshold or 0)


def test_large_targets_that_differ_by_one_stay_apart(grow):
    ys = [1e9, 1e9, 1e9 + 1, 1e9 + 1]
    model = grow([1, 2, 3, 4], ys, task="regression")

    assert model.predict(table([1, 2, 3, 4])).tolist() == ys
    assert engine.view_tree(model, 0).n_leaves == 2


def test_a_value_on_the_threshold_goes_where_the_printed_rule_says(grow):
    model = grow([1, 2], ["a", "b"])

    assert model.predict(table([1.5, 1.50000001])).tolist() == ["a", "b"]
    assert engine.tree_rules(engine.view_tree(model, 0)).startswith(
        'if x <= 1.5 or missing:\n    predict "a"'
    )


@pytest.mark.parametrize(("ys", "expected"), [("aabbb", "b"), ("aaabb", "a")])
def test_a_missing_value_that_training_never_saw_goes_to_the_larger_side(grow, ys, expected):
    assert grow([1, 2, 3, 4, 5], list(ys)).predict(np.array([[np.nan]])).tolist() == [expected]


def test_an_unseen_category_goes_to_the_larger_side_with_a_warning(grow):
    model = grow(["red", "red", "red", "blue"], ["a", "a", "a", "b"])
    [warning] = model.encoder.encode_rows([{"x": "green"}]).warnings

    assert model.predict(table(["green"])).tolist() == ["a"]
    assert "'x'" in warning
    assert "green" in warning


@pytest.mark.parametrize(
    "xs", [["blue", "green", "red"], ["007", "7x", "08"], ["2020-01-01", "soon", "never"]]
)
def test_a_category_alone_is_what_it_was_in_the_batch(grow, xs):
    model = grow(xs, ["a", "b", "c"])

    assert [model.predict(table([x]))[0] for x in xs] == ["a", "b", "c"]


def test_constant_columns_do_not_use_up_the_draw(grow):
    frame = pl.DataFrame({f"c{at}": [1] * 4 for at in range(9)} | {"x": [1, 2, 3, 4]})

    assert grow(frame, AABB, max_features=1).predict(frame).tolist() == AABB


def test_rows_that_no_tree_left_out_do_not_count_as_errors():
    oob = engine.train(table(list(range(10))), [100] * 10, task="regression", n_trees=1).summary.oob

    assert oob.rmse == 0
    assert 0 < oob.coverage < 1


def test_many_categories_do_not_leak_into_the_out_of_bag_score():
    random = np.random.default_rng(0)
    frame = table([f"c{code}" for code in random.integers(200, size=1000)])
    model = engine.train(frame, random.integers(2, size=1000), class_weight="balanced")

    assert model.summary.oob.accuracy == pytest.approx(0.5, abs=0.05)


def test_rows_without_weight_teach_nothing():
    frame = pl.DataFrame({"x": [1, 2, 3, 4], "w": [1, 0, 0, 0]})
    options = {"task": "regression", "weight": "w", "n_trees": 20}

    assert engine.train(frame, [5, 9, 9, 9], **options).predict(frame).tolist() == [5] * 4
    with pytest.raises(WealdError, match="weight"):
        engine.train(frame.with_columns(w=0), [5, 9, 9, 9], **options)


@pytest.mark.parametrize("classes", [[10, 2, -1], [True, False], ["01", "1"], [1, "a", 2.5]])
def test_labels_come_back_with_their_values_and_types(grow, classes):
    xs = list(range(len(classes))) * 2
    predictions = grow(xs, classes * 2).predict(table(xs)).tolist()

    assert [(type(label), label) for label in predictions] == [(type(label), label) for label in classes * 2]


def test_a_single_class_is_predicted_with_a_warning(grow):
    model = grow([1, 2, 3], ["a", "a", "a"])

    assert model.predict(table([9])).tolist() == ["a"]
    assert any("class" in warning for warning in model.summary.warnings)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_threads_do_not_change_one_bit(n_classes):
    frame, labels, options = naive.random_table(0, 4000, n_classes, n_levels=300)
    models = [engine.train(frame, labels, threads=threads, **options) for threads in (1, 2, 8)]

    assert len({engine.dump_model(model) for model in models}) == 1
    assert len({models[0].predict(frame, threads).tobytes() for threads in (1, 2, 8)}) == 1
    assert engine.dump_model(engine.train(frame, labels, seed=1, **options)) != engine.dump_model(models[0])


def test_a_label_for_every_row_is_refused():
    with pytest.raises(WealdError, match="max_classes"):
        engine.train(table(list(range(5000))), [f"label {row}" for row in range(5000)])


def test_many_classes_keep_leaves_small():
    model = engine.train(table(list(range(2000))), [f"label {row // 2}" for row in range(2000)], n_trees=10)

    assert sum(array.nbytes for array in model.trees) < 25 * model.summary.n_nodes


def test_a_number_is_the_same_however_it_is_written(grow):
    model = grow([1, 2, 3, 4], ["a", "a", "b", "a"])
    encoded = [model.encoder.encode(Table.from_rows([{"x": x}])) for x in (3, 3.0, "3")]

    assert [model.answer(matrix).predictions for matrix, *_ in encoded] == [["b"]] * 3


def test_a_misspelt_key_is_named_with_its_row(grow):
    with pytest.raises(DataError) as caught:
        grow([1, 2], ["a", "b"]).encoder.encode_rows([{"x": 1}, {"xx": 2}])

    assert [(place.column, place.row) for place in caught.value.places] == [("x", 2)]
