"""What a caller of `engine` can get wrong, or may rely on."""

import pickle

import numpy as np
import polars as pl
import pytest

import engine
from engine import parallel
from engine.errors import DataError, LimitError
from tests.engine import naive


@pytest.fixture(scope="module")
def trained():
    frame, labels, options = naive.random_table(0, 2000, 2, n_levels=400)
    return engine.train(frame, labels, n_trees=10, **options), frame


@pytest.mark.parametrize(
    "matrix",
    [np.zeros((4, 1)), np.zeros((4, 9)), np.zeros(3), np.array([[0, 0, 1e7]]), np.array([[0, 0, -99.0]])],
)
def test_rows_that_the_encoder_could_not_have_made_are_refused(trained, matrix):
    model, data = trained[0], engine.Dataset(trained[0].schema, matrix, np.zeros(len(matrix)), None, [])
    for ask in model.answer, lambda rows: model.average(rows, 1), lambda _: model.evaluate(data):
        with pytest.raises(DataError, match="Encoded rows"):
            ask(matrix)


def test_a_model_is_pickled_as_its_file(trained):
    model, frame = trained
    pickled = pickle.dumps(model)

    assert len(pickled) < len(engine.dump_model(model)) + 200
    assert (pickle.loads(pickled).predict_proba(frame) == model.predict_proba(frame)).all()


def test_a_weight_counts_as_that_many_rows_in_a_forest():
    table = pl.DataFrame({"x": [0, 0, 1, 1], "y": list("abba"), "n": [1000, 1, 1000, 1]})
    written_out = table[np.arange(4).repeat(table["n"])].drop("n")

    for model in engine.train(table, target="y", weight="n"), engine.train(written_out, target="y"):
        assert model.predict_proba(table[::2]).diagonal() == pytest.approx([0.999] * 2, abs=0.002)


def test_a_surveys_large_weights_leave_rows_out_of_bag():
    frame, labels, options = naive.random_table(0, 600, 2)
    weighted = frame.with_columns(w=np.random.default_rng(0).integers(500, 5000, 600))

    assert engine.train(weighted, labels, weight="w", **options).summary.oob.coverage == 1


def test_contributions_add_up_for_the_least_weights_and_targets():
    frame, targets, options = naive.random_table(0, 300, 0)
    weighted = frame.with_columns(w=10.0 ** np.random.default_rng(0).uniform(-307, -250, 300))
    answer = naive.ask(engine.train(weighted, targets * 1e-99, weight="w", **options), frame, explain=True)

    sums = [found.base + sum(found.contributions.values()) for found in answer.explanations]
    assert sums == pytest.approx(answer.predictions, rel=1e-6, abs=0)
    with pytest.raises(DataError, match="Rescale"):
        engine.train(weighted, targets * 1e-300, weight="w", **options)


def test_reading_options_and_limits_work_in_python():
    frame = pl.DataFrame({"day": ["01/02/2024", "02/02/2024"], "y": [0.5, 1.5]})
    model = engine.train(frame, target="y", date_format="%d/%m/%Y", n_trees=6000)

    assert (model.summary.columns[0].type, model.trees.n_trees) == ("date", 6000)
    with pytest.raises(LimitError, match="max_columns"):
        engine.train(frame, target="y", max_columns=1)


def test_one_thread_means_one_thread(monkeypatch):
    frame, labels, options = naive.random_table(0, 30_000, 2)
    monkeypatch.setattr(parallel, "_count_cores", lambda: 4)
    monkeypatch.setattr(parallel._POOL, "submit", lambda *_: pytest.fail("A second thread was asked for."))
    model = engine.train(frame, labels, threads=1, **options)
    model.predict(frame, threads=1)

    with engine.limit_threads(1):
        assert model.evaluate(model.encoder.encode_labelled(engine.Table.of(frame), labels)).n_rows == 30_000
        assert engine.importance(model, model.sample).permutation
