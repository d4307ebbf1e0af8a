"""One row of numbers goes through a kernel of its own, which must answer as a batch does."""

import numpy as np
import pytest

import engine
from engine.errors import DataError

LABELS = {
    "numbers": lambda signal: signal,
    "two classes": lambda signal: signal > 0,
    "named classes": lambda signal: np.array(["low", "middle", "high"])[np.digitize(signal, [-1, 1])],
    "many classes": lambda signal: (signal * 3).astype(int) % 12,
}


def table(seed, levels):
    random = np.random.default_rng(seed)
    features = np.column_stack([random.normal(size=(300, 2)), random.choice(levels, size=300)])
    signal = features[:, 0] + np.sin(features[:, 2])
    features[random.random(features.shape) < 0.1] = np.nan
    return features, signal


@pytest.mark.parametrize("algorithm", ["random_forest", "boosted_forest"])
@pytest.mark.parametrize("categorical", [[], ["x2"]])
@pytest.mark.parametrize("labels", LABELS)
def test_a_row_alone_is_answered_as_in_a_batch(labels, categorical, algorithm):
    features, signal = table(0, [-2, 0, 1, 2, 7.5, 100])
    task = "regression" if labels == "numbers" else "classification"
    model = engine.train(
        features, LABELS[labels](signal), task=task, categorical=categorical, algorithm=algorithm
    )
    rows = table(1, [-5, -2, -1, 0, 1, 2, 3, 7.5, 100, 101])[0]
    alone, together = np.concatenate([model.predict(row[None]) for row in rows]), model.predict(rows)

    assert (alone.dtype, alone.tolist()) == (together.dtype, together.tolist())
    if model.classes:
        assert (model.predict_proba(rows[:5]) == model.predict_proba(rows)[:5]).all()


def test_a_row_may_have_any_type_of_number_and_any_layout():
    features = np.random.default_rng(0).integers(9, size=(100, 3))
    model = engine.train(features, features.sum(axis=1) / 7, categorical=["x1"])
    expected = model.predict(features)[:1]

    for row in features[:1], features[:1].astype(np.float32), np.asfortranarray(features, float)[:1]:
        assert model.predict(row) == expected
    with pytest.raises(DataError):
        model.predict(features[:1, :2])


def test_changing_an_answer_leaves_the_next_one_alone():
    model = engine.train(np.eye(4), ["a"] * 3 + ["b"], n_trees=3)
    first = model.predict(np.zeros((1, 4)))
    expected, first[0] = first.tolist(), "z"

    assert model.predict(np.zeros((1, 4))).tolist() == expected
