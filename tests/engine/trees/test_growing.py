import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import engine
from engine.data import Table, prepare
from engine.errors import CancelledError, LimitError, OptionError
from engine.kernels.tree import BIT_SET, LIST_SET
from engine.limits import Limits
from engine.options import TrainOptions
from tests.engine import naive

CRITERIA = [(0, "squared_error"), (2, "gini"), (2, "entropy"), (4, "gini"), (4, "entropy")]


def assert_every_split_is_the_best(nodes, frame, labels, weights, criterion, min_rows=1):
    for node, rows in zip(nodes, naive.rows_by_node(nodes, frame), strict=True):
        part, measure = frame[rows], (labels[rows], weights[rows], criterion)
        allowed = [left for left in naive.every_split(part) if min(left.sum(), (~left).sum()) >= min_rows]
        assert node.weight == pytest.approx(weights[rows].sum())
        if node.column is None:
            assert not allowed or len(set(labels[rows])) == 1
            continue
        left = np.array([naive.goes_left(node, row) for row in part.iter_rows(named=True)])
        assert min(left.sum(), (~left).sum()) >= min_rows
        best = max(naive.gain(left, *measure) for left in allowed)
        assert naive.gain(left, *measure) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_classes", "criterion"), CRITERIA)
def test_the_exact_search_finds_the_best_split_at_every_node(seed, n_classes, criterion):
    frame, labels, options = naive.random_table(seed, 70, n_classes)
    weights = 1 + np.random.default_rng(seed).random(70) * (seed % 2) * 3
    weighted = frame.with_columns(w=weights)
    model = engine.train(weighted, labels, weight="w", criterion=criterion, **options, **naive.FULL_TREE)

    assert_every_split_is_the_best(engine.view_tree(model, 0).nodes, frame, labels, weights, criterion)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("min_rows", [1, 3])
@pytest.mark.parametrize(("n_classes", "criterion"), [(0, "squared_error"), (2, "gini"), (4, "gini")])
def test_a_forests_small_nodes_are_searched_exactly(seed, min_rows, n_classes, criterion):
    frame, labels, _ = naive.random_table(seed, 30, n_classes)
    frame = frame.drop("kind")
    options = {"bootstrap": False, "max_features": "all", "min_samples_leaf": min_rows}
    model = engine.train(frame, labels, n_trees=2, criterion=criterion, **options)

    assert_every_split_is_the_best(
        engine.view_tree(model, 1).nodes, frame, labels, np.ones(30), criterion, min_rows
    )


@pytest.mark.parametrize("n_levels", [2, 3, 9, 16])
@pytest.mark.parametrize(("n_classes", "criterion"), [(0, "squared_error"), (2, "gini")])
def test_a_forest_splits_few_categories_as_well_as_the_exact_search(n_levels, n_classes, criterion):
    random = np.random.default_rng(n_levels)
    codes = random.integers(n_levels, size=500)
    frame, values = pl.DataFrame({"kind": [f"k{code}" for code in codes]}), random.random(n_levels)[codes]
    labels = (random.random(500) < values).astype(int) if n_classes else values + random.random(500)
    weights = 1 + random.random(500)

    def root_gain(**options):
        model = engine.train(frame.with_columns(w=weights), labels, weight="w", max_depth=1, **options)
        root = engine.view_tree(model, 0).nodes[0]
        left = np.array([naive.goes_left(root, row) for row in frame.iter_rows(named=True)])
        return naive.gain(left, labels, weights, criterion)

    assert root_gain(n_trees=2, bootstrap=False) == pytest.approx(root_gain(**naive.FULL_TREE))


def test_a_forest_parts_categories_that_tell_nothing_alone():
    pairs = np.indices((4, 4)).reshape(2, -1)
    frame, labels = pl.DataFrame(pairs.T.repeat(5, axis=0), ["a", "b"]), (pairs.sum(axis=0) % 4).repeat(5)
    model = engine.train(frame, labels, categorical=["a", "b"], n_trees=2, bootstrap=False)

    assert (model.predict(frame) == labels).all()


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("n_below", [1, 777, 31_234, 99_990])
def test_buckets_still_find_a_sharp_threshold_exactly(task, n_below):
    features = np.random.default_rng(0).lognormal(size=(100_000, 3))
    below, above = np.sort(features[:, 1])[n_below - 1 : n_below + 1]
    options = {"n_trees": 2, "bootstrap": False, "max_features": "all", "task": task}
    model = engine.train(features, (features[:, 1] > below).astype(int), **options)

    assert engine.view_tree(model, 0).nodes[0].threshold == below / 2 + above / 2
    assert engine.view_tree(model, 0).n_leaves == 2


@pytest.mark.parametrize(("n_classes", "n_levels"), [(0, 5), (3, 40), (2, 1500)])
@pytest.mark.parametrize("n_rows", [1, 7, 700])
def test_predictions_are_the_average_of_the_printed_trees(n_classes, n_levels, n_rows):
    frame, labels, options = naive.random_table(0, 3000, n_classes, n_levels)
    model = engine.train(frame, labels, n_trees=5, min_samples_leaf=2, calibrate=False, **options)
    new, trees = naive.random_table(1, n_rows, n_classes, n_levels + 1)[0], naive.trees_of(model)

    expected = [naive.average(trees, row, 0 if n_classes else None) for row in new.iter_rows(named=True)]
    assert (model.predict_proba(new)[:, 0] if n_classes else model.predict(new)) == pytest.approx(expected)
    assert (LIST_SET if n_levels > 256 else BIT_SET) in model.trees.nodes["kind"]


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(
    "shape", [{}, {"max_depth": 4, "ignore": ["kind"], "categorical": []}], ids=["traversed", "small trees"]
)
def test_a_row_gets_the_same_bits_alone_and_in_any_batch(n_classes, shape):
    frame, labels, options = naive.random_table(0, 3000, n_classes)
    model = engine.train(frame, labels, min_samples_leaf=3, **options | shape)
    predict = model.predict_proba if n_classes else model.predict

    whole = predict(frame)
    for first, stop in (0, 1), (2999, 3000), (40, 57), (100, 900):
        assert (predict(frame[first:stop], threads=3) == whole[first:stop]).all()


@pytest.mark.parametrize("n_values", [200, 3_000, 70_000])
def test_a_late_column_with_more_values_than_the_others_keeps_them_all(n_values):
    random = np.random.default_rng(0)
    features = np.column_stack([random.integers(3, size=(70_000, 20)), random.permutation(70_000) % n_values])
    targets = features[:, -1] / 2
    model = engine.train(features, targets, n_trees=2, bootstrap=False, max_features=12)

    assert (model.predict(features) == targets).all()


def test_many_categories_split_by_subsets_in_one_step():
    codes = np.arange(3000) % 1000
    labels = np.random.default_rng(0).integers(2, size=1000)[codes]
    frame = pl.DataFrame({"code": [f"c{code}" for code in codes]})
    model = engine.train(frame, labels, n_trees=2, bootstrap=False)

    assert model.summary.n_nodes == 6
    assert (model.predict(frame) == labels).all()


def test_out_of_bag_scores_use_only_the_trees_that_never_drew_the_row():
    frame, labels, options = naive.random_table(0, 60, 0)
    model = engine.train(
        frame.with_columns(at=np.arange(60.0)), labels, n_trees=7, calibrate=False, **options
    )
    rows = frame.with_columns(at=np.arange(60.0)).rows(named=True)
    # Every target is distinct, so a tree drew a row exactly if one of its leaves holds that target.
    votes = np.array([naive.ballots(naive.trees_of(model), row) for row in rows])
    votes[votes == labels[:, None]] = np.nan
    covered = ~np.isnan(votes).all(axis=1)

    def rmse(n_trees):
        known = ~np.isnan(votes[:, :n_trees]).all(axis=1)
        return np.sqrt(np.mean((np.nanmean(votes[known, :n_trees], axis=1) - labels[known]) ** 2))

    oob = model.summary.oob
    assert oob.coverage == covered.mean() < 1
    assert oob.rmse == pytest.approx(rmse(7))
    assert oob.error_by_trees == pytest.approx([rmse(n_trees) for n_trees in range(1, 8)])
    assert engine.view_tree(model, 0).oob_error == pytest.approx(rmse(1))
    assert all(nodes[0].weight == 60 for nodes in naive.trees_of(model))


def test_forests_are_as_accurate_as_scikit_learns():
    features, labels = make_classification(5000, 12, n_informative=6, n_classes=3, random_state=0)
    theirs = RandomForestClassifier(50, random_state=0).fit(features[:2500], labels[:2500])
    ours = engine.train(features[:2500], labels[:2500], n_trees=50, calibrate=False)
    accuracy = (ours.predict(features[2500:]) == labels[2500:]).mean()
    assert accuracy > theirs.score(features[2500:], labels[2500:]) - 0.015
    assert ours.summary.oob.accuracy == pytest.approx(accuracy, abs=0.03)
    assert np.trace(ours.summary.oob.confusion_matrix) / 2500 == pytest.approx(
        1 - ours.summary.oob.error_by_trees[-1]
    )


def test_impurity_importance_agrees_with_scikit_learns():
    features, targets = make_friedman1(2000, random_state=0)
    theirs = RandomForestRegressor(50, max_features=3, random_state=0).fit(features, targets)
    importance = engine.train(features, targets, max_features=3, calibrate=False).summary.importance

    assert [importance[f"x{at}"] for at in range(10)] == pytest.approx(theirs.feature_importances_, abs=0.02)


def test_class_weights_tip_a_close_call():
    features, labels = np.zeros((5, 1)), ["a", "a", "a", "b", "b"]
    options = {"n_trees": 1, "bootstrap": False}

    assert engine.train(features, labels, class_weight={"b": 2}, **options).predict(features)[0] == "b"
    balanced = engine.train(features, labels, class_weight="balanced", **options)
    assert balanced.predict_proba(features)[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("weights", [[1e-200, 1e-300], [1e100, 1], [1.0, 1e-9]])
def test_weights_of_any_size_grow_a_full_tree(weights):
    frame = pl.DataFrame({"x": np.arange(100.0), "w": weights * 50})
    model = engine.train(frame, np.arange(100) * 1e90, weight="w", n_trees=2, bootstrap=False)

    assert model.predict(frame) == pytest.approx(np.arange(100) * 1e90)
    assert sum(model.summary.importance.values()) == pytest.approx(1)


def test_depth_and_sample_size_are_obeyed():
    frame, labels, options = naive.random_table(0, 200, 0)
    tree = engine.view_tree(engine.train(frame, labels, max_depth=3, max_samples=0.25, **options), 9)

    assert (tree.depth, tree.nodes[0].weight) == (3, 50)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32, ">f8"])
def test_any_numeric_array_gives_the_same_model(dtype):
    features = np.random.default_rng(0).integers(200, size=(300, 20)).astype(np.float64)
    other = np.asfortranarray(features.astype(dtype))
    other.flags.writeable = False
    labels = features[:, 0] > features[:, 1]

    expected = engine.train(features, labels).predict_proba(features)
    assert (engine.train(other, labels).predict_proba(other) == expected).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_tree": 5}, "n_trees"),
        ({"span": 0.5}, "does not apply"),
        ({"max_features": 9}, "only 3"),
        ({"class_weight": {"z": 1}}, "classes are"),
        ({"criterion": "squared_error", "task": "classification"}, "is for regression"),
        ({"validation_fraction": 0.2}, "is for pruning"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    frame, labels, _ = naive.random_table(0, 40, 2)
    with pytest.raises(OptionError, match=message):
        engine.train(frame, labels, **options)


def fit(run, n_rows=2000, **given):
    features, targets = make_friedman1(n_rows, random_state=0)
    options = TrainOptions(**given)
    return engine.fit(prepare(Table.of(features), options, labels=targets), options, run=run)


@pytest.mark.parametrize("options", [{}, {"tune": True}, {"algorithm": "cart"}, {"pruning": "rep"}])
def test_progress_rises_to_one(options):
    heard = []
    fit(engine.Run(progress=heard.append), **options)

    assert heard == sorted(heard)
    assert len(set(heard)) > 5
    assert heard[-1] == 1


def test_cancelling_stops_the_run():
    cancel, heard = engine.Cancellation(), []
    with pytest.raises(CancelledError):
        fit(
            engine.Run(progress=lambda share: (heard.append(share), cancel.set()), cancel=cancel),
            n_trees=5000,
        )

    assert len(heard) == 1


@pytest.mark.parametrize("limit", [{"max_trees": 99}, {"max_training_bytes": 10**6}])
def test_a_run_past_a_limit_is_refused_by_name(limit):
    with pytest.raises(LimitError, match=next(iter(limit))):
        fit(engine.Run(limits=Limits(**limit)))
