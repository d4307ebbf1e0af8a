"""Which columns drive a model, by impurity and by shuffling them in its sampled training rows."""

from collections.abc import Container

import numpy as np

from engine.arrays import Floats
from engine.models.forest import Forest
from engine.models.metrics import spread_of
from engine.models.model import Model
from engine.results import Importance, Inspection, PermutationImportance
from engine.trees.sample import NO_SAMPLE, Sample

_NO_OUT_OF_BAG = "Permutation importance needs trees with out-of-bag rows, and this model has none."
_SHUFFLED_CELLS = 100_000  # a smaller sample is shuffled several times
_MOST_SHUFFLES = 5


def importance(model: Model, sample: Sample | None, columns: Container[str] | None = None) -> Importance:
    """Impurity importance for every column, and permutation importance for `columns`, by default all."""
    impurity = model.summary.importance
    if sample is None and model.summary.inspection:
        return _recall(impurity, model.summary.inspection, impurity if columns is None else columns)
    if sample is None or not isinstance(model, Forest) or np.unpackbits(sample.left_out).sum() < 2:
        warning = NO_SAMPLE if sample is None else _NO_OUT_OF_BAG
        return Importance(impurity=impurity, permutation=None, warnings=[warning])

    def row_losses(matrix: Floats) -> Floats:
        """The Brier score sees a rare class's ranking change, where the error rate would not."""
        losses: Floats = model.score_sample(sample, matrix).rows["squared_error"]
        return losses

    matrix, found = sample.matrix.copy(), {}
    usual, spans = row_losses(matrix), model.schema.spans
    n_shuffles = min(_MOST_SHUFFLES, max(1, _SHUFFLED_CELLS // matrix.size))
    for name, span in zip(model.schema.names, spans, strict=True):
        if columns is not None and name not in columns:
            continue
        rises, random = np.zeros(len(usual)), np.random.default_rng(span.start)
        for _ in range(n_shuffles):
            matrix[:, span] = sample.matrix[random.permutation(len(matrix)), span]
            rises += (row_losses(matrix) - usual) / n_shuffles
        matrix[:, span] = sample.matrix[:, span]
        # Over rows, not trees: trees share the rows, so their agreement says little about new ones.
        spread = spread_of(rises) / max(len(rises) - 1, 1) ** 0.5
        found[name] = PermutationImportance(mean=rises.mean(), standard_error=spread)
    ranked = dict(sorted(found.items(), key=lambda pair: -pair[1].mean))
    return Importance(impurity=impurity, permutation=ranked, warnings=[])


def _recall(impurity: dict[str, float], inspection: Inspection, columns: Container[str]) -> Importance:
    if (known := inspection.permutation) is None:
        return Importance(impurity=impurity, permutation=None, warnings=[_NO_OUT_OF_BAG])
    is_cut = any(name in columns and name not in known for name in impurity)
    return Importance(
        impurity=impurity,
        permutation={name: rise for name, rise in known.items() if name in columns},
        warnings=[f"The model's file holds the permutation importance of its {len(known)} leading columns."]
        * is_cut,
    )
