import numpy as np
import polars as pl
import pytest

import engine
from engine.errors import OptionError
from tests.engine import naive


def from_counts(*counts):
    """One column x = 1, 2, ..., with these counts of the classes A and B at each value."""
    rows = [
        (x, label)
        for x, pair in enumerate(counts, 1)
        for label, n in zip("AB", pair, strict=True)
        for _ in range(n)
    ]
    return pl.DataFrame(rows, ["x", "y"], orient="row")


TRAINING = from_counts((2, 10), (38, 2), (4, 5), (3, 27), (5, 4))
PRUNING_SET = from_counts((2, 5), (18, 2), (1, 3), (2, 12), (3, 2))


def prune(table=TRAINING, **options):
    return engine.train(table, target="y", algorithm="cart", **options).summary.pruning


def test_the_worked_example_of_reduced_error_pruning():
    report = prune(pruning="rep", validation_rows=PRUNING_SET)

    assert (report.leaves_before, report.leaves, report.validation.accuracy) == (5, 4, 41 / 50)


def test_the_worked_example_of_pessimistic_pruning():
    assert prune(pruning="pep").leaves == 3
    assert prune(TRAINING.group_by("x", "y").len("n"), pruning="pep", weight="n").leaves == 3


def test_leaves_exactly_on_the_pessimistic_bound_are_pruned():
    assert prune(from_counts((7, 1), (1, 3)), pruning="pep").leaves == 1
    assert prune(from_counts((7, 1), (1, 4)), pruning="pep").leaves == 2


def test_the_worked_example_of_cost_complexity_pruning():
    report = prune(validation_rows=PRUNING_SET)

    assert [step.alpha for step in report.path] == pytest.approx([0, 0.01, 0.08, 0.24])
    assert [step.leaves for step in report.path] == [4, 3, 2, 1]
    assert [step.error * 50 for step in report.path] == pytest.approx([9, 10, 13, 24])
    assert report.standard_error * 50 == pytest.approx(2.7166, abs=1e-4)
    assert report.leaves == 3


@pytest.mark.parametrize(("alpha", "n_leaves"), [(0, 4), (0.0099, 4), (0.01, 3), (0.08, 2), (0.2, 2), (9, 1)])
def test_a_fixed_alpha_picks_its_tree(alpha, n_leaves):
    assert prune(ccp_alpha=alpha).leaves == n_leaves


def small_tree(seed, n_classes):
    frame, labels, options = naive.random_table(seed, 160, n_classes)
    options |= {"algorithm": "cart", "max_depth": 4}
    nodes = engine.view_tree(engine.train(frame[:80], labels[:80], pruning="none", **options), 0).nodes
    return nodes, (frame[:80], labels[:80]), (frame[80:], labels[80:]), options


def best_subtree(nodes, losses, cost_of_a_leaf=0.0):
    """The leaves and loss of the smallest among the cheapest."""
    scored = [(len(leaves), sum(losses[at] for at in leaves)) for leaves in naive.subtrees(nodes)]
    return min(scored, key=lambda pair: (round(pair[1] + cost_of_a_leaf * pair[0], 8), pair[0]))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_reduced_error_pruning_finds_the_best_of_all_subtrees(seed, n_classes):
    nodes, training, (rows, labels), options = small_tree(seed, n_classes)
    model = engine.train(*training, pruning="rep", validation_rows=rows, validation_labels=labels, **options)
    n_leaves, loss = best_subtree(nodes, naive.losses_as_leaves(nodes, rows, labels))

    misses = model.predict(rows) - labels
    assert model.summary.pruning.leaves == n_leaves
    assert (np.count_nonzero(misses) if n_classes else (misses**2).sum()) == pytest.approx(loss)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_each_alpha_is_where_its_subtree_becomes_the_best_of_all(seed, n_classes):
    nodes, training, _, options = small_tree(seed, n_classes)
    path = engine.train(*training, **options).summary.pruning.path
    losses = naive.losses_as_leaves(nodes, *training)

    for step, before in zip(path, [None, *path], strict=False):
        assert best_subtree(nodes, losses, step.alpha * 80 + 1e-6) == pytest.approx(
            (step.leaves, step.training_error * 80)
        )
        assert before is None or best_subtree(nodes, losses, step.alpha * 80 - 1e-6)[0] == before.leaves


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_pruned_leaf_answers_for_all_of_its_rows(n_classes):
    frame, labels, options = naive.random_table(0, 400, n_classes, n_levels=30)
    nodes = engine.view_tree(
        engine.train(frame, labels, algorithm="cart", ccp_alpha=0.005, **options), 0
    ).nodes

    for node, rows in zip(nodes, naive.rows_by_node(nodes, frame), strict=True):
        expected = (labels[rows] == 0).mean() if n_classes else labels[rows].mean()
        assert (node.weight, naive.value_of(node, 0 if n_classes else None)) == pytest.approx(
            (len(rows), expected)
        )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_cross_validation_keeps_the_signal_and_drops_the_noise(task):
    random = np.random.default_rng(0)
    features = random.random((600, 3))
    labels = ((features[:, 0] > 0.5) ^ (random.random(600) < 0.1)).astype(int)
    summary = engine.train(features, labels, algorithm="cart", task=task).summary

    assert summary.pruning.leaves_before > 30
    assert summary.pruning.leaves == 2
    assert summary.importance["x0"] == 1


def test_a_tree_pruned_down_to_its_root_says_so():
    def warnings(alpha):
        return engine.train(
            TRAINING, target="y", algorithm="cart", bootstrap=False, ccp_alpha=alpha
        ).summary.warnings

    assert warnings(0.2) == []
    assert "constant guess" in warnings(0.3)[0]


def test_a_tiny_table_gets_a_fold_for_each_row():
    path = prune(from_counts((3, 0), (0, 3))).path

    # Left out on its own, every row is outvoted at the root.
    assert [(step.leaves, step.error) for step in path] == [(2, 0), (1, 1)]


def test_reduced_error_pruning_holds_out_a_third_of_each_class():
    report = prune(from_counts((60, 0), (0, 30)), pruning="rep")

    assert [metrics.n_rows for metrics in report.validation.per_class] == [20, 10]


@pytest.mark.parametrize(("method", "keeps_oob"), [("rep", False), ("ccp", False), ("pep", True)])
def test_a_forest_pruned_on_its_out_of_bag_rows_does_not_report_them(method, keeps_oob):
    frame, labels, options = naive.random_table(0, 300, 2, n_levels=20)
    model = engine.train(frame, labels, n_trees=20, pruning=method, calibrate=False, **options)
    report, trees = model.summary.pruning, naive.trees_of(model)

    assert (
        report.leaves == sum(node.column is None for nodes in trees for node in nodes) < report.leaves_before
    )
    assert (model.summary.oob is not None) == keeps_oob
    assert (engine.view_tree(model, 0).oob_error is not None) == keeps_oob
    assert model.predict_proba(frame)[5, 0] == pytest.approx(
        naive.average(trees, frame.row(5, named=True), 0)
    )


def test_pessimistic_pruning_is_refused_for_numbers():
    with pytest.raises(OptionError, match="for classes"):
        engine.train(np.eye(4), [0.5, 1, 2, 3], algorithm="cart", pruning="pep")


@pytest.mark.parametrize(
    "pruning", [{"pruning": "none"}, {"ccp_alpha": 0}, {"pruning": "rep"}, {"pruning": "pep"}]
)
def test_a_tree_five_thousand_levels_deep_needs_no_recursion(pruning):
    features, labels = np.arange(5001.0).repeat(9)[:, None], np.arange(5001).repeat(9) % 2
    if pruning == {"pruning": "rep"}:
        pruning = pruning | {"validation_rows": features, "validation_labels": labels}
    model = engine.load_model(engine.dump_model(engine.train(features, labels, algorithm="cart", **pruning)))
    view = engine.view_tree(model, 0)

    assert view.depth == 5000
    assert engine.tree_rules(view).count("predict") == 5001
    assert engine.tree_svg(view).count("<g ") == 10_001
    [explanation] = naive.ask(model, features[-1:], explain=True).explanations
    assert explanation.base + explanation.contributions["x0"] == pytest.approx(1)
