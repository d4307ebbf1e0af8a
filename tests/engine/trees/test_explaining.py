import numpy as np
import pytest
from sklearn.datasets import make_friedman1

import engine
from engine.errors import CancelledError, LimitError
from engine.kernels.predict import shap
from engine.kernels.tree import LEAF, MISSING_LEFT, NODE, Trees
from engine.limits import Limits
from engine.options import PredictOptions
from engine.trees.explaining import Explainer
from engine.trees.predictor import build_predictor
from tests.engine import naive

EXPLAIN = PredictOptions(explain=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [0, 3])
def test_shap_values_are_the_shapley_values(seed, n_classes):
    frame, labels, options = naive.random_table(seed, 80, n_classes, n_numbers=3)
    model = engine.train(frame, labels, n_trees=2, max_depth=6, calibrate=False, **options)
    rows = naive.random_table(seed + 9, 6, n_classes, n_levels=6, n_numbers=3)[0]
    answer, trees = naive.ask(model, rows, explain=True), naive.trees_of(model)

    for row, label, found in zip(rows.rows(named=True), answer.predictions, answer.explanations, strict=True):
        expected = {name: naive.shapley_value(trees, row, name, label if n_classes else None) for name in row}
        assert found.contributions == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "features", [make_friedman1(3000, random_state=0)[0], np.eye(90)], ids=["long", "deep"]
)
def test_shap_values_sum_to_the_prediction(features):
    targets = features @ 1.2 ** np.arange(features.shape[1])
    answer = naive.ask(engine.train(features, targets, n_trees=20), features[:20], explain=True)

    sums = [found.base + sum(found.contributions.values()) for found in answer.explanations]
    assert sums == pytest.approx(answer.predictions, rel=1e-9)


def test_explaining_too_much_is_refused():
    model = engine.train(np.eye(20), np.arange(20.0) / 3)
    with pytest.raises(LimitError, match="max_explain_steps"):
        model.answer(np.eye(20), PredictOptions(explain=True), limits=Limits(max_explain_steps=1000))


@pytest.mark.parametrize("n_columns", [1, 2, 3, 6, 7])
def test_a_path_through_every_column_is_integrated_exactly(n_columns):
    frame, labels, options = naive.random_table(0, 400, 0, n_levels=90, n_numbers=6)
    frame = frame[:, -n_columns:]
    model = engine.train(frame, labels, n_trees=1, max_features=1, calibrate=False, **options)
    row, trees = frame.row(0, named=True), naive.trees_of(model)
    [found] = naive.ask(model, frame[:1], explain=True).explanations

    expected = {name: naive.shapley_value(trees, row, name, None) for name in row}
    assert found.contributions == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 12])
def test_a_row_gets_the_same_bits_in_any_batch_and_on_any_number_of_threads(n_classes):
    frame, labels, options = naive.random_table(0, 3_000, n_classes, n_numbers=8)
    model = engine.train(frame, labels, n_trees=50, min_samples_split=2, **options)
    matrix = model.encoder.matrix_of(frame[:600])
    whole = model.answer(matrix, EXPLAIN, threads=2).shap_values.contributions

    assert len(model._explainer._groups) > 1
    for n_rows, threads in (1, 1), (1, 3), (3, 2), (7, 1), (40, 3), (300, 1):
        part = model.answer(matrix[-n_rows:], EXPLAIN, threads=threads).shap_values.contributions
        assert (part == whole[-n_rows:]).all()


def test_a_leaf_without_weight_is_explained():
    splits = [(0.5, 1, 0, MISSING_LEFT), (0.2, 2, 0, MISSING_LEFT)]
    nodes = np.array([*splits, *((value, 0, 0, LEAF) for value in (10, 20, 40))], NODE)
    trees = Trees(nodes, np.array([0, 5]), np.array([3.0, 1.0, 0.0]), np.empty(0, np.int32), np.empty(0))
    explainer = Explainer(trees, build_predictor(trees, np.zeros(1, np.int32), 0), np.array([0]), 1)

    values = explainer.shap_values(np.array([[1.0], [0.0], [0.3]]), np.ones((3, 1)), 1)
    assert explainer.mean_votes + values[:, 0] == pytest.approx([10, 20, 40])


def test_a_cancellation_stops_an_explanation_within_one_tree(monkeypatch):
    features, targets = make_friedman1(2_000, random_state=0)
    model, cancellation, calls = engine.train(features, targets, **naive.FULL_TREE), engine.Cancellation(), []
    monkeypatch.setattr(shap, "add_shapley_values", lambda *_: calls.append(cancellation.set()))

    with engine.cancellable(cancellation), pytest.raises(CancelledError):
        model.answer(features, EXPLAIN, threads=1)
    assert len(calls) == 1
