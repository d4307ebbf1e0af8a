import json

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest

import engine
from engine.errors import ConversionError

KINDS = [
    {"n_trees": 12},
    {"n_trees": 12, "calibrate": False, "min_samples_leaf": 8},
    {"algorithm": "cart"},
    {"algorithm": "boosted_forest"},
]


def mixed_table(n_rows, seed, n_classes):
    random = np.random.default_rng(seed)
    x, shop = random.normal(size=n_rows), random.integers(0, 60 + 5 * seed, n_rows)
    seconds = random.integers(-(10**9), 2 * 10**9, n_rows)
    moments = pl.from_epoch(pl.Series(seconds))
    signal = (
        x
        + shop % 3
        + (moments.dt.month() % 2 + moments.dt.weekday() % 2 + moments.dt.hour() // 12).to_numpy()
    )
    table = pl.DataFrame(
        {
            "x": x,
            "prediction": [f"Shop {n}" for n in shop],
            "at": moments,
            "day": moments.dt.date().shuffle(0),
        }
    )
    table = table.select(
        pl.when(pl.Series(random.random(n_rows) > 0.1)).then(cells).alias(cells.name) for cells in table
    )
    labels = [f"class {rank * n_classes // n_rows}" for rank in signal.argsort().argsort()]
    return table, labels if n_classes else signal


def as_input(cells):
    if cells.dtype == pl.String:
        return cells.fill_null("").to_numpy()[:, None]
    return (cells.dt.epoch("s") if cells.dtype.is_temporal() else cells).cast(float).to_numpy()[:, None]


def run(model, inputs):
    content = engine.dump_onnx(model)
    onnx.checker.check_model(content, full_check=True)
    return onnxruntime.InferenceSession(content).run(None, inputs)


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("n_classes", [0, 2, 3, 12])
def test_onnx_runtime_gives_our_answers_for_categories_dates_and_missing_values(n_classes, options):
    model = engine.train(*mixed_table(600, 0, n_classes), time="", **options)
    rows = mixed_table(400, 1, n_classes)[0]
    found = run(model, {cells.name: as_input(cells) for cells in rows})

    if n_classes:
        assert found[0].tolist() == model.predict(rows).tolist()
        assert found[1] == pytest.approx(model.predict_proba(rows), abs=1e-9)
    else:
        assert found[0] == pytest.approx(model.predict(rows), abs=1e-9)


def test_numbers_are_one_matrix_and_values_beside_a_threshold_go_our_way():
    features = np.random.default_rng(0).random((300, 1))
    model = engine.train(features, np.sin(40 * features[:, 0]), n_trees=5)
    cuts = model.trees.nodes["value"][model.trees.nodes["kind"] > 0]
    rows = np.concatenate([cuts, np.nextafter(cuts, 2), np.nextafter(cuts, -2), [np.nan]])[:, None]

    assert run(model, {"input": rows})[0] == pytest.approx(model.predict(rows), abs=1e-12)


@pytest.mark.parametrize("label", [True, 7, 0.5, "only"])
def test_a_tree_without_splits_keeps_its_labels_type(label):
    model = engine.train(np.eye(4), [label] * 4, task="classification", n_trees=2)
    described = {
        entry.key: json.loads(entry.value)
        for entry in onnx.load_from_string(engine.dump_onnx(model)).metadata_props
    }

    assert run(model, {"input": np.eye(4)})[0].tolist() == [label] * 4
    assert described == {"columns": ["x0", "x1", "x2", "x3"], "classes": [label]}


def test_loess_is_refused_by_name():
    model = engine.train(np.arange(30.0)[:, None], np.arange(30.0) / 7, algorithm="bagged_loess")

    with pytest.raises(ConversionError, match="bagged_loess"):
        engine.dump_onnx(model)
