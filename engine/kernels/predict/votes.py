"""What a leaf adds to a row's totals, and how the totals become its answer."""

import math

import numpy as np

from engine.arrays import Floats, Int64s
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.simd import add_to, peek, poke
from engine.kernels.tree import add_shares, leading_class

# What a leaf's compact node holds, and so how votes are added up.
NUMBERS = 0  # a number, whose mean and variance are wanted
SHARES = 1  # the classes of its own training rows
LEADERS = 2  # the same, of which only the heaviest gets the vote
SCORE = 3  # one score: a number, or the second of two classes'
SCORES = 4  # where its score for each class starts in `Predictor.scores`
FLOAT32_TERM = 5  # a term of a sum that is rounded to float32 at every step, as XGBoost's is

# A regression row's totals. They sum distances from the first vote, so trees that agree give it exactly.
N_VOTES, FIRST_VOTE, SUM, SUM_OF_SQUARES, N_MOMENTS = range(5)
VARIANCE = SUM_OF_SQUARES  # takes its place once all have voted

# A *link* turns the mean vote into the answer; an empty one changes nothing. Numbers are held within a range.
LOW, HIGH = range(2)
# A class gets a probability in proportion to prior * (share + floor) ** slope. With a floor of 0 the
# votes are logits, and it is prior * exp(slope * vote); of two classes, the one score is the log odds.
SLOPE, FLOOR, PRIORS = range(3)
_GREATEST_LOGIT = 30.0  # so that neither class's probability rounds to 0
_TIE = 1 - 1e-12  # sums of the same shares in another order can differ this much


@inline
def add_vote(vote: int, leaf: float, weight: float, predictor: Predictor, totals: Floats, row: int) -> None:
    """With SCORE, the rows' totals lie side by side until `finish` spreads them out."""
    width = totals.shape[1]
    if vote == NUMBERS:
        _add_number(leaf, totals, row * width)
    elif vote == SCORE:
        add_to(totals, row, weight * leaf)
    elif vote == FLOAT32_TERM:
        poke(totals, row, np.float64(np.float32(peek(totals, row) + leaf)))
    elif vote == SCORES:
        for label in range(width):
            add_to(totals, row * width + label, weight * peek(predictor.scores, int(leaf) + label))
    elif leaf >= 0 or vote == SHARES:
        add_shares(leaf, predictor.distributions, weight, totals, row * width)
    else:
        add_to(totals, row * width + leading_class(leaf, predictor.distributions), weight)


@inline
def own_vote(predictor: Predictor, place: int) -> float:
    """A leaf's value as it was grown. Its compact node is nearer, but may have been smoothed."""
    if predictor.vote == SHARES:
        return float(peek(predictor.compact_nodes, place))
    return float(predictor.nodes[np.uint32(place)].value)


@inline
def _add_number(vote: float, totals: Floats, origin: int) -> None:
    first = peek(totals, origin + FIRST_VOTE) if peek(totals, origin + N_VOTES) else vote
    poke(totals, origin + FIRST_VOTE, first)
    add_to(totals, origin + N_VOTES, 1.0)
    add_to(totals, origin + SUM, vote - first)
    add_to(totals, origin + SUM_OF_SQUARES, (vote - first) ** 2)


@inline
def mean_vote(totals: Floats, origin: int) -> float:
    return float(
        peek(totals, origin + FIRST_VOTE) + peek(totals, origin + SUM) / peek(totals, origin + N_VOTES)
    )


@inline
def shift_votes(vote: int, shifts: Floats, n_votes: float, totals: Floats, row: int) -> None:
    """As if each of the row's votes had been greater by `shifts`."""
    for output in range(len(shifts)):
        if vote == NUMBERS:
            add_to(totals, row * N_MOMENTS + FIRST_VOTE, shifts[output])
        else:
            add_to(totals, row * len(shifts) + output, shifts[output] * n_votes)


@inline
def finish(vote: int, n_votes: float, link: Floats, totals: Floats, row: int) -> float:
    """Turn a row's totals into its shares or variance, and give its outcome. Rows must go last to first."""
    own, score = totals[row], peek(totals, row)
    if vote == NUMBERS:
        mean = mean_vote(own, 0)
        own[VARIANCE] = max(0.0, own[SUM_OF_SQUARES] / own[N_VOTES] - (own[SUM] / own[N_VOTES]) ** 2)
        return _within_range(mean, link)
    if vote == FLOAT32_TERM:
        return float(score)
    if vote == SCORE and len(own) == N_MOMENTS:
        return _within_range(score / n_votes, link)
    if vote == SCORE:
        own[0], own[1] = n_votes - score, score
    if len(link) and link[FLOOR] == 0:
        _apply_softmax(link, n_votes, own)
    elif len(link):
        _apply_power(link, n_votes, own)
    return float(_settle(own))


@inline
def _within_range(mean: float, link: Floats) -> float:
    return float(min(max(mean, link[LOW]), link[HIGH])) if len(link) else mean


@inline
def _apply_softmax(link: Floats, n_votes: float, totals: Floats) -> None:
    if len(totals) == 2:  # in this form rounding keeps the order, which `monotonic` needs
        logit = min(max(link[SLOPE] * totals[1] / n_votes, -_GREATEST_LOGIT), _GREATEST_LOGIT)
        totals[1] = 1 / (1 + link[PRIORS] / link[PRIORS + 1] * math.exp(-logit))
        totals[0] = 1 - totals[1]
        return
    top = totals[0]
    for total in totals:
        top = max(top, total)
    for label in range(len(totals)):
        totals[label] = link[PRIORS + label] * math.exp(link[SLOPE] * (totals[label] - top) / n_votes)


@inline
def _apply_power(link: Floats, n_votes: float, totals: Floats) -> None:
    slope, floor = link[SLOPE], link[FLOOR]
    unvoted = floor**slope if len(totals) > 2 else 0.0  # most of many classes, which then need no power
    for label in range(len(totals)):
        share = max(totals[label] / n_votes, 0.0)
        totals[label] = link[PRIORS + label] * ((share + floor) ** slope if share or not unvoted else unvoted)


@inline
def _settle(totals: Floats) -> int:
    """Turn a row's totals into shares, and give the first of the leading classes; or -1 if nobody voted."""
    whole = most = 0.0
    for votes in totals:
        whole, most = whole + votes, max(most, votes)
    if whole == 0:
        return -1
    winner = 0
    for label in range(len(totals) - 1, -1, -1):
        winner = label if totals[label] >= most * _TIE else winner
        totals[label] /= whole
    return winner


@kernel
def settle_votes(link: Floats, totals: Floats, winners: Int64s) -> None:
    """What `aggregate_votes` does last, for totals that were made elsewhere."""
    for row in range(len(totals)):
        winners[row] = finish(SHARES, 1.0, link, totals, row)
