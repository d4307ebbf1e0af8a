"""Blend boosted trees with a forest, whose deep trees catch what small ones miss and err in other ways."""

from functools import partial
from typing import NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Int64s, Singles
from engine.data import Dataset
from engine.kernels.grow.workspace import Plan, Ranked
from engine.kernels.tree import LEAF, Trees
from engine.learners.calibrating import choose_rows, covered_part, smooth_on
from engine.models.calibration import fit_softmax
from engine.run import Run
from engine.trees.boosting import Bags, Ensemble
from engine.trees.grower import Batch, Grower
from engine.trees.growing import grow_batches, join_batches
from engine.trees.predictor import build_predictor
from engine.trees.sample import pick_rows
from engine.trees.scoring import score_out_of_bag

FOREST_TREES, _MOST_SPLITS = 60, 2_000  # roughly, in one tree
MOST_CLASSES_BLENDED = 32  # every leaf holds a score for each
_LEAST_SHARE = 0.02  # of the answer; a forest with less is not worth its size
_LOGITS_PER_SHARE = 4.0


class Blend(NamedTuple):
    trees: Trees
    bags: Int64s  # of each tree
    gains: Floats  # for each feature
    base: Floats
    scores: Singles  # as `BoostedForest` takes them
    shifts: Floats | None  # for scoring the held-out rows


def grow_companion(
    data: Dataset, table: Ranked, bags: Bags, left_out: Bytes, plan: Plan, run: Run
) -> Ensemble:
    """A smoothed forest, whose trees are dealt out among the bags and learn from all of their bag's rows."""
    matrix, n_bags = data.matrix, len(bags.training)
    n_trees = FOREST_TREES // n_bags * n_bags
    plan = plan._replace(min_samples_split=max(plan.min_samples_split, len(table.rows) // _MOST_SPLITS))
    shares = bags.training[:, table.rows] / (bags.training + bags.held_out)[:, table.rows]
    batches = list(grow_batches(Grower(matrix, table, plan, partial(_rows_of_bag, shares)), n_trees, run))
    grown = join_batches(batches, n_trees, len(table.features), lambda _: None)
    grown = grown._replace(left_out=left_out[np.arange(n_trees) % n_bags])
    predictor = build_predictor(grown.trees, table.features["n_categories"], table.n_classes)
    chosen, weights = choose_rows(covered_part(table, left_out), plan.seed)
    sample = pick_rows(matrix, table.targets, grown.left_out, chosen)
    predictor, smoothing, shifts = smooth_on(data, chosen, sample, weights, table, grown, predictor)
    assert smoothing is not None
    is_leaf = grown.trees.nodes["kind"] == LEAF
    leaves = (
        predictor.scores.reshape(-1, table.n_classes)
        if table.n_classes > 2
        else predictor.compact_nodes[is_leaf, None]
    )
    scores = score_out_of_bag(
        predictor,
        grown.left_out,
        matrix,
        table.targets,
        table.n_classes,
        run,
        only_shares=True,
        shifts=shifts,
    )
    held_out = np.zeros((len(matrix), leaves.shape[1]))
    held_out[scores.covered] = (
        scores.rows["prediction"][:, None] if scores.shares is None else scores.shares[:, -leaves.shape[1] :]
    )
    batch = Batch(
        grown.trees, np.empty((n_trees, 0), np.uint8), np.concatenate([batch.gains for batch in batches])
    )
    values = (leaves - smoothing.means) * (n_bags / n_trees)
    return Ensemble([batch], np.arange(n_trees) % n_bags, values, smoothing.means, held_out, shifts)


def _rows_of_bag(shares: Floats, index: int) -> Floats:
    own: Floats = shares[index % len(shares)]
    return own


def blend(parts: list[Ensemble], table: Ranked, left_out: Bytes, seed: int, calibrates: bool) -> Blend:
    """One set of trees, whose leaves have the parts' weights and the calibration in them."""
    slopes, biases = _weigh(parts, table, left_out, seed) if calibrates else (np.ones(1), np.zeros(1))
    kept = [(part, slope) for part, slope in zip(parts, slopes, strict=True) if part is parts[0] or slope]
    bags = np.concatenate([part.bags for part, _ in kept])
    batches = [batch for part, slope in kept for batch in _with_comparable_gains(part, slope)]
    trees, _, gains = join_batches(batches, len(bags), len(table.features), lambda _: None)
    values = np.concatenate([part.leaf_values * (slope / len(left_out)) for part, slope in kept])
    base = sum((part.base * slope for part, slope in kept), biases)
    if table.n_classes:
        values = values.astype(np.float32)  # which halves the file
    trees.nodes["value"][trees.nodes["kind"] == LEAF] = values[:, 0] if len(base) == 1 else 0
    scores = values if len(base) > 1 else np.empty((0, 1), np.float32)
    last, slope = kept[-1]
    shifts = None if last.shifts is None else last.shifts * slope
    return Blend(trees._replace(distributions=np.empty(0)), bags, gains, base, scores, shifts)


def _with_comparable_gains(part: Ensemble, slope: float) -> list[Batch]:
    """The parts' gains are in different units, so each gets importance by how much it moves the answer."""
    spread = slope * part.held_out_scores.std(axis=0).mean() or 1
    scale = spread / (sum(batch.gains.sum() for batch in part.batches) or 1)
    return [batch._replace(gains=batch.gains * scale) for batch in part.batches]


def _weigh(parts: list[Ensemble], table: Ranked, left_out: Bytes, seed: int) -> tuple[Floats, Floats]:
    """A slope for each part, and a bias for each output."""
    rows, weights = choose_rows(covered_part(table, left_out), seed)
    scores, targets = np.stack([part.held_out_scores[rows] for part in parts], axis=1), table.targets[rows]
    if not table.n_classes:
        gaps, misses = scores[:, -1, 0] - scores[:, 0, 0], targets - scores[:, 0, 0]
        scale = np.abs(gaps).max() or 1.0
        share = np.average(gaps / scale * (misses / scale), weights=weights) / (
            np.average((gaps / scale) ** 2, weights=weights) or 1
        )
        share = round(min(share, 1), 2) if share >= _LEAST_SHARE else 0
        return np.array([1 - share, share])[: len(parts)], np.zeros(1)
    if table.n_classes == 2:
        scores = scores * [0, 1]
    # Shares are scaled to about the size of logits, and centred, so that one prior suits both slopes.
    centres = np.array(
        [part.base * (part is not parts[0]) * ([0, 1] if table.n_classes == 2 else 1) for part in parts]
    )
    scales = np.array([1, _LOGITS_PER_SHARE])[: len(parts)]
    slopes, biases = fit_softmax((scores - centres) * scales[:, None], targets, weights)
    slopes[1:] *= slopes[1:] >= _LEAST_SHARE
    biases = biases - ((slopes * scales)[:, None] * centres).sum(axis=0)
    return slopes * scales, np.diff(biases) if table.n_classes == 2 else biases
