"""Slow, obvious versions of the engine's methods, which read a model only through its tree views."""

import itertools
import math

import numpy as np
import polars as pl

import engine

FULL_TREE = {"algorithm": "cart", "pruning": "none"}


def random_table(seed, n_rows, n_classes, n_levels=4, n_numbers=2):
    """Numbers with ties and blanks, a column of categories, a target that depends on both, and weights."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(n_numbers, n_rows)).round(random.integers(0, 4))
    levels = random.integers(n_levels, size=n_rows)
    signal = numbers[0] + random.normal(size=n_levels)[levels] + random.normal(size=n_rows)
    numbers[-1, random.random(n_rows) < 0.2] = np.nan
    columns = {f"x{at}": pl.Series(cells, nan_to_null=True) for at, cells in enumerate(numbers)}
    frame = pl.DataFrame(columns | {"kind": [f"k{level}" for level in levels]})
    labels = (signal * 2).astype(int) % n_classes if n_classes else signal
    options = {"task": "classification" if n_classes else "regression", "categorical": ["kind"]}
    return frame, labels, options


def impurity(labels, weights, criterion):
    """Times the weight."""
    if criterion == "squared_error":
        return (weights * (labels - np.average(labels, weights=weights)) ** 2).sum()
    shares = np.array([weights[labels == label].sum() for label in set(labels)]) / weights.sum()
    return weights.sum() * (
        1 - (shares**2).sum() if criterion == "gini" else -(shares * np.log2(shares)).sum()
    )


def gain(left, labels, weights, criterion):
    parts = sum(impurity(labels[side], weights[side], criterion) for side in (left, ~left))
    return impurity(labels, weights, criterion) - parts


def every_split(frame):
    """For each way to split the rows on one column, which of them go left."""
    for column in frame:
        cells, values = column.to_numpy(), column.drop_nulls().unique().to_list()
        if column.dtype == pl.String:
            for size in range(1, len(values)):
                yield from (np.isin(cells, subset) for subset in itertools.combinations(values, size))
        else:
            for value in values:
                yield from (cells <= value, ~(cells > value))


def goes_left(node, row):
    cell = row[node.column]
    if node.right_categories is not None:
        return cell not in node.right_categories
    if cell is None:
        return node.missing == "left"
    return node.missing == "right" if node.threshold is None else cell <= node.threshold


def path_of(nodes, row):
    path = [0]
    while (node := nodes[path[-1]]).column is not None:
        path.append(node.left if goes_left(node, row) else node.right)
    return path


def rows_by_node(nodes, frame):
    reached = [[] for _ in nodes]
    for index, row in enumerate(frame.iter_rows(named=True)):
        for place in path_of(nodes, row):
            reached[place].append(index)
    return reached


def trees_of(model):
    return [engine.view_tree(model, index).nodes for index in range(model.trees.n_trees)]


def value_of(node, label):
    return node.prediction if label is None else node.shares.get(str(label), 0)


def average(trees, row, label=None):
    return np.mean([value_of(nodes[path_of(nodes, row)[-1]], label) for nodes in trees])


def ballots(trees, row):
    return [nodes[path_of(nodes, row)[-1]].prediction for nodes in trees]


def subtrees(nodes, place=0):
    """Every pruning of the tree, as the list of its leaves."""
    yield [place]
    if nodes[place].column is not None:
        for left, right in itertools.product(
            subtrees(nodes, nodes[place].left), subtrees(nodes, nodes[place].right)
        ):
            yield left + right


def losses_as_leaves(nodes, frame, labels):
    """What each node would lose on the rows that reach it."""
    return [
        float(
            (
                (labels[rows] - node.prediction) ** 2
                if node.shares is None
                else labels[rows] != node.prediction
            ).sum()
        )
        for node, rows in zip(nodes, rows_by_node(nodes, frame), strict=True)
    ]


def _expectation(nodes, row, known, label, place=0):
    node = nodes[place]
    if node.column is None:
        return value_of(node, label)
    if node.column in known:
        return _expectation(nodes, row, known, label, node.left if goes_left(node, row) else node.right)
    children = (node.left, node.right)
    return sum(nodes[at].weight * _expectation(nodes, row, known, label, at) for at in children) / node.weight


def shapley_value(trees, row, column, label):
    others, value = [name for name in row if name != column], 0.0
    for size in range(len(row)):
        for known, nodes in itertools.product(itertools.combinations(others, size), trees):
            change = _expectation(nodes, row, {*known, column}, label) - _expectation(
                nodes, row, known, label
            )
            value += change / len(row) / math.comb(len(others), size) / len(trees)
    return value


def loess(xs, ys, point, span, degree):
    distances = np.abs(xs - point)
    radius = np.sort(distances)[int(len(xs) * span + 1e-5) - 1]
    weights = np.clip(1 - (distances / radius) ** 3, 0, None) ** 3
    return np.polyfit(xs - point, ys, degree, w=np.sqrt(weights))[-1]


def ask(model, features, **options):
    """The model's full answer, as the service would get it."""
    matrix = model.encoder.matrix_of(features)
    return model.answer(matrix, engine.options.PredictOptions(**options))
