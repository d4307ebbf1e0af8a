"""How far two sets of counts lie apart, and how far chance alone could put them. One entry for each column.

`level` is ln(2 / p), where p is the chance of a false alarm that is accepted.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Flags, Floats


class Shares(NamedTuple):
    shares: Floats  # columns, or columns x marks
    sizes: Floats  # for each column, the rows that the shares rest on


class Gap(NamedTuple):
    distance: Floats
    is_beyond_chance: Flags


def share_gap(new: Shares, old: Shares, level: float) -> Gap:
    """The likelihood ratio decides, since it holds for rare events too."""
    pooled = (new.shares * new.sizes + old.shares * old.sizes) / (new.sizes + old.sizes)
    evidence = new.sizes * _divergence(new.shares, pooled) + old.sizes * _divergence(old.shares, pooled)
    return Gap(abs(new.shares - old.shares), evidence > level)


def distribution_gap(new: Shares, old: Shares, are_categories: Flags, level: float) -> Gap:
    """Kolmogorov and Smirnov's distance for numbers, whose shares are cumulative; else total variation."""
    gaps, is_known = new.shares - old.shares, (new.sizes > 0) & (old.sizes > 0)
    variance = 1 / np.where(is_known, new.sizes, 1) + 1 / np.where(is_known, old.sizes, 1)
    variation = (abs(gaps).sum(axis=1) + abs(gaps.sum(axis=1))) / 2  # the last term is the other categories'
    distance = np.where(are_categories, variation, abs(gaps).max(axis=1)) * is_known
    # Noise in each category adds to the variation, so its mean is above 0.
    spread = np.sqrt(old.shares * abs(1 - old.shares)).sum(axis=1)
    usual = are_categories * spread * np.sqrt(variance / (2 * np.pi))
    return Gap(distance, distance > usual + largest_by_chance(variance, level))


def largest_by_chance(variance: Floats | float, level: float) -> Floats | float:
    """The bound of Dvoretzky, Kiefer and Wolfowitz, where `variance` is 1/n + 1/m."""
    return (variance * level / 2) ** 0.5


def _divergence(shares: Floats, expected: Floats) -> Floats:
    tiny = 1e-300
    return np.asarray(
        sum(
            own * np.log(np.maximum(own, tiny) / np.maximum(other, tiny))
            for own, other in ((shares, expected), (1 - shares, 1 - expected))
        )
    )
