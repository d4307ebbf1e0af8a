import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_friedman1

import engine
from engine.data import Table, prepare
from engine.errors import CancelledError, DataError, LimitError, OptionError
from engine.kernels.tree import LEAF, MISSING_RIGHT
from engine.options import TrainOptions
from tests.engine import naive


def boost(features, labels, **options):
    return engine.train(features, labels, algorithm="boosted_forest", **options)


@pytest.fixture(scope="module", params=[0, 2, 5])
def trained(request):
    frame, labels, options = naive.random_table(1, 900, request.param, n_levels=40, n_numbers=3)
    labels = (
        np.digitize(naive.random_table(1, 900, 0, 40, 3)[1], np.linspace(-1, 1, request.param - 1))
        if request.param
        else labels
    )
    return boost(frame, labels, **options, threads=1), frame, labels, options


def test_it_is_the_same_model_on_any_number_of_threads(trained):
    model, frame, labels, options = trained

    assert engine.dump_model(boost(frame, labels, **options, threads=3)) == engine.dump_model(model)
    assert engine.dump_model(boost(frame, labels, **options, seed=1)) != engine.dump_model(model)
    assert (pickle.loads(pickle.dumps(model)).predict(frame) == model.predict(frame)).all()


def test_explanations_sum_to_the_answer(trained):
    model, frame, *_ = trained
    answers = model.predict_proba(frame[:60]).max(axis=1) if model.classes else model.predict(frame[:60])
    _, bases, values = naive.ask(model, frame[:60], explain=True).shap_values

    assert bases + values.sum(axis=1) == pytest.approx(answers, abs=1e-9)
    assert np.abs(values[:, 0]).mean() > 3 * np.abs(values[:, 1]).mean()


def test_importance_finds_the_columns_that_matter(trained):
    model = trained[0]
    found = engine.importance(model, model.sample)

    assert set(list(found.permutation)[:2]) == set(list(found.impurity)[:2]) == {"x0", "kind"}


def test_what_does_not_apply_is_refused_by_name(trained):
    model, frame, labels, options = trained
    with pytest.raises(OptionError, match="boosted_forest"):
        engine.view_tree(model, 0)
    with pytest.raises(OptionError, match="n_trees"):
        boost(frame, labels, **options, n_trees=5)
    if model.classes:
        with pytest.raises(OptionError, match="'majority' does not apply to boosted_forest"):
            naive.ask(model, frame, voting="majority")


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_answer_is_the_base_plus_the_leaves_that_a_row_reaches(n_classes):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 3))
    labels = (
        np.digitize(rows[:, 0] * rows[:, 1], np.linspace(0, 0.5, n_classes - 1)) if n_classes else rows.sum(1)
    )
    rows[random.random(rows.shape) < 0.1] = np.nan
    model = boost(rows, labels)
    nodes, leaf_numbers = model.trees.nodes, np.cumsum(model.trees.nodes["kind"] == LEAF) - 1

    def leaf_scores(place, row):
        value, offset, feature, kind = nodes[place].tolist()
        if kind == LEAF:
            return model.scores[leaf_numbers[place]].astype(float) if n_classes > 2 else value
        goes_right = kind == MISSING_RIGHT if np.isnan(row[feature]) else row[feature] > value
        return leaf_scores(place + offset + int(goes_right), row)

    sums = np.array(
        [model.base + sum(leaf_scores(root, row) for root in model.trees.roots[:-1]) for row in rows[:8]]
    )
    if n_classes:
        powers = np.exp(sums * [0, 1] if n_classes == 2 else sums)
        assert model.predict_proba(rows)[:8] == pytest.approx(powers / powers.sum(axis=1, keepdims=True))
    else:
        assert model.predict(rows)[:8] == pytest.approx(sums[:, 0].clip(labels.min(), labels.max()))


def test_it_beats_the_forest_and_its_card_and_intervals_hold_on_new_rows():
    rows, labels = make_friedman1(9_000, random_state=0, noise=1)
    model, forest = boost(rows[:3_000], labels[:3_000]), engine.train(rows[:3_000], labels[:3_000])
    rmse, forests = (
        np.sqrt(np.mean((own.predict(rows[3_000:]) - labels[3_000:]) ** 2)) for own in (model, forest)
    )
    low, high = np.array(naive.ask(model, rows[3_000:], quantiles=[0.05, 0.95]).quantiles).T

    assert rmse < 0.85 * forests
    assert rmse < model.summary.oob.rmse < 1.1 * rmse
    assert 0.89 < np.mean((low <= labels[3_000:]) & (labels[3_000:] <= high)) < 0.95


def test_probabilities_come_true_as_often_as_they_say():
    random = np.random.default_rng(0)
    rows = random.normal(size=(8_000, 4))
    chances = 1 / (1 + np.exp(3 - rows[:, 0] - rows[:, 1] * rows[:, 2]))
    said = boost(rows[:5_000], (random.random(8_000) < chances)[:5_000]).predict_proba(rows[5_000:])[:, 1]

    for quarter in np.array_split(np.argsort(said), 4):
        assert said[quarter].mean() == pytest.approx(chances[5_000:][quarter].mean(), abs=0.015)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_noise_is_not_scored_as_signal_and_neither_is_a_group(n_classes):
    random = np.random.default_rng(n_classes)
    patients = np.repeat(np.arange(1_000), 4)
    traits = random.normal(size=(1_000, 3))[patients] + random.normal(size=(4_000, 3)) * 1e-3
    labels = (random.integers(n_classes, size=1_000) if n_classes else random.normal(size=1_000))[patients]
    model = boost(pl.DataFrame(traits).with_columns(patient=patients), labels, group="patient")

    assert model.summary.oob.accuracy < 1 / n_classes + 0.06 if n_classes else model.summary.oob.r2 < 0.02


def test_rows_count_by_their_weights():
    frame = pl.DataFrame({"x": np.tile([0.0, 0, 1, 1], 200), "w": np.tile([0.3, 0.1, 0.2, 0], 200)})

    assert boost(frame, np.tile([1.5, 5.5, 7, 99], 200), weight="w").predict(frame[1:3]) == pytest.approx(
        [2.5, 7], abs=0.1
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_table_of_frequencies_is_learnt_and_says_that_it_has_no_score(task):
    frame = pl.DataFrame({"x": np.arange(10.0), "cases": 40})
    model = boost(frame, np.arange(10) % 2, weight="cases", task=task)

    assert model.predict(frame) == pytest.approx(np.arange(10) % 2, abs=0.05)
    assert "no out-of-bag score" in model.summary.warnings[0]


@pytest.mark.parametrize("seed", range(6))
def test_monotonic_holds_exactly_on_random_rows(seed):
    random, has_classes = np.random.default_rng(seed), seed % 2
    frame, labels, options = naive.random_table(seed, 800, 0, n_numbers=3)
    labels = labels + np.sin(4 * frame["x0"].to_numpy()) * (2 + frame["x1"].to_numpy())
    if has_classes:
        labels, options = labels > 0, options | {"task": "classification", "positive": bool(seed % 3)}
    directions = {"x0": 1 if not has_classes or seed % 3 else -1, "x1": int(random.choice([-1, 1])), "x2": -1}
    model, free = boost(frame, labels, **options, monotonic=directions), boost(frame, labels, **options)

    def steps(model, name):
        rows = frame[np.repeat(random.integers(800, size=100), 40)]
        rows = rows.with_columns(pl.Series(name, np.sort(random.normal(0, 2, (100, 40))).ravel()))
        answers = model.predict_proba(rows)[:, model.positive] if has_classes else model.predict(rows)
        return np.diff(answers.reshape(100, 40)) * directions[name]

    assert all(steps(model, name).min() >= 0 for name in directions)
    assert steps(model, "x0").max() > 0 > steps(free, "x0").min()


@pytest.mark.parametrize(
    ("n_classes", "name", "cause"),
    [(3, "x0", "two classes"), (0, "kind", "columns of numbers"), (0, "x9", "'x9'")],
)
def test_monotonic_is_refused_where_it_has_no_meaning(n_classes, name, cause):
    frame, labels, options = naive.random_table(0, 100, n_classes)
    with pytest.raises(OptionError, match=cause):
        boost(frame, labels, **options, monotonic={name: 1})


@pytest.mark.parametrize("n_rows", [2, 3, 11, 45])
@pytest.mark.parametrize(
    "labels", [[0.5], [0.5, 1.5], [1e-90, 3e-90], [1e90, -1e90], ["a", "b"], ["a", "b", "c"]]
)
def test_tiny_tables_and_extreme_targets_give_a_sound_model(n_rows, labels):
    rows, labels = np.arange(n_rows * 1.0)[:, None] % len(labels), np.resize(labels, n_rows)
    task = "classification" if labels.dtype.kind == "U" else "regression"
    answers = engine.load_model(engine.dump_model(boost(rows, labels, task=task))).predict(rows)

    if task == "regression":
        assert (np.abs(answers - labels) <= np.ptp(labels) * (0.1 if n_rows > 40 else 1)).all()
    else:
        assert n_rows < 40 or (answers == labels).all()


def test_one_class_and_tight_limits_are_refused():
    frame, labels, options = naive.random_table(0, 2_000, 0)
    with pytest.raises(DataError, match="two classes"):
        boost(frame, ["a"] * 2_000)
    with pytest.raises(LimitError, match="max_training_bytes"):
        boost(frame, labels, **options, max_training_bytes=10**6)
    assert boost(*make_friedman1(500, random_state=0), max_trees=300).trees.n_trees <= 300


def test_progress_rises_to_the_end_and_can_be_cancelled():
    frame, labels, given = naive.random_table(0, 2_000, 0)
    options, heard, cancel = TrainOptions(algorithm="boosted_forest", **given), [], engine.Cancellation()
    data = prepare(Table.of(frame), options, labels=labels)
    engine.fit(data, options, run=engine.Run(progress=heard.append))

    assert heard == sorted(heard)
    assert len(heard) > 5
    assert heard[-1] == 1
    with pytest.raises(CancelledError):
        engine.fit(
            data, options, run=engine.Run(cancel=cancel, progress=lambda share: share > 0.05 and cancel.set())
        )
