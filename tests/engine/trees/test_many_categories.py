"""Ordered by a node's own rows, even noise seems to gain. Many categories must earn their splits."""

import numpy as np
import polars as pl
import pytest

import engine


def table(n_levels, effect, are_classes):
    random = np.random.default_rng(0)
    codes, signal = random.integers(n_levels, size=6000), random.normal(size=6000)
    targets = signal + effect * random.normal(size=n_levels)[codes] + random.normal(size=6000)
    frame = pl.DataFrame({"signal": signal, "numbers": random.normal(size=6000), "codes": codes.astype(str)})
    return frame.with_columns(y=targets > 0 if are_classes else targets)


def held_out_score(frame, **options):
    told = {"categorical": ["codes"]} if "codes" in frame else {}
    model = engine.train(frame[:3000], target="y", **told, **options)
    metrics = model.evaluate(model.encoder.encode_labelled(engine.Table.of(frame[3000:])))
    return metrics.auc or metrics.r2, model.summary.importance


@pytest.mark.parametrize("algorithm", ["random_forest", "cart"])
@pytest.mark.parametrize("are_classes", [False, True])
@pytest.mark.parametrize("n_levels", [200, 1000])
def test_noise_with_many_levels_costs_nothing(n_levels, are_classes, algorithm):
    frame = table(n_levels, 0, are_classes)
    score, importance = held_out_score(frame, algorithm=algorithm)

    assert score > held_out_score(frame.drop("codes"), algorithm=algorithm)[0] - 0.01
    assert importance["codes"] <= importance["numbers"]


def test_without_the_discount_noise_takes_over():
    assert held_out_score(table(1000, 0, False), discount_categories=False)[1]["codes"] > 0.4


@pytest.mark.parametrize("are_classes", [False, True])
def test_categories_with_real_effects_are_still_used(are_classes):
    frame = table(200, 1, are_classes)

    assert held_out_score(frame)[0] > held_out_score(frame.drop("codes"))[0] + 0.08
