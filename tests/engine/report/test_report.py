import datetime as dt
import html
import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import engine
from engine import render_report
from engine.results import PruningStep

PENGUINS = pl.read_csv(Path(__file__).parents[3] / "examples" / "penguins.csv", null_values="NA")
SMALL_PAGE = 400_000  # bytes, of which the chart library is 226,000


class Report:
    def __init__(self, model, *, with_sample=True):
        self.html = render_report("model@1", model, model.sample if with_sample else None)
        article = re.search(r"<article.*</article>", self.html, re.DOTALL)[0]
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", article)).split())
        charts = map(json.loads, re.findall(r"data-chart='([^']*)'", article))
        self.charts = {chart["title"]: chart for chart in charts}

    def series(self, title, name):
        return next(series for series in self.charts[title]["series"] if series["name"] == name)


def species(**options):
    return engine.train(PENGUINS, target="species", **options)


def test_a_forest_of_classes_shows_its_out_of_bag_scores_and_what_drives_it():
    model = species(n_trees=30)
    report, oob = Report(model), model.summary.oob

    assert f"Accuracy {oob.accuracy:.1%}" in report.text
    assert "Adelie {} {} {}".format(*oob.confusion_matrix[0]) in report.text
    assert report.series("Error by number of trees", "Out-of-bag error")["ys"] == pytest.approx(
        oob.error_by_trees, abs=1e-6
    )
    assert report.charts["Impurity importance"]["y"]["labels"] == list(model.summary.importance)
    assert len(report.series("Permutation importance", "Standard error")["spreads"]) == 7
    assert [series["name"] for series in report.charts["bill_length_mm"]["series"]] == model.classes
    assert report.charts["island"]["y"]["labels"] == ["Biscoe", "Dream", "Torgersen"]
    root = engine.view_tree(model, 0).nodes[0]
    assert f"{root.column} <= {root.threshold:g}" in report.text


def test_predicted_against_actual_has_the_out_of_bag_error_and_not_the_training_error():
    model = engine.train(PENGUINS, target="body_mass_g")
    dots = Report(model).series("Predicted against actual", "Rows")

    assert np.sqrt(np.mean(np.subtract(dots["xs"], dots["ys"]) ** 2)) == pytest.approx(model.summary.oob.rmse)


def test_a_tree_marks_the_size_that_cost_complexity_pruning_chose():
    model = species(algorithm="cart")
    report, pruning = Report(model), model.summary.pruning

    assert report.series("Error against tree size", "Chosen")["xs"] == [pruning.leaves]
    assert len(report.series("Error against tree size", "Cross-validation")["xs"]) == len(pruning.path)
    assert "Scored by the cross-validation" in report.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"algorithm": "cart", "pruning": "rep"}, "rows of the pruning set"),
        ({"algorithm": "cart", "pruning": "pep"}, "before PEP pruning"),
        ({"algorithm": "cart", "ccp_alpha": 0.01}, "ccp_alpha chose it"),
        ({"algorithm": "cart", "ccp_alpha": 10}, "1 leaf and a depth of 0"),
        ({"pruning": "rep"}, "can no longer score the forest fairly"),
        ({"tune": True}, "Tuning trials"),
        ({"n_trees": 1}, "out-of-bag rows"),
    ],
)
def test_the_report_tells_how_the_model_was_made(options, words):
    assert words in Report(species(**options)).text


def test_without_out_of_bag_rows_there_is_no_score_and_training_rows_are_called_so():
    report = Report(species(bootstrap=False, n_trees=5))

    assert "no fair score" in report.text
    assert "Accuracy" not in report.text
    assert "training rows, which flatter the model" in report.text
    assert "Permutation importance" not in report.charts


def test_an_uploaded_model_keeps_its_scores_and_says_why_the_rest_is_missing():
    report = Report(engine.load_model(engine.dump_model(species())), with_sample=False)

    assert list(report.charts) == ["Error by number of trees", "Impurity importance"]
    assert "Confusion matrix" in report.text
    assert "an uploaded one lacks it" in report.text


@pytest.mark.parametrize("with_sample", [True, False])
def test_loess_shows_single_curves_and_their_mean(with_sample):
    table = PENGUINS.select("flipper_length_mm", "body_mass_g")
    model = engine.train(table, target="body_mass_g", algorithm="bagged_loess")
    report = Report(model, with_sample=with_sample)
    mean = report.series("The fitted curve", "Mean")
    styles = [series["style"] for series in report.charts["The fitted curve"]["series"]]

    assert mean["ys"] == pytest.approx(
        model.predict(pl.DataFrame({"flipper_length_mm": mean["xs"]})), rel=1e-5
    )
    assert (styles.count("faint"), styles.count("dots")) == (20, with_sample)


def test_dates_and_times_lie_on_axes_of_their_own_kind():
    moments = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=31 * n) for n in range(90)]
    table = pl.DataFrame({"datetime": moments}).with_columns(
        date=pl.col("datetime").dt.date(), time=pl.col("datetime").dt.time()
    )
    report = Report(engine.train(table, np.arange(90.0)))

    assert [report.charts[name]["x"]["scale"] for name in table.columns] == table.columns
    assert (
        report.series("date", "Mean prediction")["xs"][0]
        == dt.datetime(2024, 1, 1, tzinfo=dt.UTC).timestamp()
    )
    assert report.series("time", "Mean prediction")["xs"] == [3_600 * hour for hour in range(24)]


@pytest.mark.parametrize("labels", [["a"] * 4, [2.5] * 4, [1e-90, 2e-90, 3e-90, 5e-90], [True, False] * 2])
@pytest.mark.parametrize("algorithm", ["random_forest", "cart"])
def test_a_table_with_nothing_to_learn_still_has_a_report(labels, algorithm):
    assert "trained on 4 rows" in Report(engine.train(np.ones((4, 1)), labels, algorithm=algorithm)).text


def test_the_permutation_chart_has_the_columns_that_lead_by_permutation():
    random = np.random.default_rng(0)
    flags = random.integers(0, 2, (600, 4))
    labels = np.where(random.random(600) < 0.25 + 0.125 * flags.sum(axis=1), "a", "b")
    model = engine.train(np.column_stack([flags, random.normal(size=(600, 24))]), labels, calibrate=False)
    leading = list(engine.importance(model, model.sample).permutation)[:15]

    assert set(leading) != set(list(model.summary.importance)[:15])
    assert Report(model).charts["Permutation importance"]["y"]["labels"] == leading


def test_a_weighted_trees_accuracy_counts_every_row_once():
    # No column can split, so the tree always names the heavier class: a fifth of the rows.
    labels = ["rare"] * 20 + ["common"] * 80
    model = engine.train(np.arange(100.0)[:, None] * 0, labels, algorithm="cart", class_weight={"rare": 16})

    assert "Accuracy 20.0%" in Report(model).text
    model.summary.pruning.error = None  # as in an older file
    assert "Weighted Accuracy 80.0%" in Report(model).text


def test_a_tree_of_close_targets_keeps_the_digits_that_tell_them_apart():
    steps = np.arange(40.0)[:, None]
    text = Report(engine.train(steps, np.where(steps[:, 0] < 20, 51.5012, 51.5034), algorithm="cart")).text

    assert "51.5012" in text
    assert "51.5034" in text


def test_the_options_for_reading_outlive_the_models_file():
    model = engine.load_model(engine.dump_model(species(n_trees=2, missing_values=["-999,0"], sheet="Birds")))
    text = Report(model, with_sample=False).text

    assert 'missing_values ["-999,0"]' in text
    assert "sheet Birds" in text


def test_a_thousand_classes_show_the_commonest_and_their_mistakes():
    codes = np.arange(4_000) % 1_000
    noisy = codes[:, None] + np.random.default_rng(0).normal(size=(4_000, 2))
    report = Report(engine.train(noisy, [f"class {code}" for code in codes], n_trees=10))

    assert "990 more are not" in report.text
    assert "Commonest mistakes" in report.text
    assert len(report.charts["x0"]["series"]) == 5
    assert len(report.html) < SMALL_PAGE


def test_five_thousand_columns_show_the_leading_ones():
    features = np.random.default_rng(0).normal(size=(100, 5_000))
    report = Report(engine.train(features, features[:, 4_321], n_trees=10))

    for title in ("Impurity importance", "Permutation importance"):
        labels = report.charts[title]["y"]["labels"]
        assert (labels[0], len(labels)) == ("x4321", 15)
    assert len(report.html) < SMALL_PAGE


def test_a_long_pruning_path_is_thinned_but_keeps_the_chosen_and_the_best_tree():
    model = species(algorithm="cart")
    model.summary.pruning.leaves = 54_321
    model.summary.pruning.path = [
        PruningStep(alpha=1 / leaves, leaves=leaves, training_error=0, error=abs(leaves - 65_432) / 1e5)
        for leaves in range(100_000, 0, -1)
    ]
    leaves = Report(model).series("Error against tree size", "Cross-validation")["xs"]

    assert {1, 54_321, 65_432, 100_000} <= set(leaves)
    assert len(leaves) <= 202
