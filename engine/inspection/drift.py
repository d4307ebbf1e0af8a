"""How a table differs from a model's training rows."""

from engine.data import Encoded
from engine.errors import OptionError
from engine.models.model import Model
from engine.monitoring.drift import report_drift
from engine.monitoring.reference import Reference
from engine.results import Drift

_BLOCK_CELLS = 2**22  # of probabilities, which are counted and let go


def reference_of(model: Model) -> Reference:
    if model.reference is None:
        raise OptionError(
            "This model has no summary of its training rows to judge drift by: it was converted, "
            "or trained by release 0.1. Train it again to get one."
        )
    return model.reference


def drift(model: Model, rows: Encoded) -> Drift:
    reference = reference_of(model)
    counts, step = reference.new_counts(), _BLOCK_CELLS // max(len(model.classes or ()), 128)
    for start in range(0, len(rows.matrix), step):
        block = rows.matrix[start : start + step]
        outcomes, shares = model.average(block, None)
        reference.count(counts, block, shares if model.classes else outcomes[:, None])
    reference.add_unseen(counts, rows.unseen or {})
    report = report_drift(reference, counts)
    report.warnings += rows.warnings
    return report
