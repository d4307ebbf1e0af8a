import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.datasets import make_friedman1

import engine
from engine.data import Table
from engine.errors import OptionError
from tests.engine import naive


def test_a_date_is_explained_as_one_column():
    days = [dt.date(2024, 1, 1) + dt.timedelta(days=day) for day in range(400)]
    frame = pl.DataFrame({"day": days, "noise": np.random.default_rng(0).random(400)})
    model = engine.train(frame, [day.weekday() >= 5 for day in days], max_features="all", calibrate=False)
    [found] = naive.ask(model, frame[5:6], explain=True).explanations

    assert found.contributions == pytest.approx({"day": 1 - found.base, "noise": 0})
    assert engine.dependence(model, model.sample, "day").values[0].startswith("2024-01-")


def repeated_rows(n_rows, random_state):
    random = np.random.default_rng(random_state)
    features = random.integers(5, size=(n_rows, 2)).astype(float)
    return features, features[:, 0] + random.lognormal(sigma=0.3 + features[:, 1] / 5)


@pytest.mark.parametrize("make", [lambda **given: make_friedman1(noise=1, **given), repeated_rows])
def test_intervals_cover_as_often_as_they_claim(make):
    features, targets = make(**{"n_rows" if make is repeated_rows else "n_samples": 8000}, random_state=0)
    model = engine.train(features[:4000], targets[:4000])
    quantiles = naive.ask(model, features[4000:], quantiles=[0.05, 0.25, 0.5, 0.95]).quantiles

    assert (targets[4000:, None] <= quantiles).mean(axis=0) == pytest.approx(
        [0.05, 0.25, 0.5, 0.95], abs=0.03
    )
    assert (np.diff(quantiles) >= 0).all()


@pytest.fixture(scope="module")
def noisy():
    random = np.random.default_rng(0)
    x, colour = random.random(3000), random.choice(["red", "green", "blue"], 3000)
    frame = pl.DataFrame(
        {"x": x, "colour": colour, "noise": [f"n{code}" for code in random.integers(300, size=3000)]}
    )
    return engine.train(frame, 4 * x + 2 * (colour == "red") + random.normal(size=3000))


def test_permutation_importance_sees_through_a_many_valued_noise_column(noisy):
    found = engine.importance(noisy, noisy.sample)

    assert abs(found.permutation["noise"].mean) < 3 * found.permutation["noise"].standard_error < 0.15
    assert found.permutation["x"].mean > 1


def test_partial_dependence_recovers_the_effects(noisy):
    numeric, categorical = (engine.dependence(noisy, noisy.sample, name) for name in ("x", "colour"))
    means = dict(zip(categorical.values, categorical.predictions, strict=True))

    assert np.polyfit(numeric.values, numeric.predictions, 1)[0] == pytest.approx(4, abs=1)
    assert (means["red"] - means["blue"], means["green"] - means["blue"]) == pytest.approx((2, 0), abs=0.5)


def test_a_model_without_its_sample_says_so(noisy):
    assert len(noisy.sample.matrix) == 2000
    assert "no sample" in engine.importance(noisy, None).warnings[0]
    with pytest.raises(OptionError, match="no sample"):
        engine.dependence(noisy, None, "x")


def test_tuning_smooths_a_noisy_table_and_keeps_what_was_set():
    random = np.random.default_rng(0)
    features = random.random((3000, 4))
    labels = random.random(3000) < np.where(features[:, 0] > 0.5, 0.7, 0.3)
    plain, tuned = (
        engine.train(features, labels, tune=tune, calibrate=False).summary for tune in (False, True)
    )

    assert tuned.options["min_samples_leaf"] == tuned.tuning.min_samples_leaf > 1
    assert tuned.oob.accuracy > plain.oob.accuracy + 0.01
    trials = engine.train(features, labels, tune=True, min_samples_leaf=2).summary.tuning.trials
    assert {trial.min_samples_leaf for trial in trials} == {2}


def test_a_model_no_better_than_a_guess_gets_a_warning():
    random = np.random.default_rng(0)
    [warning] = engine.train(random.random((500, 1)), random.random(500) < 0.2).summary.warnings

    assert "constant guess" in warning


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_evaluation_agrees_with_scikit_learns_metrics(n_classes):
    frame, labels, options = naive.random_table(0, 600, n_classes)
    model = engine.train(frame[:300], labels[:300], min_samples_leaf=20, **options)
    rows, truths = frame[300:], labels[300:]
    found, outcomes = (
        model.evaluate(model.encoder.encode_labelled(Table.of(rows), truths)),
        model.predict(rows),
    )

    if not n_classes:
        scorers = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
        assert [found.rmse, found.mae, found.r2] == pytest.approx(
            [scorer(truths, outcomes) for scorer in scorers]
        )
        return
    shares = model.predict_proba(rows)
    assert found.confusion_matrix == metrics.confusion_matrix(truths, outcomes).tolist()
    assert [own.recall for own in found.per_class] == pytest.approx(
        metrics.recall_score(truths, outcomes, average=None)
    )
    assert found.log_loss == pytest.approx(metrics.log_loss(truths, shares))
    assert found.auc == pytest.approx(metrics.roc_auc_score(np.eye(n_classes)[truths], shares))
