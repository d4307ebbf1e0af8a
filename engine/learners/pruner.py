"""Prune trees as the options ask: find the pruning rows, choose the tree, and report on it."""

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, for_kernels
from engine.data import Dataset
from engine.errors import OptionError
from engine.kernels.grow.workspace import Plan, Ranked
from engine.kernels.tree import Trees
from engine.learners.validation.folds import Split, deal_folds, hold_out
from engine.learners.weights import class_weights, row_weights
from engine.limits import Limits
from engine.models.forest import Forest
from engine.options import ForestOptions, TreeOptions
from engine.options.training import LearnerOptions
from engine.parallel import map_in_order
from engine.results import Metrics, PruningReport, PruningStep
from engine.run import Run
from engine.trees import pruning
from engine.trees.cutting import Subtrees
from engine.trees.grower import Batch, Grower
from engine.trees.pruning import PruningSet, Sequence, Splits

_PRUNED_AWAY = (
    "Pruning left no split, so the model is a constant guess. 'pruning': 'none' keeps the full tree."
)
_N_FOLDS = 10
_REP_SHARE = 1 / 3


def check_pruning(data: Dataset, options: TreeOptions, validation: Dataset | None) -> None:
    sources = {
        "validation_rows": validation,
        "validation_fraction": options.validation_fraction,
        "ccp_alpha": options.ccp_alpha,
    }
    given = [name for name, source in sources.items() if source is not None]
    if given and options.pruning in (None, "none"):
        raise OptionError(f"{given[0]!r} is for pruning, so 'pruning' must be 'rep', 'pep' or 'ccp'.")
    if given[:2] == ["validation_rows", "validation_fraction"]:
        raise OptionError("Send 'validation_rows' or 'validation_fraction', not both.")
    if options.pruning == "pep" and data.schema.target.classes is None:
        raise OptionError("Pessimistic pruning is for classes. Use 'rep' or 'ccp' for a regression.")


class Pruner:
    def __init__(
        self, data: Dataset, table: Ranked, options: ForestOptions, validation: Dataset | None, is_cart: bool
    ) -> None:
        self._data, self._options, self.table = data, options, table
        self._n_categories, self._is_cart = data.schema.n_categories, is_cart
        self._needs_rows = options.pruning != "pep" and options.ccp_alpha is None
        self.report = PruningReport(method=options.pruning or "none", leaves_before=0, leaves=0)
        self.held_out: PruningSet | None = None
        if validation is not None:
            weights = row_weights(validation, class_weights(data, options))
            self.held_out = PruningSet(for_kernels(validation.matrix), validation.targets.copy(), weights)
        elif share := options.validation_fraction or self._default_share():
            self._hold_out(share)

    def _default_share(self) -> float | None:
        # Only a single tree is worth cross-validating; a forest without a bootstrap holds rows out instead.
        cross_validates = self._is_cart and self._options.pruning == "ccp"
        return _REP_SHARE if self._needs_rows and not (self._options.bootstrap or cross_validates) else None

    def _hold_out(self, share: float) -> None:
        training, test = hold_out(self._data, self.table.rows, share, self._options.seed)
        self.held_out, self.table = self._rows(test), self.table._replace(rows=training)
        self.report.n_rows = len(training)

    @property
    def uses_out_of_bag(self) -> bool:
        return self._needs_rows and self.held_out is None and self._options.bootstrap

    def _rows(self, chosen: NDArray[np.integer]) -> PruningSet:
        return PruningSet(
            for_kernels(self._data.matrix[chosen]), self.table.targets[chosen], self.table.weights[chosen]
        )

    def _subtrees(self, tree: Trees) -> Subtrees:
        return Subtrees(tree, self.table.n_classes, self._n_categories)

    def prune(self, batch: Batch, plan: Plan, run: Run) -> list[Batch]:
        """A batch for each pruned tree."""
        pruned = []
        for index, left_out in enumerate(batch.left_out):
            tree, rows = self._subtrees(batch.trees.tree(index)), self.held_out
            if self.uses_out_of_bag:
                rows = self._rows(np.flatnonzero(np.unpackbits(left_out, bitorder="little")))
            smaller, sources = tree.cut_back(self._choose(tree, rows, plan, run))
            self.report.leaves_before += len(tree.tree.leaf_weights)
            self.report.leaves += len(smaller.leaf_weights)
            gains = batch.gains[batch.trees.roots[index] + sources] * (smaller.nodes["offset"] > 0)
            pruned.append(Batch(smaller, left_out[None], gains))
        return pruned

    def add_report(self, model: Forest, limits: Limits) -> None:
        model.summary.pruning = report = self.report
        if report.leaves == model.trees.n_trees < report.leaves_before:
            model.summary.warnings.append(_PRUNED_AWAY)
        if (rows := self.held_out) is not None:
            report.validation = Metrics(**dict(model.evaluate(Dataset(model.schema, *rows, []), limits)))

    def _choose(self, tree: Subtrees, rows: PruningSet | None, plan: Plan, run: Run) -> Splits:
        if self._options.pruning == "pep":
            return pruning.pessimistic(tree)
        if rows is not None and not len(rows.targets):
            return tree.is_split  # the tree drew every row, so nothing speaks against it
        if rows is not None and self._options.pruning == "rep":
            return pruning.reduced_error(tree, rows)

        sequence, alpha = Sequence(tree), self._options.ccp_alpha
        errors = standard_error = unweighted = None
        if rows is not None or alpha is None:
            if rows is None:
                losses, weight, unweighted = self._cross_validate(sequence, plan, run)
            else:
                losses, weight = sequence.losses_on(rows), rows.weights.sum()
            step, spread = pruning.one_standard_error(losses, weight)
            errors, standard_error = losses[0] / weight, spread / weight
            alpha = float(sequence.alphas[step]) if alpha is None else alpha
            self.report.error = None if unweighted is None else float(unweighted[step])
        if self._is_cart:
            self.report.alpha, self.report.standard_error = alpha, standard_error
            self.report.path = self._path(sequence, errors)
        return sequence.splits_at(alpha)

    def _cross_validate(self, sequence: Sequence, plan: Plan, run: Run) -> tuple[Floats, float, Floats]:
        """The losses, the weight of the rows that they are summed over, and the errors without weights."""
        rows = self.table.rows
        if len(sequence.alphas) == 1:  # there is nothing to choose
            losses = self._losses(sequence, rows)
            return losses[:2], self.table.weights[rows].sum(), losses[2] / len(rows)
        splits = deal_folds(self._data, rows, min(_N_FOLDS, len(rows)), plan.seed)

        def score_fold(split: Split) -> Floats:
            grower = Grower(self._data.matrix, self.table._replace(rows=split.training), plan)
            own = Sequence(self._subtrees(grower.grow(range(1), run.cancel).trees))
            return self._losses(own, split.test)[:, own.step_at(sequence.typical_alphas)]

        losses = np.zeros((3, len(sequence.alphas)))
        for fold, fold_losses in enumerate(map_in_order(score_fold, splits, run.n_threads), 1):
            losses += fold_losses
            run.report(fold / len(splits))
        weight = sum(self.table.weights[split.test].sum() for split in splits)
        return losses[:2], weight, losses[2] / sum(len(split.test) for split in splits)

    def _losses(self, sequence: Sequence, chosen: NDArray[np.integer]) -> Floats:
        """The two rows of `losses_on`, and a third in which every row counts once."""
        rows = self._rows(chosen)
        weighted = plain = sequence.losses_on(rows)
        if (rows.weights != 1).any():
            plain = sequence.losses_on(rows._replace(weights=np.ones(len(chosen))))
        return np.vstack([weighted, plain[0]])

    def _path(self, sequence: Sequence, errors: Floats | None) -> list[PruningStep]:
        training = self._rows(self.table.rows)
        training_errors = sequence.losses_on(training)[0] / training.weights.sum()
        known = [None] * len(sequence.alphas) if errors is None else errors.tolist()
        steps = zip(
            sequence.alphas.tolist(), sequence.n_leaves.tolist(), training_errors.tolist(), known, strict=True
        )
        return [
            PruningStep(alpha=alpha, leaves=n_leaves, training_error=training_error, error=error)
            for alpha, n_leaves, training_error, error in steps
        ]


def refuse_pruning_set(validation: Dataset | None, options: LearnerOptions) -> None:
    if validation is not None:
        raise OptionError(f"'validation_rows' is for pruning, which does not apply to {options.algorithm}.")
