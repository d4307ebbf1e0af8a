"""The sums that Newton's method needs to fit a softmax of a few logits, with a bias for each class."""

import math
from typing import NamedTuple

from engine.arrays import Floats
from engine.kernels.jit import inline, kernel


class Derivatives(NamedTuple):
    """Of the log loss. They start as zeros."""

    gradient: Floats  # by the slopes, and then by the biases
    by_slopes: Floats  # second derivatives: slopes x all parameters
    by_biases: Floats  # those of each bias with itself


@kernel
def add_derivatives(
    logits: Floats, targets: Floats, weights: Floats, parameters: Floats, sums: Derivatives, room: Floats
) -> float:
    """Gives the weighted log loss. `logits` are rows x slopes x classes, and `room` is like `parameters`."""
    (n_rows, n_slopes, n_classes), loss = logits.shape, 0.0
    means, shares = room[:n_slopes], room[n_slopes:]
    for row in range(n_rows):
        own, weight, target = logits[row], weights[row], int(targets[row])
        loss += weight * _set_shares(own, target, parameters, shares)
        for slope in range(n_slopes):
            means[slope] = 0.0
            for label in range(n_classes):
                means[slope] += shares[label] * own[slope, label]
            sums.gradient[slope] += weight * (means[slope] - own[slope, target])
        for label in range(n_classes):
            sums.gradient[n_slopes + label] += weight * (shares[label] - (label == target))
            sums.by_biases[label] += weight * shares[label] * (1 - shares[label])
            for slope in range(n_slopes):
                pull = weight * shares[label] * (own[slope, label] - means[slope])
                sums.by_slopes[slope, n_slopes + label] += pull
                for other in range(n_slopes):
                    sums.by_slopes[slope, other] += pull * (own[other, label] - means[other])
    return loss


@inline
def _set_shares(logits: Floats, target: int, parameters: Floats, shares: Floats) -> float:
    """Gives the row's log loss."""
    top, whole = -math.inf, 0.0
    for label in range(len(shares)):
        shares[label] = parameters[len(logits) + label]
        for slope in range(len(logits)):
            shares[label] += parameters[slope] * logits[slope, label]
        top = max(top, shares[label])
    below_top = top - shares[target]
    for label in range(len(shares)):
        shares[label] = math.exp(shares[label] - top)
        whole += shares[label]
    for label in range(len(shares)):
        shares[label] /= whole
    return float(below_top + math.log(whole))
