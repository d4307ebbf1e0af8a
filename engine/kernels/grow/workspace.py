"""What the grower is given, and the room in which it works."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Int32s, Int64s, Records
from engine.kernels.simd import WIDTH

FEATURE = np.dtype(
    [
        ("missing_rank", np.int32),  # one above the rank of its greatest value
        ("n_categories", np.int32),  # 0 for numbers; a category's rank is its code
        ("direction", np.int32),  # 1 or -1 if the answer may only rise or only fall with it
    ]
)


class Ranked(NamedTuple):
    """A training table, with each cell replaced by its rank within its feature."""

    # Feature by feature, which large nodes read in order; in a long table then again row by row,
    # which keeps a small node's rows in the cache. Ends with spare bytes, as every read takes four.
    cells: Bytes
    cell_size: int
    most_rows_by_row: int  # in a node that reads row by row; 0 if the table has no such layout
    features: Records
    targets: Floats  # a number, or a class's index
    weights: Floats
    rows: Int32s  # those that may be drawn, by class
    n_classes: int  # 0 for regression


class Plan(NamedTuple):
    seed: int
    n_draws: int  # 0 takes every row once
    max_features: int
    max_depth: int
    min_samples_leaf: int
    min_samples_split: int
    most_trusted_categories: int  # a feature with more has its gains discounted
    chance_margin: float  # and by so many standard deviations of chance more
    entropy: bool
    exact: bool
    n_random_cuts: int = 0  # for each feature, in place of the search for its best
    l2: float = 0.0  # with random cuts: is added to each side's weight


class Node(NamedTuple):
    """The node being split. Its `size` rows begin at `start` in `InBag`, and at 0 in `Search`."""

    start: int
    size: int
    weight: float
    mean: float  # of a regression's targets; 0 for classes
    spread: float  # from the least target to the greatest; for classes 1, or 0 if there is only one
    n_runs: int  # stretches of rows with one class; a regression has one
    amounts_start: int  # in `InBag.weights`


class InBag(NamedTuple):
    """A tree's in-bag rows. Each array has two halves, and a split moves a node's rows to the other one."""

    ids: Int32s
    weights: Floats  # and in a third part a regression's amounts; for classes the weights are the amounts
    targets: Floats


class Search(NamedTuple):
    """Scratch space for one node.

    A row's *amount* is its weight, times its distance from the node's mean in a regression. Its *key* is
    its place in the ordering being tried. *Quanta* are weights and amounts scaled to sum within an int32.
    """

    keys: Int32s
    weight_quanta: Int32s
    amount_quanta: Int32s
    ones: Int32s
    run_stops: Int32s
    run_totals: Floats  # of amounts
    run_quanta: Floats  # of amount quanta, and after the last run of weight quanta
    run_lefts: Floats
    sortable: Int64s  # two halves, for the radix sort
    digit_counts: Int32s
    within: Int32s  # the rows in an exact search's window
    window: Records  # what it needs of each, side by side


class Levels(NamedTuple):
    """Scratch space for a categorical feature. A *level* is a category that the node's rows have."""

    of_category: Int32s  # -1 between uses
    categories: Int32s
    weights: Floats
    scores: Floats
    sizes: Int32s
    squared_weights: Floats
    class_weights: Floats  # few levels x runs
    run_scores: Floats


MOST_DIGIT_BITS = 11
_WINDOW_ROW = np.dtype([("run", np.int64), ("amount", np.float64), ("weight", np.float64)])
_PENDING = np.dtype([(name, np.int64) for name in ("index", "first", "n_rows", "depth")])


class Workspace(NamedTuple):
    rows: InBag
    search: Search
    levels: Levels
    draws: Bytes  # how often the tree drew each row, which is once on average
    feature_order: Int32s
    estimated_gains: Floats  # what screened features gained in the sample, for a unit of its weight
    constant_until: Int32s  # a feature is constant in the nodes whose rows end by here
    pending: Records  # a stack of the nodes still to split
    node_weights: Floats


def new_workspace(table: Ranked) -> Workspace:
    room = len(table.rows) + WIDTH
    n_runs = table.n_classes + WIDTH + 2
    n_categories = int(table.features["n_categories"].max())

    def whole(size: int) -> Int32s:
        return np.zeros(size, np.int32)

    return Workspace(
        InBag(whole(2 * room), np.zeros(3 * room), np.zeros(2 * room)),
        Search(
            keys=whole(room),
            weight_quanta=whole(room),
            amount_quanta=whole(room),
            ones=np.ones(room, np.int32),
            run_stops=whole(n_runs),
            run_totals=np.zeros(n_runs),
            run_quanta=np.zeros(n_runs),
            run_lefts=np.zeros(n_runs),
            sortable=np.zeros(2 * room, np.int64),
            digit_counts=whole(2**MOST_DIGIT_BITS),
            within=whole(room),
            window=np.zeros(room, _WINDOW_ROW),
        ),
        Levels(
            of_category=np.full(n_categories, -1, np.int32),
            categories=whole(n_categories),
            weights=np.zeros(n_categories),
            scores=np.zeros(n_categories + WIDTH),
            sizes=whole(n_categories),
            squared_weights=np.zeros(n_categories),
            class_weights=np.zeros(WIDTH * n_runs),
            run_scores=np.zeros(n_runs),
        ),
        draws=np.zeros(len(table.rows), np.uint8),
        feature_order=whole(len(table.features)),
        estimated_gains=np.zeros(len(table.features)),
        constant_until=whole(len(table.features)),
        pending=np.zeros(room, _PENDING),
        node_weights=np.zeros(2 * room),
    )
