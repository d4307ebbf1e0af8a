import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn import metrics
from sklearn.datasets import make_friedman1

import engine
from engine.errors import OptionError
from engine.models.calibration import fit_link, logits_of
from engine.trees.smoothing import _sum_steps
from tests.engine import naive


def steps_on_the_way(model, nodes, row, label):
    """For each factor, the steps that it scales."""
    smoothing, path = model.stats.smoothing, [nodes[at] for at in naive.path_of(nodes, row)]
    means = [naive.value_of(node, label) for node in path]
    sizes = [int(np.clip(np.log2(node.weight) - 1, 0, 15)) for node in path]
    yield [sizes[0]], means[0] - smoothing.means[label if len(smoothing.means) > 1 else 0]
    for parent, size, step in zip(path, sizes, np.diff(means), strict=False):
        yield [size, 16 + smoothing.groups[model.schema.names.index(parent.column)]], step


def smoothed_vote(model, trees, row, label):
    smoothing = model.stats.smoothing
    steps = [step for nodes in trees for step in steps_on_the_way(model, nodes, row, label)]
    scaled = sum(max(smoothing.factors[places].sum(), 0) * step for places, step in steps)
    return smoothing.means[label if len(smoothing.means) > 1 else 0] + scaled / len(trees)


@pytest.fixture(scope="module", params=[0, 2, 4])
def trained(request):
    frame, labels, options = naive.random_table(0, 500, request.param)
    return engine.train(frame, labels, n_trees=12, **options), frame, labels, options


def test_the_answer_is_the_printed_trees_with_each_step_scaled_and_then_the_link(trained):
    model, frame, _, _ = trained
    trees, link = naive.trees_of(model), model.predictor.link
    for at, row in enumerate(frame[:20].iter_rows(named=True)):
        if model.classes is None:
            assert model.predict(frame)[at] == pytest.approx(
                smoothed_vote(model, trees, row, None).clip(*link)
            )
            continue
        shares = [smoothed_vote(model, trees, row, label) for label in model.classes]
        shares = np.array([1 - shares[1], shares[1]] if len(shares) == 2 else shares)
        odds = link[2:] * (shares.clip(0) + link[1]) ** link[0]
        assert model.predict_proba(frame)[at] == pytest.approx(odds / odds.sum())


def test_factors_are_fitted_to_the_steps_of_the_trees_that_left_a_row_out(trained):
    model, frame, labels, options = trained
    plain = engine.train(frame, labels, n_trees=12, calibrate=False, min_samples_split=2, **options)
    sample, trees, outputs = plain.sample, naive.trees_of(model), {0: [None], 2: [1], 4: range(4)}
    found = _sum_steps(plain.trees, plain.predictor, model.stats.smoothing, sample)
    left_out = np.unpackbits(sample.left_out, axis=1, bitorder="little")
    for at, (x0, x1, kind) in enumerate(sample.matrix[:20].tolist()):
        row = {"x0": x0, "x1": x1 if x1 == x1 else None, "kind": f"k{kind:.0f}"}
        expected = np.zeros((found.shape[1] // 32, 32))
        for sums, label in zip(expected, outputs[len(model.classes or ())], strict=True):
            for index in np.flatnonzero(left_out[:, at]):
                for places, step in steps_on_the_way(model, trees[index], row, label):
                    sums[places] += step
        assert found[at] == pytest.approx(expected.ravel())


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_link_is_the_most_likely_one(n_classes):
    random = np.random.default_rng(0)
    shares, weights = random.dirichlet(np.ones(n_classes), 3000), random.random(3000) * 2
    labels = (3 * np.log(shares) + np.arange(n_classes) + random.gumbel(size=shares.shape)).argmax(axis=1)
    link = fit_link(shares, labels.astype(float), weights)
    logits = logits_of(link, shares) / link[0]

    def loss(parameters):
        own = log_softmax(parameters[0] * logits + parameters[1:], axis=1)[np.arange(3000), labels]
        return -(weights * own).sum() + np.square(parameters - np.eye(n_classes + 1)[0]).sum()

    assert loss(np.append(link[0], np.log(link[2:]))) < minimize(loss, np.ones(n_classes + 1)).fun + 1


@pytest.mark.parametrize("n_classes", [0, 2, 4, 11])
def test_explanations_sum_to_the_calibrated_answer_for_any_class(n_classes):
    frame, labels, options = naive.random_table(0, 600, n_classes)
    model = engine.train(frame.with_columns(unused=1.0), labels, n_trees=20, **options)
    rows = frame[:50].with_columns(unused=2.0)
    for label in [None, *(model.classes or [])[:3]]:
        answer = naive.ask(model, rows, explain=True, explain_class=label)
        _, bases, contributions = answer.shap_values
        expected = answer.predictions
        if n_classes:
            expected = answer.probabilities[np.arange(50), answer.predictions if label is None else label]
        assert bases + contributions.sum(axis=1) == pytest.approx(expected, abs=1e-9)
        assert not contributions[:, -1].any()
    assert model.summary.options["calibrate"]


def test_a_calibrated_explanation_of_two_classes_is_the_shapley_values_to_scale():
    frame, labels, options = naive.random_table(0, 400, 2)
    model = engine.train(frame, labels, n_trees=20, **options)
    found = naive.ask(model, frame[:30], explain_class=1).shap_values.contributions
    model.predictor = model.predictor._replace(link=np.empty(0))
    scales = found / naive.ask(model, frame[:30], explain_class=1).shap_values.contributions

    assert (scales > 0).all()
    assert scales == pytest.approx(scales[:, :1].repeat(3, axis=1))


def test_an_answer_that_is_held_to_the_targets_range_is_still_explained():
    features = np.random.default_rng(0).random((2000, 6))
    model = engine.train(features, (features.sum(axis=1) - 3).clip(0, 0.5))
    answer = naive.ask(model, features[:200], explain=True)

    assert (min(answer.predictions), max(answer.predictions)) == (0, 0.5)
    assert answer.shap_values.bases + answer.shap_values.contributions.sum(axis=1) == pytest.approx(
        answer.predictions
    )


@pytest.mark.parametrize("voting", ["majority", "weighted"])
@pytest.mark.parametrize("n_classes", [2, 4, 11])
def test_the_voting_rules_keep_the_trees_own_votes(n_classes, voting):
    frame, labels, options = naive.random_table(0, 400, n_classes)
    usual, plain = (engine.train(frame, labels, calibrate=on, **options) for on in (None, False))

    for rows in frame, frame[:3]:
        assert (
            naive.ask(usual, rows, voting=voting).probabilities
            == naive.ask(plain, rows, voting=voting).probabilities
        ).all()
    assert (usual.predict_proba(frame) != plain.predict_proba(frame)).any()


def rare_events(n_rows, offset):
    random = np.random.default_rng(0)
    features = random.normal(size=(n_rows, 5))
    chances = 1 / (1 + np.exp(offset - features[:, 0]))
    return features, random.random(n_rows) < chances, chances


@pytest.mark.parametrize("offset", [3.5, 6])
def test_rare_events_get_nearly_their_true_chances(offset):
    features, labels, chances = rare_events(60_000, offset)
    model = engine.train(features[:30_000], labels[:30_000])
    found = model.predict_proba(features[30_000:])[:, 1]
    ours, ideal, constant = (
        metrics.log_loss(labels[30_000:], p)
        for p in (found, chances[30_000:], np.full(30_000, labels.mean()))
    )

    assert found.min() > 0
    assert ours < ideal + 0.5 * (constant - ideal)


def test_balanced_classes_move_recall():
    features, labels, _ = rare_events(6000, 3.5)
    usual, balanced = (
        engine.train(features, labels, class_weight=weight).summary for weight in (None, "balanced")
    )

    assert usual.oob.per_class[1].recall < 0.1
    assert balanced.oob.per_class[1].recall > 0.5
    assert usual.warnings == balanced.warnings == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_labels_by_a_coin_score_as_chance_and_say_so(n_classes, seed):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(random.normal(size=(2000, 4))).with_columns(code=random.integers(300, size=2000))
    labels = random.integers(n_classes, size=2000) if n_classes else random.normal(size=2000)
    summary = engine.train(frame, labels, categorical=["code"]).summary

    assert (
        summary.oob.accuracy == pytest.approx(1 / n_classes, abs=0.04)
        if n_classes
        else abs(summary.oob.r2) < 0.01
    )
    assert any("constant guess" in warning for warning in summary.warnings)


@pytest.mark.parametrize("algorithm", ["random_forest", "boosted_forest"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_groups_labelled_by_a_coin_score_no_better_than_chance(n_classes, algorithm):
    """Smoothing that is scored on the groups that it was fitted to finds an AUC of 0.58 here."""
    summaries, groups = [], np.arange(1000) % 200
    for seed in range(8):
        random = np.random.default_rng(seed)
        frame = pl.DataFrame(random.normal(size=(200, 8))[groups] + random.normal(size=(1000, 8)) / 10)
        labels = (random.integers(n_classes, size=200) if n_classes else random.normal(size=200))[groups]
        summaries.append(
            engine.train(frame.with_columns(g=groups), labels, group="g", algorithm=algorithm).summary
        )

    if n_classes == 2:
        assert np.mean([summary.oob.auc for summary in summaries]) < 0.53
    elif n_classes:
        assert np.mean([summary.oob.log_loss for summary in summaries]) > np.log(n_classes) - 0.015
    else:
        assert np.mean([summary.oob.r2 for summary in summaries]) < 0.005
    assert sum("constant guess" in " ".join(summary.warnings) for summary in summaries) >= 7


def test_a_long_regression_is_smaller_and_better_than_the_plain_forest():
    features, targets = make_friedman1(25_000, noise=1, random_state=0)
    usual, plain = (
        engine.train(features[:20_000], targets[:20_000], n_trees=30, calibrate=on) for on in (None, False)
    )
    usual_error, plain_error = (
        np.mean((model.predict(features[20_000:]) - targets[20_000:]) ** 2) for model in (usual, plain)
    )

    assert usual.summary.n_nodes < plain.summary.n_nodes / 2.5
    assert usual_error < plain_error


def test_exact_leaves_stay_exact():
    features = np.arange(300.0)[:, None] % 3

    assert engine.train(features, features[:, 0] * 0.1 + 1e9).predict(features[:3]).tolist() == [
        1e9,
        1e9 + 0.1,
        1e9 + 0.2,
    ]


def test_calibration_that_cannot_be_done_is_not_passed_over_in_silence():
    summary = engine.train(np.eye(4), list("aabb"), calibrate=True).summary

    assert not summary.options["calibrate"]
    assert any("too few" in warning for warning in summary.warnings)
    with pytest.raises(OptionError, match="bootstrap"):
        engine.train(np.eye(4), list("aabb"), calibrate=True, bootstrap=False)
