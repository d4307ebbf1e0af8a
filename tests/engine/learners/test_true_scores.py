"""Tables whose out-of-bag scores would flatter the model: groups, order in time, and leaks."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn import datasets

import engine
from engine.errors import OptionError
from engine.learners.validation.folds import deal_folds, hold_out
from engine.options import CompareOptions, TrainOptions
from tests.engine import naive


def patients(n_patients=150):
    """A patient's height gives them away, and says nothing of a new patient's outcome."""
    random, patient = np.random.default_rng(0), np.arange(n_patients).repeat(6)
    columns = {
        "patient_id": patient,
        "height": random.normal(size=n_patients)[patient],
        "noise": random.normal(size=len(patient)),
    }
    return pl.DataFrame(columns).with_columns(y=random.choice(["ill", "well"], n_patients)[patient])


def days(n_rows=1500, drift=0.01):
    random = np.random.default_rng(0)
    dates, x = [dt.date(2020, 1, 1) + dt.timedelta(day) for day in range(n_rows)], random.normal(size=n_rows)
    return pl.DataFrame(
        {"day": dates, "x": x, "y": x + drift * np.arange(n_rows) + random.normal(size=n_rows) / 2}
    )


def warnings_of(frame, **options):
    return " ".join(engine.train(frame, target="y", **options).summary.warnings)


def compare(frame, **given):
    options = CompareOptions(**given)
    return engine.compare(engine.prepare(engine.Table.of(frame), options, target="y"), options)


def test_a_group_is_held_out_whole_and_is_not_learnt_from():
    flattered, true = (engine.train(patients(), target="y", group=group) for group in (None, "patient_id"))

    assert flattered.summary.oob.accuracy > 0.9
    assert "'patient_id'" in flattered.summary.warnings[0]
    assert "`group`" in flattered.summary.warnings[0]
    assert true.summary.oob.accuracy < 0.62
    assert len(true.predict(patients().drop("patient_id"))) == 900


def test_pruning_and_comparing_hold_groups_out_too():
    trees = [
        engine.train(patients(), target="y", algorithm="cart", group=group) for group in (None, "patient_id")
    ]
    found = compare(patients(), group="patient_id")

    assert trees[0].summary.pruning.leaves > 3 * trees[1].summary.pruning.leaves
    assert found.held_out == "groups"
    assert max(score.auc for score in found.results) < 0.62


def test_a_single_group_is_refused():
    with pytest.raises(OptionError, match="no group"):
        engine.train(patients(1), target="y", group="patient_id")


@pytest.mark.parametrize("named", [{"group": "shop"}, {"time": "day"}, {"group": "shop", "time": "day"}])
def test_no_split_shares_a_group_or_learns_from_the_future(named):
    frame = (
        days(400)
        .with_columns(shop=np.random.default_rng(0).integers(40, size=400))
        .sample(fraction=1, shuffle=True, seed=0)
    )
    data = engine.prepare(engine.Table.of(frame), TrainOptions(**{"time": ""} | named), target="y")
    folds = deal_folds(data, np.arange(400), 5, 0)

    assert len(folds) == 5
    for training, test in [*folds, hold_out(data, np.arange(400), 0.3, 0)]:
        assert "group" not in named or not set(frame["shop"][training]) & set(frame["shop"][test])
    for training, test in folds:
        assert "time" not in named or frame["day"][training].max() < frame["day"][test].min()


def test_forward_scores_are_those_of_a_model_of_the_earlier_rows():
    frame = days().sample(fraction=1, shuffle=True, seed=0)
    is_late = frame["day"] >= frame["day"].sort()[1200]
    earlier = engine.train(frame.filter(~is_late), target="y", time="")
    expected = earlier.evaluate(earlier.encoder.encode_labelled(engine.Table.of(frame.filter(is_late))))
    summary = engine.train(frame, target="y").summary

    assert earlier.summary.forward is None
    assert (summary.forward.column, summary.forward.n_rows, summary.forward.rmse) == (
        "day",
        300,
        expected.rmse,
    )
    assert summary.forward.clearly_worse
    assert "`forward`" in summary.warnings[0]


def test_a_steady_table_with_a_date_gets_forward_scores_and_no_warning():
    summary = engine.train(days(drift=0), target="y").summary

    assert summary.forward.rmse == pytest.approx(summary.oob.rmse, rel=0.15)
    assert summary.warnings == []


def test_intervals_follow_the_forward_misses_where_those_are_worse():
    frame = days(2000)

    def coverage(**options):
        model = engine.load_model(engine.dump_model(engine.train(frame[:1600], target="y", **options)))
        low, high = naive.ask(model, frame[1600:], quantiles=[0.05, 0.95]).quantiles.T
        return ((low <= frame["y"][1600:].to_numpy()) & (frame["y"][1600:].to_numpy() <= high)).mean()

    assert coverage(time="") < 0.5
    assert coverage() > 0.8


def test_numbers_can_be_the_time_even_if_they_are_not_learnt_from():
    frame = days().with_columns(day=pl.int_range(1500))

    assert engine.train(frame, target="y").summary.forward is None
    assert engine.train(frame, target="y", time="day", ignore=["day"]).summary.forward.n_rows == 300
    assert "too few" in warnings_of(frame.with_columns(day=7), time="day")
    with pytest.raises(OptionError, match="dates or numbers"):
        engine.train(patients(), target="height", time="y")


def test_tuning_and_comparing_score_on_later_rows():
    summary, found = engine.train(days(), target="y", tune=True).summary, compare(days())

    assert min(trial.error for trial in summary.tuning.trials) > 2 * summary.oob.rmse
    assert found.held_out == "later rows"
    assert found.results[0].rmse > 2 * compare(days(), time="").results[0].rmse


@pytest.mark.parametrize("algorithm", ["random_forest", "cart"])
@pytest.mark.parametrize(
    ("n_classes", "leak"),
    [
        (0, pl.col("y").exp()),
        (4, pl.format("class {}", "y")),
        (2, pl.when(pl.col("y") == 1).then(pl.date(2024, 1, pl.int_range(pl.len()) % 28 + 1))),
    ],
    ids=["a copy of numbers", "a copy of classes", "a date for one class"],
)
def test_a_column_that_gives_the_target_away_is_named(n_classes, leak, algorithm):
    frame, labels, options = naive.random_table(0, 500, n_classes)

    assert "'after' alone" in warnings_of(
        frame.with_columns(y=labels).with_columns(after=leak), algorithm=algorithm, **options
    )


def test_duplicated_rows_are_named_and_scored_with_their_copies():
    frame, labels, options = naive.random_table(3, 600, 0, n_numbers=4)
    once = frame.with_columns(y=labels)
    single, twice = (
        engine.train(rows, target="y", **options).summary for rows in (once, pl.concat([once] * 2))
    )

    assert "600 of the 1,200 rows are duplicates" in twice.warnings[0]
    assert twice.oob.r2 == pytest.approx(single.oob.r2, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_ordinary_tables_get_no_warning(name, seed):
    assert engine.train(*getattr(datasets, f"load_{name}")(return_X_y=True), seed=seed).summary.warnings == []


def test_rows_that_repeat_by_nature_are_no_duplicates():
    answers = np.random.default_rng(0).integers(3, size=(2000, 4))

    assert engine.train(answers, answers.sum(axis=1) > 4).summary.warnings == []
