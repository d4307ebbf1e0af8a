"""The sums that Newton's method needs to fit a softmax with one slope, and a bias for each class."""

import math

from engine.arrays import Floats
from engine.kernels.jit import kernel

GRADIENT, CURVATURE, WITH_SLOPE = range(3)


@kernel
def add_derivatives(
    logits: Floats, targets: Floats, weights: Floats, parameters: Floats, shares: Floats, sums: Floats
) -> float:
    """Gives the weighted log loss. `parameters`, and each row of `sums`, end with the slope."""
    n_classes, loss = logits.shape[1], 0.0
    for row in range(len(logits)):
        own, weight, target, top, whole, mean = (
            logits[row],
            weights[row],
            int(targets[row]),
            -math.inf,
            0.0,
            0.0,
        )
        for label in range(n_classes):
            shares[label] = parameters[n_classes] * own[label] + parameters[label]
            top = max(top, shares[label])
        loss += weight * (top - shares[target])
        for label in range(n_classes):
            shares[label] = math.exp(shares[label] - top)
            whole, mean = whole + shares[label], mean + shares[label] * own[label]
        loss, mean = loss + weight * math.log(whole), mean / whole
        for label in range(n_classes):
            share, gap = shares[label] / whole, own[label] - mean
            sums[GRADIENT, label] += weight * (share - (label == target))
            sums[CURVATURE, label] += weight * share * (1 - share)
            sums[WITH_SLOPE, label] += weight * share * gap
            sums[CURVATURE, n_classes] += weight * share * gap * gap
        sums[GRADIENT, n_classes] += weight * (mean - own[target])
    return loss
