import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import engine
from engine.errors import OptionError
from tests.engine import naive


@pytest.fixture(scope="module")
def churn():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(4000, 30)).round(1))
    is_lost = frame["column_7"].to_numpy() + random.logistic(size=4000) > 3.2
    return frame.with_columns(y=pl.Series(np.where(is_lost, "lost", "stays")))


@pytest.fixture(scope="module")
def model(churn):
    return engine.train(churn[:3000], target="y")


@pytest.mark.parametrize("positive", [None, "stays"])
def test_scores_that_see_ranking_agree_with_scikit_learns(churn, positive):
    model = engine.train(churn[:3000], target="y", positive=positive, calibrate=False)  # which has ties
    found = model.evaluate(model.encoder.encode_labelled(engine.Table.of(churn[3000:])))
    truths = (churn["y"][3000:] == (positive or "lost")).to_numpy()
    chances = model.predict_proba(churn[3000:])[:, model.classes.index(positive or "lost")]

    assert (
        found.positive
        == model.summary.oob.positive
        == model.summary.options["positive"]
        == (positive or "lost")
    )
    assert found.auc == pytest.approx(metrics.roc_auc_score(truths, chances))
    assert found.average_precision == pytest.approx(metrics.average_precision_score(truths, chances))
    assert found.brier_score == pytest.approx(2 * metrics.brier_score_loss(truths, chances))
    for own in found.cutoffs:
        flagged = np.array(naive.ask(model, churn[3000:], cutoff=own.cutoff).predictions) == found.positive
        assert (own.flagged, own.recall) == pytest.approx((flagged.mean(), flagged[truths].mean()))
        if flagged.any():
            assert (own.precision, own.lift * truths.mean()) == pytest.approx([truths[flagged].mean()] * 2)


def test_a_useful_ranking_is_seen_though_accuracy_is_a_constants(model):
    oob = model.summary.oob

    assert oob.accuracy == pytest.approx(oob.baseline, abs=0.005)
    assert oob.auc > 0.7
    assert model.summary.warnings == []
    assert next(iter(engine.importance(model, model.sample).permutation)) == "column_7"


def test_a_threshold_that_can_never_abstain_points_to_cutoff(model, churn):
    [warning] = naive.ask(model, churn[:2], voting="threshold", threshold=0.3).warnings

    assert "'cutoff'" in warning
    assert naive.ask(model, churn[:2], voting="threshold", threshold=0.51).warnings == []


@pytest.mark.parametrize(
    ("n_classes", "training", "asked", "message"),
    [
        (3, {"positive": 1}, {}, "two classes"),
        (2, {"positive": 7}, {}, "classes are"),
        (3, {}, {"cutoff": 0.2}, "two classes"),
        (0, {}, {"cutoff": 0.2}, "two classes"),
        (2, {}, {"cutoff": 0.2, "voting": "majority"}, "average"),
        (2, {}, {"explain_class": "7"}, "classes are"),
        (0, {}, {"explain_class": 1}, "for classes"),
    ],
)
def test_what_does_not_fit_the_classes_is_refused(n_classes, training, asked, message):
    frame, labels, options = naive.random_table(0, 60, n_classes)
    with pytest.raises(OptionError, match=message):
        naive.ask(engine.train(frame, labels, **options, **training), frame, **asked)
