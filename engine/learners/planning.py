"""Turn a caller's options into the grower's plan."""

import math

from engine.errors import OptionError
from engine.kernels.grow.workspace import Plan
from engine.options import BaggingOptions, ForestOptions

_MOST_TRUSTED_CATEGORIES, _ENOUGH_FEATURES = 16, 6
_NO_LIMIT = 2**31 - 1


def plan_growth(options: ForestOptions, n_rows: int, n_features: int, is_regression: bool) -> Plan:
    return Plan(
        seed=options.seed,
        n_draws=count_draws(options, n_rows),
        max_features=_count_features(options, n_features, is_regression),
        max_depth=options.max_depth or _NO_LIMIT,
        min_samples_leaf=options.min_samples_leaf,
        min_samples_split=max(2 * options.min_samples_leaf, _least_split(options, n_rows, is_regression)),
        most_trusted_categories=_MOST_TRUSTED_CATEGORIES if options.discount_categories else _NO_LIMIT,
        # A lucky split is soon averaged away in a forest. Pruning would take it for a real one.
        chance_margin=3.0 if options.n_trees == 1 else 0.0,
        entropy=options.criterion == "entropy",
        # A tree on its own has no others to make up for a near miss, and buckets do not score entropy.
        exact=options.n_trees == 1 or options.criterion == "entropy",
    )


def count_draws(options: BaggingOptions, n_rows: int) -> int:
    """Rows in a bootstrap sample, or 0 without one."""
    asked = options.max_samples
    if asked is None:
        return n_rows if options.bootstrap else 0
    if asked > n_rows:
        raise OptionError(f"'max_samples' is {asked}, but there are only {n_rows} rows to draw from.")
    return asked if isinstance(asked, int) else max(1, round(asked * n_rows))


def _count_features(options: ForestOptions, n_features: int, is_regression: bool) -> int:
    asked = options.max_features
    if isinstance(asked, int):
        if asked > n_features:
            raise OptionError(f"'max_features' is {asked}, but the table has only {n_features} to draw from.")
        return asked
    if isinstance(asked, float):
        return max(1, int(asked * n_features + 1e-9))
    if asked is not None:
        return max(
            1, {"sqrt": math.isqrt(n_features), "log2": int(math.log2(n_features)), "all": n_features}[asked]
        )
    # In a narrow table, too few columns would often leave a node nothing useful to split by.
    if is_regression:
        return max(n_features // 3, min(math.ceil(2 * n_features / 3), _ENOUGH_FEATURES))
    return max(math.isqrt(n_features), min(n_features, 2))


def _least_split(options: ForestOptions, n_rows: int, is_regression: bool) -> int:
    """Smoothing leaves a regression's smallest nodes little say, and they are most of its size."""
    is_smoothed = is_regression and options.bootstrap and options.calibrate is not False
    if options.min_samples_split or not is_smoothed or "min_samples_leaf" in options.model_fields_set:
        return options.min_samples_split or 2
    return round(math.cbrt(n_rows) / 4)


def expect_leaves(plan: Plan, n_rows: int, is_regression: bool) -> int:
    """A low guess at one tree's leaves, to refuse a hopeless run before it starts."""
    n_distinct = n_rows * -math.expm1(-plan.n_draws / n_rows) if plan.n_draws else n_rows
    rows_per_leaf = max(0.75 * plan.min_samples_split, 1 if is_regression else 20)
    return int(min(n_distinct / rows_per_leaf, 2 ** min(plan.max_depth, 40))) + 1
