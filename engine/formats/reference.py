"""A model's summary for drift, as optional arrays of its file."""

import numpy as np

from engine.data import Schema
from engine.formats.packing import Arrays, require, take
from engine.monitoring.reference import SLOTS, Reference
from engine.results import Summary

_MARKS, _COUNTS = "drift_marks", "drift_counts"


def pack_reference(reference: Reference | None) -> Arrays:
    return {} if reference is None else {_MARKS: reference.marks, _COUNTS: reference.counts}


def unpack_reference(schema: Schema, summary: Summary, arrays: Arrays) -> Reference | None:
    if _MARKS not in arrays:
        return None
    reference = Reference(schema, summary, take(arrays, _MARKS, np.float32, (len(schema.columns) + 1, SLOTS)))
    counts = reference.counts = take(arrays, _COUNTS, np.float64, reference.counts.shape)
    n_rows = reference.split(counts).n_rows
    require(
        1 <= n_rows < 2**53 and ((counts >= 0) & (counts <= n_rows) & (counts == counts.round())).all(),
        _COUNTS,
    )
    return reference
