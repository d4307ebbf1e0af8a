import datetime as dt

import numpy as np
import polars as pl
import pytest

import engine
from engine.errors import ModelFileError
from engine.kernels.counting import FIRST_MARK


def table(n_rows, seed):
    random = np.random.default_rng(seed)
    strong, weak, noise = random.normal(size=(3, n_rows))
    return pl.DataFrame(
        {
            "weak": weak,
            "strong": strong,
            "flag": random.integers(0, 2, n_rows),
            "skewed": pl.Series(random.lognormal(size=n_rows)).scatter(range(0, n_rows, 10), None),
            "plan": random.choice(["basic", "plus", "pro"], n_rows),
            "region": pl.Series(random.choice(["north", "south", ""], n_rows)).replace("", None),
            "shop": [f"shop {number}" for number in random.zipf(1.5, n_rows)],
            "y": 3 * strong + weak + noise,
        }
    )


TRAINING, NEW = table(3_000, 0), table(1_000, 1)


@pytest.fixture(scope="module")
def model():
    return engine.train(TRAINING, target="y", n_trees=30, categorical=["shop"])


def drift(model, frame):
    return engine.drift(model, model.encoder.encode(engine.Table.of(frame)))


@pytest.mark.parametrize(("n_rows", "n_batches"), [(30, 100), (1_000, 20), (100_000, 1)])
def test_rows_like_those_of_training_name_no_column(model, n_rows, n_batches):
    reports = [drift(model, table(n_rows, seed)) for seed in range(1, n_batches + 1)]

    assert sum(bool(report.drifted) for report in reports) <= 0.02 * n_batches


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (pl.col("weak") + 0.5, "distribution"),
        (pl.col("flag") - 0.25, "distribution"),
        (pl.col("plan").replace("pro", "basic"), "distribution"),
        (pl.lit(None, float).alias("skewed"), "missing"),
        (pl.col("skewed").fill_null(pl.col("skewed").shift(-1)), "missing"),
        (pl.lit(None, str).alias("plan"), "missing"),
        (pl.lit(None, str).alias("region"), "missing"),
        (pl.col("plan").replace("pro", "gold"), "unseen"),
        (pl.col("region").replace("north", "east"), "unseen"),
    ],
    ids=str,
)
def test_a_change_is_named_alone_with_its_reason(model, change, reason):
    report = drift(model, NEW.with_columns(change))

    assert report.drifted == [change.meta.output_name()] == [report.columns[0].name]
    assert {reason} <= set(report.columns[0].reasons) <= {reason, "distribution"}


def test_a_change_that_is_certain_but_slight_is_not_named(model):
    assert drift(model, table(100_000, 1).with_columns(pl.col("strong") + 0.15)).drifted == []


def test_missing_values_and_new_categories_are_told_apart(model):
    plans = pl.Series("plan", [None] * 100 + ["gold"] * 300 + ["pro"] * 600)
    column = drift(model, NEW.with_columns(plans)).columns[0]

    assert (column.missing, column.unseen, column.training_missing) == (0.1, 0.3, 0)


def test_the_most_important_column_comes_first_and_the_answers_move_with_it(model):
    report = drift(model, NEW.with_columns(pl.col("weak") - 2, pl.col("strong") + 2))

    assert report.drifted == ["strong", "weak"]
    assert drift(model, NEW).predictions.distance < 0.1 < 0.3 < report.predictions.distance


def test_counts_are_those_of_plain_comparisons(model):
    reference, matrix = model.reference, model.encoder.encode(engine.Table.of(NEW)).matrix
    counts = reference.new_counts()
    reference.count(counts, matrix, None)

    for at, line in enumerate(reference.split(counts).columns):
        compare = np.equal if reference.are_categories[at] else np.less_equal
        found = compare(matrix[:, [at]].astype(np.float32), reference.marks[at, FIRST_MARK:])
        assert line[FIRST_MARK:].tolist() == found.sum(axis=0).tolist()


def test_later_dates_are_no_drift_but_absent_ones_are():
    def dated(frame, year):
        return frame.with_columns(
            day=pl.lit(dt.date(year, 1, 1)) + pl.duration(days=pl.int_range(pl.len()) % 300)
        )

    model = engine.train(dated(TRAINING, 2020), target="y", n_trees=3, time="")

    assert drift(model, dated(NEW, 2024)).drifted == []
    assert drift(model, NEW.with_columns(day=pl.lit(None, pl.Date))).drifted == ["day"]


def test_the_expected_accuracy_follows_the_true_one_to_harder_rows():
    training, new = (frame.with_columns(pl.col("y") > 0) for frame in (TRAINING, table(8_000, 1)))
    model = engine.train(training, target="y")

    for rows in new, new.filter(pl.col("strong").abs() < 0.3):
        accuracy = (model.predict(rows) == rows["y"].to_numpy()).mean()
        assert drift(model, rows).expected_accuracy == pytest.approx(accuracy, abs=0.04)
    assert drift(engine.train(training, target="y", calibrate=False), new).expected_accuracy is None


@pytest.mark.parametrize("algorithm", ["random_forest", "boosted_forest", "cart", "bagged_loess"])
def test_every_kind_of_model_keeps_its_summary_in_its_file(algorithm):
    model = engine.train(TRAINING[:300].select("strong", "y"), target="y", algorithm=algorithm)
    shifted = NEW[:200].with_columns(pl.col("strong") + 1)

    report = drift(engine.load_model(engine.dump_model(model)), shifted)
    assert report == drift(model, shifted)
    assert report.drifted == ["strong"]


@pytest.mark.parametrize("count", [-1, np.nan, 1e9])
def test_a_file_with_impossible_counts_is_refused(model, count):
    spoilt = engine.load_model(engine.dump_model(model))
    spoilt.reference.counts[-1] = count

    with pytest.raises(ModelFileError):
        engine.load_model(engine.dump_model(spoilt))
