"""From a table and options to a model, by the learner that the options name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from engine.data import Dataset, Encoder, ReadOptions, Table, prepare
from engine.data.row_keys import RowKey
from engine.errors import DataError, OptionError
from engine.learners.boosted_forest import fit_boosted_forest
from engine.learners.forest import fit_cart, fit_forest
from engine.learners.loess import fit_loess
from engine.learners.reference import learn_reference
from engine.learners.reporting import count_classes
from engine.learners.validation.folds import with_usable_times
from engine.learners.validation.forward import Rehearsal, add_forward, rehearse
from engine.learners.validation.leaks import find_giveaways, find_groups, group_duplicates
from engine.limits import Limits
from engine.models.classes import choose_positive
from engine.models.model import Model
from engine.options import CartOptions, ForestOptions, LearnerOptions, LoessOptions, TrainOptions
from engine.options.training import BoostingOptions
from engine.parallel import limit_threads
from engine.run import Run

LEARNERS: dict[type[LearnerOptions], Callable[[Dataset, Any, Dataset | None, Run], Model]] = {
    ForestOptions: fit_forest,
    BoostingOptions: fit_boosted_forest,
    CartOptions: fit_cart,
    LoessOptions: fit_loess,
}
_REHEARSAL_SHARE = 0.44  # of the work, as it takes four fifths of the rows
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
    run: Run | None = None,
    **options: Any,
) -> Model:
    """Train on a 2-D numpy array, a polars DataFrame or a `Table`, with `labels` or a `target` column.

    `options` are the fields of `TrainOptions`, `ReadOptions` and `Limits`. `validation_rows` are a pruning
    set, given like `features`. A `run` takes the place of `threads` and the limits.
    """
    given = _Arguments.checked(options)
    run = run or Run(threads, given)
    with limit_threads(run.threads):
        data = prepare(Table.of(features, given), given, target=target, labels=labels, limits=run.limits)
        validation = None
        if validation_rows is not None:
            rows = Table.of(validation_rows, given)
            validation = Encoder(data.schema).encode_labelled(rows, validation_labels)
        return fit(data, given, validation, run)


def fit(
    data: Dataset, options: TrainOptions, validation: Dataset | None = None, run: Run | None = None
) -> Model:
    """Train on a prepared table, and check that its scores are true."""
    run = run or Run()
    notes = [f"In the pruning set: {text}" for text in (validation.warnings if validation else ())]
    with limit_threads(run.threads):
        data, rehearsal = for_scoring(replace(data, warnings=data.warnings + notes), options.time), None
        if data.times is not None:
            # First, so that its model is gone before the real one needs the memory.
            rehearsal = _rehearse(data, data.times, options, validation, run.stage(0, _REHEARSAL_SHARE))
            run = run.stage(_REHEARSAL_SHARE, 1)
        model = learn(data, options, validation, run)
        model.reference = learn_reference(model, data, options.seed)
    model.summary.description, model.summary.tags = options.description, options.tags
    if rehearsal is not None:
        add_forward(model, rehearsal)
    model.summary.warnings += find_giveaways(model, data) + find_groups(data)
    run.report(1.0)
    return model


def for_scoring(data: Dataset, named_time: str | None) -> Dataset:
    """With the groups and times that held-out rows must honour."""
    usable = group_duplicates(with_usable_times(data))
    if named_time and usable.times is None:
        note = f"There are too few rows, or too few values of {named_time!r:.80}, to hold the latest out."
        return replace(usable, warnings=[*usable.warnings, note])
    return usable


def learn(data: Dataset, options: TrainOptions, validation: Dataset | None, run: Run) -> Model:
    if 0 < np.ptp(data.targets) < _LEAST_SPREAD:
        raise DataError(f"The targets differ by less than {_LEAST_SPREAD:g}. Rescale them.")
    own = options.for_learner()
    model = LEARNERS[type(own)](data, own, validation, run)
    if model.classes and model.positive is not None:
        model.summary.options["positive"] = model.classes[model.positive]
    return model


def _rehearse(
    data: Dataset, times: RowKey, options: TrainOptions, validation: Dataset | None, run: Run
) -> Rehearsal | None:
    positive = choose_positive(data.schema.target.classes, options.positive, count_classes(data))
    try:
        return rehearse(data, times, positive, lambda earlier: learn(earlier, options, validation, run))
    except (DataError, OptionError) as error:
        data.warnings.append(
            f"There are no `forward` scores, as the earlier rows alone could not be learnt: {error}"
        )
        return None
