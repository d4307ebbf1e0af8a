"""From a table and options to a model, by the learner that the options name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from engine.data import Dataset, Encoder, ReadOptions, Table, prepare
from engine.errors import DataError, OptionError
from engine.learners.forest import fit_cart, fit_forest
from engine.learners.loess import fit_loess
from engine.limits import Limits
from engine.models.model import Model
from engine.options import CartOptions, ForestOptions, LearnerOptions, LoessOptions, TrainOptions
from engine.parallel import limit_threads
from engine.run import Run

LEARNERS: dict[type[LearnerOptions], Callable[[Dataset, Any, Dataset | None, Run], Model]] = {
    ForestOptions: fit_forest,
    CartOptions: fit_cart,
    LoessOptions: fit_loess,
}
_LEAST_SPREAD = 1e-100  # below it, squared errors round to 0


class _Arguments(TrainOptions, ReadOptions, Limits):
    max_trees: int = Field(default=2**31, ge=1)  # that limit guards a service, not a caller's own process


def train(
    features: Any,
    labels: Any = None,
    *,
    target: str | None = None,
    validation_rows: Any = None,
    validation_labels: Any = None,
    threads: int | None = None,
    **options: Any,
) -> Model:
    """Train on a 2-D numpy array or a polars DataFrame, with `labels` or the name of a `target` column.

    `options` are the fields of `TrainOptions`, `ReadOptions` and `Limits`. `validation_rows` are a pruning
    set, given like `features`.
    """
    try:
        checked = _Arguments(**options)
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"][:1]), fault["msg"]]) for fault in error.errors())
        raise OptionError(" ".join(faults).replace("Value error, ", "")) from None
    with limit_threads(threads):
        data = prepare(Table.of(features, checked), checked, target=target, labels=labels, limits=checked)
        validation = None
        if validation_rows is not None:
            rows = Table.of(validation_rows, checked)
            validation = Encoder(data.schema).encode_labelled(rows, validation_labels)
        return fit(data, checked, validation, Run(threads, checked))


def fit(
    data: Dataset, options: TrainOptions, validation: Dataset | None = None, run: Run | None = None
) -> Model:
    """Train on a prepared table."""
    run, own = run or Run(), options.for_learner()
    if 0 < np.ptp(data.targets) < _LEAST_SPREAD:
        raise DataError(f"The targets differ by less than {_LEAST_SPREAD:g}. Rescale them.")
    notes = [f"In the pruning set: {text}" for text in (validation.warnings if validation else ())]
    with limit_threads(run.threads):
        model = LEARNERS[type(own)](replace(data, warnings=data.warnings + notes), own, validation, run)
    run.report(1.0)
    return model
