import numpy as np
import pytest
from pydantic import ValidationError

import engine
from engine.errors import OptionError
from engine.options import Ballots
from tests.engine import naive

HISTORY = [(18, 18), (5, 8), (5, 8), (4, 8), (6, 8)]


def vote(ballots=("BAAAC",), **options):
    return engine.vote(Ballots(ballots=[list(ballot) for ballot in ballots], **options))


@pytest.mark.parametrize(
    ("options", "winner"),
    [
        ({"voting": "average"}, "A"),
        ({"voting": "majority"}, "A"),
        ({"voting": "unanimous"}, None),
        ({"voting": "threshold", "threshold": 0.6}, "A"),
        ({"voting": "threshold", "threshold": 0.7}, None),
        ({"voting": "weighted", "weights": [5, 1, 1, 1, 2]}, "B"),
        ({"voting": "bayesian", "history": HISTORY}, "B"),
    ],
)
def test_the_worked_example_of_each_rule(options, winner):
    assert vote(**options).predictions == [winner]


def test_bayesian_probabilities_are_the_posterior():
    assert vote(voting="bayesian", history=HISTORY).probabilities[0] == pytest.approx(
        np.array([27, 57, 7]) / 91
    )


def test_ties_go_to_the_first_class_despite_rounding():
    assert vote(["BA"]).predictions == ["A"]
    assert vote(["BBA"], voting="weighted", weights=[0.1, 0.2, 0.3]).predictions == ["A"]


def test_null_casts_no_vote():
    answer = vote([["A", None], [None, None], [True, 1]], voting="unanimous")

    assert answer.predictions == ["A", None, None]


def test_the_worked_example_of_the_weighted_rating():
    answer = vote([[5, 5], [4, 5] * 45, []], voting="rating", prior_votes=10, prior_mean=3)

    assert answer.predictions == pytest.approx([10 / 3, 4.35, 3])
    assert answer.ranking == [1, 0, 2]


def test_a_rating_defaults_to_the_overall_mean_and_the_median_count():
    ballots = [[5], [1, 2], [4] * 5]

    assert vote(ballots, voting="rating").predictions[0] == pytest.approx((5 + 2 * 3.5) / 3)
    assert vote(ballots, voting="rating", prior_votes=0).predictions == [5, 1.5, 4]


@pytest.mark.parametrize(
    "options",
    [
        {"voting": "weighted"},
        {"voting": "weighted", "weights": [1, 2]},
        {"weights": [1] * 5},
        {"voting": "threshold"},
        {"voting": "rating"},
        {"voting": "rating", "ballots": [[3], []], "prior_votes": 0},
        {"voting": "bayesian", "history": [(2, 1)] * 5},
        {"classes": ["A", "B"]},
    ],
)
def test_ballots_that_do_not_fit_the_rule_are_refused(options):
    with pytest.raises((OptionError, ValidationError)):
        vote(**options)


@pytest.fixture(scope="module")
def election():
    frame, labels, options = naive.random_table(0, 300, 3)
    model = engine.train(frame, labels, n_trees=9, min_samples_leaf=4, **options)
    trees = naive.trees_of(model)
    return model, frame, labels, [naive.ballots(trees, row) for row in frame.iter_rows(named=True)]


@pytest.mark.parametrize(
    "options", [{"voting": "majority"}, {"voting": "unanimous"}, {"voting": "threshold", "threshold": 0.6}]
)
def test_trees_vote_as_a_callers_voters_would(election, options):
    model, frame, _, ballots = election

    assert naive.ask(model, frame, **options).predictions == vote(ballots, **options).predictions


@pytest.mark.parametrize("rule", ["weighted", "bayesian"])
def test_trees_are_weighed_by_their_out_of_bag_record(election, rule):
    model, frame, _, ballots = election
    n_rows = model.stats.records[:, 1]
    accuracy = 1 - np.array([engine.view_tree(model, index).oob_error for index in range(9)])
    chance = (accuracy * n_rows + 1) / (n_rows + 2)
    weights = accuracy if rule == "weighted" else np.log(chance * 2 / (1 - chance)).clip(0)

    expected = vote(ballots, voting="weighted", weights=weights.tolist()).probabilities
    assert naive.ask(model, frame, voting=rule).probabilities == pytest.approx(expected)


def test_a_models_rating_is_pulled_towards_its_training_mean(election):
    model, frame, labels, ballots = election
    means = np.mean(ballots, axis=1)

    assert naive.ask(model, frame, voting="rating").predictions == pytest.approx(means)
    assert naive.ask(model, frame, voting="rating", prior_votes=9).predictions == pytest.approx(
        (means + labels.mean()) / 2
    )


@pytest.mark.parametrize(
    ("n_classes", "training", "asked"),
    [
        (0, {}, {"voting": "majority"}),
        (2, {}, {"voting": "majority", "explain": True}),
        (2, {}, {"quantiles": [0.5]}),
        (2, {"bootstrap": False}, {"voting": "weighted"}),
        (0, {"bootstrap": False}, {"quantiles": [0.5]}),
    ],
)
def test_a_model_refuses_what_it_cannot_answer(n_classes, training, asked):
    frame, labels, options = naive.random_table(0, 40, n_classes)
    with pytest.raises(OptionError):
        naive.ask(engine.train(frame, labels, n_trees=3, **options, **training), frame, **asked)
