"""The voting rules, for a forest's trees and for a caller's own voters alike."""

from typing import Any

import numpy as np

from engine.arrays import Floats, Int64s, to_list
from engine.data.parse.categories import written
from engine.data.schema import label_order
from engine.errors import OptionError
from engine.kernels.predict.votes import settle_votes
from engine.limits import DEFAULT_LIMITS, Limits, check_limit
from engine.options import Ballots, Label, Voting, VotingOptions
from engine.results import Answer
from engine.trees.predictor import NO_LINK

_NEVER_ABSTAINS = (
    "A 'threshold' of {:g} changes nothing, since the winner among {} classes always has that share. "
    "To predict the positive class from a lower probability on, send 'cutoff' to /predict."
)


def decide(winners: Int64s, shares: Floats, classes: list[Label], options: VotingOptions) -> Answer:
    """Name the winners, unless the rule asks for a larger share than they have."""
    needed = 1.0 if options.voting == "unanimous" else options.threshold
    if needed is not None:
        winners = np.where(shares.max(axis=1) >= needed, winners, -1)
    choices = [*classes, None]
    answer = Answer([choices[winner] for winner in to_list(winners)], classes, shares)
    if options.threshold is not None and options.threshold <= 1 / len(classes) < 1:
        answer.warnings.append(_NEVER_ABSTAINS.format(options.threshold, len(classes)))
    return answer


def bayesian_weights(n_right: Floats, n_rows: Floats, n_classes: int) -> Floats:
    """ln(p (K - 1) / (1 - p)), for p = (right + 1) / (rows + 2)."""
    weights: Floats = np.log((n_right + 1) * max(n_classes - 1, 1) / (n_rows - n_right + 1))
    return weights


def tree_weights(rule: Voting, n_right: Floats, n_rows: Floats, n_classes: int) -> Floats:
    """Trees are not independent, so their weights are shared out and never put through a softmax."""
    if rule == "weighted":
        weights = n_right / np.maximum(n_rows, 1)
    else:
        weights = np.maximum(bayesian_weights(n_right, n_rows, n_classes), 0)
    return weights if weights.any() else np.ones(len(weights))


def _rate(means: Floats, n_votes: Floats, prior_mean: float, prior_votes: float) -> Answer:
    if not (n_votes + prior_votes).all():
        item = int((n_votes + prior_votes).argmin()) + 1
        raise OptionError(f"Item {item} has no votes, so it needs 'prior_votes' above 0 for a rating.")
    own_share = n_votes / (n_votes + prior_votes)
    ratings = own_share * means + (1 - own_share) * prior_mean
    return Answer(ratings.tolist(), ranking=(-ratings).argsort(kind="stable").tolist())


def _numbers(labels: list[Any]) -> Floats:
    for label in labels:
        if isinstance(label, bool | str) or abs(label) > 1e100:
            raise OptionError(f"The voting rule 'rating' needs numbers up to 1e100, but found {label!r:.40}.")
    return np.array(labels, np.float64)


def rate_classes(
    shares: Floats, n_votes: int, classes: list[Label], class_counts: Floats, options: VotingOptions
) -> Answer:
    """The weighted rating of rows whose trees voted for classes that are numbers."""
    values = _numbers(classes)
    prior = np.average(values, weights=class_counts) if options.prior_mean is None else options.prior_mean
    means = (shares * values).sum(axis=1)
    answer = _rate(means, np.full(len(shares), n_votes), float(prior), options.prior_votes or 0)
    answer.classes, answer.probabilities = classes, shares
    return answer


def vote(ballots: Ballots, limits: Limits = DEFAULT_LIMITS) -> Answer:
    """Apply a rule to the caller's own ballots."""
    _check_fields(ballots)
    cast = [
        (item, voter, label)
        for item, ballot in enumerate(ballots.ballots)
        for voter, label in enumerate(ballot)
        if label is not None
    ]
    items, voters = (np.array([entry[part] for entry in cast], np.int64) for part in (0, 1))
    labels = [label for _, _, label in cast]
    if ballots.voting == "rating":
        return _rate_ballots(items, _numbers(labels), ballots)

    classes, choices = _index_classes(labels, ballots)
    check_limit(limits, "max_classes", len(classes), "classes")
    check_limit(limits, "max_answer_cells", len(ballots.ballots) * len(classes), "numbers in the answer")
    totals = np.zeros((len(ballots.ballots), len(classes)))
    np.add.at(totals, (items, np.array(choices, np.int64)), _ballot_weights(ballots, len(classes))[voters])
    if ballots.voting == "bayesian":
        has_votes = np.bincount(items, minlength=len(totals)) > 0
        totals = np.exp(totals - totals.max(axis=1, keepdims=True)) * has_votes[:, None]
    winners = np.empty(len(totals), np.int64)
    settle_votes(NO_LINK, totals, winners)
    return decide(winners, totals, classes, ballots)


def _check_fields(ballots: Ballots) -> None:
    for name, rule in ("weights", "weighted"), ("history", "bayesian"):
        entries = getattr(ballots, name)
        if (entries is not None) != (ballots.voting == rule):
            raise OptionError(f"{name!r} and the voting rule {rule!r} go together: send both or neither.")
        for item, ballot in enumerate(ballots.ballots if entries is not None else (), 1):
            if len(ballot) != len(entries):
                raise OptionError(
                    f"Item {item} has {len(ballot)} votes, but {name!r} is for {len(entries)} voters. "
                    "Send null for a voter who casts no vote."
                )
    if any(n_right > n_rows for n_right, n_rows in ballots.history or ()):
        raise OptionError("In 'history', a voter cannot be right more often than it voted.")


def _index_classes(labels: list[Label], ballots: Ballots) -> tuple[list[Label], list[int]]:
    """The sorted classes, and each label's place among them. 1, "1" and true all differ."""
    keys = sorted(set(map(label_order, labels if ballots.classes is None else ballots.classes)))
    places = {key: place for place, key in enumerate(keys)}
    for label in labels:
        if label_order(label) not in places:
            raise OptionError(f"A ballot holds {written(label)!r:.40}, which is not among 'classes'.")
    if not keys:
        raise OptionError("The ballots hold no votes.")
    return [label for _, label in keys], [places[label_order(label)] for label in labels]


def _ballot_weights(ballots: Ballots, n_classes: int) -> Floats:
    if ballots.history is not None:
        n_right, n_rows = np.array(ballots.history, np.float64).reshape(-1, 2).T
        return bayesian_weights(n_right, n_rows, n_classes)
    return np.ones(max(map(len, ballots.ballots))) if ballots.weights is None else np.array(ballots.weights)


def _rate_ballots(items: Int64s, values: Floats, ballots: Ballots) -> Answer:
    if ballots.prior_mean is None and not len(values):
        raise OptionError("The ballots hold no votes, so a rating needs 'prior_mean'.")
    n_votes = np.bincount(items, minlength=len(ballots.ballots)).astype(np.float64)
    means = np.bincount(items, values, len(n_votes)) / np.maximum(n_votes, 1)
    prior_mean = values.mean() if ballots.prior_mean is None else ballots.prior_mean
    prior_votes = np.median(n_votes) if ballots.prior_votes is None else ballots.prior_votes
    return _rate(means, n_votes, float(prior_mean), float(prior_votes))
